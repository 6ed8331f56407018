#include "model/fake_data.h"
#include "world/world.h"

#include <inttypes.h>

#define PAGE_BYTES (4 * KIB)
#define SCRUB_US (300 * MILLISECOND)

struct disk_chunk {
    struct range blocks;
    struct buf *data;
    bool is_damaged;
};

struct disk_array {
    struct array_key array;
    VEC(struct disk_chunk) chunks;
    bool has_changed;
};

struct disk_note {
    char *name;
    struct buf *content;
    bool is_damaged;
};

static int64_t on_disk(const struct buf *data)
{
    return ((int64_t)buf_size(data) / PAGE_BYTES + 1) * PAGE_BYTES;
}

static void drop_chunk(struct disk *disk, struct disk_array *array, size_t index)
{
    disk->used_bytes -= on_disk(array->chunks.at[index].data);
    buf_unref(array->chunks.at[index].data);
    vec_remove(&array->chunks, index);
    array->has_changed = true;
}

static void drop_chunks(struct disk *disk, struct disk_array *array)
{
    while (array->chunks.count)
        drop_chunk(disk, array, array->chunks.count - 1);
    vec_free(&array->chunks);
}

static void drop_note(struct disk *disk, size_t index)
{
    free(disk->notes.at[index].name);
    buf_unref(disk->notes.at[index].content);
    vec_remove(&disk->notes, index);
}

void disk_free(struct disk *disk)
{
    disk_close(disk, false);
    vec_each (array, &disk->arrays)
        drop_chunks(disk, array);
    while (disk->notes.count)
        drop_note(disk, 0);
    vec_free(&disk->arrays);
    vec_free(&disk->notes);
    vec_free(&disk->requests);
}

static struct disk_array *find(const struct disk *disk, struct array_key key)
{
    vec_each (array, &disk->arrays)
        if (array_key_equal(array->array, key))
            return array;
    return NULL;
}

void disk_list(const struct disk *disk, struct array_key key, range_set *blocks)
{
    const struct disk_array *array = find(disk, key);
    for (size_t i = 0; array && i < array->chunks.count; i++)
        range_set_add(blocks, array->chunks.at[i].blocks);
}

static void say(struct disk *disk, enum message_type type, const void *body, struct buf *bulk)
{
    struct packet packet = packet_make(type, body, bulk);
    machine_tell(disk->machine, &(struct event){.kind = EVENT_STORE, .packet = &packet});
    packet_unref(&packet);
}

static void send_inventory_update(struct disk *disk, bool opening)
{
    struct pool pool = {0};
    struct inventory_update inventory_update = {
        .room = max64(disk->limit_bytes - disk->used_bytes, 0), .opening = opening, .used = disk->used_bytes};
    inventory_update.holdings = pool_alloc(&pool, disk->arrays.count, sizeof *inventory_update.holdings);
    for (size_t i = disk->arrays.count; i-- > 0;) {
        struct disk_array *array = &disk->arrays.at[i];
        if (!opening && !array->has_changed)
            continue;
        range_set held = {0};
        disk_list(disk, array->array, &held);
        inventory_update.holdings[inventory_update.holdings_count++] =
            (struct holding){.array = array->array,
                             .ranges = pool_copy(&pool, held.at, held.count, sizeof *held.at),
                             .ranges_count = held.count};
        vec_free(&held);
        array->has_changed = false;
        if (!array->chunks.count) {
            vec_free(&array->chunks);
            vec_remove(&disk->arrays, i);
        }
    }
    say(disk, MSG_INVENTORY_UPDATE, &inventory_update, NULL);
    pool_free(&pool);
}

/* Returns false if there is no room. */
static bool write_chunk(struct disk *disk, const struct put *put, struct buf *data, bool is_torn)
{
    struct disk_array *array = find(disk, put->array);
    for (size_t i = 0; array && i < array->chunks.count; i++) {
        if (range_equal(array->chunks.at[i].blocks, put->blocks)) {
            array->chunks.at[i].is_damaged = is_torn;
            return true;
        }
    }
    if (disk->used_bytes + on_disk(data) > disk->limit_bytes)
        return false;
    if (!array) {
        vec_push(&disk->arrays, (struct disk_array){.array = put->array});
        array = vec_last(&disk->arrays);
    }
    vec_push(&array->chunks,
             (struct disk_chunk){.blocks = put->blocks, .data = buf_ref(data), .is_damaged = is_torn});
    array->has_changed = true;
    disk->used_bytes += on_disk(data);
    disk->machine->world->observer->on_put(disk->machine, put, data);
    return true;
}

static void serve_put(struct disk *disk, const struct put *put, struct buf *data)
{
    bool ok = write_chunk(disk, put, data, false);
    send_inventory_update(disk, false);
    say(disk, MSG_STORED,
        &(struct stored){.tag = put->tag, .ok = ok, .why_not = ok ? "" : "the disk is full"}, NULL);
}

/* Deletes the damaged chunks that hold any of these blocks. */
static bool drop_damaged(struct disk *disk, struct disk_array *array, struct range blocks)
{
    size_t before = array->chunks.count;
    for (size_t i = before; i-- > 0;)
        if (array->chunks.at[i].is_damaged &&
            range_length(range_intersect(array->chunks.at[i].blocks, blocks)))
            drop_chunk(disk, array, i);
    return array->chunks.count < before;
}

static void serve_get(struct disk *disk, const struct get *get)
{
    struct disk_array *array = find(disk, get->array);
    if (array && drop_damaged(disk, array, (struct range){get->block, get->block + 1}))
        send_inventory_update(disk, false);
    array = find(disk, get->array);
    struct disk_chunk best = {0};
    for (size_t i = 0; array && i < array->chunks.count; i++)
        if (range_has(array->chunks.at[i].blocks, get->block) &&
            array->chunks.at[i].blocks.end > best.blocks.end)
            best = array->chunks.at[i];
    say(disk, MSG_CHUNK, &(struct chunk){.tag = get->tag, .blocks = best.blocks}, best.data);
}

static void serve_erase(struct disk *disk, const struct erase *erase)
{
    for (size_t i = 0; i < erase->arrays_count; i++) {
        struct disk_array *array = find(disk, erase->arrays[i]);
        if (array) {
            disk->machine->world->observer->on_erase(disk->machine, array->array);
            drop_chunks(disk, array);
        }
    }
    send_inventory_update(disk, false);
}

static void serve_note(struct disk *disk, const struct note *note, struct buf *content)
{
    for (size_t i = disk->notes.count; i-- > 0;)
        if (!strcmp(disk->notes.at[i].name, note->name))
            drop_note(disk, i);
    if (content)
        vec_push(&disk->notes, (struct disk_note){.name = mem_text(note->name), .content = buf_ref(content)});
    if (note->tag)
        say(disk, MSG_STORED, &(struct stored){.tag = note->tag, .ok = true}, NULL);
}

static void serve_first(void *subject, int64_t life);

static void begin_first(struct disk *disk)
{
    int64_t takes_us = (int64_t)((double)buf_size(disk->requests.at[0].bulk) / disk->bytes_per_us);
    agenda_after(&disk->machine->world->agenda, disk->latency_us + takes_us, serve_first, disk,
                 disk->machine->host.life);
}

static void serve_first(void *subject, int64_t life)
{
    struct disk *disk = subject;
    if (!machine_lives(disk->machine, life))
        return;
    struct pool pool = {0};
    struct packet request = disk->requests.at[0];
    const void *body = packet_open(&request, &pool);
    vec_shift(&disk->requests, 1);
    if (disk->requests.count)
        begin_first(disk);
    if (request.header.type == MSG_PUT)
        serve_put(disk, body, request.bulk);
    else if (request.header.type == MSG_GET)
        serve_get(disk, body);
    else if (request.header.type == MSG_ERASE)
        serve_erase(disk, body);
    else
        serve_note(disk, body, request.bulk);
    packet_unref(&request);
    pool_free(&pool);
}

void disk_ask(struct disk *disk, const struct packet *request)
{
    vec_push(&disk->requests, packet_ref(request));
    if (disk->requests.count == 1)
        begin_first(disk);
}

/* The store reads every chunk once after it has opened. */
static void scrub(void *subject, int64_t life)
{
    struct disk *disk = subject;
    bool any = false;
    if (!machine_lives(disk->machine, life))
        return;
    vec_each (array, &disk->arrays)
        any |= drop_damaged(disk, array, (struct range){0, INT64_MAX});
    if (any)
        send_inventory_update(disk, false);
}

void disk_open(struct disk *disk)
{
    for (size_t i = disk->notes.count; i-- > 0;) {
        if (disk->notes.at[i].is_damaged)
            drop_note(disk, i);
        else
            say(disk, MSG_NOTE, &(struct note){.name = disk->notes.at[i].name}, disk->notes.at[i].content);
    }
    send_inventory_update(disk, true);
    agenda_after(&disk->machine->world->agenda, SCRUB_US, scrub, disk, disk->machine->host.life);
}

void disk_close(struct disk *disk, bool tears)
{
    if (tears && disk->requests.count && disk->requests.at[0].header.type == MSG_PUT) {
        struct pool pool = {0};
        write_chunk(disk, packet_open(disk->requests.at, &pool), disk->requests.at[0].bulk, true);
        disk->machine->world->injected.damage = true;
        pool_free(&pool);
    }
    vec_each (request, &disk->requests)
        packet_unref(request);
    disk->requests.count = 0;
}

void disk_damage(struct disk *disk)
{
    struct world *world = disk->machine->world;
    int64_t files = (int64_t)(disk->arrays.count + disk->notes.count);
    if (!files)
        return;
    size_t index = (size_t)world_between(world, 0, files - 1);
    world->injected.damage = true;
    if (index >= disk->arrays.count) {
        disk->notes.at[index - disk->arrays.count].is_damaged = true;
        return;
    }
    struct disk_array *array = &disk->arrays.at[index];
    world_trace(world, disk->machine->host.name, "has a bad chunk of series %" PRIx64 " at step %" PRId64,
                array->array.series, array->array.step);
    if (array->chunks.count)
        array->chunks.at[world_between(world, 0, (int64_t)array->chunks.count - 1)].is_damaged = true;
}

void disk_wipe(struct disk *disk)
{
    disk_free(disk);
    disk->machine->world->injected.damage = true;
}

void disk_set_limit(struct disk *disk, int64_t bytes)
{
    disk->limit_bytes = bytes;
    disk->machine->world->injected.full_disk |= bytes <= disk->used_bytes + GIB;
}
