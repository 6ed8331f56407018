#include "cli/options.h"

#include "base/units.h"
#include "cli/build_id.h"
#include "cli/console.h"
#include "job/text.h"
#include "proto/packet.h"

#include <errno.h>
#include <inttypes.h>

enum { HELP_COLUMNS = 80, HELP_INDENT = 24 };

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

static const struct option_row *find_row(const struct usage *usage, const char *word, struct error *error)
{
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < usage->rows_count; i++)
        if (strncmp(usage->rows[i].name, word, length) == 0 && !usage->rows[i].name[length])
            return &usage->rows[i];

    char *given = mem_format("%.*s", (int)length, word);
    struct text_nearest nearest = {.word = given};
    bool takes_settings = false;
    for (size_t i = 0; i < usage->rows_count; i++) {
        text_offer(&nearest, usage->rows[i].name);
        takes_settings |= !strcmp(usage->rows[i].name, "--set");
    }
    text_offer(&nearest, "--help");
    text_offer(&nearest, "--version");
    if (takes_settings && nearest.distance >= OPTIONS_NEAR_EDITS)
        error_format(error, EXIT_BAD_INPUT,
                     "unknown option %s; to change a key of the job, write --set KEY=VALUE", given);
    else if (nearest.distance <= OPTIONS_NEAR_EDITS)
        error_format(error, EXIT_BAD_INPUT, "unknown option %s; did you mean %s?", given, nearest.best);
    else
        error_format(error, EXIT_BAD_INPUT, "unknown option %s", given);
    free(given);
    return NULL;
}

/* Returns how many words the option took, or 0. */
static int take_option(const struct usage *usage, const char *word, const char *next, struct error *error)
{
    const struct option_row *row = find_row(usage, word, error);
    const char *equals = strchr(word, '=');
    if (!row)
        return 0;
    if (row->flag) {
        *row->flag = true;
        return equals ? error_set(error, EXIT_BAD_INPUT, "%s takes no value", row->name) : 1;
    }
    if (equals)
        return set_value(row, equals + 1, error);
    return set_value(row, next && strncmp(next, "--", 2) != 0 ? next : NULL, error) ? 2 : 0;
}

/* The first operand may be an option that lacks its dashes, as in `gridnode join lab1`. */
static void refuse_operand(const struct usage *usage, const char *word, const char *first,
                           struct error *error)
{
    for (size_t i = 0; i < usage->rows_count; i++) {
        if (!strcmp(usage->rows[i].name + strlen("--"), first)) {
            error_format(error, EXIT_BAD_INPUT, "unexpected argument '%s'; did you mean --%s?", word, first);
            return;
        }
    }
    error_format(error, EXIT_BAD_INPUT, "unexpected argument '%s'; the form is %s %s%s[OPTIONS]", word,
                 usage->program, usage->operands, *usage->operands ? " " : "");
}

enum options_verdict options_parse(const struct usage *usage, int argc, char **argv, const char **operands,
                                   struct error *error)
{
    size_t given = 0;
    bool options_ended = false;
    for (int i = 1, taken = 1; i < argc; i += taken) {
        const char *word = argv[i];
        taken = 1;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (given == usage->most_operands) {
                refuse_operand(usage, word, given ? operands[0] : word, error);
                return OPTIONS_WRONG;
            }
            operands[given++] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            return OPTIONS_HELP;
        } else if (strcmp(word, "--version") == 0) {
            return OPTIONS_VERSION;
        } else {
            taken = take_option(usage, word, i + 1 < argc ? argv[i + 1] : NULL, error);
            if (!taken)
                return OPTIONS_WRONG;
        }
    }
    if (given >= usage->least_operands)
        return OPTIONS_RUN;
    error_format(error, EXIT_BAD_INPUT, "missing %s", usage->operands);
    return OPTIONS_WRONG;
}

static void print_wrapped(const char *text, int column, int indent, FILE *to)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > HELP_COLUMNS) {
            fputc('\n', to);
            column = 0;
        }
        int gap = column > indent ? 1 : indent - column;
        column += fprintf(to, "%*s%.*s", gap, "", length, text);
        text += length + strspn(text + length, " ");
    }
    fputc('\n', to);
}

static void print_row(const struct option_row *row, FILE *to)
{
    int column = fprintf(to, "  %s %s", row->name, row->value ? row->value : "");
    if (column >= HELP_INDENT) {
        fputc('\n', to);
        column = 0;
    }
    print_wrapped(row->help, column, HELP_INDENT, to);
}

void options_print_help(const struct usage *usage, FILE *to)
{
    fprintf(to, "Usage: %s %s%s[OPTIONS]\n\n", usage->program, usage->operands, *usage->operands ? " " : "");
    print_wrapped(usage->about, 0, 0, to);
    fputs("\nOptions:\n", to);
    for (size_t i = 0; i < usage->rows_count; i++)
        print_row(&usage->rows[i], to);
    print_row(&(struct option_row){.name = "--help", .value = NULL, .help = "print this text"}, to);
    print_row(&(struct option_row){.name = "--version",
                                   .value = NULL,
                                   .help = "print the release, the protocol version and the build"},
              to);
    if (usage->epilogue)
        fprintf(to, "\n%s\n", usage->epilogue);
}

bool options_read(const struct usage *usage, int argc, char **argv, const char **operands, int *exit_code)
{
    struct error error;
    *exit_code = EXIT_DONE;
    switch (options_parse(usage, argc, argv, operands, &error)) {
    case OPTIONS_RUN:
        return true;
    case OPTIONS_HELP:
        options_print_help(usage, stdout);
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
