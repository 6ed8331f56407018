/* A flow's files, between a folder and the grid's storage. They move in pieces, and are never held whole. */
#pragma once

#include "client/fetch.h"
#include "proto/tasks.h"

/* An open folder, with its name for errors: empty, or ending with a slash. */
struct blob_folder {
    int fd;
    const char *name;
};

/* Reads the file through. Inline data lives in the pool. */
bool blob_describe(struct blob_folder folder, const char *path, struct pool *pool, struct blob *blob,
                   struct error *error);
/* The same for a content in memory, which inline data points into. */
struct blob blob_of_bytes(const void *data, size_t size);
/* Stores a file that is not inline on one member. FETCH_HOLE, with the error set, if that member will not. */
enum fetch_result blob_put(struct pipeline *pipeline, const char *address, uint64_t job_key,
                           struct blob_folder folder, const struct flow_file *file, struct error *error);
/* Makes the file, and the folders on its path. It appears only when it is whole and matches its digest. */
enum fetch_result blob_get(struct pipeline *pipeline, uint64_t job_key, struct blob_folder folder,
                           const struct flow_file *file, struct error *error);
/* Makes the folders that hold a path. Sets errno. */
bool blob_make_parents(struct blob_folder folder, const char *path);
bool blob_equal(const struct blob *a, const struct blob *b);
