#include "print.h"

#include "base/units.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "cli/wall_time.h"
#include "lines.h"
#include "proto/packet.h"

enum { PRINTED_EVENTS = 5 };

static void print_jobs(struct table *table, const struct model *model, FILE *to)
{
    const struct status *status = model->status;
    struct job_columns columns = table_job_columns(status, INT32_MAX);
    size_t printed = 0;
    for (size_t i = 0; i < status->jobs_count; i++) {
        if (status->jobs[i].record.state == JOB_FORGOTTEN)
            continue;
        if (!printed++) {
            fputc('\n', to);
            table_print(table_job_heading(table, columns), to);
        }
        table_print(table_job(table, columns, &status->jobs[i]), to);
        const char *hold_up = model_hold_up(model, &status->jobs[i].record, table->pool).text;
        if (hold_up) {
            table_add(table, STYLE_NOTABLE, 0, "%*s %s", columns.id, "", hold_up);
            table_print(table_end_line(table), to);
        }
    }
}

void print_text(const struct model *model, const struct arrangement *arrangement, bool draws_boxes, FILE *to)
{
    struct pool pool = {0};
    struct table table = {.pool = &pool, .is_unicode = true};
    struct node_columns columns = lines_node_columns(model, arrangement, INT32_MAX, draws_boxes);
    columns.meter = 0;
    table_print(lines_title(&table, model), to);
    fputc('\n', to);
    table_print(lines_node_heading(&table, columns), to);
    struct roster roster = roster_make(model, arrangement, &(struct map){0});
    vec_each (entry, &roster)
        table_print(lines_entry(&table, columns, entry, false), to);
    free(roster.at);
    for (size_t i = model->status->down_count; i-- > 0;)
        table_print(lines_down(&table, columns, model->status, i), to);
    print_jobs(&table, model, to);
    size_t events = model->status->events_count;
    if (events)
        fputc('\n', to);
    for (size_t i = events > PRINTED_EVENTS ? events - PRINTED_EVENTS : 0; i < events; i++)
        table_print(lines_event(&table, &model->status->events[i]), to);
    pool_free(&pool);
}

static json_t *tenancies_json(const struct node_status *status)
{
    json_t *jobs = json_array();
    for (const struct tenancy *at = status->tenancies; at < status->tenancies + status->tenancies_count; at++)
        json_array_append_new(jobs, json_pack("{sI sI sI sI}", "id", (json_int_t)at->id, "cores",
                                              (json_int_t)at->cores, "gpus", (json_int_t)at->gpus, "cells",
                                              (json_int_t)at->cells));
    return jobs;
}

static json_t *node_json(const struct branch *branch)
{
    const struct node_status *status = branch->status;
    json_t *devices = json_array();
    for (size_t i = 0; i < status->devices_count; i++)
        json_array_append_new(devices, plain_json(status->devices[i].name));
    // clang-format off
    return json_pack("{so so so so so si so so so sI so so so so so s{so so so} s{so so}}",
        "name", plain_json(status->node.name),
        "parent", branch->parent ? plain_json(branch->parent->status->node.name) : json_null(),
        "address", plain_json(status->node.address),
        "state", plain_json(status->state),
        "version", plain_json(status->node.version),
        "protocol", PROTOCOL_VERSION, /* or it would not have answered */
        "build", plain_json(status->node.build),
        "weight", describe_number(status->node.weight),
        "subtree_weight", describe_number(branch->subtree_weight),
        "cells", (json_int_t)status->cells,
        "reason", describe_optional(status->reason),
        "zone", plain_json(status->node.zone),
        "busy", describe_number(status->busy),
        "devices", devices,
        "jobs", tenancies_json(status),
        "forecast", "free_power", describe_number(status->free_power),
                "subtree_free_power", describe_number(status->subtree_free_power),
                "changes_in_s", status->changes_in_us ? describe_number((double)status->changes_in_us / SECOND) : json_null(),
        "link", "bytes_per_second", describe_number(status->link_rate),
                "delay_seconds", describe_number((double)status->link_delay_us / SECOND));
    // clang-format on
}

static json_t *down_json(const struct status *status)
{
    json_t *down = json_array();
    for (const struct down_node *node = status->down; node < status->down + status->down_count; node++)
        // clang-format off
        json_array_append_new(down, json_pack("{so ss so so sf}",
            "name", plain_json(node->name),
            "since", wall_time_iso(node->since_ms).text,
            "reason", plain_json(node->reason),
            "address", plain_json(node->address),
            "seconds_ago", (double)model_down_us(status, node) / SECOND));
    // clang-format on
    return down;
}

json_t *print_as_json(const struct model *model)
{
    const struct status *status = model->status;
    json_t *nodes = json_array(), *events = json_array();
    for (size_t i = 0; i < model->count; i++)
        json_array_append_new(nodes, node_json(&model->branches[i]));
    for (size_t i = 0; i < status->events_count; i++)
        json_array_append_new(events,
                              json_pack("{sf so}", "seconds_ago", (double)status->events[i].age_us / SECOND,
                                        "text", plain_json(status->events[i].text)));
    // clang-format off
    return json_pack("{so sI so so so so sb}",
        "root", plain_json(status->nodes[0].node.name),
        "term", (json_int_t)status->term,
        "nodes", nodes,
        "down", down_json(status),
        "jobs", describe_jobs(status),
        "events", events,
        "cached", !status->from_root);
    // clang-format on
}
