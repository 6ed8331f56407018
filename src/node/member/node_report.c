/* What a node tells the root about itself: its devices, disk, link and outlook. Small changes are not sent.
 */
#include "node/member/runtime.h"

#include <math.h>

#define LINK_GAP_US (500 * MILLISECOND)
#define LINK_STEP 0.2 /* the change that is worth a report */

enum { ROOM_STEPS = 8 }; /* an eighth more or less room on the disk is worth a report */

static void sound_link(struct run *run)
{
    if (run->tree->out->now < run->link_at)
        return;
    run->link_at = run->tree->out->now + LINK_GAP_US;
    struct link_quality link = links_quality(&run->tree->links);
    if (fabs(link.bytes_per_second - run->link.bytes_per_second) > LINK_STEP * link.bytes_per_second ||
        fabs((double)(link.delay_us - run->link.delay_us)) >
            LINK_STEP * (double)max64(link.delay_us, MILLISECOND) ||
        !link.delay_us != !run->link.delay_us) {
        run->link = link;
        run->shop.gauges_changed = true;
    }
}

static void report_if_changed(struct run *run)
{
    struct tree *tree = run->tree;
    const struct vitals *last = &run->reported;
    struct gauge gauges[GRID_MAX_DEVICES];
    struct vitals vitals = {
        .node = tree->id,
        .leaving = tree->leaving,
        .must_go = run->must_go,
        .away = run->away,
        .command_cores = run->foreman.cores,
        .room = run->vault.room,
        .cramped = !outbox_due(tree->out, run->vault.cramped_until),
        .behind =
            run->saver.chunks.count && outbox_due(tree->out, run->saver.busy_since + tree_timeout(tree) / 2),
        .prospect = run->outlook.prospect,
        .stuck = run->saver.stuck,
        .link_rate = run->link.bytes_per_second,
        .link_delay_us = run->link.delay_us,
        .leaves_in_us = run->gone_at == NEVER ? 0 : max64(run->gone_at - tree->out->now, 1),
    };
    if (!run->shop.gauges_changed && vitals.leaving == last->leaving && vitals.must_go == last->must_go &&
        vitals.cramped == last->cramped && vitals.behind == last->behind && !vitals.stuck == !last->stuck &&
        llabs(vitals.room - last->room) <= last->room / ROOM_STEPS)
        return;
    run->shop.gauges_changed = false;
    run->reported = vitals;
    vitals.devices = run->devices;
    vitals.gauges = gauges;
    vitals.devices_count = vitals.gauges_count = (size_t)min64((int64_t)run->devices_count, GRID_MAX_DEVICES);
    for (size_t i = 0; i < vitals.gauges_count; i++)
        gauges[i] = run->steppers[i].gauge;
    reporter_add_vitals(&run->reporter, &vitals);
}

void run_report_vitals(struct run *run)
{
    sound_link(run);
    run->shop.gauges_changed |=
        outlook_advance(&run->outlook, run->tree->out, run->away != NULL,
                        run->devices_count && run->steppers[0].script.cells ? &run->steppers[0].gauge : NULL);
    report_if_changed(run);
}
