#include "gridctl/replay/replay.h"

#include "cli/console.h"

#include <strings.h>

static const struct {
    const char *ending;
    bool (*replay)(const struct replay_options *options, struct error *error);
} KINDS[] = {
    {".swf", replay_log},   {".swf.gz", replay_log}, {".csv", replay_load}, {".csv.gz", replay_load},
    {".json", replay_flow}, {".yaml", replay_flow},  {".yml", replay_flow},
};

static bool replay(const struct replay_options *options, struct error *error)
{
    size_t length = strlen(options->path);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        size_t ending = strlen(KINDS[i].ending);
        if (length >= ending && strcasecmp(options->path + length - ending, KINDS[i].ending) == 0)
            return KINDS[i].replay(options, error);
    }
    return error_set(error, EXIT_BAD_INPUT,
                     "%s: the name does not tell what this is; see `gridctl replay --help` for the endings",
                     options->path);
}

int replay_main(int argc, char **argv)
{
    struct common common = {0};
    struct replay_options options = {0};
    const struct option_row rows[] = {
        {"--policy", "NAME",
         "for a log: fcfs, easy, sjbf or conservative; default: compare them. "
         "For a flow: heft, backfill, graphene or spear; default: the shortest plan",
         .text = &options.policy},
        {"--fairshare", NULL, "for a log: order the queue by its users' past use",
         .flag = &options.fairshare},
        {"--cores", "N", "for a log: the size of the machine; default the header's MaxProcs",
         .integer = &options.cores, .low = 1, .high = INT32_MAX},
        {"--sites", "FILE", "for a flow: the clusters to plan on", .text = &options.sites},
        COMMON_ROWS(common),
    };
    const struct usage usage = {
        .program = "gridctl replay",
        .operands = "FILE",
        .about = "Runs parts of the grid's scheduler on a record of the past. It needs no grid.",
        .least_operands = 1,
        .most_operands = 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows),
        .epilogue = "FILE is one of:\n"
                    "  LOG.swf[.gz]    a job log in the Standard Workload Format\n"
                    "  LOAD.csv[.gz]   a machine's load, in rows of timestamp,value\n"
                    "  FLOW.yaml|json  a flow file, or a workflow in WfFormat 1.5\n\n"
                    "A log compares queue policies; it does not predict a live grid's waits. It runs\n"
                    "the live queue's backfill and fair-share code on one pool of cores, and leaves\n"
                    "out whole nodes, memory, elastic jobs, reservations, zones, desktops and\n"
                    "deadlines. A flow is planned once, while a grid plans again as it runs."};
    int exit_code;
    if (!options_read(&usage, argc, argv, &options.path, &exit_code))
        return exit_code;
    options.json = common.json;
    struct error error;
    return replay(&options, &error) ? tool_flush_output() : console_fail(&error);
}
