#include "output/written.h"

#include "base/random.h"
#include "os/files.h"

#include <fcntl.h>
#include <inttypes.h>

#define WRITTEN ".gridnode.written"

static uint64_t version_of(const char *path, const struct blob *content)
{
    return hash_pair(hash_pair(hash_text(path), hash_bytes(content->data.data, content->data.size)),
                     hash_pair(content->high, content->low));
}

void written_read(struct written *written)
{
    FILE *stream = folder_read(written->folder, WRITTEN);
    if (!stream)
        return;
    for (char line[32]; fgets(line, sizeof line, stream);)
        map_put(&written->versions, strtoull(line, NULL, 16), written);
    fclose(stream);
}

void written_free(struct written *written)
{
    map_free(&written->versions);
}

bool written_has(const struct written *written, const char *path, const struct blob *content)
{
    return map_get(&written->versions, version_of(path, content));
}

void written_add(struct written *written, const char *path, const struct blob *content)
{
    if (written_has(written, path, content))
        return;
    map_put(&written->versions, version_of(path, content), written);
    int fd =
        openat(written->folder->fd, WRITTEN, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd >= 0)
        dprintf(fd, "%016" PRIx64 "\n", version_of(path, content));
    files_close(fd);
}
