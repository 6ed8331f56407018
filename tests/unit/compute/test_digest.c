#include "compute/engine/digest.h"
#include "unit.h"

TEST(nans_count_as_one_value_where_they_are_allowed_but_integers_with_their_bits_do_not)
{
    struct job_field fields[] = {{.type = TYPE_F32, .components = 1}, {.type = TYPE_I32, .components = 1}};
    struct plan plan = {.job = &(struct job){.fields = fields, .fields_count = 2, .allow_nan = true}};
    const uint32_t quiet[] = {0x7fc00000, 1}, negative[] = {0xffc00123, 1}, infinite[] = {0x7f800000, 1};
    for (int64_t field = 0; field < 2; field++) {
        struct halo_part part = {.box.high = {1, 1, 2}, .field = field, .components = 1};
        struct work pack = {WORK_PACK, .parts = &part, .parts_count = 1};
        uint64_t digest = digest_answer(&plan, &pack, (const uint8_t *)quiet);
        ck_assert_int_eq(digest == digest_answer(&plan, &pack, (const uint8_t *)negative), field == 0);
        ck_assert_uint_ne(digest, digest_answer(&plan, &pack, (const uint8_t *)infinite));
    }
}
