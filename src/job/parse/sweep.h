/* The `sweep` of a flow's task: variables with their values, and each combination of them in turn. */
#pragma once

#include "job/parse/reader.h"

struct sweep_variable {
    const char *name;
    const char **values;
    size_t count, at;
};

struct sweep {
    struct sweep_variable *variables;
    size_t count;
};

/* Starts at the first combination. With no entry there is just one, of no variables. */
bool sweep_read(struct reader *reader, const struct entry *entry, struct sweep *sweep);
/* The last variable changes fastest. False after the last combination. */
bool sweep_next(struct sweep *sweep);
/* Replaces $NAME and ${NAME} of the sweep's own variables. */
char *sweep_fill(const struct sweep *sweep, const char *text, struct pool *pool);
