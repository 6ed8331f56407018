#include "cli/options.h"

#include "base/units.h"
#include "cli/build_id.h"
#include "cli/console.h"
#include "job/text.h"
#include "proto/packet.h"

#include <argp.h>
#include <errno.h>
#include <inttypes.h>

/* argp makes a short option of each key that is a character. */
enum { KEY_HELP = 'h', KEY_VERSION = 0x100, KEY_FIRST_ROW };

struct parse {
    const struct usage *usage;
    const char **operands;
    size_t operands_count;
    int word; /* the index of the word that argp is at */
    enum options_verdict verdict;
    struct error *error;
};

bool options_parse_integer(const char *what, const char *text, int64_t low, int64_t high, int64_t *number,
                           struct error *error)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end != text && !*end && !errno && value >= low && value <= high) {
        *number = value;
        return true;
    }
    if (high == INT64_MAX)
        return error_set(error, EXIT_BAD_INPUT, "%s must be a whole number of at least %" PRId64 ", not '%s'",
                         what, low, text);
    return error_set(error, EXIT_BAD_INPUT,
                     "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", what, low, high,
                     text);
}

static bool set_measure(const struct option_row *row, const char *value, struct error *error)
{
    int64_t *number = row->size ? row->size : row->duration;
    struct phrase (*phrase)(int64_t) = row->size ? units_size : units_duration;
    if (!(row->size ? units_parse_size : units_parse_duration)(value, number, error))
        return error_prefix(error, "%s", row->name);
    bool too_low = *number < row->low;
    if (too_low || (row->high && *number > row->high))
        return error_set(error, EXIT_BAD_INPUT, "%s must be at %s %s, not '%s'", row->name,
                         too_low ? "least" : "most", phrase(too_low ? row->low : row->high).text, value);
    return true;
}

static bool set_value(const struct option_row *row, const char *value, struct error *error)
{
    if (!value || !*value)
        return error_set(error, EXIT_BAD_INPUT, "%s needs a value: %s %s", row->name, row->name, row->value);
    if (row->integer)
        return options_parse_integer(row->name, value, row->low, row->high ? row->high : INT64_MAX,
                                     row->integer, error);
    if (row->size || row->duration)
        return set_measure(row, value, error);
    if (row->texts)
        vec_push(row->texts, value);
    else
        *row->text = value;
    return true;
}

static const struct option_row *find_row(const struct usage *usage, const char *word)
{
    for (size_t i = 0; i < usage->rows_count; i++) {
        const char *rest = text_after(word, usage->rows[i].name);
        if (rest && (!*rest || *rest == '='))
            return &usage->rows[i];
    }
    return NULL;
}

/* argp tells only that it could not take the word. */
static bool refuse_option(const struct usage *usage, const char *word, struct error *error)
{
    const struct option_row *row = find_row(usage, word);
    if (row)
        return row->flag ? error_set(error, EXIT_BAD_INPUT, "%s takes no value", row->name)
                         : set_value(row, NULL, error);

    char *given = mem_format("%.*s", (int)strcspn(word, "="), word);
    struct text_nearest nearest = {.word = given};
    for (size_t i = 0; i < usage->rows_count; i++)
        text_offer(&nearest, usage->rows[i].name);
    text_offer(&nearest, "--help");
    text_offer(&nearest, "--version");
    for (size_t i = usage->rows_count; strlen(given) > strlen("--") && i-- > 0;)
        if (text_after(usage->rows[i].name, given))
            nearest = (struct text_nearest){.word = given, .best = usage->rows[i].name};
    if (strstr(given, "\u00a0"))
        error_format(error, EXIT_BAD_INPUT, "'%s' holds a no-break space; type plain spaces", given);
    else if (find_row(usage, "--set") && text_after(given, "--") && nearest.distance >= OPTIONS_NEAR_EDITS)
        error_format(error, EXIT_BAD_INPUT,
                     "unknown option %s; to change a key of the job, write --set KEY=VALUE", given);
    else if (nearest.distance <= OPTIONS_NEAR_EDITS)
        error_format(error, EXIT_BAD_INPUT, "unknown option %s; did you mean %s?", given, nearest.best);
    else
        error_format(error, EXIT_BAD_INPUT, "unknown option %s", given);
    free(given);
    return false;
}

static bool take_option(const struct usage *usage, const char *word, const char *value, struct error *error)
{
    /* argp also takes abbreviations, and would make --cpu-limit of `--cpu 4`. */
    const struct option_row *row = find_row(usage, word);
    if (!row)
        return refuse_option(usage, word, error);
    if (row->flag)
        return *row->flag = true;
    bool is_next_option = !strchr(word, '=') && text_after(value, "--");
    return set_value(row, is_next_option ? NULL : value, error);
}

/* The first operand may be an option that lacks its dashes, as in `gridnode join lab1`. */
static bool refuse_operand(const struct usage *usage, const char *word, const char *first,
                           struct error *error)
{
    for (size_t i = 0; i < usage->rows_count; i++)
        if (!strcmp(usage->rows[i].name + strlen("--"), first))
            return error_set(error, EXIT_BAD_INPUT, "unexpected argument '%s'; did you mean --%s?", word,
                             first);
    return error_set(error, EXIT_BAD_INPUT, "unexpected argument '%s'; the form is %s [OPTION...]%s%s", word,
                     usage->program, *usage->operands ? " " : "", usage->operands);
}

static bool take_operand(struct parse *parse, const char *word)
{
    if (parse->operands_count == parse->usage->most_operands)
        return refuse_operand(parse->usage, word, parse->operands_count ? parse->operands[0] : word,
                              parse->error);
    parse->operands[parse->operands_count++] = word;
    return true;
}

static error_t on_key(int key, char *value, struct argp_state *state)
{
    struct parse *parse = state->input;
    const struct usage *usage = parse->usage;
    bool ok = true;
    if (key == KEY_HELP || key == KEY_VERSION)
        parse->verdict = key == KEY_HELP ? OPTIONS_HELP : OPTIONS_VERSION;
    else if (key >= KEY_FIRST_ROW && key < KEY_FIRST_ROW + (int)usage->rows_count)
        ok = take_option(usage, state->argv[parse->word], value, parse->error);
    else if (key == ARGP_KEY_ARG)
        ok = take_operand(parse, value);
    else if (key == ARGP_KEY_END && parse->operands_count < usage->least_operands)
        ok = error_set(parse->error, EXIT_BAD_INPUT, "missing %s", usage->operands);
    else if (key == ARGP_KEY_ERROR && parse->verdict == OPTIONS_RUN)
        ok = refuse_option(usage, state->argv[parse->word], parse->error);
    else
        return ARGP_ERR_UNKNOWN;
    parse->word = state->next;
    if (!ok)
        parse->verdict = OPTIONS_WRONG;
    return parse->verdict == OPTIONS_RUN ? 0 : ECANCELED;
}

static struct argp make_argp(const struct usage *usage, struct pool *pool)
{
    struct argp_option *options = pool_alloc(pool, usage->rows_count + 3, sizeof *options);
    int count = (int)usage->rows_count;
    /* A group for each, as the help sorts the options within a group. */
    for (int i = 0; i < count; i++)
        options[i] = (struct argp_option){.name = usage->rows[i].name + strlen("--"),
                                          .key = KEY_FIRST_ROW + i,
                                          .arg = usage->rows[i].value,
                                          .doc = usage->rows[i].help,
                                          .group = i + 1};
    options[count] =
        (struct argp_option){.name = "help", .key = KEY_HELP, .doc = "print this text", .group = -1};
    options[count + 1] = (struct argp_option){.name = "version",
                                              .key = KEY_VERSION,
                                              .doc = "print the release, the protocol version and the build",
                                              .group = -1};
    return (struct argp){.options = options,
                         .parser = on_key,
                         .args_doc = *usage->operands ? usage->operands : NULL,
                         .doc = usage->about};
}

enum options_verdict options_parse(const struct usage *usage, int argc, char **argv, const char **operands,
                                   struct error *error)
{
    struct pool pool = {0};
    struct argp argp = make_argp(usage, &pool);
    struct parse parse = {
        .usage = usage, .operands = operands, .word = 1, .verdict = OPTIONS_RUN, .error = error};
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_SILENT, NULL, &parse);
    pool_free(&pool);
    return parse.verdict;
}

static void print_help(const struct usage *usage)
{
    struct pool pool = {0};
    struct argp argp = make_argp(usage, &pool);
    argp_help(&argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_LONG,
              pool_text(&pool, usage->program));
    if (usage->epilogue)
        printf("\n%s\n", usage->epilogue);
    pool_free(&pool);
}

bool options_read(const struct usage *usage, int argc, char **argv, const char **operands, int *exit_code)
{
    struct error error;
    *exit_code = EXIT_DONE;
    switch (options_parse(usage, argc, argv, operands, &error)) {
    case OPTIONS_RUN:
        return true;
    case OPTIONS_HELP:
        print_help(usage);
        break;
    case OPTIONS_VERSION:
        printf("%.*s %s (protocol %d, build %s)\n", (int)strcspn(usage->program, " "), usage->program,
               GRID_VERSION, PROTOCOL_VERSION, BUILD_ID);
        break;
    case OPTIONS_WRONG:
        console_say("%s: %s\nSee '%s --help'.", usage->program, error.text, usage->program);
        *exit_code = EXIT_BAD_INPUT;
        break;
    }
    return false;
}
