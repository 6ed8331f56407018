#include "tree/detector.h"

enum {
    REFUSALS_TO_BE_LOST = 2, /* one closed connection may be an accident, so we dial again */
    CLOSE_BEATS = 4,         /* times as many, for a node whose fate is being decided */
};

void detector_clear(struct detector *detector)
{
    vec_free(&detector->all);
    *detector = (struct detector){.peers = detector->peers};
}

void detector_poke(struct detector *detector)
{
    detector->look_at = detector->accuse_at = 0;
    outbox_wake(detector->peers->out, detector->peers->out->now);
}

static struct watch *find(const struct detector *detector, uint64_t id)
{
    vec_each (watch, &detector->all)
        if (watch->id == id)
            return watch;
    return NULL;
}

static struct packet make_beat(const struct detector *detector, uint64_t to, bool wants_answer)
{
    const struct graph *graph = detector->peers->graph;
    bool known = graph_find(graph, to) != NULL;
    struct beat beat = {.version = graph->record->version,
                        .size = (int64_t)graph->count,
                        .knows_you = known,
                        .wants_answer = wants_answer,
                        .root_address = known ? NULL : graph->nodes[0].address};
    return peers_packet(detector->peers, to, MSG_BEAT, &beat);
}

bool detector_is_lost(const struct detector *detector, const struct watch *watch)
{
    return watch->refusals >= REFUSALS_TO_BE_LOST ||
           detector->peers->out->now - watch->heard_at >= peers_timeout(detector->peers);
}

bool detector_is_overdue(const struct detector *detector, uint64_t id)
{
    const struct watch *watch = find(detector, id);
    return watch && detector->peers->out->now - watch->heard_at > peers_timeout(detector->peers) / 2;
}

const char *detector_cause(const struct watch *watch)
{
    return watch->refusals >= REFUSALS_TO_BE_LOST ? "its connection closed" : "it fell silent";
}

const struct watch *detector_watch(struct detector *detector, const struct node *node, bool closely)
{
    int64_t now = detector->peers->out->now, period = peers_beat_period(detector->peers);
    struct watch *watch = find(detector, node->id);
    if (!watch) {
        vec_push(&detector->all, (struct watch){.id = node->id, .heard_at = now});
        watch = vec_last(&detector->all);
    }
    watch->wanted = true;
    int64_t silence = now - watch->heard_at;
    if (silence < peers_timeout(detector->peers)) {
        detector->look_at = min64(detector->look_at, watch->heard_at + peers_timeout(detector->peers));
    } else if (!watch->hung_up) {
        watch->hung_up = true; /* the connection may be half open, and a new one may work */
        outbox_hang_up(detector->peers->out, node->address);
    }
    if (watch->beat_at <= now) {
        bool is_neighbour = node->id == detector->peers->self->parent || node->parent == detector->peers->id;
        bool asks = closely || !is_neighbour || watch->refusals || silence > period * 3 / 2;
        routes_send(&detector->peers->links.routes, node->address, make_beat(detector, node->id, asks));
        watch->beat_at = closely ? now + period / CLOSE_BEATS + 1 : detector_next_tick(detector);
    }
    detector->look_at = min64(detector->look_at, watch->beat_at);
    return watch;
}

int64_t detector_next_tick(const struct detector *detector)
{
    int64_t period = peers_beat_period(detector->peers);
    return (detector->peers->out->now / period + 1) * period;
}

bool detector_begin_round(struct detector *detector)
{
    if (!outbox_due(detector->peers->out, detector->look_at))
        return false;
    detector->look_at = detector_next_tick(detector);
    vec_each (watch, &detector->all)
        watch->wanted = false;
    return true;
}

void detector_end_round(struct detector *detector)
{
    for (size_t i = detector->all.count; i-- > 0;)
        if (!detector->all.at[i].wanted)
            vec_remove(&detector->all, i);
    outbox_wake(detector->peers->out, detector->look_at);
}

void detector_on_gone(struct detector *detector, uint64_t id)
{
    struct watch *watch = find(detector, id);
    if (watch && watch->refusals < REFUSALS_TO_BE_LOST) {
        watch->refusals = REFUSALS_TO_BE_LOST;
        detector_poke(detector);
    }
}

void detector_on_down(struct detector *detector, const char *address)
{
    vec_each (watch, &detector->all) {
        const struct node *node = graph_find(detector->peers->graph, watch->id);
        if (!node || strcmp(node->address, address) != 0 || watch->refusals >= REFUSALS_TO_BE_LOST)
            continue;
        if (++watch->refusals < REFUSALS_TO_BE_LOST)
            watch->beat_at = 0;
        detector_poke(detector);
    }
}

/* In another epoch, its tree is the grid if it took most of ours. */
bool detector_proves_dropped(const struct detector *detector, const struct header *header,
                             const struct beat *beat)
{
    if (header->epoch == detector->peers->graph->epoch)
        return beat->version > detector->peers->graph->record->version;
    return graph_find(detector->peers->graph, header->from) &&
           beat->size > (int64_t)detector->peers->graph->count / 2;
}

/* A node in another epoch counts as alive only for as long as a new graph may take to arrive. Two successors
 * can each keep the other's nodes in a graph that those will never take. */
static void hear(struct detector *detector, struct watch *watch, bool is_foreign)
{
    int64_t now = detector->peers->out->now, since = !is_foreign                ? 0
                                                     : watch->other_epoch_since ? watch->other_epoch_since
                                                                                : now;
    if (!since || now - since < peers_timeout(detector->peers))
        *watch = (struct watch){.id = watch->id,
                                .heard_at = now,
                                .has_answered = true,
                                .other_epoch_since = since,
                                .beat_at = watch->beat_at,
                                .wanted = true};
}

void detector_on_beat(struct detector *detector, const struct header *header, const struct beat *beat,
                      uint64_t route)
{
    const struct peers *peers = detector->peers;
    if (beat->wants_answer || !graph_find(peers->graph, header->from))
        routes_reply(&detector->peers->links.routes, route, make_beat(detector, header->from, false));
    struct watch *watch = find(detector, header->from);
    bool is_foreign = header->epoch != peers->graph->epoch;
    if (!beat->knows_you && is_foreign)
        detector_on_gone(detector, header->from);
    else if (watch)
        hear(detector, watch, is_foreign);
}
