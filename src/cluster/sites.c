#include "cluster/sites.h"

#include "job/reader/reader.h"
#include "job/text.h"

#define DEFAULT_PILOT_TIME_US HOUR
#define DEFAULT_MARGIN_US (2 * MINUTE)
#define LONGEST_US (365 * DAY)
enum { MOST_SITES = 4096, MOST_CORES = 1 << 24, MOST_NAME_BYTES = 40, DEFAULT_PILOT_CORES = 8 };

static bool read_real(struct reader *reader, const struct entry *entry, double low, double high,
                      double *value)
{
    return read_number(reader, entry, TYPE_F64, value) &&
           ((*value >= low && *value <= high) ||
            reader_fail(reader, entry, "give a number from %g to %g", low, high));
}

/* Seconds, or a duration with its unit. */
static bool read_span(struct reader *reader, const struct entry *entry, int64_t *us)
{
    const char *text = NULL;
    struct text_number number;
    if (!entry || !read_text(reader, entry, &text))
        return !entry;
    if (text_to_number(text, &number))
        *us = number.f64 >= 0 && number.f64 <= (double)LONGEST_US / SECOND ? (int64_t)(number.f64 * SECOND)
                                                                           : -1;
    else if (!units_parse_duration(text, us, reader->error))
        return reader_blame(reader, entry);
    return (*us >= 0 && *us <= LONGEST_US) || reader_fail(reader, entry, "give a time from 0 to 365 days");
}

static bool read_line(struct reader *reader, const struct entry *entry, const char **line)
{
    const char *text = NULL;
    if (!entry || !read_text(reader, entry, &text))
        return !entry;
    const char *at = text;
    while (text_printable(at))
        at += text_printable(at);
    if (*at || !*text)
        return reader_fail(reader, entry, "give one line of plain text");
    *line = pool_text(reader->pool, text);
    return true;
}

static bool read_words(struct reader *reader, const struct entry *list, struct words *words)
{
    if (list && list->kind != ENTRY_LIST)
        return reader_fail(reader, list, "expected a list with one argument in each item, as in [--mem=8G]");
    words->at = pool_alloc(reader->pool, entry_count(list), sizeof *words->at);
    for (const struct entry *item = entry_first(list); item; item = item->next)
        if (!read_line(reader, item, &words->at[words->count++]))
            return false;
    return true;
}

static bool read_pilot_times(struct reader *reader, const struct entry *map, struct site_slurm *slurm)
{
    slurm->time_us = DEFAULT_PILOT_TIME_US;
    if (!read_span(reader, entry_get(map, "time"), &slurm->time_us))
        return false;
    if (slurm->time_us < MINUTE || slurm->time_us % MINUTE)
        return reader_fail(reader, entry_get(map, "time"),
                           "Slurm counts whole minutes; give a time like 30m or 2h");
    slurm->margin_us = min64(DEFAULT_MARGIN_US, slurm->time_us / 4);
    return read_span(reader, entry_get(map, "margin"), &slurm->margin_us) &&
           (slurm->margin_us + SECOND <= slurm->time_us ||
            reader_fail(reader, entry_get(map, "margin"),
                        "leaves a pilot no time; make it less than 'time'"));
}

static bool read_slurm(struct reader *reader, const struct entry *map, int64_t cores,
                       struct site_slurm *slurm)
{
    if (!read_keys(reader, map,
                   WORDS("partition", "account", "ssh", "conf", "gridnode", "key", "folder", "join",
                         "pilot_cores", "time", "margin", "allow_commands", "sbatch_options",
                         "node_options")))
        return false;
    const struct {
        const char *key, **line;
    } lines[] = {{"partition", &slurm->partition}, {"account", &slurm->account},   {"ssh", &slurm->ssh},
                 {"conf", &slurm->conf},           {"gridnode", &slurm->gridnode}, {"key", &slurm->key},
                 {"folder", &slurm->folder},       {"join", &slurm->join}};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (!read_line(reader, entry_get(map, lines[i].key), lines[i].line))
            return false;
    /* ssh may pass a host's name on to a shell, in a ProxyCommand. */
    if (slurm->ssh && (*slurm->ssh == '-' || strpbrk(slurm->ssh, " '\"`$\\;&|<>(){}!*?#~")))
        return reader_fail(reader, entry_get(map, "ssh"),
                           "give HOST or USER@HOST; ssh's options go in ~/.ssh/config");
    slurm->pilot_cores = min64(cores, DEFAULT_PILOT_CORES);
    return read_count(reader, entry_get(map, "pilot_cores"), 1, cores, &slurm->pilot_cores) &&
           read_pilot_times(reader, map, slurm) &&
           read_bool(reader, entry_get(map, "allow_commands"), &slurm->allow_commands) &&
           read_words(reader, entry_get(map, "sbatch_options"), &slurm->sbatch_options) &&
           read_words(reader, entry_get(map, "node_options"), &slurm->node_options);
}

static bool read_site_name(struct reader *reader, const struct entry *map, struct sites *sites)
{
    const struct entry *entry = entry_get(map, "name");
    const char *name = "";
    if (!read_required(reader, map, "name", "campus") || !read_line(reader, entry, &name))
        return false;
    if (strlen(name) > MOST_NAME_BYTES)
        return reader_fail(reader, entry, "a site's name has at most %d bytes", MOST_NAME_BYTES);
    for (size_t i = 0; i < sites->count; i++)
        if (strcmp(sites->at[i].name, name) == 0)
            return reader_fail(reader, entry, "two sites are named '%s'; rename one", name);
    sites->at[sites->count].name = name;
    return true;
}

static bool read_site(struct reader *reader, const struct entry *map, struct sites *sites)
{
    struct dag_site *cost = &sites->costs[sites->count];
    *cost = (struct dag_site){.speed = 1, .bytes_per_second = DAG_USUAL_BYTES_PER_SECOND};
    if (!read_keys(reader, map,
                   WORDS("name", "cores", "speed", "queue_wait", "bandwidth", "shared_link", "slurm")) ||
        !read_site_name(reader, map, sites) || !read_required(reader, map, "cores", "16") ||
        !read_count(reader, entry_get(map, "cores"), 1, MOST_CORES, &cost->cores) ||
        !read_real(reader, entry_get(map, "speed"), 1e-6, 1e6, &cost->speed) ||
        !read_span(reader, entry_get(map, "queue_wait"), &cost->queue_wait_us) ||
        !read_real(reader, entry_get(map, "bandwidth"), 1, 1e30, &cost->bytes_per_second) ||
        !read_bool(reader, entry_get(map, "shared_link"), &cost->shared_link))
        return false;
    struct site *site = &sites->at[sites->count++];
    if (!entry_get(map, "slurm"))
        return true;
    struct site_slurm *slurm = pool_alloc(reader->pool, 1, sizeof *slurm);
    site->slurm = slurm;
    return read_slurm(reader, entry_get(map, "slurm"), cost->cores, slurm);
}

static bool read_document(struct reader *reader, struct sites *sites)
{
    if (!read_keys(reader, reader->root, WORDS("sites")) ||
        !read_required(reader, reader->root, "sites", "[{name: campus, cores: 16}]"))
        return false;
    const struct entry *list = entry_get(reader->root, "sites");
    if (list->kind != ENTRY_LIST || !list->count || list->count > MOST_SITES)
        return reader_fail(reader, list, "expected a list of 1 to %d sites", MOST_SITES);
    *sites = (struct sites){.at = pool_alloc(reader->pool, list->count, sizeof *sites->at),
                            .costs = pool_alloc(reader->pool, list->count, sizeof *sites->costs)};
    for (const struct entry *map = list->first; map; map = map->next)
        if (!read_site(reader, map, sites))
            return false;
    return true;
}

bool sites_read(const char *path, struct pool *pool, struct sites *sites, struct error *error)
{
    struct reader reader = {.path = path, .pool = pool, .error = error};
    const char *text = text_read_file(path, &reader.scratch, error);
    reader.root = text ? document_parse(text, path, &reader.scratch, error) : NULL;
    bool ok = reader.root && read_document(&reader, sites);
    pool_free(&reader.scratch);
    return ok;
}
