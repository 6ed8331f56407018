#include "node/settings.h"

#include "base/units.h"
#include "cli/console.h"
#include "cli/datetime.h"
#include "net/address.h"
#include "proto/record.h"

enum { DEFAULT_FANOUT = 8, MOST_THREADS = 4096, MOST_NAME_BYTES = 64 };
#define HIGHEST_PRICE 1e9
#define DEFAULT_SUSPEND_US (30 * MINUTE)
#define DEFAULT_TIMEOUT_US (10 * SECOND)

static const char ABOUT[] =
    "Lends this machine to a grid. With a JOB, it also submits that job, writes its results and exits.";
static const char EPILOGUE[] =
    "  gridnode heat.yaml      start a grid here, and run a job on it\n"
    "  gridnode --join lab1    lend this machine to the grid that lab1 belongs to\n"
    "\n"
    "SIGTERM, SIGUSR1, SIGUSR2 and SIGXCPU hand the work over and leave.\n"
    "Ctrl-C first pauses this node's JOB; the same command resumes it.\n";

static bool check_address(const char *option, const char *text, struct error *error)
{
    return !text || address_check(text, error) || error_prefix(error, "%s", option);
}

static bool check_name(const char *option, const char *text, struct error *error)
{
    bool is_plain = !text || (*text && strlen(text) <= MOST_NAME_BYTES);
    for (const char *at = text; at && *at; at++)
        is_plain &= (unsigned char)*at >= ' ' && *at != '\x7f';
    return is_plain ||
           error_set(error, EXIT_BAD_INPUT, "%s takes 1 to %d bytes of plain text", option, MOST_NAME_BYTES);
}

static bool read_price(const char *text, double *price, struct error *error)
{
    char *end;
    *price = strtod(text, &end);
    return (!*end && *price >= 0 && *price <= HIGHEST_PRICE) ||
           error_set(error, EXIT_BAD_INPUT, "--price takes a number from 0 to %g, not '%s'", HIGHEST_PRICE,
                     text);
}

static bool check(struct settings *settings, const char *policy, const char *leave_at, struct error *error)
{
    vec_each (address, &settings->join)
        if (!check_address("--join", *address, error))
            return false;
    if (!check_address("--listen", settings->listen, error) ||
        !check_address("--advertise", settings->advertise, error) ||
        !check_address("--metrics", settings->metrics, error) ||
        !check_name("--name", settings->name, error) || !check_name("--zone", settings->zone, error))
        return false;
    if (!settings->job_path &&
        (settings->min_nodes || settings->output || settings->sets.count || settings->restart))
        return error_set(error, EXIT_BAD_INPUT, "--min-nodes, --output, --set and --restart need a JOB");
    const char *split = getenv("GRID_SPLIT");
    settings->splits_among_all = split && *split;
    if (settings->splits_among_all && strcmp(split, "all") != 0)
        return error_set(error, EXIT_BAD_INPUT, "GRID_SPLIT is '%.40s'; set it to all, or unset it", split);
    settings->desktop.desktop |= policy != NULL;
    if (policy &&
        !presence_parse_policy(policy, &settings->desktop.policy, &settings->desktop.idle_us, error))
        return error_prefix(error, "--desktop-policy");
    if (leave_at && !moment_parse(leave_at, time(NULL), &settings->leave_in_us, error))
        return error_prefix(error, "--leave-at");
    if (leave_at && settings->leave_in_us <= 0)
        return error_set(error, EXIT_BAD_INPUT, "--leave-at: %s has passed", leave_at);
    return true;
}

bool settings_read(struct settings *settings, int argc, char **argv, int *exit_code)
{
    struct settings *s = settings;
    const char *policy = NULL, *leave_at = NULL, *price = "0";
    *s = (struct settings){
        .devices = "all", .cpu_limit = 100, .fanout = DEFAULT_FANOUT, .timeout_us = DEFAULT_TIMEOUT_US};
    s->suspend_us = DEFAULT_SUSPEND_US;
    const struct option_row rows[] = {
        {"--join", "ADDR", "any member of the grid, as HOST[:PORT]; repeatable", .texts = &s->join},
        {"--listen", "ADDR",
         "default: every interface, port 7470, or with --join a free port if that is taken",
         .text = &s->listen},
        {"--advertise", "ADDR",
         "the address that peers should use; default: this machine's on the route to the grid",
         .text = &s->advertise},
        {"--name", "NAME", "default: the host name, made unique", .text = &s->name},
        {"--zone", "NAME", "the room, rack or cluster, which can fail as one; default: the subnet",
         .text = &s->zone},
        {"--key", "FILE", "the grid's key; default: $GRID_KEY_FILE, or ~/.config/gridnode/key",
         .text = &s->key_path},
        {"--state", "DIR", "for checkpoints; default: this command's folder under ~/.local/state/gridnode",
         .text = &s->state},
        {"--devices", "WHICH", "all, cpu, gpu, none, or numbers such as 0,2; none only relays and stores",
         .text = &s->devices},
        {"--list-devices", NULL, "print the devices with their numbers and limits, and exit",
         .flag = &s->list_devices},
        {"--threads", "N", "CPU threads to lend; default: every core", .integer = &s->threads, .low = 1,
         .high = MOST_THREADS},
        {"--memory", "SIZE",
         "the most for the node and its workers together; default: jobs get three quarters of what is free",
         .size = &s->memory, .low = 1},
        {"--disk", "SIZE", "disk space to lend; default: half of what is free", .size = &s->disk, .low = 1},
        {"--cpu-limit", "PERCENT", "the share of the time that each compute thread may work",
         .integer = &s->cpu_limit, .low = 1, .high = 100},
        {"--fanout", "N", "on the first root: children of each parent; default 8", .integer = &s->fanout,
         .low = 1, .high = GRID_MAX_NODES},
        {"--timeout", "SECONDS", "on the first root: the silence after which a node is given up; default 10",
         .duration = &s->timeout_us, .low = 100 * MILLISECOND, .high = DAY},
        {"--desktop", NULL, "step aside while someone uses this machine", .flag = &s->desktop.desktop},
        {"--desktop-policy", "WHEN",
         "when a desktop counts as free: logged-out, locked, or idle for a time such as 10m",
         .text = &policy},
        {"--busy-when", "COMMAND", "step aside while this shell test, run each second, exits 0",
         .text = &s->desktop.busy_when},
        {"--suspend-for", "DURATION",
         "how long a command stays suspended for the machine's user before it is ended; default 30m",
         .duration = &s->suspend_us, .high = 365 * DAY},
        {"--leave-at", "TIME", "be gone by then: +90m, 17:30 or ISO 8601", .text = &leave_at},
        {"--price", "RATE", "what a core costs for an hour, for jobs with a budget; default 0",
         .text = &price},
        {"--allow-commands", NULL, "also run the shell tasks of flows, as this user",
         .flag = &s->allow_commands},
        {"--confine", NULL,
         "confine all commands and kernels, and not only those that come with a user's key",
         .flag = &s->confines_all},
        {"--sandbox-read", "PATH", "confined commands may read and run what is there; repeatable",
         .texts = &s->sandbox_read},
        {"--sandbox-write", "PATH", "confined commands may also write there; repeatable",
         .texts = &s->sandbox_write},
        {"--sandbox-env", "NAME", "confined commands and kernels get this variable of the node; repeatable",
         .texts = &s->sandbox_env},
        {"--metrics", "ADDR", "serve Prometheus metrics at /metrics; the port defaults to 9470",
         .text = &s->metrics},
        {"--min-nodes", "N", "start the JOB once so many nodes are in", .integer = &s->min_nodes, .low = 1,
         .high = GRID_MAX_NODES},
        {"--output", "DIR", "write the JOB's results here", .text = &s->output},
        {"--set", "KEY=VALUE", "override a key of the JOB, as in params.alpha=0.2; repeatable",
         .texts = &s->sets},
        {"--restart", NULL, "begin the JOB again at step 0", .flag = &s->restart},
    };
    struct usage usage = {.program = "gridnode",
                          .operands = "[JOB]",
                          .about = ABOUT,
                          .least_operands = 0,
                          .most_operands = 1,
                          .rows = rows,
                          .rows_count = COUNT_OF(rows),
                          .epilogue = EPILOGUE};
    struct error error;
    if (!options_read(&usage, argc, argv, &s->job_path, exit_code))
        return false;
    if (check(s, policy, leave_at, &error) && read_price(price, &s->price, &error))
        return true;
    console_say("gridnode: %s", error.text);
    *exit_code = (int)error.code;
    return false;
}

void settings_free(struct settings *settings)
{
    vec_free(&settings->join);
    vec_free(&settings->sets);
    vec_free(&settings->sandbox_read);
    vec_free(&settings->sandbox_write);
    vec_free(&settings->sandbox_env);
}
