/* What tells this machine from others that share its files. No one mark will do: clones have one machine id,
 * containers may have none, and a laptop's name follows its network. */
#pragma once

#include "base/codec.h"

// clang-format off
/* Each is empty if the machine lacks it. */
#define HOST_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, TEXT, machine_id) \
    X(3, TEXT, card) /* the lowest address that is built into a network card */ \
    X(4, TEXT, boot_id) /* no mark of the machine, but of the kernel that runs on it now */
CODEC_STRUCT(host, HOST_FIELDS);
// clang-format on

/* The texts live in the pool. `root` stands before /etc, /proc and /sys, and is "" except in tests. */
struct host host_identify(const char *root, struct pool *pool);
/* How many of the three marks differ. */
int host_differences(const struct host *a, const struct host *b);
