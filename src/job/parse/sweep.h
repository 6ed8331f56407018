/* The `sweep` of a flow's task: variables with their values, and each combination of them in turn. */
#pragma once

#include "job/flow.h"
#include "job/reader/reader.h"

/* Unless it names one of the variables, $sweep is the label of the combination. */
#define SWEEP_LABEL "sweep"

enum { SWEEP_MOST_VARIABLES = 32, SWEEP_LABEL_BYTES = 96 /* leaves a task's name room for a stem */ };

struct sweep {
    struct flow_variable *variables;
    size_t count;
    size_t at[SWEEP_MOST_VARIABLES];
    /* "alpha=0.1_n=3": safe in a file's name, a shell and CSV, and different for each combination. */
    char label[SWEEP_LABEL_BYTES + 1];
};

/* Starts at the first combination. With no entry there is just one, of no variables. */
bool sweep_read(struct reader *reader, const struct entry *entry, struct sweep *sweep);
/* The last variable changes fastest. False after the last combination. */
bool sweep_next(struct sweep *sweep);

static inline const char *sweep_value(const struct sweep *sweep, size_t variable)
{
    return sweep->variables[variable].values[sweep->at[variable]];
}

/* Replaces $NAME and ${NAME} of the sweep's own variables, and of its label. */
char *sweep_fill(const struct sweep *sweep, const char *text, struct pool *pool);
bool sweep_uses_label(const struct sweep *sweep, const char *text);
/* Whether any text within the entry depends on the variable. */
bool sweep_varies(const struct sweep *sweep, const struct entry *entry, size_t variable);
/* Fills a task's name in, and appends the values that it leaves out, so that the members' names differ. */
const char *sweep_member_name(const struct sweep *sweep, const char *written, struct pool *pool);
/* What the members' names share: "run" for "run-$alpha". It may be empty. */
const char *sweep_stem(const struct sweep *sweep, const char *written, struct pool *pool);
