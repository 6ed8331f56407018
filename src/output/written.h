/* The versions of a flow's files that clients have put into an output folder. Only those may be replaced: any
 * other content is the user's. They are kept in a hidden file, as one hash of path and content a line. */
#pragma once

#include "base/map.h"
#include "job/flow.h"
#include "output/folder.h"

/* Starts zeroed but for the folder. */
struct written {
    const struct folder *folder;
    struct map versions;
};

void written_read(struct written *written);
void written_free(struct written *written);
bool written_has(const struct written *written, const char *path, const struct blob *content);
/* Before the file appears. If this is lost, the file is later set aside and not replaced. */
void written_add(struct written *written, const char *path, const struct blob *content);
