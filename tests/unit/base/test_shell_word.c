#include "base/shell_word.h"
#include "unit.h"

TEST(a_word_is_quoted_only_as_far_as_it_must_be)
{
    static const char *const cases[][2] = {
        {"/home/a/key-1.txt", "/home/a/key-1.txt"},
        {"params.a=0.5", "params.a=0.5"},
        {"", "''"},
        {"~", "'~'"},
        {"[::1]:7470", "'[::1]:7470'"},
        {"Zoë's runs", "'Zoë'\\''s runs'"},
        {"a\n'1\xff", "$'a\\012\\0471\\377'"},
    };
    struct pool pool = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(shell_word(cases[i][0], &pool), cases[i][1]);
    pool_free(&pool);
}
