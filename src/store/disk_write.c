/* Stores a batch of chunks and notes. Each is written under a passing name, synced and then renamed, so that
 * a power cut leaves either all of it or none. */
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
struct temp {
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
static void plan_put(const struct disk *disk, const struct put *put, struct temp *temp, int64_t *claimed,
                     struct pool *pool)
{
    temp->tag = put->tag;
    temp->is_put = true;
    temp->chunk = (struct chunk_id){.array = put->array, .blocks = put->blocks};
    temp->name = inventory_file_name(temp->chunk);
    int64_t growth = max64(0, disk_bytes_taken(FILE_HEADER_BYTES + (int64_t)temp->content.size) -
                                  inventory_disk_bytes(&disk->inventory, temp->chunk));
    if (put->blocks.begin >= put->blocks.end)
        temp->why_not = "the chunk has no blocks";
    else if (growth && *claimed + growth > disk_allowed_bytes(disk))
        temp->why_not = pool_format(pool, "%s has reached its limit of %s; raise --disk, or forget old jobs",
                                    disk->folder->path, units_size(disk->limit_bytes).text);
    else if (growth > disk_usable_bytes(disk) - *claimed)
        temp->why_not = pool_format(
            pool, "the disk that holds %s is full; free some space, or forget old jobs", disk->folder->path);
    temp->is_due = !temp->why_not;
    *claimed += temp->is_due ? growth : 0;
}

/* An earlier version in the batch, for which nobody waits, need not be written at all. */
static void plan_note(const struct note *note, struct temp *temp, struct temp *first)
{
    temp->tag = note->tag;
    if (!disk_is_note_name(note->name)) {
        temp->why_not = "a note's name is made of up to 64 of a-z, 0-9 and '-'";
        return;
    }
    snprintf(temp->name.text, sizeof temp->name.text, NOTE_PREFIX "%s", note->name);
    temp->is_due = true;
    temp->is_deletion = !temp->content.size;
    for (struct temp *earlier = first; earlier < temp; earlier++)
        if (!earlier->tag && !strcmp(earlier->name.text, temp->name.text))
            earlier->is_due = false;
}

static void plan_temps(const struct disk *disk, const struct packet *packets, struct temp *temps,
                       size_t count, struct pool *pool)
{
    int64_t claimed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct buf *bulk = packets[i].bulk;
        const void *body = packet_open(&packets[i], pool);
        temps[i] =
            (struct temp){.content = {.data = bulk ? bulk->data : NULL, .size = buf_size(bulk)}, .fd = -1};
        snprintf(temps[i].temp_name.text, sizeof temps[i].temp_name.text, FOLDER_TEMP_PREFIX "%zu", i);
        assert(disk_is_write(&packets[i]));
        if (body && packets[i].header.type == MSG_PUT)
            plan_put(disk, body, &temps[i], &claimed, pool);
        else if (body)
            plan_note(body, &temps[i], temps);
    }
}

static bool start_temp(struct disk *disk, struct temp *temp)
{
    if (temp->is_deletion)
        return true;
    temp->fd =
        openat(disk->folder->files, temp->temp_name.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (temp->fd < 0 || !file_header_write(temp->fd, temp->name.text, temp->content))
        return false;
    /* With all the batch on its way to the disk, one journal commit serves the syncs that follow. */
    sync_file_range(temp->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool sync_temp(struct disk *disk, struct temp *temp)
{
    (void)disk;
    assert(temp->is_deletion || temp->fd >= 0);
    return temp->is_deletion || !fdatasync(temp->fd);
}

static bool name_temp(struct disk *disk, struct temp *temp)
{
    int files = disk->folder->files;
    if (temp->is_deletion)
        return !unlinkat(files, temp->name.text, 0) || errno == ENOENT;
    if (renameat(files, temp->temp_name.text, files, temp->name.text))
        return false;
    if (temp->is_put)
        inventory_add(&disk->inventory, temp->chunk,
                      disk_bytes_taken(FILE_HEADER_BYTES + (int64_t)temp->content.size));
    return true;
}

static void abandon(const struct disk *disk, struct temp *temp, int cause, struct pool *pool)
{
    temp->is_due = false;
    temp->why_not = pool_format(pool, "cannot write to %s: %s", disk->folder->path, strerror(cause));
    unlinkat(disk->folder->files, temp->temp_name.text, 0);
}

void disk_write(struct disk *disk, const struct packet *packets, size_t count)
{
    static bool (*const phases[])(struct disk *, struct temp *) = {start_temp, sync_temp, name_temp};
    struct pool pool = {0};
    struct temp *temps = pool_alloc(&pool, count, sizeof *temps), *end = temps + count;
    plan_temps(disk, packets, temps, count, &pool);
    for (size_t phase = 0; phase < COUNT_OF(phases); phase++) {
        /* A node may be suspended at any point, most likely in a sync. */
        bool may_change = disk_may_change(disk);
        for (struct temp *temp = temps; temp < end; temp++) {
            if (!may_change) {
                temp->is_due = false;
                temp->why_not = pool_format(&pool, EVICTION, disk->folder->path);
            } else if (temp->is_due && !phases[phase](disk, temp)) {
                abandon(disk, temp, errno, &pool);
            }
        }
    }
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    int unsynced = fsync(disk->folder->files) && errno != EINVAL ? errno : 0;
    bool any_put = false;
    for (struct temp *temp = temps; temp < end; temp++) {
        if (temp->is_due && unsynced)
            abandon(disk, temp, unsynced, &pool);
        assert(!temp->is_due || !temp->why_not);
        assert(!temp->is_put || (temp->is_due ? inventory_disk_bytes(&disk->inventory, temp->chunk) > 0
                                              : temp->why_not != NULL));
        files_close(temp->fd);
        any_put |= temp->is_put;
    }
    if (any_put)
        disk_send_inventory_update(disk, false);
    for (struct temp *temp = temps; temp < end; temp++)
        if (temp->is_put || temp->tag)
            disk_answer(disk, MSG_STORED,
                        &(struct stored){.tag = temp->tag, .ok = temp->is_due, .why_not = temp->why_not},
                        NULL);
    pool_free(&pool);
}
