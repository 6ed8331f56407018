#include "expect.h"

#include "base/units.h"
#include "cli/options.h"

struct choices {
    bool restart;
    text_list joins;
    int64_t threads, memory, timeout;
    const char *job;
    struct error error;
};

static enum options_verdict parse(const char *line, struct choices *choices)
{
    static char words[256];
    char *argv[16];
    int argc = 0;
    snprintf(words, sizeof words, "program %s", line);
    for (char *rest = words; rest;)
        argv[argc++] = strsep(&rest, " ");
    const struct option_row rows[] = {
        {"--restart", NULL, "", .flag = &choices->restart},
        {"--join", "ADDR", "", .texts = &choices->joins},
        {"--threads", "N", "", .integer = &choices->threads, .low = 1, .high = 64},
        {"--memory", "SIZE", "", .size = &choices->memory, .low = MIB},
        {"--timeout", "SECONDS", "", .duration = &choices->timeout, .high = HOUR},
    };
    return options_parse(&(struct usage){"program", "JOB", "", 1, 1, rows, COUNT_OF(rows)}, argc, argv,
                         &choices->job, &choices->error);
}

TEST(options_take_both_spellings_in_any_order)
{
    struct choices choices = {0};
    ck_assert(parse("--join a --threads=8 --memory 2G --join=b=c --restart --timeout 2 -- --job", &choices) ==
              OPTIONS_RUN);
    ck_assert(choices.restart && choices.threads == 8 && choices.memory == 2 * GIB &&
              choices.timeout == 2 * SECOND);
    ck_assert(choices.joins.count == 2 && strcmp(choices.joins.at[1], "b=c") == 0);
    ck_assert_str_eq(choices.job, "--job");
    vec_free(&choices.joins);
    ck_assert(parse("--help", &choices) == OPTIONS_HELP && parse("--version", &choices) == OPTIONS_VERSION);
}

TEST(each_mistake_is_named)
{
    static const char *const cases[][2] = {
        {"j --thraeds 2", "did you mean --threads?"},
        {"j --thread 2", "unknown option --thread; did you mean --threads?"},
        {"j --restart --t=2", "unknown option --t"},
        {"j --join\u00a0lab1", "no-break space"},
        {"-x j", "unknown option -x"},
        {"j --threads=", "needs a value"},
        {"j --threads 65", "from 1 to 64, not '65'"},
        {"j --threads 2x", "whole number"},
        {"j --threads", "needs a value"},
        {"j --join --restart", "--join needs a value"},
        {"j --restart=no", "takes no value"},
        {"j --memory 1K", "at least 1.0 MiB"},
        {"j --memory lots", "--memory: "},
        {"j --timeout 2h", "at most"},
        {"j k", "unexpected argument 'k'; the form is"},
        {"join lab1", "did you mean --join?"},
        {"--restart", "missing JOB"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct choices choices = {0};
        ck_assert(parse(cases[i][0], &choices) == OPTIONS_WRONG && choices.error.code == EXIT_BAD_INPUT);
        ck_assert_has(choices.error.text, cases[i][1]);
    }
}
