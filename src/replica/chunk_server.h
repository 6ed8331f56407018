/* This node's disk as others see it: it passes their puts and gets to the store, returns the answers,
 * and reports what the store holds. */
#pragma once

#include "control/reporter.h"
#include "replica/catalog.h"

struct vault {
    struct tree *tree;
    struct reporter *reporter;
    struct catalog own;
    int64_t room, bytes;
    int64_t cramped_until, look_at;
    VEC(struct errand) errands; /* oldest first */
    uint64_t last_tag;
};

void vault_free(struct vault *vault);
/* A put or a get, from a member if the packet names its sender, else from a client. */
void vault_on_request(struct vault *vault, const struct packet *packet, void *body, uint64_t route);
/* A `stored` or a `chunk` from the store. */
void vault_on_answer(struct vault *vault, const struct packet *packet, void *body);
void vault_on_shelf(struct vault *vault, const struct shelf *shelf);
/* Erases those of the arrays that are here. */
void vault_discard(struct vault *vault, const struct jobs *jobs, const struct erase *erase);
void vault_report_all(struct vault *vault);
void vault_advance(struct vault *vault);
