/* Looks after what is stored: it has missing copies made (copies.c), deletes what is no longer needed, makes
 * room on full disks, and holds leaving nodes back until others have their copies. */
#pragma once

#include "root/root.h"

struct keeper *keeper_create(struct root *root);
void keeper_free(struct keeper *keeper);
void keeper_follow_tree(struct keeper *keeper);
void keeper_on_copied(struct keeper *keeper, uint64_t tag);
void keeper_advance(struct keeper *keeper);
/* Whether a leaving node must stay a little longer. */
bool keeper_needs(const struct keeper *keeper, uint64_t node);
/* A job that needs something which only this leaving node has, and no other disk takes; else NULL. */
const struct job_entry *keeper_last_copy_on(const struct keeper *keeper, uint64_t node);
/* The same for a node that has gone all the same. */
const struct job_entry *keeper_last_copy_gone_with(const struct keeper *keeper, const char *name);
