#include "output/partial.h"

#include "cli/describe.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct file_name partial_name(const char *name, const char *kind)
{
    struct file_name hidden;
    snprintf(hidden.text, sizeof hidden.text, ".%s.%s", name, kind);
    return hidden;
}

bool partial_open(struct partial *partial, const struct folder *folder, const char *name, struct error *error)
{
    struct file_name hidden = partial_name(name, PARTIAL_FRESH);
    unlinkat(folder->fd, hidden.text, 0);
    *partial = (struct partial){
        .fd = openat(folder->fd, hidden.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    if (partial->fd < 0) {
        folder_fail(folder, name, error);
        return false;
    }
    partial->folder = folder;
    snprintf(partial->name.text, sizeof partial->name.text, "%s", name);
    return true;
}

bool partial_write(const struct partial *partial, const void *data, size_t size, int64_t offset,
                   struct error *error)
{
    return files_write_at(partial->fd, data, size, offset) ||
           folder_fail(partial->folder, partial->name.text, error);
}

bool partial_publish(struct partial *partial, struct error *error)
{
    const struct folder *folder = partial->folder;
    const char *name = partial->name.text;
    /* The grid may delete its copy once we say that we have this one. */
    bool ok = (fdatasync(partial->fd) == 0 &&
               renameat(folder->fd, partial_name(name, PARTIAL_FRESH).text, folder->fd, name) == 0) ||
              folder_fail(folder, name, error);
    partial_discard(partial);
    return ok;
}

void partial_discard(struct partial *partial)
{
    if (!partial->folder)
        return;
    close(partial->fd);
    unlinkat(partial->folder->fd, partial_name(partial->name.text, PARTIAL_FRESH).text, 0);
    partial->folder = NULL;
}

bool partial_write_whole(const struct folder *folder, const char *name, const void *data, size_t size,
                         struct error *error)
{
    struct partial partial;
    bool ok = partial_open(&partial, folder, name, error) && partial_write(&partial, data, size, 0, error) &&
              partial_publish(&partial, error);
    partial_discard(&partial);
    return ok;
}

/* `start` and Python read these numbers back, so they get all digits unless the usual ones lose nothing. */
static char *dump_exactly(const json_t *json)
{
    char *dump = json_dumps(json, JSON_INDENT(2) | DESCRIBE_JSON_DIGITS);
    json_t *read_back = dump ? json_loads(dump, 0, NULL) : NULL;
    if (!json_equal(json, read_back)) {
        free(dump);
        dump = json_dumps(json, JSON_INDENT(2));
    }
    json_decref(read_back);
    return dump;
}

bool partial_write_json(const struct folder *folder, const char *name, const json_t *json,
                        struct error *error)
{
    char *dump = dump_exactly(json);
    if (!dump)
        return folder_fail(folder, name, error);
    char *text = mem_format("%s\n", dump);
    bool ok = partial_write_whole(folder, name, text, strlen(text), error);
    free(text);
    free(dump);
    return ok;
}
