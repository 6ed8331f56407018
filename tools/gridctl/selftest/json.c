/* The self-test's report as JSON. */
#include "gridctl/selftest/report.h"

#include "base/units.h"
#include "cli/build_id.h"
#include "cli/describe.h"
#include "cli/plain.h"

static json_t *describe_hashes(const struct hashes *hashes)
{
    json_t *object = *hashes->of[PART_FIELDS] ? json_object() : json_null();
    for (int part = 0; json_is_object(object) && part < PART_COUNT; part++)
        json_object_set_new(object, PART_NAMES[part], json_string(hashes->of[part]));
    return object;
}

// clang-format off
static json_t *describe_finding(const struct scorecard *report, const struct finding *finding)
{
    json_t *run = json_pack("{ss ss ss so so so sI sf}",
        "job", finding->job,
        "way", finding->way,
        "result", grade_name(finding->grade),
        "reason", describe_optional(finding->reason),
        "expected", describe_hashes(&finding->expected),
        "found", describe_hashes(&finding->found),
        "pass_steps", (json_int_t)finding->pass_steps,
        "load_seconds", (double)finding->load_us / SECOND);
    if (finding->side)
        json_object_update_new(run, json_pack("{sI sI so so}",
            "side", (json_int_t)finding->side,
            "least_bytes", (json_int_t)finding->least_bytes,
            "cells_per_second", describe_measured(finding->rate),
            "share_of_copy", describe_measured(report_share(report, finding))));
    return run;
}

static json_t *describe_device(const struct scorecard *report)
{
    const struct device_facts *facts = report->facts;
    json_t *runs = json_array();
    vec_each (finding, &report->findings)
        json_array_append_new(runs, describe_finding(report, finding));
    return json_pack("{sI so so ss ss sI sI sI sI sI sb sb sb sb sb so sI so}",
        "number", (json_int_t)facts->index,
        "name", plain_json(facts->name),
        "version", plain_json(facts->version),
        "kind", facts->is_cpu ? "cpu" : "gpu",
        "driver", report->has_gpu_driver ? "gpu" : "cpu",
        "memory_bytes", (json_int_t)facts->memory,
        "buffer_bytes", (json_int_t)facts->buffer_bytes,
        "units", (json_int_t)facts->units,
        "group_items", (json_int_t)facts->group_items,
        "local_bytes", (json_int_t)facts->local_bytes,
        "f64", facts->has_f64,
        "denormals", facts->has_denormals,
        "exact_division", facts->rounds_correctly,
        "may_drive_display", facts->may_drive_display,
        "ok", !report_is_bad(report),
        "copy_bytes_per_second", describe_measured(report->copy_rate),
        "copy_buffer_bytes", (json_int_t)report->copy_bytes,
        "runs", runs);
}

void selftest_print_json(const struct scorecard *reports, size_t count, const char *sandbox_gaps)
{
    json_t *devices = json_array();
    for (size_t n = 0; n < count; n++)
        json_array_append_new(devices, describe_device(&reports[n]));
    describe_print(json_pack("{ss ss so so}",
        "version", GRID_VERSION,
        "build", BUILD_ID,
        "sandbox_gaps", describe_optional(sandbox_gaps),
        "devices", devices));
}
// clang-format on
