/* gridsim: plays seeded histories, or measures a figure. See docs/internals/simulator.md. */
#include "commands/dump.h"
#include "commands/figures.h"
#include "history/history.h"

#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_DAYS = 1000 };

static const char USAGE[] =
    "usage: gridsim histories [--seed FIRST] [--count N] [--nodes N] [--users] [--flows] [--defect]\n"
    "                         [--keys] [--firewalls] [--shares] [--keep-going] [--trace [--trace]]\n"
    "       gridsim weeks|office [--seed N] [--days N] [--trace]\n"
    "       gridsim scale|balance|switches|queue|history [--seed N] [--nodes N] [--trace]\n";

struct options {
    int64_t seed, count, nodes, days;
    bool has_users, has_flows, has_defect, has_keys, has_shares, has_firewalls, keeps_going;
    enum detail detail;
};

static char crash_message[64];

/* An assertion in the cores must name its seed too. */
static void on_fatal_signal(int number)
{
    ssize_t written = write(STDOUT_FILENO, crash_message, strlen(crash_message));
    (void)written;
    signal(number, SIG_DFL);
    raise(number);
}

static bool play_histories(const struct options *options)
{
    int64_t played = 0, failed = 0, events = 0, simulated_us = 0, caught = 0;
    signal(SIGABRT, on_fatal_signal);
    signal(SIGSEGV, on_fatal_signal);
    for (; played < options->count && (!failed || options->keeps_going); played++) {
        int64_t seed = options->seed + played;
        snprintf(crash_message, sizeof crash_message, "seed %" PRId64 ": the process aborted\n", seed);
        struct world *world =
            history_play((uint64_t)seed, (struct history_options){.nodes = (size_t)options->nodes,
                                                                  .has_keys = options->has_keys,
                                                                  .has_users = options->has_users,
                                                                  .has_flows = options->has_flows,
                                                                  .has_shares = options->has_shares,
                                                                  .has_defect = options->has_defect,
                                                                  .has_firewalls = options->has_firewalls,
                                                                  .detail = options->detail});
        if (*world->violation && options->detail)
            dump_world(world);
        if (*world->violation)
            printf("seed %" PRId64 ": %s\n", seed, world->violation);
        failed += *world->violation != '\0';
        events += world->events;
        caught += audit_of(world)->barred_for != 0;
        simulated_us += world->agenda.now;
        world_free(world);
    }
    printf("%" PRId64 " histories, %" PRId64 " failed; %" PRId64 " events in %s of simulated time\n", played,
           failed, events, units_duration(simulated_us).text);
    if (options->has_defect)
        printf("the defective device was barred in %" PRId64 "\n", caught);
    return !failed;
}

static bool read_number(const char *text, int64_t least, int64_t most, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    return *text && !*end && *number >= least && *number <= most;
}

static bool read_options(int argc, char **argv, struct options *options)
{
    static const struct option KNOWN[] = {
        {"keys", no_argument, NULL, 'K'},
        {"seed", required_argument, NULL, 's'},
        {"count", required_argument, NULL, 'c'},
        {"nodes", required_argument, NULL, 'n'},
        {"keep-going", no_argument, NULL, 'k'},
        {"users", no_argument, NULL, 'u'},
        {"trace", no_argument, NULL, 't'},
        {"days", required_argument, NULL, 'd'},
        {"flows", no_argument, NULL, 'f'},
        {"defect", no_argument, NULL, 'w'},
        {"firewalls", no_argument, NULL, 'F'},
        {"shares", no_argument, NULL, 'h'},
        {0},
    };
    for (int letter; (letter = getopt_long(argc, argv, "", KNOWN, NULL)) != -1;) {
        options->keeps_going |= letter == 'k';
        options->has_keys |= letter == 'K';
        options->has_users |= letter == 'u';
        options->has_flows |= letter == 'f';
        options->has_defect |= letter == 'w';
        options->has_firewalls |= letter == 'F';
        options->has_shares |= letter == 'h';
        options->detail += letter == 't';
        if (letter == '?' || (letter == 's' && !read_number(optarg, 0, INT64_MAX / 2, &options->seed)) ||
            (letter == 'c' && !read_number(optarg, 1, INT64_MAX / 2, &options->count)) ||
            (letter == 'd' && !read_number(optarg, 1, MOST_DAYS, &options->days)) ||
            (letter == 'n' && !read_number(optarg, 2, GRID_MAX_NODES, &options->nodes)))
            return false;
    }
    return optind == argc - 1;
}

int main(int argc, char **argv)
{
    struct options options = {.seed = 1, .count = 1};
    setvbuf(stdout, NULL, _IOLBF, 0);
    const char *command = read_options(argc, argv, &options) ? argv[optind] : "";
    struct figure_options figure = {.seed = (uint64_t)options.seed,
                                    .nodes = (size_t)options.nodes,
                                    .days = options.days,
                                    .detail = options.detail};
    if (!strcmp(command, "histories"))
        return !play_histories(&options);
    if (!strcmp(command, "weeks"))
        return !figure_weeks(&figure);
    if (!strcmp(command, "scale"))
        return !figure_scale(&figure);
    if (!strcmp(command, "balance"))
        return !figure_balance(&figure);
    if (!strcmp(command, "switches"))
        return !figure_switches(&figure);
    if (!strcmp(command, "office"))
        return !figure_office(&figure);
    if (!strcmp(command, "queue"))
        return !figure_long_queue(&figure);
    if (!strcmp(command, "history"))
        return !figure_long_history(&figure);
    fputs(USAGE, stderr);
    return EXIT_BAD_INPUT;
}
