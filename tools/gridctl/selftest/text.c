/* The self-test's report as lines of text. */
#include "gridctl/selftest/report.h"

#include "base/units.h"
#include "cli/plain.h"

#include <inttypes.h>
#include <stdio.h>

static const char *yes_or_no(bool fact)
{
    return fact ? "yes" : "no";
}

void selftest_print_device(const struct scorecard *report)
{
    const struct device_facts *facts = report->facts;
    char *name = plain_line(facts->name), *version = plain_line(facts->version);
    printf("Device %" PRId64 ": %s (version %s), with the %s driver\n", facts->index, name, version,
           report->has_gpu_driver ? "GPU" : "CPU");
    printf("  memory %s, %s in a buffer; %" PRId64 " units; groups of %" PRId64 " with %s\n",
           units_size(facts->memory).text, units_size(facts->buffer_bytes).text, facts->units,
           facts->group_items, units_size(facts->local_bytes).text);
    printf("  f64: %s; denormals: %s; exact division: %s; may drive a display: %s\n",
           yes_or_no(facts->has_f64), yes_or_no(facts->has_denormals), yes_or_no(facts->rounds_correctly),
           yes_or_no(facts->may_drive_display));
    fflush(stdout);
    free(name);
    free(version);
}

/* In powers of ten, as the makers of cards give it. */
void selftest_print_bandwidth(const struct scorecard *report)
{
    printf("  copy bandwidth: %.1f GB/s, read plus written, between buffers of %s\n", report->copy_rate / 1e9,
           units_size(report->copy_bytes).text);
    fflush(stdout);
}

void selftest_print_finding(const struct scorecard *report, const struct finding *finding)
{
    char *reason = plain_lines(finding->reason);
    printf("  %-9s %-8s %-8s%s", finding->job, finding->way, grade_name(finding->grade), reason);
    if (finding->rate > 0)
        printf("%" PRId64 "^3, %s cells/s, ", finding->side, units_count(finding->rate).text);
    if (report_share(report, finding) > 0)
        printf("%.0f%% of the copy bandwidth at %" PRId64 " bytes a cell, ",
               100 * report_share(report, finding), finding->least_bytes);
    if (finding->grade == GRADE_OK)
        printf("%" PRId64 " step%s a pass", finding->pass_steps, finding->pass_steps == 1 ? "" : "s");
    putchar('\n');
    fflush(stdout);
    free(reason);
}

void selftest_print_total(const struct scorecard *report)
{
    const char *outcome = report_count(report, GRADE_OK) ? "passes" : "ran no job";
    printf("Device %" PRId64 " %s", report->facts->index, report_is_bad(report) ? "FAILS" : outcome);
    for (enum grade grade = 0; grade < GRADE_COUNT; grade++)
        printf("%s %" PRId64 " %s", grade ? "," : ":", report_count(report, grade), grade_name(grade));
    puts(".");
    fflush(stdout);
}
