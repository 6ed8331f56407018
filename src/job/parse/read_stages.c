/* The `stages` of a job file, with their radii and their loops. */
#include "base/random.h"
#include "job/reader/reader.h"

static bool read_radius(struct reader *reader, const struct entry *entry, int64_t radius[3])
{
    bool is_list = entry && entry->kind == ENTRY_LIST;
    if (is_list && !read_one_per_axis(reader, entry, ""))
        return false;
    const struct entry *item = is_list ? entry->first : entry;
    for (int64_t axis = 3 - reader->job->axes; item && axis < 3; axis++, item = is_list ? item->next : item)
        if (!read_count(reader, item, 0, JOB_MAX_RADIUS, &radius[axis]))
            return false;
    return true;
}

static bool make_once(struct reader *reader, const struct entry *entry, struct job_stage *stage)
{
    for (const char *const *key = WORDS("reads", "writes", "radius"); *key; key++)
        if (entry_get(entry, *key))
            return reader_fail(reader, entry_get(entry, *key),
                               "a stage that runs once has no cells; remove this key");
    *stage = (struct job_stage){.name = stage->name, .is_once = true};
    return reader->job->scalars_count ||
           reader_fail(reader, entry,
                       "a stage that runs once can only set scalars; add 'scalars' to the job");
}

/* The entry is a name, a map, or NULL for the default stage. */
static bool read_stage(struct reader *reader, const struct entry *entry, struct job_stage *stage)
{
    const struct job *job = reader->job;
    const struct entry *name = entry, *writes = entry_get(entry, "writes");
    const char *text = "update";
    if (entry_get(entry, "name") && (entry_get(entry, "until") || entry_get(entry, "times")))
        return reader_fail(reader, entry,
                           "only a loop repeats; write repeat: [STAGE] instead of name: STAGE");
    if (entry && entry->kind == ENTRY_MAP) {
        if (!read_keys(reader, entry, WORDS("name", "writes", "reads", "radius", "once", "repeat")) ||
            !read_bool(reader, entry_get(entry, "once"), &stage->is_once) ||
            !read_required(reader, entry, "name", text))
            return false;
        name = entry_get(entry, "name");
    }
    memcpy(stage->radius, job->radius, sizeof stage->radius);
    if (!read_text(reader, name, &text) || !read_name(reader, name, text, NAME_STAGE) ||
        !read_radius(reader, entry_get(entry, "radius"), stage->radius) ||
        !read_field_set(reader, entry_get(entry, "reads"), true, &stage->reads, &stage->reads_count) ||
        !read_field_set(reader, writes, false, &stage->writes, &stage->writes_count))
        return false;
    stage->name = pool_text(reader->pool, text);
    for (size_t w = 0; w < stage->writes_count; w++)
        if (job->fields[stage->writes[w]].constant)
            return reader_fail(reader, writes,
                               job->fields[stage->writes[w]].is_forced
                                   ? "the field '%s' follows a series, so no stage may write it"
                                   : "the field '%s' is constant, so only STAGE(init) may write it",
                               job->fields[stage->writes[w]].name);
    return !stage->is_once || make_once(reader, entry, stage);
}

static bool is_same_set(const int64_t *a, size_t a_count, const int64_t *b, size_t b_count)
{
    return a_count == b_count && (!a_count || !memcmp(a, b, a_count * sizeof *a));
}

/* A stage may be listed again, as in Strang splitting, but its code is compiled for one set of fields. */
static bool check_repeat(struct reader *reader, const struct entry *entry, struct job_stage *stage,
                         struct map *earlier)
{
    const struct job_stage *first = map_get(earlier, hash_text(stage->name));
    map_put(earlier, hash_text(stage->name), stage);
    return !first ||
           (first->is_once == stage->is_once &&
            is_same_set(first->reads, first->reads_count, stage->reads, stage->reads_count) &&
            is_same_set(first->writes, first->writes_count, stage->writes, stage->writes_count)) ||
           reader_fail(reader, entry,
                       "'%s' is listed again, so give it the same 'reads', 'writes' and 'once'", stage->name);
}

struct listing {
    struct reader *reader;
    VEC(struct job_stage) stages;
    struct map earlier; /* the first stage of each name */
};

static bool add_stage(struct listing *listing, const struct entry *entry)
{
    struct reader *reader = listing->reader;
    struct job_stage *stage = pool_alloc(&reader->scratch, 1, sizeof *stage);
    if (listing->stages.count == JOB_MAX_STAGES)
        return reader_fail(reader, entry_get(reader->root, "stages"),
                           "there are more stages than the limit of %d", JOB_MAX_STAGES);
    if (!read_stage(reader, entry, stage) || !check_repeat(reader, entry, stage, &listing->earlier))
        return false;
    vec_push(&listing->stages, *stage);
    return true;
}

static bool read_bound(struct reader *reader, const struct entry *entry, struct job_loop *loop)
{
    struct job *job = reader->job;
    const struct entry *until = entry_get(entry, "until"), *times = entry_get(entry, "times");
    for (const char *const *key = WORDS("until", "max", "every", "on_max"); times && *key; key++)
        if (entry_get(entry, *key))
            return reader_fail(reader, entry_get(entry, *key),
                               "a loop has either 'times', or 'until' with 'max'; keep one kind");
    if (times)
        return read_count(reader, times, 1, INT32_MAX, &loop->rounds);
    if (!until || !entry_get(entry, "max"))
        return reader_fail(reader, entry, "this loop has no bound; add %s",
                           until ? "the most rounds that it may take, as in max: 1000"
                                 : "times: 10, or until: \"res < 1e-6\" with max: 1000");
    int64_t goes_on = 0;
    loop->every = 1;
    if (!read_count(reader, entry_get(entry, "max"), 1, INT32_MAX, &loop->rounds) ||
        !read_count(reader, entry_get(entry, "every"), 1, INT32_MAX, &loop->every) ||
        !read_choice(reader, entry_get(entry, "on_max"), WORDS("fail", "continue"), &goes_on) ||
        !read_until(reader, until, false, &loop->until))
        return false;
    loop->may_run_out = goes_on;
    job->monitor.feeds_kernel |=
        max64(loop->until.number + 1, loop->until.other) > (int64_t)(job->scalars_count + job->totals_count);
    return true;
}

static bool add_list(struct listing *listing, const struct entry *list);

static bool add_loop(struct listing *listing, const struct entry *entry)
{
    struct reader *reader = listing->reader;
    struct job *job = reader->job;
    struct job_loop loop = {.first = (int64_t)listing->stages.count};
    if (!read_keys(reader, entry, WORDS("repeat", "times", "until", "max", "every", "on_max")) ||
        !read_bound(reader, entry, &loop) || !add_list(listing, entry_get(entry, "repeat")))
        return false;
    if (job->loops_count == JOB_MAX_LOOPS)
        return reader_fail(reader, entry, "there are more loops than the limit of %d", JOB_MAX_LOOPS);
    loop.end = (int64_t)listing->stages.count;
    reader->loops[job->loops_count] = entry;
    job->loops[job->loops_count++] = loop;
    return true;
}

static bool add_list(struct listing *listing, const struct entry *list)
{
    if (list->kind != ENTRY_LIST || !list->count)
        return reader_fail(listing->reader, list, "expected a list of at least one stage, such as [update]");
    for (const struct entry *entry = list->first; entry; entry = entry->next)
        if (!(entry_get(entry, "repeat") ? add_loop : add_stage)(listing, entry))
            return false;
    return true;
}

static bool check_legs(struct reader *reader, const struct entry *stages)
{
    const struct job *job = reader->job;
    const struct entry *variable = map_get(&reader->variables, hash_text("ROUND"));
    if (!variable || !job->loops_count)
        variable = job->totals_count ? map_get(&reader->variables, hash_text("TOTAL")) : NULL;
    if (variable)
        return reader_fail(reader, variable,
                           "in this job, that name is a word of the kernel language; choose another");
    return !job_goes_by_legs(job) || job->stages_count <= JOB_MAX_STAGES_IN_LEGS ||
           reader_fail(reader, stages, "with totals, loops or once, the limit is %d stages; use repeat",
                       JOB_MAX_STAGES_IN_LEGS);
}

bool read_stages(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *stages = entry_get(reader->root, "stages");
    struct listing listing = {.reader = reader};
    job->loops = pool_alloc(reader->pool, JOB_MAX_LOOPS, sizeof *job->loops);
    bool ok = read_radius(reader, entry_get(reader->root, "radius"), job->radius) &&
              (stages ? add_list(&listing, stages) : add_stage(&listing, NULL));
    job->stages = pool_copy(reader->pool, listing.stages.at, listing.stages.count, sizeof *job->stages);
    job->stages_count = listing.stages.count;
    vec_free(&listing.stages);
    map_free(&listing.earlier);
    return ok && check_legs(reader, stages);
}
