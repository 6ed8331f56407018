#include "node/member/node_report.h"

#include <math.h>

#define LINK_GAP_US (500 * MILLISECOND)
#define LINK_STEP 0.2 /* the change that is worth a report */

enum { ROOM_STEPS = 8 }; /* an eighth more or less room on the disk is worth a report */

static bool differs(int64_t delay_us, int64_t reported_us)
{
    return fabs((double)(delay_us - reported_us)) > LINK_STEP * (double)max64(delay_us, MILLISECOND) ||
           !delay_us != !reported_us;
}

static void measure_link(struct runtime *runtime)
{
    if (runtime->tree->peers.out->now < runtime->link_at && runtime->link.delay_us)
        return;
    runtime->link_at = runtime->tree->peers.out->now + LINK_GAP_US;
    runtime->link = links_quality(&runtime->tree->peers.links);
    runtime->must_report |= runtime->link.needs_no_relay != runtime->reported.needs_no_relay ||
                            differs(runtime->link.delay_us, runtime->reported.link_delay_us) ||
                            differs(runtime->link.uplink_delay_us, runtime->reported.uplink_delay_us);
}

static void report_if_changed(struct runtime *runtime)
{
    struct tree *tree = runtime->tree;
    const struct node_report *last = &runtime->reported;
    struct node_report node_report = {
        .node = tree->peers.id,
        .leaving = tree->peers.leaving,
        .must_go = runtime->must_go,
        .away = runtime->away,
        .command_cores = runtime->task_agent.cores,
        .sandbox_gap = runtime->task_agent.sandbox_gap,
        .confines_all = runtime->task_agent.confines_all,
        .room = runtime->chunk_server.room,
        .stored_bytes = runtime->chunk_server.bytes,
        .is_full = !outbox_due(tree->peers.out, runtime->chunk_server.full_until),
        .behind =
            runtime->chunk_writer.chunks.count &&
            outbox_due(tree->peers.out, runtime->chunk_writer.busy_since + peers_timeout(&tree->peers) / 2),
        .availability = runtime->availability_model.availability,
        .stuck = runtime->chunk_writer.stuck,
        .needs_no_relay = runtime->link.needs_no_relay,
        .link_delay_us = runtime->link.delay_us,
        .uplink_delay_us = runtime->link.uplink_delay_us,
        .leaves_in_us = runtime->gone_at == NEVER ? 0 : max64(runtime->gone_at - tree->peers.out->now, 1),
    };
    if (!runtime->must_report && node_report.leaving == last->leaving &&
        node_report.must_go == last->must_go && node_report.is_full == last->is_full &&
        node_report.behind == last->behind && !node_report.stuck == !last->stuck &&
        llabs(node_report.stored_bytes - last->stored_bytes) <= last->stored_bytes / ROOM_STEPS + 16 * MIB &&
        llabs(node_report.room - last->room) <= last->room / ROOM_STEPS)
        return;
    runtime->must_report = false;
    runtime->reported = node_report;
    struct pool pool = {0};
    tenants_report(&runtime->tenants, &node_report, &pool);
    reporter_add_node_report(&runtime->reporter, &node_report);
    pool_free(&pool);
}

void node_report_advance(struct runtime *runtime)
{
    const struct stepper *first =
        runtime->tenants.devices_count ? tenants_stepper(&runtime->tenants, 0) : NULL;
    measure_link(runtime);
    runtime->must_report |= availability_model_advance(
        &runtime->availability_model, runtime->tree->peers.out, runtime->away != NULL,
        first && first->script.cells ? &first->device_report : NULL);
    runtime->must_report |= tenants_take_news(&runtime->tenants);
    report_if_changed(runtime);
    reporter_advance(&runtime->reporter);
}
