/* Stores a batch of chunks and notes. Each is written under a temporary name, synced and then renamed, so
 * that a power cut leaves either all of it or none. */
#include "store/disk.h"

#include "base/units.h"
#include "os/files.h"
#include "store/file_header.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A file on its way to its name. */
struct file_write {
    struct stored_name name, temp_name;
    struct chunk_id chunk; /* no blocks for a note */
    struct bytes content;
    uint64_t tag;
    bool is_put, is_due, is_deletion;
    int fd;
    const char *why_not;
};

bool disk_is_write(const struct packet *packet)
{
    return packet->header.type == MSG_PUT || packet->header.type == MSG_NOTE;
}

/* `claimed` counts what the puts before this one in the batch will take. */
static void plan_put(const struct disk *disk, const struct put *put, struct file_write *file,
                     int64_t *claimed, struct pool *pool)
{
    file->tag = put->tag;
    file->is_put = true;
    file->chunk = (struct chunk_id){.array = put->array, .blocks = put->blocks};
    file->name = inventory_file_name(file->chunk);
    int64_t growth = max64(0, disk_bytes_taken(FILE_HEADER_BYTES + (int64_t)file->content.size) -
                                  inventory_disk_bytes(&disk->inventory, file->chunk));
    if (put->blocks.begin >= put->blocks.end)
        file->why_not = "the chunk has no blocks";
    else if (growth && *claimed + growth > disk_allowed_bytes(disk))
        file->why_not = pool_format(pool, "%s has reached its limit of %s; raise --disk, or forget old jobs",
                                    disk->folder->path, units_size(disk->limit_bytes).text);
    else if (growth > disk_usable_bytes(disk) - *claimed)
        file->why_not = pool_format(
            pool, "the disk that holds %s is full; free some space, or forget old jobs", disk->folder->path);
    file->is_due = !file->why_not;
    *claimed += file->is_due ? growth : 0;
}

/* An earlier version in the batch, for which nobody waits, need not be written at all. */
static void plan_note(const struct note *note, struct file_write *file, struct file_write *first)
{
    file->tag = note->tag;
    if (!disk_is_note_name(note->name)) {
        file->why_not = "a note's name is made of up to 64 of a-z, 0-9 and '-'";
        return;
    }
    snprintf(file->name.text, sizeof file->name.text, NOTE_PREFIX "%s", note->name);
    file->is_due = true;
    file->is_deletion = !file->content.size;
    for (struct file_write *earlier = first; earlier < file; earlier++)
        if (!earlier->tag && !strcmp(earlier->name.text, file->name.text))
            earlier->is_due = false;
}

static void plan_batch(const struct disk *disk, const struct packet *packets, struct file_write *batch,
                       size_t count, struct pool *pool)
{
    int64_t claimed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct buf *bulk = packets[i].bulk;
        const void *body = packet_open(&packets[i], pool);
        batch[i] = (struct file_write){.content = {.data = bulk ? bulk->data : NULL, .size = buf_size(bulk)},
                                       .fd = -1};
        snprintf(batch[i].temp_name.text, sizeof batch[i].temp_name.text, FOLDER_TEMP_PREFIX "%zu", i);
        assert(disk_is_write(&packets[i]));
        if (body && packets[i].header.type == MSG_PUT)
            plan_put(disk, body, &batch[i], &claimed, pool);
        else if (body)
            plan_note(body, &batch[i], batch);
    }
}

static bool write_file(struct disk *disk, struct file_write *file)
{
    if (file->is_deletion)
        return true;
    file->fd =
        openat(disk->folder->files, file->temp_name.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file->fd < 0 || !file_header_write(file->fd, file->name.text, file->content))
        return false;
    /* With all the batch on its way to the disk, one journal commit serves the syncs that follow. */
    sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool sync_file(struct disk *disk, struct file_write *file)
{
    (void)disk;
    assert(file->is_deletion || file->fd >= 0);
    return file->is_deletion || !fdatasync(file->fd);
}

static bool rename_file(struct disk *disk, struct file_write *file)
{
    int files = disk->folder->files;
    if (file->is_deletion)
        return !unlinkat(files, file->name.text, 0) || errno == ENOENT;
    if (renameat(files, file->temp_name.text, files, file->name.text))
        return false;
    if (file->is_put)
        inventory_add(&disk->inventory, file->chunk,
                      disk_bytes_taken(FILE_HEADER_BYTES + (int64_t)file->content.size));
    return true;
}

static void abandon(const struct disk *disk, struct file_write *file, int cause, struct pool *pool)
{
    file->is_due = false;
    file->why_not = pool_format(pool, "cannot write to %s: %s", disk->folder->path, strerror(cause));
    unlinkat(disk->folder->files, file->temp_name.text, 0);
}

void disk_write(struct disk *disk, const struct packet *packets, size_t count)
{
    static bool (*const phases[])(struct disk *, struct file_write *) = {write_file, sync_file, rename_file};
    struct pool pool = {0};
    struct file_write *batch = pool_alloc(&pool, count, sizeof *batch), *end = batch + count;
    plan_batch(disk, packets, batch, count, &pool);
    for (size_t phase = 0; phase < COUNT_OF(phases); phase++) {
        /* A node may be suspended at any point, most likely in a sync. */
        bool may_change = disk_may_change(disk);
        for (struct file_write *file = batch; file < end; file++) {
            if (!may_change) {
                file->is_due = false;
                file->why_not = pool_format(&pool, LEASE_LOST_TEXT, disk->folder->path);
            } else if (file->is_due && !phases[phase](disk, file)) {
                abandon(disk, file, errno, &pool);
            }
        }
    }
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    int unsynced = fsync(disk->folder->files) && errno != EINVAL ? errno : 0;
    bool any_put = false;
    for (struct file_write *file = batch; file < end; file++) {
        if (file->is_due && unsynced)
            abandon(disk, file, unsynced, &pool);
        assert(!file->is_due || !file->why_not);
        assert(!file->is_put || (file->is_due ? inventory_disk_bytes(&disk->inventory, file->chunk) > 0
                                              : file->why_not != NULL));
        files_close(file->fd);
        any_put |= file->is_put;
    }
    if (any_put)
        disk_send_inventory_update(disk, false);
    for (struct file_write *file = batch; file < end; file++)
        if (file->is_put || file->tag)
            disk_answer(disk, MSG_STORED,
                        &(struct stored){.tag = file->tag, .ok = file->is_due, .why_not = file->why_not},
                        NULL);
    pool_free(&pool);
}
