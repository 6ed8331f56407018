#include "overview.h"

#include "cli/describe.h"
#include "gridtop/print.h"
#include "os/clock.h"

#include <inttypes.h>

/* A script's numbers have only 53 bits. */
static json_t *key_json(uint64_t key)
{
    return json_sprintf("%" PRIx64, key);
}

static json_t *node_extras(const struct branch *branch)
{
    const struct node_status *status = branch->status;
    // clang-format off
    return json_pack("{so so si sI so si sb sb sb}",
        "key", key_json(status->node.id),
        "job", key_json(branch->job_key),
        "depth", branch->depth,
        "descendants", (json_int_t)branch->descendants,
        "share", describe_number(branch->share),
        "urgency", model_urgency(status->state),
        "is_working", model_is_working(status),
        "is_troubled", model_is_troubled(status->state),
        "has_other_build", branch->has_other_build);
    // clang-format on
}

static json_t *job_extras(const struct model *model, const struct job_status *job, struct pool *pool)
{
    struct hold_up hold_up = model_hold_up(model, &job->record, pool);
    // clang-format off
    return json_pack("{so sb so so so so so so}",
        "key", key_json(job->record.job_key),
        "is_active", job_state_is_active(job->record.state),
        "fraction", describe_number(describe_fraction(job)),
        "percent", describe_optional(describe_percent(job, pool)),
        "pace", describe_optional(describe_pace(job, pool)),
        "time_left", describe_optional(describe_time_left(job, pool)),
        "hold_up", describe_optional(hold_up.text),
        "held_by", hold_up.node ? key_json(hold_up.node->node.id) : json_null());
    // clang-format on
}

static json_t *grid_json(const struct model *model)
{
    struct pool pool = {0};
    json_t *grid = print_as_json(model), *nodes = json_object_get(grid, "nodes"),
           *jobs = json_object_get(grid, "jobs");
    for (size_t i = 0; i < model->count; i++)
        json_object_update_new(json_array_get(nodes, i), node_extras(&model->branches[i]));
    for (size_t i = 0, listed = 0; i < model->status->jobs_count; i++)
        if (model->status->jobs[i].record.state != JOB_FORGOTTEN)
            json_object_update_new(json_array_get(jobs, listed++),
                                   job_extras(model, &model->status->jobs[i], &pool));
    pool_free(&pool);
    return grid;
}

json_t *overview_json(const struct sight *sight)
{
    return json_pack("{so sf so}", "grid", sight->model ? grid_json(sight->model) : json_null(), "age_s",
                     sight->model ? (double)(clock_now() - sight->taken_us) / SECOND : 0, "trouble",
                     describe_optional(sight->trouble));
}
