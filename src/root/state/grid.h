/* What the root knows of the grid, shared by all of its parts: the nodes' latest reports, the catalog and
 * the job table. None of it need outlive the root: a new one rebuilds it from the table and one round of
 * reports. */
#pragma once

#include "jobtable/jobs.h"
#include "proto/seat.h"
#include "replica/catalog.h"
#include "replica/chunk_writer.h"
#include "root/state/link_tests.h"
#include "tree/membership.h"

/* Which jobs a node should serve, and which it does. */
struct allocation {
    uint64_t node;
    seat_list wanted, serving;
    int64_t command_cores; /* that running commands hold */
    bool awaits_commands;  /* of a job that it serves, which cannot be handed over */
};

struct grid {
    struct peers *peers;
    struct outbox *out;
    struct membership *membership;
    struct jobs *jobs;
    struct chunk_writer *chunk_writer;
    int64_t began_at;
    bool founded;          /* this root began the tree alone */
    bool splits_among_all; /* also where that does not pay */

    VEC(struct report_row *) reports;
    struct map reports_by_node;
    struct catalog catalog;
    struct link_tests link_tests;
    VEC(struct allocation) allocations; /* as the graph's nodes */

    int64_t serial;        /* of the latest order */
    bool root_hands_over;  /* it is about to go, and so leads no job */
    int64_t lingers_until; /* a root that leaves stays until then, to answer the command that freed it */
    bool has_news;
};

void grid_free(struct grid *grid);
/* Forgets the nodes that have gone. */
void grid_follow_tree(struct grid *grid);
/* Returns the copy that it keeps; NULL if the report is malformed, or its node is gone. */
const struct node_report *grid_on_node_report(struct grid *grid, const struct node_report *report);
/* After a change to a record, so that it is acted on at once. */
void grid_poke(struct grid *grid);

/* NULL until the node has reported. */
const struct node_report *grid_node_report(const struct grid *grid, uint64_t node);
/* The same, with the devices and their reports as that job has them, if it has a part of the node. */
const struct node_report *grid_job_report(const struct grid *grid, uint64_t node, uint64_t job_key);
/* Whether that report is about the seat that the job has in the graph, and not an earlier one. */
bool grid_job_report_is_current(const struct grid *grid, uint64_t node, uint64_t job_key);
/* When the node has said that it will leave, or NEVER. */
int64_t grid_leave_time(const struct grid *grid, uint64_t node);
/* Whether every node has reported, or has had time to. */
bool grid_has_all_reports(const struct grid *grid);
/* From the wall clock to the member's. */
int64_t grid_time_of(const struct grid *grid, int64_t ms);
