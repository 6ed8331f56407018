/* gridtop: shows a grid's tree and jobs, on the full screen or once. */
#include "cli/console.h"
#include "cli/describe.h"
#include "cli/options.h"
#include "client/tool.h"
#include "print.h"
#include "screen.h"

#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

static bool print_once(const char *grid, const char *key_file, bool as_json, bool is_unicode,
                       struct error *error)
{
    struct pool pool = {0};
    struct contact *contact = tool_connect(grid, key_file, error);
    const struct status *status = contact ? contact_status(contact, &pool, error) : NULL;
    if (status && as_json)
        describe_print(print_as_json(model_make(status, &pool)));
    else if (status)
        print_text(model_make(status, &pool), is_unicode, stdout);
    contact_close(contact);
    pool_free(&pool);
    return status;
}

static bool has_screen(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

int main(int argc, char **argv)
{
    const char *grid = NULL, *key_file = NULL;
    bool once = false, as_json = false;
    const struct option_row rows[] = {
        {"--key", "FILE", TOOL_KEY_HELP, .text = &key_file},
        {"--once", NULL, "print the tree as text and exit; the default without a terminal", .flag = &once},
        {"--json", NULL, "print the status as JSON and exit", .flag = &as_json},
    };
    const struct usage usage = {
        .program = "gridtop",
        .operands = "[ADDR]",
        .about =
            "Shows the nodes and jobs of a grid. ADDR is any member, as HOST[:PORT]; default this machine.",
        .least_operands = 0,
        .most_operands = 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows),
        .epilogue =
            "Keys: arrows move and fold, * folds all, Tab picks a job, f a field, p hides\nthe picture, q "
            "quits."};
    int exit_code;
    if (!options_read(&usage, argc, argv, &grid, &exit_code))
        return exit_code;
    tool_exit_on_interrupt();
    setlocale(LC_CTYPE, "");
    bool is_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    struct error error;
    bool ok = once || as_json || !has_screen() ? print_once(grid, key_file, as_json, is_unicode, &error)
                                               : screen_run(grid, key_file, is_unicode, &error);
    return ok ? tool_flush_output() : console_fail(&error);
}
