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
struct draft {
    struct stored_name name, draft_name;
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
static void plan_put(const struct disk *disk, const struct put *put, struct draft *draft, int64_t *claimed,
                     struct pool *pool)
{
    draft->tag = put->tag;
    draft->is_put = true;
    draft->chunk = (struct chunk_id){.object = put->object, .blocks = put->blocks};
    draft->name = inventory_file_name(draft->chunk);
    int64_t growth = max64(0, disk_bytes_taken(SEAL_BYTES + (int64_t)draft->content.size) -
                                  inventory_disk_bytes(&disk->inventory, draft->chunk));
    if (put->blocks.begin >= put->blocks.end)
        draft->why_not = "the chunk has no blocks";
    else if (growth && *claimed + growth > disk_allowed_bytes(disk))
        draft->why_not = pool_format(pool, "%s has reached its limit of %s; raise --disk, or forget old jobs",
                                     disk->folder->path, units_size(disk->limit_bytes).text);
    else if (growth > disk_usable_bytes(disk) - *claimed)
        draft->why_not = pool_format(
            pool, "the disk that holds %s is full; free some space, or forget old jobs", disk->folder->path);
    draft->is_due = !draft->why_not;
    *claimed += draft->is_due ? growth : 0;
}

/* An earlier version in the batch, for which nobody waits, need not be written at all. */
static void plan_note(const struct note *note, struct draft *draft, struct draft *first)
{
    draft->tag = note->tag;
    if (!disk_is_note_name(note->name)) {
        draft->why_not = "a note's name is made of up to 64 of a-z, 0-9 and '-'";
        return;
    }
    snprintf(draft->name.text, sizeof draft->name.text, NOTE_PREFIX "%s", note->name);
    draft->is_due = true;
    draft->is_deletion = !draft->content.size;
    for (struct draft *earlier = first; earlier < draft; earlier++)
        if (!earlier->tag && !strcmp(earlier->name.text, draft->name.text))
            earlier->is_due = false;
}

static void plan_drafts(const struct disk *disk, const struct packet *packets, struct draft *drafts,
                        size_t count, struct pool *pool)
{
    int64_t claimed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct buf *bulk = packets[i].bulk;
        const void *body = packet_open(&packets[i], pool);
        drafts[i] =
            (struct draft){.content = {.data = bulk ? bulk->data : NULL, .size = buf_size(bulk)}, .fd = -1};
        snprintf(drafts[i].draft_name.text, sizeof drafts[i].draft_name.text, FOLDER_DRAFT_PREFIX "%zu", i);
        assert(disk_is_write(&packets[i]));
        if (body && packets[i].header.type == MSG_PUT)
            plan_put(disk, body, &drafts[i], &claimed, pool);
        else if (body)
            plan_note(body, &drafts[i], drafts);
    }
}

static bool start_draft(struct disk *disk, struct draft *draft)
{
    if (draft->is_deletion)
        return true;
    draft->fd =
        openat(disk->folder->files, draft->draft_name.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (draft->fd < 0 || !seal_write(draft->fd, draft->name.text, draft->content))
        return false;
    /* With all the batch on its way to the disk, one journal commit serves the syncs that follow. */
    sync_file_range(draft->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool sync_draft(struct disk *disk, struct draft *draft)
{
    (void)disk;
    assert(draft->is_deletion || draft->fd >= 0);
    return draft->is_deletion || !fdatasync(draft->fd);
}

static bool name_draft(struct disk *disk, struct draft *draft)
{
    int files = disk->folder->files;
    if (draft->is_deletion)
        return !unlinkat(files, draft->name.text, 0) || errno == ENOENT;
    if (renameat(files, draft->draft_name.text, files, draft->name.text))
        return false;
    if (draft->is_put)
        inventory_add(&disk->inventory, draft->chunk,
                      disk_bytes_taken(SEAL_BYTES + (int64_t)draft->content.size));
    return true;
}

static void abandon(const struct disk *disk, struct draft *draft, int cause, struct pool *pool)
{
    draft->is_due = false;
    draft->why_not = pool_format(pool, "cannot write to %s: %s", disk->folder->path, strerror(cause));
    unlinkat(disk->folder->files, draft->draft_name.text, 0);
}

void disk_write(struct disk *disk, const struct packet *packets, size_t count)
{
    static bool (*const phases[])(struct disk *, struct draft *) = {start_draft, sync_draft, name_draft};
    struct pool pool = {0};
    struct draft *drafts = pool_alloc(&pool, count, sizeof *drafts), *end = drafts + count;
    plan_drafts(disk, packets, drafts, count, &pool);
    for (size_t phase = 0; phase < COUNT_OF(phases); phase++) {
        /* A node may be suspended at any point, most likely in a sync. */
        bool may_change = disk_may_change(disk);
        for (struct draft *draft = drafts; draft < end; draft++) {
            if (!may_change) {
                draft->is_due = false;
                draft->why_not = pool_format(&pool, EVICTION, disk->folder->path);
            } else if (draft->is_due && !phases[phase](disk, draft)) {
                abandon(disk, draft, errno, &pool);
            }
        }
    }
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    int unsynced = fsync(disk->folder->files) && errno != EINVAL ? errno : 0;
    bool any_put = false;
    for (struct draft *draft = drafts; draft < end; draft++) {
        if (draft->is_due && unsynced)
            abandon(disk, draft, unsynced, &pool);
        assert(!draft->is_due || !draft->why_not);
        assert(!draft->is_put || (draft->is_due ? inventory_disk_bytes(&disk->inventory, draft->chunk) > 0
                                                : draft->why_not != NULL));
        files_close(draft->fd);
        any_put |= draft->is_put;
    }
    if (any_put)
        disk_send_shelf(disk, false);
    for (struct draft *draft = drafts; draft < end; draft++)
        if (draft->is_put || draft->tag)
            disk_answer(disk, MSG_STORED,
                        &(struct stored){.tag = draft->tag, .ok = draft->is_due, .why_not = draft->why_not},
                        NULL);
    pool_free(&pool);
}
