/* The table of network technologies that the planner chooses from: the shipped one, and a user's as YAML. */
#pragma once

#include "base/error.h"
#include "gridctl/topology/shape.h"

#define BYTES_PER_GIGABIT 125e6

struct interconnect {
    const char *name;
    double gigabits;   /* a second, on one link in one direction */
    double latency_us; /* of both ends together */
    double hop_us;     /* for each link crossed, with the switch or host that forwards */
    int64_t switch_ports, node_ports;
    double adapter_cost, port_cost, cable_cost; /* of a host's port, a switch's port and a link */
    bool allows[SHAPE_KIND_COUNT];
};

struct interconnects {
    const struct interconnect *at;
    size_t count;
    bool is_illustrative;
};

struct interconnects interconnects_shipped(void);
/* `name` is for errors. Both results live in the pool, and the one reads what the other writes. */
bool interconnects_parse(const char *text, const char *name, struct pool *pool, struct interconnects *table,
                         struct error *error);
const char *interconnects_format(struct interconnects table, struct pool *pool);
/* "tree, fat-tree" */
const char *interconnect_shapes(const struct interconnect *interconnect, struct pool *pool);
