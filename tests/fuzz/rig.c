#include "rig.h"

#define EVENT_GAP_US (10 * MILLISECOND)

enum { WALL_START_MS = 1000000 };

struct rig rig_make(bool joins)
{
    static const char *seeds[] = {"192.0.2.1:1"};
    struct device device = {.name = "cpu", .threads = 1, .memory = GIB};
    struct member_options options = {
        .key = &(struct key){.file_size = 0},
        .tree = {{.name = "rig", .address = "192.0.2.9:1"}, .fanout = 2, .timeout_us = 10 * SECOND},
        .devices = &device,
        .devices_count = joins, /* a root would wait for its own worker, which never answers */
        .command_cores = 1,
    };
    options.tree.seeds = seeds;
    options.tree.seeds_count = joins;
    return (struct rig){member_create(&options, 0), .key = KEY_ID_FIRST};
}

static void step(struct rig *rig, struct event event, int64_t gap_us)
{
    struct pool pool = {0};
    struct outbox *out = member_outbox(rig->member);
    rig->now += gap_us;
    member_step(rig->member, &event, rig->now, WALL_START_MS + rig->now / MILLISECOND);
    vec_each (action, &out->actions)
        if (action->packet.header.type == MSG_GRANT)
            rig->attempt = ((const struct grant *)packet_open(&action->packet, &pool))->attempt;
    outbox_clear(out);
    pool_free(&pool);
}

void rig_give(struct rig *rig, enum event_kind kind, struct packet packet)
{
    step(rig, (struct event){kind, &packet, .route = 1, .key = rig->key}, EVENT_GAP_US);
    packet_unref(&packet);
}

void rig_open_store(struct rig *rig)
{
    rig_give(
        rig, EVENT_STORE,
        packet_make(MSG_INVENTORY_UPDATE, &(struct inventory_update){.room = GIB, .opening = true}, NULL));
}

void rig_wait(struct rig *rig, int64_t duration_us)
{
    step(rig, (struct event){EVENT_TICK}, duration_us);
}
