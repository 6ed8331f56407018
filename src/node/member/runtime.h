/* Everything that one member does about jobs: it follows orders, steps its devices, stores chunks and
 * reports. On the root it also leads. */
#pragma once

#include "node/member/task_agent.h"
#include "predict/availability.h"
#include "replica/chunk_copier.h"
#include "replica/chunk_server.h"
#include "step/stepper.h"

struct run {
    struct tree *tree;
    struct pool pool;
    struct device *devices;
    struct stepper *steppers;
    size_t devices_count;

    struct jobs jobs;
    struct order_book book;
    struct reporter reporter;
    struct vault vault;
    struct saver saver;
    struct copier copier;
    struct workshop shop;
    struct outlook outlook;
    struct foreman foreman;
    struct root *root; /* only on the root */

    int64_t gone_at; /* the time by which this node must have left, or NEVER */
    bool must_go;    /* it was told to leave by its own machine, which will not wait for room elsewhere */
    char *away;
    struct link_quality link; /* as reported */
    int64_t link_at;
    struct vitals reported; /* its flags and room */
};

/* The struct must not move afterwards. */
void run_init(struct run *run, struct tree *tree, const struct device *devices, size_t count);
void run_free(struct run *run);

/* After each change of the tree. */
void run_follow_tree(struct run *run);
/* From a member, this one included. */
void run_on_packet(struct run *run, const struct packet *packet);
/* The machine's owner has come, for this reason; or has gone, with NULL. */
void run_set_away(struct run *run, const char *reason);
void run_advance(struct run *run);
/* The last part of that, in vitals.c. */
void run_report_vitals(struct run *run);
