/* Opens a state folder, reads and erases its chunks, and tells what it holds. */
#include "store/disk.h"

#include "base/units.h"
#include "store/file_header.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DISK_PAGE_BYTES (4 * KIB) /* small files count for what they take, not for what they hold */
/* Chunks leave this much free, or a twentieth of a tiny disk, for notes and the machine's other users. */
#define SPARE_BYTES (64 * MIB)
#define UNKNOWN_DISK_BYTES (1024 * GIB) /* if the file system does not say, failing writes will */

enum { SPARE_SHARE_DIVISOR = 20, NOTE_NAME_MAX = 64 };

void disk_answer(struct disk *disk, enum message_type type, const void *body, struct buf *bulk)
{
    disk->answer(disk->context, packet_make(type, body, bulk));
}

int64_t disk_bytes_taken(int64_t file_bytes)
{
    return max64(1, divide_up(file_bytes, DISK_PAGE_BYTES)) * DISK_PAGE_BYTES;
}

int64_t disk_usable_bytes(const struct disk *disk)
{
    struct statvfs volume;
    if (fstatvfs(disk->folder->files, &volume) || !volume.f_blocks)
        return UNKNOWN_DISK_BYTES;
    int64_t spare = min64(SPARE_BYTES, (int64_t)(volume.f_blocks * volume.f_frsize) / SPARE_SHARE_DIVISOR);
    return max64(0, (int64_t)(volume.f_bavail * volume.f_frsize) - spare);
}

int64_t disk_allowed_bytes(const struct disk *disk)
{
    assert(disk->inventory.disk_bytes >= 0 && disk->inventory.disk_bytes % DISK_PAGE_BYTES == 0);
    return disk->has_lost_lease ? 0 : disk->limit_bytes - disk->inventory.disk_bytes;
}

static const char *describe_damage(const struct disk *disk, bool opening, struct pool *pool)
{
    const char *path = disk->folder->path, *earlier = opening ? disk->folder->warning : NULL;
    if (!disk->damaged)
        return earlier ? pool_format(pool, "%s: %s", path, earlier) : "";
    return pool_format(pool, "%s: %s%sdeleted the damaged file %s%s", path, earlier ? earlier : "",
                       earlier ? "; " : "", disk->first_damaged.text,
                       disk->damaged > 1 ? pool_format(pool, " and %d more", disk->damaged - 1) : "");
}

void disk_send_inventory_update(struct disk *disk, bool opening)
{
    struct pool pool = {0};
    struct inventory_update update = {.room = clamp64(disk_allowed_bytes(disk), 0, disk_usable_bytes(disk)),
                                      .warning = describe_damage(disk, opening, &pool),
                                      .opening = opening,
                                      .used = disk->inventory.disk_bytes};
    inventory_take_changes(&disk->inventory, &pool, &update);
    disk->damaged = 0;
    disk_answer(disk, MSG_INVENTORY_UPDATE, &update, NULL);
    pool_free(&pool);
}

bool disk_may_change(struct disk *disk)
{
    if (!disk->has_lost_lease && lease_is_lost(disk->folder->lease)) {
        disk->has_lost_lease = true;
        char *warning = mem_format(LEASE_LOST_TEXT "; this node stores nothing more until it is restarted",
                                   disk->folder->path);
        disk_answer(disk, MSG_INVENTORY_UPDATE,
                    &(struct inventory_update){.warning = warning, .used = disk->inventory.disk_bytes}, NULL);
        free(warning);
    }
    return !disk->has_lost_lease;
}

/* Deletes the file unless it is sound, or merely cannot be read just now. */
static enum file_header_verdict read_or_discard(struct disk *disk, const char *name, struct buf **content)
{
    enum file_header_verdict verdict = file_header_read_file(disk->folder->files, name, content);
    if (verdict == FILE_HEADER_SOUND || verdict == FILE_HEADER_UNREAD)
        return verdict;
    if (!disk_may_change(disk))
        return FILE_HEADER_DAMAGED;
    unlinkat(disk->folder->files, name, 0);
    if (!disk->damaged++)
        snprintf(disk->first_damaged.text, sizeof disk->first_damaged.text, "%s", name);
    return FILE_HEADER_DAMAGED;
}

static enum file_header_verdict read_chunk(struct disk *disk, struct chunk_id id, struct buf **content)
{
    enum file_header_verdict verdict = read_or_discard(disk, inventory_file_name(id).text, content);
    if (verdict == FILE_HEADER_DAMAGED)
        inventory_remove(&disk->inventory, id);
    return verdict;
}

bool disk_is_note_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return length && length <= NOTE_NAME_MAX && !name[length];
}

static void discover(struct disk *disk, const char *name)
{
    const char *note = text_after(name, NOTE_PREFIX);
    struct chunk_id id;
    struct stat status;
    struct buf *content;
    if (text_after(name, FOLDER_TEMP_PREFIX)) {
        unlinkat(disk->folder->files, name, 0);
    } else if (note && disk_is_note_name(note) &&
               read_or_discard(disk, name, &content) == FILE_HEADER_SOUND) {
        disk_answer(disk, MSG_NOTE, &(struct note){.name = note}, content);
        buf_unref(content);
    } else if (inventory_parse_name(name, &id) && !fstatat(disk->folder->files, name, &status, 0)) {
        inventory_add(&disk->inventory, id, disk_bytes_taken(status.st_size));
        vec_push(&disk->unchecked, id);
    }
}

void disk_open(struct disk *disk)
{
    struct dirent **entries = NULL;
    int count = scandirat(disk->folder->files, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        discover(disk, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (!disk->limit_bytes)
        disk->limit_bytes = (disk_usable_bytes(disk) + disk->inventory.disk_bytes) / 2;
    disk_send_inventory_update(disk, true);
}

void disk_close(struct disk *disk)
{
    inventory_free(&disk->inventory);
    vec_free(&disk->unchecked);
}

int64_t disk_check_one(struct disk *disk)
{
    assert(disk->unchecked.count);
    struct chunk_id id = disk->unchecked.at[--disk->unchecked.count];
    int64_t bytes = inventory_disk_bytes(&disk->inventory, id);
    struct buf *content = NULL;
    if (bytes && read_chunk(disk, id, &content) == FILE_HEADER_DAMAGED)
        disk_send_inventory_update(disk, false);
    buf_unref(content);
    return bytes;
}

static void serve_get(struct disk *disk, const struct get *get)
{
    struct chunk_id id = {.array = get->array};
    struct buf *content = NULL;
    do
        id.blocks = inventory_find(&disk->inventory, get->array, get->block);
    while (range_has(id.blocks, get->block) && read_chunk(disk, id, &content) == FILE_HEADER_DAMAGED);
    assert(!content || range_has(id.blocks, get->block));
    if (disk->inventory.changed.count)
        disk_send_inventory_update(disk, false);
    disk_answer(disk, MSG_CHUNK,
                &(struct chunk){.tag = get->tag, .blocks = content ? id.blocks : (struct range){0}}, content);
    buf_unref(content);
}

/* Not synced: a chunk that comes back after a power cut is still true, and is erased again. */
static void erase_array(struct disk *disk, const struct kept_array *array)
{
    while (array && array->chunks.count) {
        struct chunk_id id = {.array = array->array, .blocks = vec_last(&array->chunks)->blocks};
        if (!disk->has_lost_lease)
            unlinkat(disk->folder->files, inventory_file_name(id).text, 0);
        inventory_remove(&disk->inventory, id);
    }
}

static void serve_erase(struct disk *disk, const struct erase *erase)
{
    disk_may_change(disk);
    for (size_t i = 0; i < erase->arrays_count; i++)
        erase_array(disk, inventory_array(&disk->inventory, erase->arrays[i]));
    if (disk->inventory.changed.count || !erase->arrays_count)
        disk_send_inventory_update(disk, false);
}

void disk_serve(struct disk *disk, const struct packet *packet)
{
    struct pool pool = {0};
    const void *body = packet_open(packet, &pool);
    if (body && packet->header.type == MSG_GET)
        serve_get(disk, body);
    else if (body && packet->header.type == MSG_ERASE)
        serve_erase(disk, body);
    pool_free(&pool);
}
