#include "node/member/member.h"

#include "node/member/admission.h"
#include "node/member/drain.h"
#include "node/member/node_report.h"
#include "node/member/rpc.h"
#include "node/member/status.h"

#include "jobtable/sync.h"

#include <assert.h>

enum { MOST_EVENTS = 64 };

struct member *member_create(const struct member_options *options, int64_t now)
{
    struct member *member = mem_zeroed(1, sizeof *member);
    /* The member takes time 0 to mean "never yet". */
    member->slept_us = now - DAY;
    member->out = (struct outbox){.now = DAY, .deadline = NEVER, .random = {options->seed}};
    tree_init(&member->tree, &member->out, &options->tree);
    keys_init(&member->keys, &member->tree, options->key);
    member->forwarding.peers = &member->tree.peers;
    runtime_init(&member->runtime, &member->tree, options->devices, options->devices_count);
    member->runtime.availability_model.availability =
        (struct availability){.is_desktop = options->is_desktop, .price = options->price};
    member->runtime.tenants.budget = options->budget;
    member->runtime.splits_among_all = options->splits_among_all;
    member->runtime.task_agent.cores = options->command_cores;
    member->runtime.task_agent.suspend_us = options->suspend_us;
    member->runtime.task_agent.confines_all = member->runtime.tenants.confines_all = options->confines_all;
    member->runtime.task_agent.sandbox_gap = member->runtime.tenants.sandbox_gap = options->sandbox_gap;
    if (options->leave_in_us)
        member->runtime.gone_at = member->out.now + options->leave_in_us;
    return member;
}

void member_free(struct member *member)
{
    if (!member)
        return;
    runtime_free(&member->runtime);
    keys_free(&member->keys);
    forwarding_free(&member->forwarding);
    tree_free(&member->tree);
    outbox_clear(&member->out);
    vec_free(&member->out.actions);
    vec_each (event, &member->events)
        free(event->text);
    vec_free(&member->events);
    vec_free(&member->drainers);
    root_status_free(&member->root_status);
    free(member);
}

struct outbox *member_outbox(struct member *member)
{
    return &member->out;
}

const struct tree *member_tree(const struct member *member)
{
    return &member->tree;
}

void member_recall_keys(struct member *member, const struct buf *list, int64_t wall_ms)
{
    keyring_recall(&member->keys.ring, list, wall_ms);
}

const struct keyring *member_keyring(const struct member *member)
{
    return &member->keys.ring;
}

const struct device *member_device(const struct member *member, size_t worker)
{
    return tenants_stepper(&member->runtime.tenants, worker)->about;
}

const struct status *member_status(const struct member *member, struct pool *pool)
{
    return status_of_grid(member, pool);
}

bool member_awaits_status(const struct member *member)
{
    return member->awaits_status;
}

const struct status *member_root_status(const struct member *member, struct pool *pool)
{
    const struct status *status = root_status_read(&member->root_status, pool);
    return status && member->tree.peers.is_member && !member->runtime.root ? status
                                                                           : status_of_grid(member, pool);
}

bool member_is_working(const struct member *member)
{
    return tenants_hold_blocks(&member->runtime.tenants);
}

bool member_has_work(const struct member *member)
{
    const struct runtime *runtime = &member->runtime;
    return tenants_serve_any(&runtime->tenants) || runtime->task_agent.attempts.count;
}

const char *member_guest(const struct member *member, size_t worker)
{
    return tenants_guest(&member->runtime.tenants,
                         tenants_stepper(&member->runtime.tenants, worker)->context);
}

bool member_has_handed_over(const struct member *member)
{
    return member->tree.is_released && !member->runtime.must_go;
}

/* Time in which this process did not run says nothing about its peers, so the member does not see it pass. */
static void set_clock(struct member *member, int64_t now, int64_t wall_ms)
{
    struct outbox *out = &member->out;
    int64_t allowance = peers_timeout(&member->tree.peers) / 4;
    if (out->deadline != NEVER)
        member->slept_us += max64(now - member->slept_us - max64(out->deadline, out->now) - allowance, 0);
    out->now = max64(out->now, now - member->slept_us);
    out->wall_ms = wall_ms;
}

static void follow_tree(struct member *member)
{
    if (!member->tree.changed)
        return;
    member->tree.changed = false;
    keys_follow_tree(&member->keys);
    runtime_follow_tree(&member->runtime);
    member->tree.new_neighbours.count = 0;
}

/* From a client, directly or through a relay. */
static void on_request(struct member *member, const struct packet *packet, uint64_t route,
                       struct key_holder caller)
{
    if (packet->header.to && packet->header.to != member->tree.peers.id)
        forwarding_pass_on(&member->forwarding, packet, route, caller.id);
    else
        rpc_on_request(member, packet, route, caller);
}

/* The client asks again if this node has not yet heard of its key. */
static void on_relayed_request(struct member *member, const struct packet *packet)
{
    struct forwarded request = {0};
    if (!forwarding_on_request(&member->forwarding, packet, &request))
        return;
    struct key_holder caller = keyring_holder(&member->keys.ring, request.key, member->out.wall_ms);
    if (caller.role)
        on_request(member, &request.packet, request.route, caller);
    packet_unref(&request.packet);
}

static void send_status(struct member *member, uint64_t to)
{
    struct pool pool = {0};
    if (member->runtime.root && member->tree.phase == TREE_MEMBER)
        peers_send(&member->tree.peers, to, MSG_STATUS, status_of_grid(member, &pool), NULL);
    pool_free(&pool);
}

static void on_peer_packet(struct member *member, const struct packet *packet)
{
    if (packet->header.type == MSG_STATUS_REQUEST)
        send_status(member, packet->header.from);
    else if (packet->header.type == MSG_STATUS)
        root_status_on_answer(&member->root_status, &member->tree.peers, packet);
    else if (packet->header.type == MSG_RELAYED_ANSWER)
        forwarding_on_answer(&member->forwarding, packet);
    else if (packet->header.type == MSG_RELAYED_REQUEST)
        on_relayed_request(member, packet);
    else if (packet->header.type == MSG_KEYS)
        keys_merge(&member->keys, packet, KEYRING_FROM_MEMBER);
    else
        runtime_on_packet(&member->runtime, packet);
}

static void on_packet(struct member *member, const struct event *event)
{
    const struct packet *packet = event->packet;
    struct key_holder caller = keyring_holder(&member->keys.ring, event->key, member->out.wall_ms);
    if (!(event->route ? admission_allows_call(&member->keys, packet, event->route, caller)
                       : admission_allows_reply(&member->keys, packet, event->address)))
        return;
    if (!packet->header.from)
        on_request(member, packet, event->route, caller);
    else if (tree_receive(&member->tree, packet, event->route) && member->tree.peers.graph)
        on_peer_packet(member, packet);
}

static void on_store(struct member *member, const struct packet *packet, void *body)
{
    struct runtime *runtime = &member->runtime;
    if (packet->header.type == MSG_STORED && keys_on_stored(&member->keys, body))
        return;
    if (packet->header.type == MSG_NOTE && packet->bulk) {
        const struct note *note = body;
        if (!strcmp(note->name, "graph"))
            tree_recall(&member->tree, packet->bulk);
        else if (!strcmp(note->name, "keys"))
            keyring_recall(&member->keys.ring, packet->bulk, member->out.wall_ms);
        else if (!strcmp(note->name, "habits"))
            availability_model_recall(&runtime->availability_model, packet->bulk);
        else
            jobs_recall(&runtime->jobs, note->name, packet->bulk);
    } else if (packet->header.type == MSG_INVENTORY_UPDATE) {
        chunk_server_on_inventory_update(&runtime->chunk_server, body);
        if (((const struct inventory_update *)body)->opening && member->tree.phase == TREE_ASLEEP) {
            jobs_recall_done(&runtime->jobs);
            tree_start(&member->tree);
        }
    } else if (packet->header.type == MSG_STORED || packet->header.type == MSG_CHUNK) {
        chunk_server_on_answer(&runtime->chunk_server, packet, body);
    }
}

static void on_local_packet(struct member *member, const struct event *event)
{
    struct pool pool = {0};
    const struct packet *packet = event->packet;
    void *body = packet_open(packet, &pool);
    if (body && event->kind == EVENT_STORE)
        on_store(member, packet, body);
    else if (body && event->kind == EVENT_TASK && packet->header.type == MSG_TASK_LOG)
        task_agent_on_log(&member->runtime.task_agent, packet);
    else if (body && event->kind == EVENT_TASK)
        task_agent_on_outcome(&member->runtime.task_agent, packet, body);
    else if (body && packet->header.type == MSG_WORK_DONE)
        stepper_on_answer(tenants_stepper(&member->runtime.tenants, event->device), body, packet->bulk);
    else if (body && packet->header.type == MSG_WORK_ALIVE)
        stepper_on_life(tenants_stepper(&member->runtime.tenants, event->device), body);
    pool_free(&pool);
}

static void handle(struct member *member, const struct event *event)
{
    switch (event->kind) {
    case EVENT_TICK:
        break;
    case EVENT_PACKET:
        on_packet(member, event);
        break;
    case EVENT_DOWN:
    case EVENT_REJECTED:
        tree_on_down(&member->tree, event->address, event->text, event->kind == EVENT_REJECTED);
        break;
    case EVENT_OTHER_VERSION:
        tree_on_other_version(&member->tree, event->address, event->text);
        break;
    case EVENT_MOVED:
        tree_move(&member->tree, event->listing);
        break;
    case EVENT_STORE:
    case EVENT_WORKER:
    case EVENT_TASK:
        on_local_packet(member, event);
        break;
    case EVENT_WORKER_DIED:
        lifecycle_on_death(tenants_stepper(&member->runtime.tenants, event->device), event->text);
        break;
    case EVENT_STATUS_WANTED:
        root_status_refresh(&member->root_status, &member->tree.peers);
        break;
    case EVENT_LEAVE:
        member->runtime.must_go = true;
        tree_leave(&member->tree);
        break;
    case EVENT_DESKTOP_USER:
        runtime_set_away(&member->runtime, event->text);
        break;
    }
}

/* What a member sends to itself is acted on within the step, as if it had come from a peer. */
static bool read_own_packets(struct member *member)
{
    struct tree *tree = &member->tree;
    bool any = tree->peers.to_self.count > 0;
    while (tree->peers.to_self.count) {
        struct packet packet = tree->peers.to_self.at[0];
        vec_shift(&tree->peers.to_self, 1);
        if (tree->phase == TREE_MEMBER)
            runtime_on_packet(&member->runtime, &packet);
        packet_unref(&packet);
    }
    return any;
}

static void remember_events(struct member *member)
{
    vec_each (action, &member->out.actions) {
        if (action->kind != ACTION_LOG)
            continue;
        if (member->events.count == MOST_EVENTS) {
            free(member->events.at[0].text);
            vec_shift(&member->events, 1);
        }
        vec_push(&member->events, (struct logged){.at = member->out.now,
                                                  .text = mem_text(action->text),
                                                  .public_bytes = action->public_bytes});
    }
}

int64_t member_step(struct member *member, const struct event *event, int64_t now, int64_t wall_ms)
{
    struct tree *tree = &member->tree;
    if (tree->phase == TREE_GONE)
        return NEVER;
    set_clock(member, now, wall_ms);
    handle(member, event);
    follow_tree(member);
    read_own_packets(member);
    do {
        member->out.deadline = NEVER;
        tree->has_work = jobs_any_active(&member->runtime.jobs);
        tree_advance(tree);
        keys_advance(&member->keys);
        follow_tree(member);
        runtime_advance(&member->runtime);
        if (tree->phase == TREE_MEMBER)
            node_report_advance(&member->runtime);
        drain_watch_own_leave(member);
        follow_tree(member);
    } while (read_own_packets(member));
    assert(!tree->peers.to_self.count && !tree->changed);
    assert(!member->runtime.root || peers_is_root(&tree->peers));
    member->awaits_status = root_status_is_awaited(&member->root_status, &tree->peers);
    do
        tree_end_step(tree);
    while (forwarding_return_answers(&member->forwarding));
    if (tree->phase == TREE_GONE)
        drain_answer_at_exit(member);
    remember_events(member);
    return member->out.deadline == NEVER ? NEVER : member->out.deadline + member->slept_us;
}
