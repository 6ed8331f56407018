/* What the self-test finds, and the two ways to print it. */
#pragma once

#include "compute/engine/inspect.h"
#include "gridctl/selftest/digest.h"

enum grade { GRADE_OK, GRADE_SKIPPED, GRADE_WRONG, GRADE_FAILED, GRADE_COUNT };

/* One job, run in one way. */
struct finding {
    const char *job, *way;
    enum grade grade;
    const char *reason; /* "" if there is nothing to add */
    struct hashes expected, found;
    int64_t pass_steps;
    int64_t load_us; /* to start the worker and compile */

    int64_t side; /* of the cube, if it was to be timed; else 0 */
    int64_t least_bytes;
    double rate; /* cell updates a second; 0 if it was not timed */
};

struct scorecard {
    const struct device_facts *facts;
    bool has_gpu_driver;
    double copy_rate; /* bytes a second; 0 if it was not measured */
    int64_t copy_bytes;
    VEC(struct finding) findings;
};

static inline const char *grade_name(enum grade grade)
{
    return (const char *[]){"ok", "skipped", "wrong", "failed"}[grade];
}

static inline int64_t report_count(const struct scorecard *report, enum grade grade)
{
    int64_t count = 0;
    vec_each (finding, &report->findings)
        count += finding->grade == grade;
    return count;
}

static inline bool report_is_bad(const struct scorecard *report)
{
    return report_count(report, GRADE_WRONG) || report_count(report, GRADE_FAILED);
}

/* Of the copy bandwidth; 0 if either is unknown. */
static inline double report_share(const struct scorecard *report, const struct finding *finding)
{
    return report->copy_rate > 0 ? finding->rate * (double)finding->least_bytes / report->copy_rate : 0;
}

/* text.c prints each piece as soon as it is known. */
void selftest_print_device(const struct scorecard *report);
void selftest_print_bandwidth(const struct scorecard *report);
void selftest_print_finding(const struct scorecard *report, const struct finding *finding);
void selftest_print_total(const struct scorecard *report);

void selftest_print_json(const struct scorecard *reports, size_t count, const char *sandbox_gaps);
