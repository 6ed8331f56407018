/* The list of nodes as the user has arranged it: filtered, sorted, and grouped by zone. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "model.h"

enum sort_key { SORT_TREE, SORT_STATE, SORT_NAME, SORT_WEIGHT, SORT_SHARE, SORT_BUSY, SORT_COUNT };
enum { FILTER_BYTES = 128 };

/* Zeroed, it is the tree. */
struct arrangement {
    enum sort_key sort;
    bool is_reversed, has_zones;
    char filter[FILTER_BYTES];
};

/* Sums over those of its nodes that pass the filter. */
struct zone {
    const char *name;
    size_t count, working, troubled, computing;
    double weight, share, busy; /* `busy` is the mean of the computing nodes */
    bool serves_several_jobs;   /* whose shares do not add up */
    uint64_t job_key;
};

/* A node, or else the heading of a zone. */
struct entry {
    uint64_t id;
    const struct branch *branch;
    struct zone zone;
};

struct roster {
    struct entry *at;
    size_t count;
    size_t matches; /* the nodes that pass the filter, folded or not */
};

const char *sort_key_name(enum sort_key key);
/* `sort` and `filter` are as the user wrote them, or NULL. */
bool arrangement_parse(struct arrangement *arrangement, const char *sort, const char *filter,
                       struct error *error);
bool arrangement_is_tree(const struct arrangement *arrangement);

/* `folded` is a set of the ids of entries. The roster points into the model; free its `at`. */
struct roster roster_make(const struct model *model, const struct arrangement *arrangement,
                          const struct map *folded);
