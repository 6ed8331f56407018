/* The lines that describe a grid, the same on the full screen and in --once. */
#pragma once

#include "cli/table.h"
#include "model.h"

struct node_columns {
    int name, address, meter; /* widths; 0 leaves a column out */
    bool draws_boxes;         /* the tree has Unicode lines */
};

struct node_columns lines_node_columns(const struct model *model, int line_width, bool draws_boxes);

const struct span *lines_title(struct table *table, const struct model *model);
const struct span *lines_node_heading(struct table *table, struct node_columns columns);
const struct span *lines_node(struct table *table, struct node_columns columns, const struct branch *branch,
                              bool is_folded);
/* What the node's line may have no room for. */
const struct span *lines_node_detail(struct table *table, const struct node_status *status);
const struct span *lines_event(struct table *table, const struct logged_event *event);
