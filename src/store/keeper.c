#include "store/keeper.h"

#include "base/units.h"
#include "os/files.h"
#include "store/seal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define NOTE_PREFIX "note-"
#define DISK_PAGE_BYTES (4 * KIB) /* small files count for what they take, not for what they hold */
/* Chunks leave this much free, or a twentieth of a tiny disk, for notes and the machine's other users. */
#define SPARE_BYTES (64 * MIB)
#define UNKNOWN_DISK_BYTES (1024 * GIB) /* if the file system does not say, failing writes will */

enum { SPARE_SHARE_DIVISOR = 20, NOTE_NAME_MAX = 64 };

/* A file on its way to its name. */
struct draft {
    struct file_name name, draft_name;
    struct chunk_id chunk; /* no blocks for a note */
    struct bytes content;
    uint64_t tag;
    bool is_put, is_due, is_deletion;
    int fd;
    const char *why_not;
};

static void say(struct keeper *keeper, enum message_type type, const void *body, struct buf *bulk)
{
    keeper->answer(keeper->context, packet_make(type, body, bulk));
}

static int64_t on_disk(int64_t file_bytes)
{
    return max64(1, divide_up(file_bytes, DISK_PAGE_BYTES)) * DISK_PAGE_BYTES;
}

static int64_t usable_disk_bytes(const struct keeper *keeper)
{
    struct statvfs disk;
    if (fstatvfs(keeper->folder->files, &disk) || !disk.f_blocks)
        return UNKNOWN_DISK_BYTES;
    int64_t spare = min64(SPARE_BYTES, (int64_t)(disk.f_blocks * disk.f_frsize) / SPARE_SHARE_DIVISOR);
    return max64(0, (int64_t)(disk.f_bavail * disk.f_frsize) - spare);
}

static int64_t allowed_bytes(const struct keeper *keeper)
{
    return keeper->limit_bytes - keeper->inventory.disk_bytes;
}

static const char *describe_damage(const struct keeper *keeper, bool opening, struct pool *pool)
{
    const char *path = keeper->folder->path, *earlier = opening ? keeper->folder->warning : NULL;
    if (!keeper->damaged)
        return earlier ? pool_format(pool, "%s: %s", path, earlier) : "";
    return pool_format(pool, "%s: %s%sdeleted the damaged file %s%s", path, earlier ? earlier : "",
                       earlier ? "; " : "", keeper->first_damaged.text,
                       keeper->damaged > 1 ? pool_format(pool, " and %d more", keeper->damaged - 1) : "");
}

static void send_shelf(struct keeper *keeper, bool opening)
{
    struct pool pool = {0};
    struct shelf shelf = {.room = clamp64(allowed_bytes(keeper), 0, usable_disk_bytes(keeper)),
                          .warning = describe_damage(keeper, opening, &pool),
                          .opening = opening,
                          .used = keeper->inventory.disk_bytes};
    inventory_take_changes(&keeper->inventory, &pool, &shelf);
    keeper->damaged = 0;
    say(keeper, MSG_SHELF, &shelf, NULL);
    pool_free(&pool);
}

/* Deletes the file unless it is sound, or merely cannot be read just now. */
static enum seal_verdict read_or_discard(struct keeper *keeper, const char *name, struct buf **content)
{
    enum seal_verdict verdict = seal_read_file(keeper->folder->files, name, content);
    if (verdict == SEAL_SOUND || verdict == SEAL_UNREAD)
        return verdict;
    unlinkat(keeper->folder->files, name, 0);
    if (!keeper->damaged++)
        snprintf(keeper->first_damaged.text, sizeof keeper->first_damaged.text, "%s", name);
    return SEAL_DAMAGED;
}

static enum seal_verdict read_chunk(struct keeper *keeper, struct chunk_id id, struct buf **content)
{
    enum seal_verdict verdict = read_or_discard(keeper, inventory_file_name(id).text, content);
    if (verdict == SEAL_DAMAGED)
        inventory_remove(&keeper->inventory, id);
    return verdict;
}

static bool is_note_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return length && length <= NOTE_NAME_MAX && !name[length];
}

static const char *after_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) != 0 ? NULL : name + strlen(prefix);
}

static void discover(struct keeper *keeper, const char *name)
{
    const char *note = after_prefix(name, NOTE_PREFIX);
    struct chunk_id id;
    struct stat status;
    struct buf *content;
    if (after_prefix(name, FOLDER_DRAFT_PREFIX)) {
        unlinkat(keeper->folder->files, name, 0);
    } else if (note && is_note_name(note) && read_or_discard(keeper, name, &content) == SEAL_SOUND) {
        say(keeper, MSG_NOTE, &(struct note){.name = note}, content);
        buf_unref(content);
    } else if (inventory_parse_name(name, &id) && !fstatat(keeper->folder->files, name, &status, 0)) {
        inventory_add(&keeper->inventory, id, on_disk(status.st_size));
        vec_push(&keeper->unchecked, id);
    }
}

void keeper_open(struct keeper *keeper)
{
    struct dirent **entries = NULL;
    int count = scandirat(keeper->folder->files, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        discover(keeper, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (!keeper->limit_bytes)
        keeper->limit_bytes = (usable_disk_bytes(keeper) + keeper->inventory.disk_bytes) / 2;
    send_shelf(keeper, true);
}

void keeper_close(struct keeper *keeper)
{
    inventory_free(&keeper->inventory);
    vec_free(&keeper->unchecked);
}

int64_t keeper_check_one(struct keeper *keeper)
{
    struct chunk_id id = keeper->unchecked.at[--keeper->unchecked.count];
    int64_t bytes = inventory_disk_bytes(&keeper->inventory, id);
    struct buf *content = NULL;
    if (bytes && read_chunk(keeper, id, &content) == SEAL_DAMAGED)
        send_shelf(keeper, false);
    buf_unref(content);
    return bytes;
}

static void serve_get(struct keeper *keeper, const struct get *get)
{
    struct chunk_id id = {.object = get->object};
    struct buf *content = NULL;
    do
        id.blocks = inventory_find(&keeper->inventory, get->object, get->block);
    while (range_has(id.blocks, get->block) && read_chunk(keeper, id, &content) == SEAL_DAMAGED);
    if (keeper->damaged)
        send_shelf(keeper, false);
    say(keeper, MSG_CHUNK, &(struct chunk){get->tag, content ? id.blocks : (struct range){0}}, content);
    buf_unref(content);
}

/* Not synced: a chunk that comes back after a power cut is still true, and is erased again. */
static void erase_array(struct keeper *keeper, const struct kept_array *array)
{
    while (array && array->chunks.count) {
        struct chunk_id id = {array->object, vec_last(&array->chunks)->blocks};
        unlinkat(keeper->folder->files, inventory_file_name(id).text, 0);
        inventory_remove(&keeper->inventory, id);
    }
}

static void serve_erase(struct keeper *keeper, const struct erase *erase)
{
    for (size_t i = 0; i < erase->objects_count; i++) {
        if (erase->objects[i].series) {
            erase_array(keeper, inventory_array(&keeper->inventory, erase->objects[i]));
            continue;
        }
        vec_each (array, &keeper->inventory.arrays)
            if ((*array)->object.run == erase->objects[i].run)
                erase_array(keeper, *array);
    }
    if (keeper->inventory.changed.count || !erase->objects_count)
        send_shelf(keeper, false);
}

void keeper_serve(struct keeper *keeper, const struct packet *packet)
{
    struct pool pool = {0};
    const void *body = packet_open(packet, &pool);
    if (body && packet->header.type == MSG_GET)
        serve_get(keeper, body);
    else if (body && packet->header.type == MSG_ERASE)
        serve_erase(keeper, body);
    pool_free(&pool);
}

bool keeper_is_write(const struct packet *packet)
{
    return packet->header.type == MSG_PUT || packet->header.type == MSG_NOTE;
}

/* `claimed` counts what the puts before this one in the batch will take. */
static void plan_put(const struct keeper *keeper, const struct put *put, struct draft *draft,
                     int64_t *claimed, struct pool *pool)
{
    draft->tag = put->tag;
    draft->is_put = true;
    draft->chunk = (struct chunk_id){put->object, put->blocks};
    draft->name = inventory_file_name(draft->chunk);
    int64_t growth = max64(0, on_disk(SEAL_BYTES + (int64_t)draft->content.size) -
                                  inventory_disk_bytes(&keeper->inventory, draft->chunk));
    if (put->blocks.begin >= put->blocks.end)
        draft->why_not = "the chunk has no blocks";
    else if (growth && *claimed + growth > allowed_bytes(keeper))
        draft->why_not = pool_format(pool, "%s has reached its limit of %s; raise --disk, or forget old jobs",
                                     keeper->folder->path, units_size(keeper->limit_bytes).text);
    else if (growth > usable_disk_bytes(keeper) - *claimed)
        draft->why_not =
            pool_format(pool, "the disk that holds %s is full; free some space, or forget old jobs",
                        keeper->folder->path);
    draft->is_due = !draft->why_not;
    *claimed += draft->is_due ? growth : 0;
}

/* An earlier version in the batch, for which nobody waits, need not be written at all. */
static void plan_note(const struct note *note, struct draft *draft, struct draft *first)
{
    draft->tag = note->tag;
    if (!is_note_name(note->name)) {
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

static void plan_drafts(const struct keeper *keeper, const struct packet *packets, struct draft *drafts,
                        size_t count, struct pool *pool)
{
    int64_t claimed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct buf *bulk = packets[i].bulk;
        const void *body = packet_open(&packets[i], pool);
        drafts[i] = (struct draft){.content = {bulk ? bulk->data : NULL, buf_size(bulk)}, .fd = -1};
        snprintf(drafts[i].draft_name.text, sizeof drafts[i].draft_name.text, FOLDER_DRAFT_PREFIX "%zu", i);
        if (body && packets[i].header.type == MSG_PUT)
            plan_put(keeper, body, &drafts[i], &claimed, pool);
        else if (body)
            plan_note(body, &drafts[i], drafts);
    }
}

static bool start_draft(struct keeper *keeper, struct draft *draft)
{
    if (draft->is_deletion)
        return true;
    draft->fd =
        openat(keeper->folder->files, draft->draft_name.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (draft->fd < 0 || !seal_write(draft->fd, draft->name.text, draft->content))
        return false;
    /* With all the batch on its way to the disk, one journal commit serves the syncs that follow. */
    sync_file_range(draft->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool sync_draft(struct keeper *keeper, struct draft *draft)
{
    (void)keeper;
    return draft->is_deletion || !fdatasync(draft->fd);
}

static bool name_draft(struct keeper *keeper, struct draft *draft)
{
    int files = keeper->folder->files;
    if (draft->is_deletion)
        return !unlinkat(files, draft->name.text, 0) || errno == ENOENT;
    if (renameat(files, draft->draft_name.text, files, draft->name.text))
        return false;
    if (draft->is_put)
        inventory_add(&keeper->inventory, draft->chunk, on_disk(SEAL_BYTES + (int64_t)draft->content.size));
    return true;
}

static void abandon(const struct keeper *keeper, struct draft *draft, int cause, struct pool *pool)
{
    draft->is_due = false;
    draft->why_not = pool_format(pool, "cannot write to %s: %s", keeper->folder->path, strerror(cause));
    unlinkat(keeper->folder->files, draft->draft_name.text, 0);
}

void keeper_write(struct keeper *keeper, const struct packet *packets, size_t count)
{
    static bool (*const phases[])(struct keeper *, struct draft *) = {start_draft, sync_draft, name_draft};
    struct pool pool = {0};
    struct draft *drafts = pool_alloc(&pool, count, sizeof *drafts), *end = drafts + count;
    plan_drafts(keeper, packets, drafts, count, &pool);
    for (size_t phase = 0; phase < COUNT_OF(phases); phase++)
        for (struct draft *draft = drafts; draft < end; draft++)
            if (draft->is_due && !phases[phase](keeper, draft))
                abandon(keeper, draft, errno, &pool);
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    int unsynced = fsync(keeper->folder->files) && errno != EINVAL ? errno : 0;
    bool any_put = false;
    for (struct draft *draft = drafts; draft < end; draft++) {
        if (draft->is_due && unsynced)
            abandon(keeper, draft, unsynced, &pool);
        files_close(draft->fd);
        any_put |= draft->is_put;
    }
    if (any_put)
        send_shelf(keeper, false);
    for (struct draft *draft = drafts; draft < end; draft++)
        if (draft->is_put || draft->tag)
            say(keeper, MSG_STORED, &(struct stored){draft->tag, draft->is_due, draft->why_not}, NULL);
    pool_free(&pool);
}
