/* The cables of a shape from sizing_make, one by one. */
#pragma once

#include "gridctl/topology/shape.h"

/* Hosts are numbered from 0, and the switches after them. */
struct cable {
    int64_t from, to;
};

typedef VEC(struct cable) cable_list;

/* The caller frees the vector. */
cable_list wiring_of(const struct shape *shape);
