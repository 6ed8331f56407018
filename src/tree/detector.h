/* The failure detector: heartbeats to the nodes that are watched, and which of them count as lost.
 * Its callers say in each round whom to watch, and decide what a loss means. */
#pragma once

#include "proto/peer.h"
#include "tree/peers.h"

struct watch {
    uint64_t id;
    int64_t heard_at; /* or when watching began */
    bool has_answered;
    int64_t other_epoch_since; /* since when it has answered from another epoch; else 0 */
    int refusals;              /* since it was last heard */
    int64_t beat_at;
    bool hung_up, wanted;
};

/* Starts zeroed but for the peers. */
struct detector {
    struct peers *peers;
    VEC(struct watch) all;
    int64_t look_at;
    int64_t accuse_at; /* when accusations are next repeated */
};

void detector_clear(struct detector *detector);
/* Makes the next round due at once. */
void detector_poke(struct detector *detector);
/* Beats go out on a common tick, so that one wake-up serves all neighbours. */
int64_t detector_next_tick(const struct detector *detector);

/* False if no round is due. */
bool detector_begin_round(struct detector *detector);
/* Goes on watching a node, or begins to. The result is valid until the next call. */
const struct watch *detector_watch(struct detector *detector, const struct node *node, bool closely);
/* Stops watching the nodes that this round did not name. */
void detector_end_round(struct detector *detector);

bool detector_is_lost(const struct detector *detector, const struct watch *watch);
/* Whether a watched node has been silent for half the timeout. */
bool detector_is_overdue(const struct detector *detector, uint64_t id);
const char *detector_cause(const struct watch *watch);
/* Whether the beat of a sender that does not know this node shows that the grid has gone on without it. */
bool detector_proves_dropped(const struct detector *detector, const struct header *header,
                             const struct beat *beat);

void detector_on_beat(struct detector *detector, const struct header *header, const struct beat *beat,
                      uint64_t route);
void detector_on_down(struct detector *detector, const char *address);
void detector_on_gone(struct detector *detector, uint64_t id);
