#include "cluster/shell.h"
#include "unit.h"

static struct pool pool;

TEST(quoted_text_reaches_the_command_unchanged)
{
    const char *text = "it's $(echo a) `echo b` \\ \" ; * ~ !\n} $HOME''";
    struct error error;
    const char *script = pool_format(&pool, "cat\nprintf %%s %s", shell_quote(text, &pool));
    ck_assert_pstr_eq(shell_run(NULL, script, &pool, &error), text);
}

TEST(a_failure_shows_what_was_printed)
{
    struct error error;
    ck_assert(!shell_run(NULL, "echo no such partition >&2; exit 1", &pool, &error));
    ck_assert_str_eq(error.text, "the command failed: no such partition");
}
