#include "unit.h"

#include "base/buf.h"
#include "base/error.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/random.h"

#include <stdalign.h>

static bool is_smaller(const void *context, const void *a, const void *b)
{
    (void)context;
    return *(const int64_t *)a < *(const int64_t *)b;
}

TEST(a_heap_always_gives_its_smallest)
{
    int held[50] = {0};
    VEC(int64_t) heap = {0};
    struct random random = {1};
    for (int step = 0; step < 5000 || heap.count; step++) {
        if (step < 5000 && (!heap.count || random_below(&random, 5) < 3)) {
            int64_t item = random_below(&random, COUNT_OF(held));
            heap_push(&heap, item, is_smaller, NULL);
            held[item]++;
            continue;
        }
        int64_t smallest = 0, popped = heap_pop(&heap, is_smaller, NULL);
        while (!held[smallest])
            smallest++;
        ck_assert_int_eq(popped, smallest);
        held[smallest]--;
    }
    vec_free(&heap);
}

TEST_ROUNDS(a_map_agrees_with_an_array, 4)
{
    enum { MOST_KEYS = 512 };
    static char values[2];
    void *model[MOST_KEYS] = {0};
    struct map map = {0};
    struct random random = {(uint64_t)_i};
    size_t count = 0;
    for (int step = 0; step < 5000; step++) {
        uint64_t key = (uint64_t)random_below(&random, MOST_KEYS >> 2 * _i);
        void *value = random_below(&random, 2) ? &values[step % 2] : NULL;
        ck_assert_ptr_eq(value ? map_get(&map, key) : map_remove(&map, key), model[key]);
        if (value)
            map_put(&map, key, value);
        count = count - (model[key] != NULL) + (value != NULL);
        model[key] = value;
    }
    ck_assert_uint_eq(map.count, count);
    map_free(&map);
}

TEST(a_vector_keeps_its_order_and_can_push_its_own_item)
{
    VEC(int) numbers = {0};
    vec_push(&numbers, 0);
    while (numbers.count < 100)
        vec_push(&numbers, *vec_last(&numbers) + 1);
    vec_shift(&numbers, 10);
    vec_remove(&numbers, 89);
    int expected = 10;
    vec_each (number, &numbers)
        ck_assert_int_eq(*number, expected++);
    ck_assert_int_eq(expected, 99);
    vec_free(&numbers);
}

TEST(a_pool_gives_zeroed_aligned_memory_that_does_not_overlap)
{
    struct pool pool = {0};
    struct random random = {1};
    for (int i = 0; i < 300; i++) {
        size_t size = 1 + (size_t)random_below(&random, i % 50 ? 300 : 200000);
        char *memory = pool_alloc(&pool, size, 1);
        ck_assert((uintptr_t)memory % alignof(max_align_t) == 0);
        ck_assert(!memory[0] && !memcmp(memory, memory + 1, size - 1));
        memset(memory, 1, size);
    }
    pool_free(&pool);
    ck_assert_str_eq(pool_format(&pool, "%s %d", "again", 2), "again 2");
    pool_free(&pool);
}

static void mark_released(struct buf *buf)
{
    buf->size = 0;
}

TEST(a_buffer_is_released_with_its_last_reference)
{
    struct buf buf = {.references = 1, .size = 1, .release = mark_released};
    buf_unref(buf_ref(&buf));
    ck_assert_uint_eq(buf.size, 1);
    buf_unref(&buf);
    ck_assert_uint_eq(buf.size, 0);
}

TEST(an_error_takes_a_prefix_and_is_cut_to_fit)
{
    struct error error;
    error_format(&error, EXIT_NO_GRID, "cause");
    error_format_prefix(&error, "line %d", 3);
    ck_assert(error.code == EXIT_NO_GRID && !strcmp(error.text, "line 3: cause"));
    error_format_prefix(&error, "%*s", 2 * ERROR_TEXT_BYTES, "");
    ck_assert_uint_eq(strlen(error.text), ERROR_TEXT_BYTES - 1);
}

/* The published values of SplitMix64 from seed 0, and of XXH3 for no bytes. */
TEST(the_hashes_behind_stored_names_do_not_change)
{
    ck_assert_uint_eq(random_next(&(struct random){0}), 0xe220a8397b1dcdafULL);
    ck_assert_uint_eq(hash_text(""), 0x2d06800538d394c2ULL);
    ck_assert_uint_eq(hash_pair(0, 0x9e3779b97f4a7c15ULL - 0xe220a8397b1dcdafULL), 0xe220a8397b1dcdafULL);
}
