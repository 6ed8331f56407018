/* A file that is written under a hidden name, and takes its real one when it is whole and on disk. */
#pragma once

#include "output/folder.h"

#include <jansson.h>

#define PARTIAL_FRESH "part"
/* Unlike a partial file, one that grows is taken up again by the next client. */
#define PARTIAL_GROWING "growing"

struct partial {
    const struct folder *folder; /* NULL unless it is open */
    struct file_name name;
    int fd;
};

struct file_name partial_name(const char *name, const char *kind);

bool partial_open(struct partial *partial, const struct folder *folder, const char *name,
                  struct error *error);
bool partial_write(const struct partial *partial, const void *data, size_t size, int64_t offset,
                   struct error *error);
/* Both close it. Discarding accepts a partial that is zeroed or closed. */
bool partial_publish(struct partial *partial, struct error *error);
void partial_discard(struct partial *partial);

bool partial_write_whole(const struct folder *folder, const char *name, const void *data, size_t size,
                         struct error *error);
bool partial_write_json(const struct folder *folder, const char *name, const json_t *json,
                        struct error *error);
