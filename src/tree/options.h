/* What a node is told about itself and its grid. */
#pragma once

#include "proto/record.h"

struct tree_options {
    struct node self; /* without id and parent */
    bool address_is_guess;
    bool address_is_given;    /* by --advertise, so it is a mistake if the root cannot dial it */
    const char *const *seeds; /* numeric addresses from --join */
    size_t seeds_count;
    int64_t fanout, timeout_us; /* these count only if this node founds the tree */
};
