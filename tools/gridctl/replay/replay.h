/* `gridctl replay`: what each kind of input is given. command.c tells the kind, and each has a file. */
#pragma once

#include "gridctl/commands.h"

struct replay_options {
    const char *path;
    const char *policy; /* NULL compares them all */
    const char *sites;
    bool json;
    bool fairshare;
    int64_t cores; /* 0 takes them from the log's header */
};

/* Each prints its answer. */
bool replay_log(const struct replay_options *options, struct error *error);
bool replay_flow(const struct replay_options *options, struct error *error);
bool replay_load(const struct replay_options *options, struct error *error);
