/* gridtop: shows a grid's tree and jobs, on the full screen or once. */
#include "cli/console.h"
#include "cli/describe.h"
#include "cli/options.h"
#include "client/tool.h"
#include "print.h"
#include "screen.h"
#include "web.h"

#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

struct options {
    const char *grid, *key_file, *web, *sort, *filter;
    bool once, as_json;
    struct arrangement arrangement;
};

static bool print_once(const struct options *options, bool is_unicode, struct error *error)
{
    struct pool pool = {0};
    struct contact *contact = tool_connect(options->grid, options->key_file, error);
    const struct status *status = contact ? contact_status(contact, &pool, error) : NULL;
    if (status && options->as_json)
        describe_print(print_as_json(model_make(status, &pool)));
    else if (status)
        print_text(model_make(status, &pool), &options->arrangement, is_unicode, stdout);
    contact_close(contact);
    pool_free(&pool);
    return status;
}

static bool has_screen(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

static bool run(struct options *options, struct error *error)
{
    if (options->web && (options->once || options->as_json))
        return error_set(error, EXIT_BAD_INPUT, "--web does not go with --once or --json");
    if ((options->web || options->as_json) &&
        (options->sort || options->filter || options->arrangement.has_zones))
        return error_set(error, EXIT_BAD_INPUT,
                         "--sort, --filter and --zones do not go with --web or --json");
    if (!arrangement_parse(&options->arrangement, options->sort, options->filter, error))
        return false;
    if (options->web)
        return web_run(options->grid, options->key_file, options->web, error);
    setlocale(LC_CTYPE, "");
    bool is_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    return options->once || options->as_json || !has_screen()
               ? print_once(options, is_unicode, error)
               : screen_run(options->grid, options->key_file, options->arrangement, is_unicode, error);
}

int main(int argc, char **argv)
{
    struct options options = {0};
    const struct option_row rows[] = {
        {"--key", "FILE", TOOL_KEY_HELP, .text = &options.key_file},
        {"--once", NULL, "print the tree as text and exit; the default without a terminal",
         .flag = &options.once},
        {"--json", NULL, "print the status as JSON and exit", .flag = &options.as_json},
        {"--web", "HOST:PORT", "serve a read-only page there, and print its URL", .text = &options.web},
        {"--sort", "KEY", "list the nodes by state, name, weight, share or busy; -KEY reverses",
         .text = &options.sort},
        {"--filter", "WORDS", "list only the nodes that match each word, and no !word",
         .text = &options.filter},
        {"--zones", NULL, "group the nodes by zone", .flag = &options.arrangement.has_zones},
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
        .epilogue = "On the full screen, ? lists the keys and q quits."};
    int exit_code;
    if (!options_read(&usage, argc, argv, &options.grid, &exit_code))
        return exit_code;
    tool_exit_on_interrupt();
    struct error error;
    return run(&options, &error) ? tool_flush_output() : console_fail(&error);
}
