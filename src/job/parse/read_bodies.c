/* What the stages' bodies say, once the kernel's macros are expanded: which totals each gives terms, and
 * which fields it can write. */
#include "base/random.h"
#include "job/macros.h"
#include "job/outputs.h"
#include "job/reader/reader.h"

struct body {
    bool writes[JOB_MAX_COMPONENTS];
    bool *feeds; /* each total */
};

/* The NAME of `WORD(NAME`, or NULL. */
static const char *argument_of(const word_list *words, const struct word *word, const char *call)
{
    return word + 2 < words->at + words->count && word_is(word, call) && word_is(word + 1, "(") ? word[2].text
                                                                                                : NULL;
}

static int64_t find_total(const struct job *job, const char *name)
{
    for (size_t t = 0; name && t < job->totals_count; t++)
        if (!strcmp(job->totals[t].name, name))
            return (int64_t)t;
    return -1;
}

static void find_bodies(struct reader *reader, const word_list *words, struct map *bodies)
{
    const struct job *job = reader->job;
    struct body *body = NULL;
    int64_t depth = 0;
    vec_each (word, words) {
        const char *stage = depth ? NULL : argument_of(words, word, "STAGE"),
                   *target = argument_of(words, word, "NEXT");
        if (stage) {
            body = pool_alloc(&reader->scratch, 1, sizeof *body);
            body->feeds = pool_alloc(&reader->scratch, job->totals_count, sizeof *body->feeds);
            map_put(bodies, hash_text(stage), body);
        }
        int64_t total = find_total(job, argument_of(words, word, "REDUCE"));
        if (body && total >= 0)
            body->feeds[total] = true;
        for (size_t f = 0; body && target && f < job->fields_count; f++)
            body->writes[f] |= !strcmp(job->fields[f].name, target);
        depth += word_is(word, "{") - word_is(word, "}");
        body = !depth && word_is(word, "}") ? NULL : body;
    }
}

static bool apply_body(struct reader *reader, const struct body *body, struct job_stage *stage)
{
    const struct job *job = reader->job;
    size_t kept = 0;
    for (size_t w = 0; w < stage->writes_count; w++)
        if (body->writes[stage->writes[w]])
            stage->writes[kept++] = stage->writes[w];
    stage->writes_count = kept;
    stage->totals = pool_alloc(reader->pool, job->totals_count, sizeof *stage->totals);
    for (size_t t = 0; t < job->totals_count; t++)
        if (body->feeds[t])
            stage->totals[stage->totals_count++] = (int64_t)t;
    return !stage->is_once || !stage->totals_count ||
           reader_fail(
               reader, entry_get(reader->root, "stages"),
               "STAGE(%s) runs once and has no cells, so it cannot REDUCE to '%s'; let it set a scalar",
               stage->name, job->totals[*stage->totals].name);
}

static bool is_fed(const struct job *job, int64_t total, int64_t first, int64_t end)
{
    for (const struct job_stage *stage = job->stages + first; stage < job->stages + end; stage++)
        for (size_t t = 0; t < stage->totals_count; t++)
            if (stage->totals[t] == total)
                return true;
    return false;
}

static bool changes_in(const struct job *job, const struct job_loop *loop, int64_t number)
{
    for (int64_t s = loop->first; number >= 0 && number < (int64_t)job->scalars_count && s < loop->end; s++)
        if (job->stages[s].is_once)
            return true;
    return is_fed(job, number - (int64_t)job->scalars_count, loop->first, loop->end);
}

static bool check_totals(struct reader *reader)
{
    const struct job *job = reader->job;
    int64_t total = 0;
    for (const struct entry *entry = entry_first(entry_get(reader->root, "totals")); entry;
         entry = entry->next)
        if (!is_fed(job, total++, 0, (int64_t)job->stages_count))
            return reader_fail(
                reader, entry,
                "no listed stage gives this total any terms; add REDUCE(%s, ...) to one, or remove it",
                entry->key);
    for (size_t n = 0; n < job->loops_count; n++) {
        const struct job_loop *loop = &job->loops[n];
        if (loop->every && !loop->may_run_out && !changes_in(job, loop, loop->until.number) &&
            !changes_in(job, loop, loop->until.other - 1))
            return reader_fail(reader, entry_get(reader->loops[n], "until"),
                               "no stage of this loop changes '%s'; move the stage that does into the loop",
                               job_number_name(job, (size_t)loop->until.number));
    }
    return true;
}

static bool apply_bodies(struct reader *reader, const word_list *words)
{
    struct job *job = reader->job;
    struct map bodies = {0};
    find_bodies(reader, words, &bodies);
    bool ok = true;
    for (size_t s = 0; ok && s < job->stages_count; s++) {
        const struct body *body = map_get(&bodies, hash_text(job->stages[s].name));
        ok = !body || apply_body(reader, body, &job->stages[s]);
    }
    map_free(&bodies);
    return ok && check_totals(reader);
}

/* A param that only says when the run ends is no part of its numbers, so raising it carries the job on. */
static void drop_until_param(struct reader *reader, const word_list *words)
{
    struct job *job = reader->job;
    vec_each (word, words)
        if (word_is(word, reader->until_param))
            return;
    size_t kept = 0;
    for (size_t n = 0; n < job->params_count; n++)
        if (job->params[n].name != reader->until_param)
            job->params[kept++] = job->params[n];
    job->params_count = kept;
}

static bool may_change(const struct job *job, const word_list *words, int64_t column)
{
    int64_t scalar = column - (int64_t)job->monitor.values_count;
    if (scalar < 0 || scalar >= (int64_t)job->scalars_count)
        return column >= 0;
    vec_each (word, words) {
        const char *target = argument_of(words, word, "NEXT");
        if (target && !strcmp(target, job->scalars[scalar].name))
            return true;
    }
    return false;
}

static bool check_end(struct reader *reader, const word_list *words)
{
    const struct job *job = reader->job;
    struct condition until = job_until(&job->monitor);
    return may_change(job, words, until.number) || may_change(job, words, until.other - 1) ||
           reader_fail(reader, entry_get(entry_get(reader->root, "monitor"), "until"),
                       "nothing changes '%s', and the job has no 'steps' to end it; set it with NEXT in "
                       "STAGE(control)",
                       job_column_name(job, (size_t)until.number));
}

bool read_bodies(struct reader *reader)
{
    bool needs_until = !entry_get(reader->root, "steps");
    if (!job_goes_by_legs(reader->job) && !reader->until_param && !needs_until)
        return true;
    word_list words = {0};
    bool ok = macros_expand(reader->job, &reader->scratch, &words, reader->error) &&
              (!job_goes_by_legs(reader->job) || apply_bodies(reader, &words)) &&
              (!needs_until || check_end(reader, &words));
    if (ok && reader->until_param)
        drop_until_param(reader, &words);
    vec_free(&words);
    return ok;
}
