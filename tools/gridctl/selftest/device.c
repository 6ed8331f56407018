#include "gridctl/selftest/device.h"

#include "gridctl/selftest/run.h"
#include "os/machine.h"

enum {
    SPARE_DIVISOR =
        4, /* with this share of its cells' bytes to spare, a GPU keeps them in four patches or more */
    SIDE_STRIDE = 2 * DIGEST_PERIOD,
    TIMED_GENERATIONS = 3, /* two, and room for the rest */
};

struct sitting {
    const struct programme *programme;
    struct line *line;
    struct scorecard *report;
    struct pool *pool;
    struct worker_setup setup;
};

static bool goes_on(const struct sitting *sitting)
{
    return !sitting->line->has_hung && !sitting->line->is_interrupted;
}

static void note(struct sitting *sitting, struct finding finding)
{
    if (sitting->line->is_interrupted)
        return;
    vec_push(&sitting->report->findings, finding);
    if (sitting->programme->prints)
        selftest_print_finding(sitting->report, &finding);
}

static struct finding begin_finding(size_t job, const char *way)
{
    return (struct finding){.job = CATALOG[job].name, .way = way, .expected = catalog_answers(&CATALOG[job])};
}

static enum grade check(struct sitting *sitting, size_t job, const char *way, struct run *run)
{
    struct finding finding = begin_finding(job, way);
    run_job(sitting->line, run, &finding, sitting->pool);
    note(sitting, finding);
    return finding.grade;
}

static void check_each_way(struct sitting *sitting, size_t job)
{
    struct run run = {.setup = sitting->setup, .job = &sitting->programme->files[job]->job};
    if (check(sitting, job, "plain", &run) == GRADE_SKIPPED || !sitting->report->has_gpu_driver ||
        CATALOG[job].is_plain || !run.held_bytes || !goes_on(sitting))
        return;
    run.setup.always_fuses = true;
    check(sitting, job, "fused", &run);
    run.setup.memory = run.held_bytes + run.held_bytes / SPARE_DIVISOR;
    if (goes_on(sitting))
        check(sitting, job, "patches", &run);
}

static void measure_bandwidth(struct sitting *sitting)
{
    struct worker_setup setup = sitting->setup;
    setup.task = TASK_TIME_COPY;
    const struct inspection *inspection = line_inspect(sitting->line, setup, sitting->pool);
    if (!inspection) {
        note(sitting, (struct finding){.job = "copy",
                                       .way = "timed",
                                       .grade = GRADE_FAILED,
                                       .reason = pool_text(sitting->pool, sitting->line->error.text)});
        return;
    }
    sitting->report->copy_rate = inspection->copy_rate;
    sitting->report->copy_bytes = inspection->copy_bytes;
    if (sitting->programme->prints)
        selftest_print_bandwidth(sitting->report);
}

static int64_t bytes_of_fields(const struct job *job, bool counts_constants)
{
    int64_t bytes = 0;
    for (const struct job_field *field = job->fields; field < job->fields + job->fields_count; field++)
        bytes += counts_constants || !field->constant ? field->components * type_bytes(field->type) : 0;
    return bytes;
}

/* A device that is unfit for exact maths may still run jobs with fast maths, whose bits are its own. */
static void measure_rate(struct sitting *sitting, size_t index)
{
    const struct programme *programme = sitting->programme;
    struct job job = programme->files[index]->job;
    int64_t cell_bytes = bytes_of_fields(&job, true), side = CATALOG[index].timed_side;
    while (side > job.shape[0] && side * side * side * cell_bytes * TIMED_GENERATIONS > sitting->setup.memory)
        side = max64(side - SIDE_STRIDE, job.shape[0]);
    struct run run = {.setup = sitting->setup,
                      .job = &job,
                      .side = side,
                      .warm_up_us = programme->warm_up_us,
                      .timed_us = programme->timed_us};
    for (int round = 0; round < 2 && goes_on(sitting); round++) {
        job.fast_math = round;
        struct finding finding = begin_finding(index, job.fast_math ? "fast" : "timed");
        finding.side = side;
        finding.least_bytes = cell_bytes + bytes_of_fields(&job, false);
        run_job(sitting->line, &run, &finding, sitting->pool);
        note(sitting, finding);
        if (finding.grade != GRADE_SKIPPED || run.held_bytes)
            return;
    }
}

static int64_t memory_for(const struct programme *programme, const struct device_facts *facts)
{
    int64_t memory = facts->is_cpu || facts->is_integrated ? min64(facts->memory, machine_memory("").free / 2)
                                                           : facts->memory;
    return max64(programme->memory ? min64(memory, programme->memory) : memory, 1);
}

void device_test(const struct programme *programme, struct line *line, struct scorecard *report,
                 struct pool *pool)
{
    const struct device_facts *facts = report->facts;
    const char *driver = getenv("GRID_DRIVER");
    struct sitting sitting = {
        programme, line, report, pool,
        .setup = {.task = TASK_SERVE, .device_index = facts->index, .is_cpu = facts->is_cpu}};
    line->has_hung = false;
    report->has_gpu_driver = driver && *driver ? !strcmp(driver, "gpu") : !facts->is_cpu;
    if (programme->prints)
        selftest_print_device(report);
    bool is_fit = !*facts->lack;
    if (!is_fit)
        note(&sitting, (struct finding){.job = "all",
                                        .way = "",
                                        .grade = GRADE_SKIPPED,
                                        .reason = pool_format(pool, "%s %s", facts->name, facts->lack)});
    for (size_t job = 0; is_fit && programme->checks_bits && job < CATALOG_JOBS && goes_on(&sitting); job++)
        if (programme->files[job])
            check_each_way(&sitting, job);
    sitting.setup.memory = memory_for(programme, facts);
    if (is_fit && programme->measures_rates && goes_on(&sitting))
        measure_bandwidth(&sitting);
    for (size_t job = 0; is_fit && programme->measures_rates && job < CATALOG_JOBS; job++)
        if (programme->files[job] && CATALOG[job].timed_side)
            measure_rate(&sitting, job);
    if (programme->prints && !line->is_interrupted)
        selftest_print_total(report);
}
