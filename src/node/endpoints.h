/* Where this node listens, where it looks for the grid, and what it tells others about itself. */
#pragma once

#include "net/address.h"
#include "net/net.h"
#include "node/settings.h"
#include "tree/tree.h"

/* Returns the numeric address that it listens on, in `bound`. */
bool endpoints_listen(const struct settings *settings, struct net *net, struct address *bound,
                      struct error *error);
/* Blocks until one of the --join names resolves; a signal ends the wait, with EXIT_DONE.
 * What the options point at lives in the pool. */
bool endpoints_describe(const struct settings *settings, const struct address *bound, int signal_fd,
                        struct pool *pool, struct tree_options *options, struct error *error);
