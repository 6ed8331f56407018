/* The lines that describe a grid, the same on the full screen and in --once. */
#pragma once

#include "cli/table.h"
#include "roster.h"

struct node_columns {
    int name, address, meter; /* widths; 0 leaves a column out */
    int cell_name;            /* the width of a name in a compact cell */
    bool is_tree, has_zones;
    bool draws_boxes; /* the tree has Unicode lines */
};

struct node_columns lines_node_columns(const struct model *model, const struct arrangement *arrangement,
                                       int line_width, bool draws_boxes);

const struct span *lines_title(struct table *table, const struct model *model);
const struct span *lines_node_heading(struct table *table, struct node_columns columns);
const struct span *lines_node(struct table *table, struct node_columns columns, const struct branch *branch,
                              bool is_folded);
const struct span *lines_entry(struct table *table, struct node_columns columns, const struct entry *entry,
                               bool is_folded);
/* An entry in a few characters: its name, and how busy it is or else its state. */
const struct span *lines_cell(struct table *table, struct node_columns columns, const struct entry *entry,
                              bool is_folded);
int lines_cell_width(struct node_columns columns);
/* What the node's line may have no room for. */
const struct span *lines_node_detail(struct table *table, const struct node_status *status);
/* One of the status's lost nodes, in the columns of the living. */
const struct span *lines_down(struct table *table, struct node_columns columns, const struct status *status,
                              size_t index);
const struct span *lines_event(struct table *table, const struct logged_event *event);
