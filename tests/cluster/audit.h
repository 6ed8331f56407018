/* What must hold after every event. The auditor sees what no member can: all disks and devices at once. */
#pragma once

#include "base/map.h"
#include "proto/packet.h"

struct client;
struct machine;
struct worker;
struct world;

typedef VEC(int64_t) step_list;

struct dataset_audit {
    const struct workload *job; /* any that has its numbers */
    struct map checkpoints;     /* by step: the blocks that have ever been written */
    step_list whole, committed; /* the checkpoints that have ever been so */
};

struct audit {
    VEC(struct ledger *) ledgers;
    struct map frames; /* by attempt and step: the blocks that were stepped from there */
    struct map datasets;
    struct map job_keys, ids; /* the first record that any root had of each job */
    struct map requests;      /* what each device has asked for */
    struct pool pool;
    VEC(struct dataset_audit *) all_datasets;
    struct map settled; /* questions of geometry that the workers have answered */
    int64_t drops;      /* nodes that a root has given up */
    int64_t roots;      /* trees founded or taken over */
};

void audit_free(struct audit *audit);

/* After each step of a member, before its actions. */
void audit_member(struct machine *machine);
/* When a client has made up its mind what to submit. */
void audit_submission(const struct client *client, bool restart);
void audit_log(struct machine *machine, const char *text);
void audit_frame(const struct worker *worker, int64_t steps);
void audit_put(struct machine *machine, const struct put *put, const struct buf *data);
/* Before the array is deleted. */
void audit_erase(struct machine *machine, struct array_key array);

/* Whether its device has submitted these numbers with different outputs. */
bool audit_has_edited(const struct client *client);
/* Of the client's job; empty before a root has seen it. */
const struct dataset_audit *audit_dataset(const struct client *client);
/* The attempt that the member's devices are in, or 0. */
uint64_t audit_attempt(const struct machine *machine);
/* The client's job as a member knows it; NULL if it does not. */
const struct job_record *audit_record(const struct machine *machine, const struct client *client);
/* The graph that a member has; NULL outside a tree. */
const struct graph *audit_graph(const struct machine *machine);
bool audit_is_root(const struct machine *machine);
