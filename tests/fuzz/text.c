/* The short texts that a user types or saves. Every reader gets each input, and takes it or gives a cause. */
#include "fuzz.h"

#include "cli/datetime.h"
#include "cli/options.h"
#include "cli/wall_time.h"
#include "cluster/shell.h"
#include "cluster/slurm.h"
#include "gridctl/replay/archive.h"
#include "gridctl/replay/series.h"
#include "gridctl/topology/interconnect.h"
#include "job/parse/file.h"
#include "net/address.h"
#include "net/key.h"

enum { NOW_S = 1800000000, MOST_WORDS = 16 };

static const char *slurm_answer;

/* Stands in for the real one, so that no command runs. */
char *shell_run(const char *host, const char *script, struct pool *pool, struct error *error)
{
    (void)host;
    (void)script;
    (void)error;
    return pool_text(pool, slurm_answer);
}

static bool taken(bool ok, struct error *error)
{
    assert(ok || *error->text);
    *error->text = '\0';
    return ok;
}

static void read_word(const char *word, struct error *error)
{
    int64_t value;
    if (taken(units_parse_size(word, &value, error), error))
        assert(value >= 0 && *units_size(value).text);
    if (taken(units_parse_duration(word, &value, error), error))
        assert(value >= 0 && *units_duration(value).text);
    if (taken(wall_time_parse_past(word, NOW_S * 1000L, strlen(word) % 2, &value, error), error))
        assert(*wall_time_iso(value).text);
    taken(moment_parse(word, NOW_S, &value, error), error);
    taken(moment_parse_wall(word, &value, error), error);
    taken(address_check(word, error), error);
}

/* Each line is a word. */
static void read_command_line(char *rest, struct error *error)
{
    char *words[MOST_WORDS + 1] = {(char[]){"fuzz"}};
    int count = 1;
    while (count < MOST_WORDS && (words[count] = strsep(&rest, "\n")))
        read_word(words[count++], error);
    bool flag;
    int64_t number;
    text_list settings = {0};
    const struct option_row rows[] = {
        {"--wait", NULL, "", .flag = &flag},
        {"--cores", "N", "", .integer = &number, .low = 1, .high = 9},
        {"--memory", "SIZE", "", .size = &number},
        {"--for", "TIME", "", .duration = &number},
        {"--set", "KEY=VALUE", "", .texts = &settings},
    };
    const struct usage usage = {"fuzz", "[JOB]", "", 0, 1, rows, COUNT_OF(rows)};
    taken(options_parse(&usage, count, words, &(const char *){NULL}, error) != OPTIONS_WRONG, error);
    if (settings.count) {
        struct fuzz_file job = fuzz_file_of_text("{shape: [4], steps: 1, params: {a: 1}, fields: {u: {}}, "
                                                 "source: 'STAGE(update) { NEXT(u) = a; }'}");
        struct job_file *file = job_file_read(job.path, settings.at, settings.count, error);
        taken(file, error);
        job_file_free(file);
        close(job.fd);
    }
    vec_free(&settings);
}

static void read_key(const char *path, struct pool *pool, struct error *error)
{
    struct key key;
    if (taken(key_read(path, &key, error), error))
        assert(key_holder(&key, pool).role);
}

static void read_slurm(const char *path, const char *text, struct pool *pool, struct error *error)
{
    struct sites sites;
    taken(sites_read(path, pool, &sites, error), error);
    const struct slurm slurm = {&(struct site){"site", &(struct site_slurm){0}}, "pilot", "gridnode"};
    slurm_answer = text;
    taken(slurm_list(&slurm, pool, &(struct slurm_listing){0}, error), error);
    taken(slurm_expect(&slurm, 1, &(int64_t){0}, error), error);
}

static void read_interconnects(const char *text, struct pool *pool, struct error *error)
{
    struct interconnects table;
    if (taken(interconnects_parse(text, "given", pool, &table, error), error))
        taken(interconnects_parse(interconnects_format(table, pool), "printed", pool, &table, error), error);
}

static void read_load_series(const char *text, struct error *error)
{
    struct series series = {0};
    if (taken(series_read(text, "load.csv", &series, error), error))
        assert(series.values.count && series.spacing_us > 0);
    series_free(&series);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file input = fuzz_file_make(data, size);
    struct pool pool = {0};
    struct error error = {0};
    read_command_line(pool_format(&pool, "%.*s", (int)size, (const char *)data), &error);
    read_key(input.path, &pool, &error);
    key_decode(data, size, &(struct key){0}); /* random changes to its digits seldom get this far */
    char *text = archive_read_text(input.path, &error);
    if (taken(text, &error)) {
        read_slurm(input.path, text, &pool, &error);
        read_interconnects(text, &pool, &error);
        read_load_series(text, &error);
    }
    free(text);
    close(input.fd);
    pool_free(&pool);
    return 0;
}
