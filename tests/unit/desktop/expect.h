/* Waits on a user watch the way the event loop does. */
#pragma once

#include "node/desktop/desktop.h"
#include "unit.h"

#include <poll.h>

enum { EXPECT_PATIENCE_MS = 30000 }; /* only ends a hang */

#define NOBODY "nobody is using"

static inline struct desktop_watch *start_watch(struct desktop_options options)
{
    struct error error;
    struct desktop_watch *watch = desktop_watch_start(&options, &error);
    ck_assert_msg(watch, "%s", error.text);
    return watch;
}

/* Returns once the reason holds these words. The user must be present for any reason but NOBODY. */
static inline struct desktop_state expect(struct desktop_watch *watch, const char *words)
{
    struct desktop_state state = desktop_watch_read(watch);
    while (!strstr(state.reason, words)) {
        struct pollfd changed = {desktop_watch_fd(watch), POLLIN};
        ck_assert_msg(poll(&changed, 1, EXPECT_PATIENCE_MS) == 1, "wanted '%s', stuck at '%s'", words,
                      state.reason);
        state = desktop_watch_read(watch);
    }
    ck_assert_int_eq(state.present, strcmp(words, NOBODY) != 0);
    return state;
}
