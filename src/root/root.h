/* What only the root knows about jobs. None of it need outlive the root: a new one rebuilds it from the
 * job table and from one generation. */
#pragma once

#include "jobtable/clients.h"
#include "partition/split.h"
#include "replica/catalog.h"
#include "replica/chunk_writer.h"

struct allocation {
    uint64_t node, wanted, serving;
};

struct lease_end {
    int64_t id, at;
};

struct queue {
    uint64_t participants; /* a hash of the jobs and nodes in the last plan */
    int64_t kept_at, publish_at, rebalance_at;
    bool has_planned, has_charges;

    /* From the last plan, to tell users what their jobs wait for. */
    int64_t cores;    /* of the whole grid */
    int64_t rival_id; /* of a job that holds cores, an elastic one if there is any; else 0 */
    VEC(struct lease_end) lease_ends;
};

struct pending_submission {
    uint64_t token;
    int64_t since;
    uint64_t job_key; /* once it is accepted */
};

struct root {
    struct tree *tree;
    struct outbox *out;
    struct jobs *jobs;
    struct chunk_writer *chunk_writer;
    int64_t began_at;
    int64_t generation;
    int64_t serial; /* of the latest order */

    VEC(struct roster_row *) roster;
    struct map roster_by_node;
    struct catalog catalog;
    struct collector *collector;
    struct flows *flows;
    VEC(struct coordinator *) coordinators;
    struct allocation *allocations; /* as the graph's nodes */
    size_t allocations_count;
    struct queue queue;
    struct clients clients;
    VEC(struct pending_submission) pending; /* oldest first */
    bool has_led;
    bool has_news;
    int64_t look_at, wake_at;
    int64_t lingers_until; /* a root that leaves stays until then, to answer the command that freed it */
};

struct root *root_create(struct tree *tree, struct jobs *jobs, struct chunk_writer *chunk_writer);
void root_free(struct root *root);
void root_follow_tree(struct root *root);
void root_on_report(struct root *root, const struct report *report);
void root_on_copied(struct root *root, const struct tagged *copied);
/* After a change to a record, so that it is acted on at once. */
void root_poke(struct root *root);
void root_advance(struct root *root);

/* NULL until the node has reported. */
const struct node_report *root_node_report(const struct root *root, uint64_t node);
/* When the node has said that it will leave, or NEVER. */
int64_t root_leave_time(const struct root *root, uint64_t node);
/* Whether every node has reported, or has had time to. */
bool root_has_all_reports(const struct root *root);
/* The job for whose sake a leaving node stays, as it has the only copy of something; else NULL. */
const struct job_entry *root_keeps_node_for(const struct root *root, uint64_t node);
/* Whether this node is about to go, and so leads no job. */
bool root_hands_over(const struct root *root);
/* NULL unless the job has nodes, or is handing its last ones back. */
struct coordinator *root_coordinator(const struct root *root, uint64_t job_key);

/* weights.c */

/* Every device in the tree's order, with its weight for this spec, measured or estimated. With NULL, each
 * is weighed on its own job. Memory is left at 0. */
part_list root_weigh_devices(const struct root *root, const struct spec *spec);

/* Puts each node's weight into the graph, for the other members to show. */
void root_publish_weights(struct root *root);

/* allocation.c */
/* Says which job a node should serve; 0 for none. It changes jobs by a hand-over, with no step redone.
 * A job that is left with too little memory stops at a checkpoint, and is queued again. */
void root_allocate(struct root *root, uint64_t node, uint64_t job_key);
uint64_t root_allocated(const struct root *root, uint64_t node);
bool root_has_nodes_for(const struct root *root, uint64_t job_key);
/* Whether the node is allocated to that job, and its former job has let it go. */
bool root_serves(const struct root *root, uint64_t node, uint64_t job_key);
/* Whether a node that is allocated to that job is still finishing another's commands. */
bool root_awaits_commands(const struct root *root, uint64_t job_key);
/* Whether some job would lose something if this node went now. */
bool root_job_needs(const struct root *root, uint64_t node);
void allocations_follow_tree(struct root *root);
void allocations_advance(struct root *root);

/* submit.c and commands.c. Those that take an error fail without setting it when they must be repeated later.
 */
bool root_submit(struct root *root, const struct submit *submit, struct buf *spec, struct pool *pool,
                 struct submitted *answer, struct error *error);
/* Forgets the jobs that --restart has replaced with one that works. */
void root_discard_replaced(struct root *root);
/* A forgotten job too. An id that several jobs have is an error. */
struct job_entry *root_find_job(const struct root *root, struct job_ref ref, struct error *error);
bool root_command(struct root *root, struct job_entry *entry, enum command_verb verb, struct error *error);

/* input.c: where a client should put the parts of the input that the grid lacks. */
bool root_has_room_for_input(const struct root *root, const struct job_entry *entry);
struct place *root_input_wanted(struct root *root, const struct job_entry *entry, struct pool *pool,
                                size_t *count);
