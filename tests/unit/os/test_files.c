#include "scratch.h"

#include <errno.h>
#include <unistd.h>

TEST(only_the_first_temp_is_published)
{
    scratch_write("first", "1");
    scratch_write("second", "2");
    ck_assert(files_publish(scratch_file("first").path, scratch_file("name").path));
    ck_assert(!files_publish(scratch_file("second").path, scratch_file("name").path) && errno == EEXIST);
}

TEST(a_link_that_a_file_server_made_twice_is_a_success)
{
    scratch_write("draft", "1");
    ck_assert(!link(scratch_file("draft").path, scratch_file("name").path));
    ck_assert(files_publish(scratch_file("draft").path, scratch_file("name").path));
}

TEST(a_numbered_name_has_only_one_spelling)
{
    ck_assert_int_eq(files_number_after("node-120", "node-"), 120);
    const char *others[] = {"node-",      "node-01", "node--1",
                            "node-1.old", "mode-1",  "node-9223372036854775807"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        ck_assert_int_eq(files_number_after(others[i], "node-"), 0);
}
