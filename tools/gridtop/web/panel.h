/* One thing that the page shows of a job, a slice or the monitor's curves: fetches it, and makes its JSON. */
#pragma once

#include "curves.h"
#include "gridtop/still.h"

enum { PANEL_CURVES = -1 };

struct topic {
    uint64_t job_key; /* 0: none */
    int64_t field;    /* as still_field counts them, or PANEL_CURVES */
};

struct panel {
    struct topic topic;
    struct tracker tracker;
    uint64_t dataset;
    int64_t due_us;
    struct still still;
    struct curves curves;
    int64_t reach; /* the first step whose row the curves lack */
    int misses;    /* how often that row has not been found */
};

struct panel panel_make(struct topic topic, struct contact *contact);
void panel_free(struct panel *panel);
/* Blocks, and sets `due_us`. NULL if the JSON that it gave before still stands, or the grid does not answer.
 */
json_t *panel_refresh(struct panel *panel, struct pipeline *pipeline);
