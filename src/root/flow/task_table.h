/* The state of each task of one flow. All of it follows from the outcome log, the catalog and the attempts
 * that run: a task is done if the outcome log has an outcome for its key, and the grid has that outcome's
 * files. */
#pragma once

#include "root/flow/outcome_log.h"

enum task_state {
    TASK_WAITING,    /* for another task */
    TASK_UNSUPPLIED, /* for a file that only a client has */
    TASK_READY,
    TASK_RUNNING,
    TASK_DONE,
    TASK_FAILED,
    TASK_STATE_COUNT,
};

struct task_row {
    enum task_state state;
    size_t missing;                     /* inputs whose makers are not done */
    uint64_t key;                       /* once none is */
    const struct task_outcome *outcome; /* of a task that is done or has failed */
    int64_t failures, strandings;
};

struct task_attempt {
    struct task_mark mark;
    uint64_t node;
    int64_t began_at;
    int64_t imported_bytes; /* of inputs that no node of its zone held */
    int64_t suspended_at;   /* when its node was found away; 0 while that is not */
    bool is_stopping;
};

typedef VEC(struct task_attempt) attempt_list;

struct task_table {
    struct grid *grid;
    const struct job_entry *entry;
    struct spec *spec;
    const struct flow *flow;
    struct outcome_log *outcome_log;
    const attempt_list *attempts;
    struct pool pool;

    struct task_row *rows;
    const struct blob **blobs; /* each file's content; NULL while its maker is not done */
    struct map by_key;         /* rows */
    int64_t counts[TASK_STATE_COUNT];
    int64_t ready_cores;
    int64_t ready_since; /* when a task last became ready while no other was */
    VEC(int64_t) fresh;  /* tasks that have become ready; the caller takes them */
    VEC(int64_t) ends;   /* tasks in the order in which they ended, for clients; one may come again */
    uint64_t round;      /* names that list */
};

/* The entry must have a flow's spec. All tasks wait until the first review. */
struct task_table *task_table_create(const struct job_entry *entry, struct outcome_log *outcome_log,
                                     const attempt_list *attempts);
void task_table_free(struct task_table *table);

/* Works every state out anew, in time linear in the flow's size. `fresh` is then all that are ready. */
void task_table_review(struct task_table *table);
/* Works out one task whose inputs are known, and what its end makes ready. */
void task_table_settle(struct task_table *table, int64_t task);
void task_table_start(struct task_table *table, int64_t task);

/* The task that has this key at present, or -1. */
int64_t task_table_find(const struct task_table *table, uint64_t key);
enum { TASK_TABLE_MOST_HOLDERS = 8 };

struct holders {
    const struct node *at[TASK_TABLE_MOST_HOLDERS];
    size_t count;
    int64_t bytes; /* that must move if the file is needed elsewhere; 0 if it travels inline */
};

/* Some of the nodes that have a file whose content is known. */
struct holders task_table_holders(const struct task_table *table, int64_t file);
/* Whether the blob travels inline, or the grid has all its pieces. */
bool task_table_has_blob(const struct task_table *table, const struct blob *blob);
