#include "scratch.h"

#include "base/random.h"
#include "base/units.h"
#include "store/file_header.h"
#include "store/inventory.h"
#include "store/store.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

static const struct array_key STATE = {7, 2, 100}, LATER_STATE = {7, 2, 200}, OTHER_RUN = {8, 2, 100};

/* What the answers since the opening have said. Check gives each test a process of its own. */
static struct store *store;
static struct pool pool;
static VEC(struct holding) holdings;
static VEC(const char *) notes; /* as "name=content" */
static const char *warnings;
static int64_t room;

static void take_inventory_update(const struct inventory_update *inventory_update)
{
    for (size_t i = 0; i < inventory_update->holdings_count; i++)
        vec_push(&holdings, inventory_update->holdings[i]);
    warnings = pool_format(&pool, "%s%s", warnings, inventory_update->warning);
    room = inventory_update->room;
}

/* The body of the next answer of this type; shelves and notes on the way are recorded. */
static const void *await(enum message_type type, struct buf **bulk)
{
    for (;;) {
        struct packet packet;
        ck_assert_int_eq(poll(&(struct pollfd){.fd = store_fd(store), .events = POLLIN}, 1, -1), 1);
        ck_assert(store_receive(store, &packet));
        const void *body = packet_open(&packet, &pool);
        int64_t got = packet.header.type;
        ck_assert(body && (got == type || got == MSG_INVENTORY_UPDATE || got == MSG_NOTE));
        if (got == MSG_INVENTORY_UPDATE)
            take_inventory_update(body);
        if (got == MSG_NOTE)
            vec_push(&notes, pool_format(&pool, "%s=%.*s", ((const struct note *)body)->name,
                                         (int)packet.bulk->size, packet.bulk->data));
        if (got == type && bulk)
            *bulk = buf_ref(packet.bulk);
        packet_unref(&packet);
        if (got == type)
            return body;
    }
}

static struct store *open_at(const char *path, int64_t limit_bytes, struct error *error)
{
    struct folder_request request = {.path = path, .host = host_identify("", &pool)};
    vec_push(&request.labels, label_of(LABEL_COMMAND, 0));
    struct store *opened = store_open(&request, limit_bytes, error);
    vec_free(&request.labels);
    return opened;
}

static void reopen(int64_t limit_bytes)
{
    struct error error;
    store_close(store);
    holdings.count = notes.count = 0;
    warnings = "";
    store = open_at(scratch_file("state").path, limit_bytes, &error);
    ck_assert_msg(store, "%s", error.text);
    ck_assert(((const struct inventory_update *)await(MSG_INVENTORY_UPDATE, NULL))->opening);
}

static void send_request(enum message_type type, const void *body, struct buf *bulk)
{
    struct packet packet = packet_make(type, body, bulk);
    store_send(store, &packet);
    packet_unref(&packet);
    buf_unref(bulk);
}

static struct buf *content_of(struct range blocks, size_t size)
{
    struct buf *content = buf_new(size);
    struct random random = {hash_pair((uint64_t)blocks.begin, (uint64_t)blocks.end)};
    for (size_t i = 0; i < size; i++)
        content->data[i] = (uint8_t)random_next(&random);
    return content;
}

static const struct stored *put(struct array_key array, int64_t begin, int64_t end, size_t size)
{
    send_request(MSG_PUT, &(struct put){1, array, {begin, end}},
                 content_of((struct range){begin, end}, size));
    return await(MSG_STORED, NULL);
}

static void send_note(uint64_t tag, const char *name, const char *text)
{
    send_request(MSG_NOTE, &(struct note){tag, name}, text ? buf_copy(text, strlen(text)) : NULL);
}

static void expect_chunk(struct array_key array, int64_t block, struct range blocks, size_t size)
{
    struct buf *got, *wanted = content_of(blocks, size);
    send_request(MSG_GET, &(struct get){9, array, block}, NULL);
    const struct chunk *chunk = await(MSG_CHUNK, &got);
    ck_assert(chunk->tag == 9 && range_equal(chunk->blocks, blocks) && buf_size(got) == size);
    ck_assert(!size || !memcmp(got->data, wanted->data, size));
    buf_unref(got);
    buf_unref(wanted);
}

/* The latest holding, as "0-4 6-8 ". */
static const char *held(struct array_key array)
{
    const char *text = "";
    vec_each (holding, &holdings) {
        if (!array_key_equal(holding->array, array))
            continue;
        text = "";
        for (size_t i = 0; i < holding->ranges_count; i++)
            text = pool_format(&pool, "%s%d-%d ", text, (int)holding->ranges[i].begin,
                               (int)holding->ranges[i].end);
    }
    return text;
}

static const char *stored_path(const char *name)
{
    return pool_format(&pool, "%s/state/store/%s", scratch_folder(), name);
}

static const char *chunk_path(struct array_key array, int64_t begin, int64_t end)
{
    return stored_path(inventory_file_name((struct chunk_id){array, {begin, end}}).text);
}

static void flip_bit(const char *path, off_t offset)
{
    uint8_t byte;
    int fd = open(path, O_RDWR);
    ck_assert(pread(fd, &byte, 1, offset) == 1);
    byte ^= 0x10;
    ck_assert(pwrite(fd, &byte, 1, offset) == 1 && !close(fd));
}

TEST(chunks_and_the_identity_outlast_the_process)
{
    reopen(0);
    uint64_t identity = store_identity(store);
    ck_assert(put(STATE, 0, 4, 1000)->ok && put(STATE, 2, 6, MIB)->ok && put(STATE, 8, 9, 0)->ok);
    ck_assert_str_eq(held(STATE), "0-6 8-9 ");
    reopen(0);
    ck_assert(identity && store_identity(store) == identity);
    ck_assert_str_eq(held(STATE), "0-6 8-9 ");
    expect_chunk(STATE, 1, (struct range){0, 4}, 1000);
    expect_chunk(STATE, 3, (struct range){2, 6}, MIB);
    expect_chunk(STATE, 8, (struct range){8, 9}, 0);
    expect_chunk(STATE, 7, (struct range){0}, 0);
    expect_chunk(LATER_STATE, 0, (struct range){0}, 0);
    ck_assert_str_eq(warnings, "");
    store_close(store);
}

TEST(erasing_takes_only_that_array_and_gives_the_room_back)
{
    reopen(MIB);
    ck_assert(put(STATE, 0, 1, 9)->ok && put(LATER_STATE, 0, 1, 9)->ok && put(OTHER_RUN, 0, 1, 9)->ok);
    send_request(MSG_ERASE, &(struct erase){(struct array_key[]){STATE}, 1}, NULL);
    await(MSG_INVENTORY_UPDATE, NULL);
    ck_assert(!*held(STATE) && *held(LATER_STATE));
    send_request(MSG_ERASE, &(struct erase){(struct array_key[]){LATER_STATE}, 1}, NULL);
    await(MSG_INVENTORY_UPDATE, NULL);
    ck_assert_int_eq(room, MIB - 4 * KIB);
    reopen(MIB);
    ck_assert(holdings.count == 1 && *held(OTHER_RUN));
    store_close(store);
}

TEST(closing_finishes_the_notes_and_the_last_version_wins)
{
    reopen(1);
    send_note(0, "gone", "soon");
    for (int version = 0; version <= 200; version++)
        send_note(0, "graph", pool_format(&pool, "%d", version));
    send_note(0, "gone", NULL);
    reopen(1);
    ck_assert_uint_eq(notes.count, 1);
    ck_assert_str_eq(notes.at[0], "graph=200");
    store_close(store);
}

TEST(bad_requests_are_refused_or_ignored)
{
    reopen(0);
    const char *names[] = {"", "../escape", "Upper", pool_format(&pool, "%065d", 0)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        send_note(1, names[i], "text");
        ck_assert(!((const struct stored *)await(MSG_STORED, NULL))->ok);
    }
    ck_assert(!put(STATE, 3, 3, 1)->ok);
    for (int type = MSG_PUT; type <= MSG_NOTE; type++)
        store_send(store, &(struct packet){.header.type = type});
    ck_assert(put(STATE, 0, 1, 1)->ok);
    store_close(store);
}

enum { SMALL_CONTENT_BYTES = 8 };

TEST_ROUNDS(a_flipped_bit_anywhere_loses_only_that_chunk, (FILE_HEADER_BYTES + SMALL_CONTENT_BYTES) / 4)
{
    reopen(0);
    ck_assert(put(STATE, 0, 2, 5)->ok && put(STATE, 0, 4, SMALL_CONTENT_BYTES)->ok);
    flip_bit(chunk_path(STATE, 0, 4), 4L * _i);
    expect_chunk(STATE, 0, (struct range){0, 2}, 5);
    ck_assert_str_eq(held(STATE), "0-2 ");
    ck_assert(strstr(warnings, "damaged") && access(chunk_path(STATE, 0, 4), F_OK));
    store_close(store);
}

TEST(damage_from_before_the_opening_comes_to_light_unasked)
{
    reopen(0);
    uint64_t identity = store_identity(store);
    send_note(0, "graph", "text");
    for (int block = 0; block < 5; block++)
        ck_assert(put(STATE, block, block + 1, 100)->ok);
    flip_bit(stored_path("identity"), 44);
    flip_bit(stored_path("note-graph"), FILE_HEADER_BYTES);
    flip_bit(chunk_path(STATE, 0, 1), 70);
    ck_assert(!truncate(chunk_path(STATE, 1, 2), 0) && !truncate(chunk_path(STATE, 2, 3), 90));
    ck_assert(!rename(chunk_path(STATE, 3, 4), chunk_path(STATE, 7, 8)));
    scratch_write("state/store/draft-3", "half a chunk");
    scratch_write("state/store/chunk-of-the-user", "not ours");
    reopen(0);
    ck_assert(!notes.count && strstr(warnings, "note-graph") && strstr(warnings, "repaired"));
    ck_assert_uint_eq(store_identity(store), identity);
    while (strcmp(held(STATE), "4-5 ") != 0)
        await(MSG_INVENTORY_UPDATE, NULL);
    ck_assert(access(stored_path("draft-3"), F_OK) && !access(stored_path("chunk-of-the-user"), F_OK));
    reopen(0);
    ck_assert_str_eq(warnings, "");
    store_close(store);
}

TEST(a_ruined_identity_is_replaced_and_the_chunks_stay)
{
    reopen(0);
    ck_assert(put(STATE, 0, 1, 10)->ok);
    ck_assert(!truncate(stored_path("identity"), 3));
    reopen(0);
    ck_assert(store_identity(store) && strstr(warnings, "new identity"));
    expect_chunk(STATE, 0, (struct range){0, 1}, 10);
    store_close(store);
}

TEST(a_file_that_may_not_be_read_is_kept)
{
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    ck_assert(!syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3}, none));
    reopen(0);
    ck_assert(put(STATE, 0, 1, 10)->ok && !chmod(chunk_path(STATE, 0, 1), 0));
    expect_chunk(STATE, 0, (struct range){0}, 0);
    store_close(store);
    store = NULL;
    struct error error;
    ck_assert(!open_at(scratch_file("state").path, 0, &error));
    ck_assert(strstr(error.text, chunk_path(STATE, 0, 1)) && !chmod(chunk_path(STATE, 0, 1), S_IRUSR));
    reopen(0);
    expect_chunk(STATE, 0, (struct range){0, 1}, 10);
    store_close(store);
}

TEST(a_folder_of_another_format_is_refused_untouched)
{
    reopen(0);
    ck_assert(put(STATE, 0, 1, 10)->ok);
    store_close(store);
    uint64_t file_header[FILE_HEADER_BYTES / 8] = {0, htole64(STORE_FORMAT + 1)};
    memcpy(file_header, "GRIDFILE", 8);
    file_header[4] = htole64(XXH3_64bits(file_header, 32));
    int fd = open(stored_path("identity"), O_WRONLY | O_TRUNC);
    ck_assert(files_write(fd, file_header, sizeof file_header) && !close(fd));
    struct error error;
    ck_assert(!open_at(scratch_file("state").path, 0, &error));
    ck_assert(strstr(error.text, "format") && !access(chunk_path(STATE, 0, 1), F_OK));
}

TEST(the_limit_refuses_growth_but_not_repeats_or_notes)
{
    reopen(100 * KIB);
    ck_assert(put(STATE, 0, 1, 60 * KIB)->ok);
    const struct stored *refused = put(STATE, 1, 2, 60 * KIB);
    ck_assert(!refused->ok && strstr(refused->why_not, "--disk"));
    ck_assert(put(STATE, 0, 1, 60 * KIB)->ok);
    reopen(KIB);
    ck_assert_int_eq(room, 0);
    ck_assert_str_eq(held(STATE), "0-1 ");
    send_note(2, "graph", "text");
    ck_assert(((const struct stored *)await(MSG_STORED, NULL))->ok);
    store_close(store);
}

TEST(a_write_that_fails_halfway_keeps_the_old_file)
{
    reopen(0);
    ck_assert(put(STATE, 0, 1, 100)->ok);
    struct rlimit limit;
    ck_assert(!getrlimit(RLIMIT_FSIZE, &limit));
    limit.rlim_cur = MIB;
    ck_assert(!setrlimit(RLIMIT_FSIZE, &limit));
    const struct stored *failed = put(STATE, 0, 1, 2 * MIB);
    ck_assert(!failed->ok && strstr(failed->why_not, "cannot write"));
    ck_assert(access(stored_path("draft-0"), F_OK));
    expect_chunk(STATE, 0, (struct range){0, 1}, 100);
    store_close(store);
}

TEST(a_folder_deleted_under_the_node_gives_refusals)
{
    reopen(0);
    ck_assert(put(STATE, 0, 1, 100)->ok && files_remove_tree(store_path(store)));
    ck_assert(!put(STATE, 1, 2, 100)->ok);
    expect_chunk(STATE, 0, (struct range){0}, 0);
    ck_assert_str_eq(held(STATE), "");
    store_close(store);
}

TEST(thousands_of_queued_puts_are_answered_in_order)
{
    enum { PUTS = 2000 };
    reopen(0);
    for (int i = 0; i < PUTS; i++)
        send_request(MSG_PUT, &(struct put){(uint64_t)i, STATE, {i, i + 1}},
                     content_of((struct range){i, i + 1}, 20));
    for (int i = 0; i < PUTS; i++) {
        const struct stored *stored = await(MSG_STORED, NULL);
        ck_assert(stored->ok && stored->tag == (uint64_t)i);
    }
    reopen(0);
    ck_assert_str_eq(held(STATE), "0-2000 ");
    expect_chunk(STATE, 1234, (struct range){1234, 1235}, 20);
    store_close(store);
}

TEST(no_two_nodes_share_a_folder)
{
    struct error error;
    setenv("XDG_STATE_HOME", scratch_folder(), 1);
    struct store *first = open_at(NULL, 0, &error), *second = open_at(NULL, 0, &error);
    ck_assert(first && second && store_identity(first) != store_identity(second));
    ck_assert(!open_at(store_path(first), 0, &error) && strstr(error.text, "in use"));
    uint64_t identity = store_identity(first);
    store_close(first);
    first = open_at(NULL, 0, &error);
    ck_assert(first && store_identity(first) == identity);
    store_close(first);
    store_close(second);
}

TEST(a_file_in_the_way_is_explained)
{
    struct error error;
    scratch_write("file", "");
    ck_assert(!open_at(scratch_file("file/state").path, 0, &error));
    ck_assert(error.code == EXIT_BAD_INPUT && strstr(error.text, "--state"));
}

TEST(a_node_that_has_lost_its_lease_changes_no_file)
{
    reopen(0);
    ck_assert(put(STATE, 0, 1, 100)->ok);
    struct lease_view view = lease_look(store_path(store), &pool);
    struct lease *successor = lease_take(store_path(store), &view, &(struct lease_terms){.pid = 7});
    const struct stored *refused = put(STATE, 1, 2, 100);
    ck_assert(successor && !refused->ok && strstr(refused->why_not, "another node has taken"));
    ck_assert(strstr(warnings, "stores nothing more") && !room);
    send_request(MSG_ERASE, &(struct erase){(struct array_key[]){STATE}, 1}, NULL);
    send_note(1, "graph", "text");
    ck_assert(!((const struct stored *)await(MSG_STORED, NULL))->ok);
    ck_assert(!access(chunk_path(STATE, 0, 1), F_OK) && access(chunk_path(STATE, 1, 2), F_OK));
    store_close(store);
    ck_assert(!lease_is_lost(successor));
    lease_give_up(successor);
}
