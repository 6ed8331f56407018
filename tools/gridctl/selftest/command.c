/* gridctl selftest: its options, and the choice of jobs and devices. */
#include "gridctl/commands.h"

#include "base/units.h"
#include "cli/console.h"
#include "gridctl/selftest/device.h"
#include "os/files.h"
#include "os/machine.h"

#define DEFAULT_TIMEOUT_US (3 * MINUTE) /* far more than any of these jobs takes to compile */
#define WARM_UP_US SECOND
#define TIMED_US (2 * SECOND)
enum { QUICK_DIVISOR = 4 };

struct wishes {
    const char *devices, *only;
    text_list jobs;
    bool is_quick, json;
    int64_t memory, warm_up_us, timeout_us;
};

static bool choose_jobs(const struct wishes *wishes, bool *chosen, struct pool *pool, struct error *error)
{
    const char *names = "";
    for (size_t job = 0; job < CATALOG_JOBS; job++) {
        chosen[job] = !wishes->jobs.count && (!wishes->is_quick || CATALOG[job].is_quick);
        names = pool_format(pool, "%s%s%s", names, job ? ", " : "", CATALOG[job].name);
    }
    vec_each (name, &wishes->jobs) {
        size_t job = 0;
        while (job < CATALOG_JOBS && strcmp(CATALOG[job].name, *name) != 0)
            job++;
        if (job == CATALOG_JOBS)
            return error_set(error, EXIT_BAD_INPUT, "--job: there is no job '%s'; choose from %s", *name,
                             names);
        chosen[job] = true;
    }
    return true;
}

static bool make_programme(const struct wishes *wishes, const char *folder, struct programme *programme,
                           struct pool *pool, struct error *error)
{
    int64_t divisor = wishes->is_quick ? QUICK_DIVISOR : 1;
    bool chosen[CATALOG_JOBS], has_timed_job = false;
    *programme =
        (struct programme){.checks_bits = !wishes->only || !strcmp(wishes->only, "bits"),
                           .measures_rates = !wishes->only || !strcmp(wishes->only, "rates"),
                           .prints = !wishes->json,
                           .memory = wishes->memory,
                           .warm_up_us = wishes->warm_up_us ? wishes->warm_up_us : WARM_UP_US / divisor,
                           .timed_us = TIMED_US / divisor};
    if (!programme->checks_bits && !programme->measures_rates)
        return error_set(error, EXIT_BAD_INPUT, "--only takes bits or rates; not '%s'", wishes->only);
    if (!choose_jobs(wishes, chosen, pool, error))
        return false;
    for (size_t job = 0; job < CATALOG_JOBS; job++) {
        programme->files[job] = chosen[job] ? catalog_read(&CATALOG[job], folder, error) : NULL;
        if (chosen[job] && !programme->files[job])
            return false;
        has_timed_job |= chosen[job] && CATALOG[job].timed_side;
    }
    programme->measures_rates &= has_timed_job;
    return programme->checks_bits || has_timed_job ||
           error_set(error, EXIT_BAD_INPUT, "--only rates: none of these jobs is timed; try --job heat");
}

/* Sets the `facts` of the report of each device that the word names. */
static bool pick(const char *word, const struct inspection *listing, struct scorecard *reports,
                 struct error *error)
{
    bool all = !strcmp(word, "all"), cpu = !strcmp(word, "cpu"), gpu = !strcmp(word, "gpu"), any = false;
    int64_t number = -1;
    if (!all && !cpu && !gpu && !options_parse_integer("", word, 0, INT32_MAX, &number, error))
        return error_set(error, EXIT_BAD_INPUT,
                         "--devices takes all, cpu, gpu, or numbers such as 0,2; not '%s'", word);
    for (size_t n = 0; n < listing->devices_count; n++) {
        const struct device_facts *facts = &listing->devices[n];
        if (all || facts->index == number || (facts->is_cpu ? cpu : gpu)) {
            reports[n].facts = facts;
            any = true;
        }
    }
    if (!any && number >= 0)
        return error_set(error, EXIT_BAD_INPUT,
                         "--devices: there is no device %s; `gridnode --list-devices` numbers them", word);
    return any ||
           error_set(error, EXIT_BAD_INPUT,
                     "this machine has no OpenCL %s. A card needs its maker's driver, with an entry in "
                     "/etc/OpenCL/vendors; pocl-opencl-icd serves any CPU",
                     gpu   ? "GPU"
                     : cpu ? "device for its CPU"
                           : "device");
}

static bool test_devices(const struct wishes *wishes, const struct programme *programme, struct line *line,
                         struct pool *pool, struct error *error)
{
    const struct inspection *listing = line_inspect(line, (struct worker_setup){.task = TASK_DESCRIBE}, pool);
    if (!listing)
        return error_set(error, line->error.code, "cannot list the devices: %s", line->error.text);
    struct scorecard *reports = pool_alloc(pool, listing->devices_count, sizeof *reports);
    for (char *rest = pool_text(pool, wishes->devices), *word; (word = strsep(&rest, ","));)
        if (!pick(word, listing, reports, error))
            return false;
    if (*listing->sandbox_gaps)
        console_say("warning: %s", listing->sandbox_gaps);
    size_t count = 0, bad = 0;
    for (size_t n = 0; n < listing->devices_count && !line->is_interrupted; n++) {
        if (!reports[n].facts)
            continue;
        reports[count] = (struct scorecard){.facts = reports[n].facts};
        device_test(programme, line, &reports[count], pool);
        bad += report_is_bad(&reports[count++]);
    }
    if (wishes->json && !line->is_interrupted)
        selftest_print_json(reports, count, listing->sandbox_gaps);
    for (size_t n = 0; n < count; n++)
        vec_free(&reports[n].findings);
    if (line->is_interrupted)
        return error_set(error, EXIT_INTERRUPTED, "interrupted");
    return !bad || error_set(error, EXIT_JOB_FAILED, "the self-test fails on %zu of %zu devices", bad, count);
}

/* With a fresh kernel cache, so that the compiler is tested too and no earlier tuning counts. */
static bool selftest(const struct wishes *wishes, struct pool *pool, struct error *error)
{
    const char *driver = getenv("GRID_DRIVER");
    if (driver && *driver && strcmp(driver, "cpu") != 0 && strcmp(driver, "gpu") != 0)
        return error_set(error, EXIT_BAD_INPUT, "GRID_DRIVER is '%.40s'; set it to cpu or gpu, or unset it",
                         driver);
    struct line line = {.options = {.threads = machine_cores(""), .cpu_share = 1},
                        .timeout_us = wishes->timeout_us,
                        .interrupt_fd = tool_interrupt_fd()};
    const char *folder = line.options.cache_dir = common_make_cache(pool, error);
    struct programme programme = {0};
    bool ok = folder && make_programme(wishes, folder, &programme, pool, error) &&
              test_devices(wishes, &programme, &line, pool, error);
    for (size_t job = 0; job < CATALOG_JOBS; job++)
        job_file_free(programme.files[job]);
    if (folder)
        files_remove_tree(folder);
    files_close(line.interrupt_fd);
    return ok;
}

int selftest_main(int argc, char **argv)
{
    struct wishes wishes = {.devices = "all", .timeout_us = DEFAULT_TIMEOUT_US};
    const struct option_row rows[] = {
        {"--devices", "WHICH", "all, cpu, gpu, or numbers such as 0,2; default all", .text = &wishes.devices},
        {"--quick", NULL, "run only two jobs, and time one of them briefly", .flag = &wishes.is_quick},
        {"--job", "NAME", "run only this job, such as heat or d3q19; repeatable", .texts = &wishes.jobs},
        {"--only", "PART", "bits or rates", .text = &wishes.only},
        {"--warm-up", "TIME",
         "how long a job runs before it is timed; default 1s. 2m lets the engine tune itself",
         .duration = &wishes.warm_up_us, .low = MILLISECOND, .high = HOUR},
        {"--memory", "SIZE", "the most for a timed job; default: a card's own, or half of what is free",
         .size = &wishes.memory, .low = 32 * MIB},
        {"--timeout", "TIME", "the wait for one answer, after which a device counts as hung; default 3m",
         .duration = &wishes.timeout_us, .low = SECOND, .high = DAY},
        {"--json", NULL, "print the answer as JSON", .flag = &wishes.json}};
    const struct usage usage = {
        .program = "gridctl selftest",
        .operands = "",
        .about =
            "Runs built-in jobs on each device of this machine, checks their bits against known answers, and "
            "measures their speed beside the device's copy bandwidth. It does not use the grid.",
        .rows = rows,
        .rows_count = COUNT_OF(rows),
        .epilogue = "The exit code is 1 if a device gives wrong bits, crashes or hangs, and 2 if\n"
                    "there is no such device. A job that a device is unfit for is only skipped."};
    int exit_code;
    if (options_read(&usage, argc, argv, NULL, &exit_code)) {
        struct pool pool = {0};
        struct error error;
        exit_code = selftest(&wishes, &pool, &error) ? tool_flush_output() : console_fail(&error);
        pool_free(&pool);
    }
    vec_free(&wishes.jobs);
    return exit_code;
}
