/* All that `gridctl topology` works out for a planned cluster. text.c and json.c print it. */
#pragma once

#include "base/units.h"
#include "gridctl/topology/fabric.h"
#include "gridctl/topology/predict.h"

enum { MOST_SWITCH_SIZES = 8 };

struct cluster_report {
    struct requirements requirements;
    struct shape shapes[SHAPE_KIND_COUNT];
    size_t shapes_count;
    struct switching_tree trees[MOST_SWITCH_SIZES];
    size_t trees_count;
    struct fabric fabrics[FABRIC_KIND_COUNT];
    struct interconnects table;
    struct ranking ranking;
    struct planned_job job;
    const struct prediction *predictions; /* for each candidate; NULL without a job */
};

/* The recommendation, in a few lines; and the tables that lead to it. */
void report_print_answer(const struct cluster_report *report, struct pool *pool);
void report_print_working(const struct cluster_report *report, struct pool *pool);
void report_print_json(const struct cluster_report *report, struct pool *pool);
