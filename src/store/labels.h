/* Labels are hashes that say what a command is about. A state folder remembers those of the commands that it
 * has served, and so a command finds its folder again. They are part of the disk format. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

/* Stored by number. */
enum label_kind {
    LABEL_COMMAND = 1, /* all that tells a command from a like one */
    LABEL_JOB,         /* job_identity */
    LABEL_JOB_FILE,
    LABEL_JOIN, /* one address */
    LABEL_PORT, /* of a node with neither a job nor --join */
    /* For folders that have never had a lease, whose commands can only be guessed from their notes: */
    LABEL_OLD_JOB_NAME, /* it knows a job of this name */
    LABEL_OLD_SERVER,   /* no `gridnode JOB` has left a job in it */
    LABEL_OLD_FOLDER,   /* any of them */
};

typedef VEC(uint64_t) label_list;

uint64_t label_of(enum label_kind kind, uint64_t value);
/* Its first place among them, or `count`. */
size_t labels_find(const uint64_t *labels, size_t count, uint64_t label);
/* Adds the labels of a folder without a lease; none if no node has used it. */
void labels_guess(const char *folder, label_list *labels);
