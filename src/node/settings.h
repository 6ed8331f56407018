/* gridnode's command line, read and checked. */
#pragma once

#include "cli/options.h"
#include "node/desktop/desktop.h"

struct settings {
    const char *job_path;
    text_list join;
    const char *listen, *advertise, *name, *zone, *key_path, *state, *devices, *metrics;
    int64_t threads, memory, disk, cpu_limit, fanout, timeout_us;
    bool list_devices, allow_commands;
    bool confines_all;
    text_list sandbox_read, sandbox_write, sandbox_env;
    int64_t suspend_us;
    bool splits_among_all; /* GRID_SPLIT=all */
    struct desktop_options desktop;
    double price;
    int64_t leave_in_us; /* 0 to stay */

    int64_t min_nodes;
    const char *output;
    text_list sets;
    bool restart;
};

/* Prints the help, the version or the mistake. Returns false if main should return `*exit_code` now. */
bool settings_read(struct settings *settings, int argc, char **argv, int *exit_code);
void settings_free(struct settings *settings);

/* Whether the node steps aside for the machine's user. */
static inline bool settings_is_desktop(const struct settings *settings)
{
    return settings->desktop.desktop || settings->desktop.busy_when;
}
