/* One simulated grid: machines that run the real member code, their network, and jobs with their clients.
 * All that happens follows from the seed. */
#pragma once

#include "model/agenda.h"
#include "model/workload.h"
#include "world/client.h"
#include "world/flow_client.h"
#include "world/machine.h"
#include "world/observer.h"

enum { OWNERS_COUNT = 2, FLOW_CLIENTS = 2 };
extern const char *const OWNERS[OWNERS_COUNT];

enum detail { DETAIL_NONE, DETAIL_LOGS, DETAIL_PACKETS };

struct world {
    struct agenda agenda;
    uint64_t seed;
    struct random random;
    enum detail detail; /* of the trace on standard output */
    int64_t fanout, timeout_us;
    bool splits_among_all;
    bool has_tight_memory; /* the job needs most of the devices */
    struct network network;
    struct machine *machines;
    size_t count;
    struct client *clients; /* those with a workload take part */
    size_t clients_count;
    struct workloads workloads;
    struct flow_client flow_clients[FLOW_CLIENTS];
    size_t flow_clients_count;
    struct flow_workloads flow_workloads;
    struct observer *observer;
    struct pool pool;            /* for what lasts as long as the world */
    struct map checked_geometry; /* the questions that the workers have answered */
    int64_t events;
    int64_t users_rest_at; /* when their last act is due */
    /* What has been done to the grid, which decides how much may be asked of it. */
    struct injected {
        bool any;     /* anything unplanned, but for a full disk */
        bool absence; /* the grid has been without a member that stays */
        bool leaves, damage, full_disk, clock_jump, partition;
        bool edits; /* users have shared, changed or restarted jobs */
        int worker_crashes;
        const struct worker *defective; /* the one that computes wrongly, or NULL */
    } injected;
    char violation[512]; /* the first; empty if there is none */
};

/* The machines have no devices and are not started. All but the first join the first. The world
 * takes the observer over. */
struct world *world_create(uint64_t seed, size_t count, size_t clients_count, struct observer *observer);
void world_free(struct world *world);

typedef bool world_test(const struct world *world);
/* Runs until the test holds, which may be NULL, or for so long. A violation ends any run. */
bool world_run(struct world *world, int64_t most_us, world_test *test);
/* Whether all running machines are members of one tree that has no others. */
bool world_is_one_tree(const struct world *world);
/* Whether, besides, the clients have all results. */
bool world_is_finished(const struct world *world);
/* The root of the largest tree; NULL if there is none. */
struct machine *world_root(const struct world *world);
/* Of a random machine that is behind no firewall, as clients are told of no others. */
const char *world_any_address(struct world *world);
/* Cell updates beyond those that the jobs need, in steps. It means nothing after edits. */
double world_steps_redone(const struct world *world);

void world_fail(struct world *world, const char *format, ...) PRINTF_LIKE(2, 3);
void world_trace(const struct world *world, const char *who, const char *format, ...) PRINTF_LIKE(3, 4);

bool world_chance(struct world *world, double chance);
/* Both include their ends. The second is uniform in the logarithm. */
int64_t world_between(struct world *world, int64_t low, int64_t high);
int64_t world_spread(struct world *world, int64_t low, int64_t high);
