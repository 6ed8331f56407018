/* The arrays that a file holds, and the choice of one. */
#pragma once

#include "job/formats/packing.h"

struct listed {
    const char *name;
    const char *path; /* by which the library knows it */
    int64_t index;    /* likewise */
    bool is_coordinate;
};

/* It starts zeroed. */
struct variables {
    struct pool pool;
    VEC(struct listed) arrays;
    VEC(const char *) coordinates; /* that other arrays name as theirs */
};

void variables_add(struct variables *variables, struct listed array);
/* Notes the arrays that, by this one's attributes, only say where its cells are. */
void variables_add_coordinates_of(struct variables *variables, attribute_reader *get, const void *variable);
/* With no `variable`, the only array that is no coordinate. The error lists the choices. */
const struct listed *variables_choose(struct variables *variables, const char *variable, struct error *error);
void variables_free(struct variables *variables);
