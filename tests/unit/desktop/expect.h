/* Waits on an owner watch the way the event loop does. */
#pragma once

#include "node/desktop/desktop.h"
#include "unit.h"

#include <poll.h>

enum { EXPECT_PATIENCE_MS = 30000 }; /* only ends a hang */

#define NOBODY "nobody is using"

static inline struct owner_watch *start_watch(struct owner_options options)
{
    struct error error;
    struct owner_watch *watch = owner_watch_start(&options, &error);
    ck_assert_msg(watch, "%s", error.text);
    return watch;
}

/* Returns once the reason holds these words. The owner must be present for any reason but NOBODY. */
static inline struct owner_state expect(struct owner_watch *watch, const char *words)
{
    struct owner_state state = owner_watch_read(watch);
    while (!strstr(state.reason, words)) {
        struct pollfd changed = {owner_watch_fd(watch), POLLIN};
        ck_assert_msg(poll(&changed, 1, EXPECT_PATIENCE_MS) == 1, "wanted '%s', stuck at '%s'", words,
                      state.reason);
        state = owner_watch_read(watch);
    }
    ck_assert_int_eq(state.present, strcmp(words, NOBODY) != 0);
    return state;
}
