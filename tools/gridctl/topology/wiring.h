/* The cables of a shape, one by one. */
#pragma once

#include "gridctl/topology/shape.h"

/* Hosts are numbered from 0, and the switches after them, lowest level first. */
struct cable {
    int64_t from, to;
};

typedef VEC(struct cable) cable_list;

/* The caller frees the vector. */
cable_list wiring_of(const struct shape *shape);
