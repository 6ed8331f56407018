/* The folders that serve without --state: which of them suit a command, and making another. */
#pragma once

#include "store/labels.h"
#include "store/lease.h"

/* Who asks for a state folder. */
struct folder_request {
    const char *path; /* NULL for a default folder */
    struct host host;
    label_list labels; /* the most telling first */
    /* So many of the first labels name a job. A job's folder follows it from machine to machine. */
    size_t job_labels;
};

struct folder_choice {
    const char *path;
    struct lease_view view;
    size_t label; /* the place of the request's first label that it has */
    bool has_job;
    int differences; /* between its host and the request's */
};

typedef VEC(struct folder_choice) folder_choice_list;

/* The best first, whether they are in use or not. What they point at lives in the pool. */
folder_choice_list default_folders_rank(const struct folder_request *request, struct pool *pool);
/* A folder that did not exist before; on failure, the last that was tried, with errno set. */
bool default_folders_add(struct pool *pool, const char **path);
