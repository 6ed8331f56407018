/* The reader of stored arrays, whose requests a lone node answers by hand. */
#include "node/member/internal.h"
#include "replica/chunk_reader.h"
#include "scenarios/scenario.h"

static void serve(struct peers *peers, struct chunk_reader *reader, int64_t block)
{
    struct pool pool = {0};
    const struct get *get = packet_open(vec_last(&peers->to_self), &pool);
    ck_assert_int_eq(get->block, block);
    chunk_reader_on_chunk(reader, &(struct chunk){.tag = get->tag, .blocks = {block, block + 1}}, NULL);
    struct chunk_piece piece;
    ck_assert_int_eq(chunk_reader_next(reader, &piece), READ_PIECE);
    ck_assert_int_eq(piece.blocks.begin, block);
    pool_free(&pool);
}

TEST(a_read_that_goes_on_with_other_holders_gives_no_piece_twice)
{
    struct world *world = world_create(1, 1, 0, audit_create());
    machine_start(world->machines);
    world_run(world, 5 * SECOND, NULL);
    struct peers *peers = &world->machines->member->tree.peers;
    struct array_key array = {.dataset = 1};
    struct place half = {.node = peers->id, .blocks = {0, 1}}, all = {.node = peers->id, .blocks = {0, 2}};
    struct chunk_reader *reader = chunk_reader_start(peers, array, all.blocks, 1, &half, 1);
    struct chunk_piece piece;
    ck_assert_int_eq(chunk_reader_next(reader, &piece), READ_FAILED);
    serve(peers, reader, 0);
    chunk_reader_retry(reader, array, &all, 1);
    ck_assert_int_eq(chunk_reader_next(reader, &piece), READ_WAITING);
    serve(peers, reader, 1);
    ck_assert_int_eq(chunk_reader_next(reader, &piece), READ_DONE);
    chunk_reader_free(reader);
    world_free(world);
}
