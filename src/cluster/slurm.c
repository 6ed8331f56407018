#include "cluster/slurm.h"

#include "cluster/shell.h"

#include <inttypes.h>

#define DEFAULT_FOLDER ".local/state/gridnode-pilots"
/* Lines that we read start with a mark, since a login may print anything before them. */
#define NOW_MARK "now="
#define KEPT_MARK "kept="
/* With these in a user's environment, squeue would hide or repeat pilots, and scancel would spare them. */
#define FILTERS                                                                                     \
    "SQUEUE_PARTITION SQUEUE_ACCOUNT SQUEUE_QOS SQUEUE_LICENSES SQUEUE_PRIORITY SCANCEL_PARTITION " \
    "SCANCEL_ACCOUNT SCANCEL_QOS SCANCEL_NAME SCANCEL_STATE SCANCEL_INTERACTIVE"
#define QUEUE_FORMAT "JobID:|,State:|,NumCPUs:|,EligibleTime:|,StartTime:|,EndTime:|,Dependency:|,Reason:"
enum column { ID, STATE, CORES, ELIGIBLE, START, END, DEPENDENCY, REASON, COLUMNS };

const char *slurm_node_prefix(const struct site *site, struct pool *pool)
{
    return pool_format(pool, "%s-pilot-", site->name);
}

const char *slurm_folder(const struct site *site)
{
    return site->slurm->folder ? site->slurm->folder : DEFAULT_FOLDER;
}

const char *slurm_kept_folder(const struct slurm *slurm, int64_t id, struct pool *pool)
{
    return pool_format(pool, "%s/%s-%" PRId64 ".state", slurm_folder(slurm->site), slurm->job_name, id);
}

/* Gives " PREFIX'VALUE'", or nothing if there is no value. */
static const char *argument(const char *prefix, const char *value, struct pool *pool)
{
    return value ? pool_format(pool, " %s%s", prefix, shell_quote(value, pool)) : "";
}

static const char *arguments(const char *prefix, struct words values, struct pool *pool)
{
    const char *text = "";
    for (size_t i = 0; i < values.count; i++)
        text = pool_format(pool, "%s%s", text, argument(prefix, values.at[i], pool));
    return text;
}

/* Runs the commands in the home folder, up to the first that fails. */
static char *run(const struct slurm *slurm, const char *commands, struct pool *pool, struct error *error)
{
    const struct site_slurm *s = slurm->site->slurm;
    const char *script = pool_format(pool,
                                     "set -e\ncd\nexport SLURM_TIME_FORMAT=%%s%s\n"
                                     "unset " FILTERS "\n"
                                     "echo\necho " NOW_MARK "\"$(date +%%s)\"\n%s",
                                     argument("SLURM_CONF=", s->conf, pool), commands);
    char *output = shell_run(s->ssh, script, pool, error),
         *mark = output ? strstr(output, "\n" NOW_MARK) : NULL;
    if (output && !mark)
        error_format(error, EXIT_JOB_FAILED, "the login does not run sh; it said: %.300s", output);
    if (!output && (mark = strstr(error->text, NOW_MARK)) != NULL) {
        const char *rest = strchrnul(mark, '\n');
        rest += *rest != '\0';
        memmove(mark, rest, strlen(rest) + 1);
        return NULL;
    }
    return mark ? mark + strlen("\n" NOW_MARK) : NULL;
}

static bool run_for_effect(const struct slurm *slurm, const char *commands, struct pool *pool,
                           struct error *error)
{
    bool ok = run(slurm, commands, pool, error);
    pool_free(pool);
    return ok;
}

bool slurm_prepare(const struct slurm *slurm, struct error *error)
{
    struct pool pool = {0};
    const char *key = slurm->site->slurm->key;
    const char *commands = pool_format(
        &pool,
        "umask 077\nkey=%s\nprogram=%s\nmkdir -p -- %s\n"
        "lacks() { printf 'there is no %%s; %%s\\n' \"$1\" \"$2\"; exit 1; }\n"
        "command -v sbatch || lacks sbatch \"set slurm.ssh to the cluster's login host\"\n"
        "command -v -- \"$program\" || lacks \"$program\" 'install it, and set slurm.gridnode to its path'\n"
        "test -z \"$key\" || test -r \"$key\" || lacks \"$key\" 'copy the key there, or leave slurm.key out'",
        shell_quote(key ? key : "", &pool), shell_quote(slurm->gridnode, &pool),
        shell_quote(slurm_folder(slurm->site), &pool));
    return run_for_effect(slurm, commands, &pool, error);
}

static const char *quoted_key_file(const struct slurm *slurm, int64_t id, struct pool *pool)
{
    return shell_quote(
        pool_format(pool, "%s/%s-%" PRId64 ".key", slurm_folder(slurm->site), slurm->job_name, id), pool);
}

bool slurm_put_key(const struct slurm *slurm, int64_t id, const char *key, struct error *error)
{
    struct pool pool = {0};
    const char *commands = pool_format(&pool,
                                       "umask 077\nkey=%s\ndraft=$(mktemp -- \"$key.XXXXXX\")\n"
                                       "cat >\"$draft\" <<'END OF KEY'\n%s\nEND OF KEY\n"
                                       "mv -f -- \"$draft\" \"$key\"",
                                       quoted_key_file(slurm, id, &pool), key);
    return run_for_effect(slurm, commands, &pool, error);
}

bool slurm_delete_key(const struct slurm *slurm, int64_t id, struct error *error)
{
    struct pool pool = {0};
    return run_for_effect(slurm, pool_format(&pool, "rm -f -- %s", quoted_key_file(slurm, id, &pool)), &pool,
                          error);
}

/* 0 for "N/A" and the like. */
static int64_t number(const char *text)
{
    return clamp64(strtoll(text, NULL, 10), 0, INT64_MAX / SECOND / 2);
}

static bool parse_pilot(char *line, int64_t now_s, struct pilot *pilot)
{
    const char *columns[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        if ((columns[i] = strsep(&line, "|")) == NULL)
            return false;
    int64_t eligible_s = number(columns[ELIGIBLE]), start_s = number(columns[START]);
    const char *after = strchr(columns[DEPENDENCY], ':');
    *pilot = (struct pilot){
        .id = number(columns[ID]),
        .cores = number(columns[CORES]),
        .is_running = strcmp(columns[STATE], "RUNNING") == 0,
        .is_ending = strcmp(columns[STATE], "COMPLETING") == 0,
        .after = after ? number(after + 1) : 0,
        .starts_in_us = start_s ? max64(start_s - now_s, 0) * SECOND : -1,
        .ends_in_us = number(columns[END]) ? (number(columns[END]) - now_s) * SECOND : NEVER,
        .reason = columns[REASON],
    };
    if (eligible_s)
        pilot->waited_us = max64((pilot->is_running ? start_s : now_s) - eligible_s, 0) * SECOND;
    return pilot->id > 0;
}

/* The queue comes first: a folder that is there after its pilot has gone was kept for good. */
static const char *list_commands(const struct slurm *slurm, struct pool *pool)
{
    return pool_format(
        pool,
        "name=%s\n"
        "squeue --noheader --all --user=\"$(id -u)\" --name=\"$name\" --sort=i "
        "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,COMPLETING --Format='" QUEUE_FORMAT "'\n"
        "for kept in %s/\"$name\"-*.state; do printf '" KEPT_MARK "%%s\\n' \"${kept##*-}\"; done",
        shell_quote(slurm->job_name, pool), shell_quote(slurm_folder(slurm->site), pool));
}

bool slurm_list(const struct slurm *slurm, struct pool *pool, struct slurm_listing *listing,
                struct error *error)
{
    char *output = run(slurm, list_commands(slurm, pool), pool, error);
    if (!output)
        return false;
    int64_t now_s = number(output);
    VEC(struct pilot) found = {0};
    VEC(int64_t) kept = {0};
    for (char *line; (line = strsep(&output, "\n")) != NULL;) {
        struct pilot pilot;
        int64_t id = strncmp(line, KEPT_MARK, strlen(KEPT_MARK)) == 0 ? number(line + strlen(KEPT_MARK)) : 0;
        if (id)
            vec_push(&kept, id);
        else if (parse_pilot(line, now_s, &pilot))
            vec_push(&found, pilot);
    }
    *listing = (struct slurm_listing){
        .pilots = {.at = pool_copy(pool, found.at, found.count, sizeof *found.at), .count = found.count},
        .kept = pool_copy(pool, kept.at, kept.count, sizeof *kept.at),
        .kept_count = kept.count,
    };
    vec_free(&found);
    vec_free(&kept);
    return true;
}

/* The site's own options come first, so that they cannot take away the name by which we know our pilots. */
static const char *sbatch_command(const struct slurm *slurm, int64_t cores, struct pool *pool)
{
    const struct site_slurm *s = slurm->site->slurm;
    return pool_format(pool,
                       "sbatch --output=pilot-%%j.log%s%s%s%s%s --nodes=1 --ntasks=1 --cpus-per-task=%" PRId64
                       " --time=%" PRId64 " --no-requeue",
                       arguments("", s->sbatch_options, pool), argument("--job-name=", slurm->job_name, pool),
                       argument("--partition=", s->partition, pool), argument("--account=", s->account, pool),
                       argument("--chdir=", slurm_folder(slurm->site), pool), cores, s->time_us / MINUTE);
}

bool slurm_expect(const struct slurm *slurm, int64_t cores, int64_t *starts_in_us, struct error *error)
{
    static const char phrase[] = " to start at ";
    struct pool pool = {0};
    const char *output =
        run(slurm, pool_format(&pool, "%s --test-only --wrap=true", sbatch_command(slurm, cores, &pool)),
            &pool, error);
    const char *start = output ? strstr(output, phrase) : NULL;
    /* A Slurm that ignores SLURM_TIME_FORMAT gives a date, whose year is no time near now. */
    int64_t span_s = start ? number(start + strlen(phrase)) - number(output) : INT64_MIN;
    *starts_in_us = span_s < -DAY / SECOND ? -1 : max64(span_s, 0) * SECOND;
    bool ok = output;
    pool_free(&pool);
    return ok;
}

/* Sets what the node lends and for how long. Slurm may grant more cores than were asked for, as a whole core
 * or machine, and less time: the limit may have been lowered, and it counts the site's prolog too. */
static const char *measure_allocation(const struct site *site, int64_t cores, struct pool *pool)
{
    return pool_format(
        pool,
        "cores=${SLURM_CPUS_ON_NODE:-%" PRId64 "}\n"
        "megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cores))}\n"
        "[ \"$megabytes\" -gt 0 ] && set -- --memory \"$((megabytes * 3 / 4))M\"\n"
        "life=%" PRId64 "\n"
        "end=$(SLURM_TIME_FORMAT=%%s squeue --noheader --jobs=\"$SLURM_JOB_ID\" --format=%%e)\n"
        "case $end in '' | *[!0-9]*) ;; *)\n"
        "    left=$((end - $(date +%%s) - %" PRId64 "))\n"
        "    [ \"$left\" -lt \"$life\" ] && life=$((left > 0 ? left : 1))\n"
        "esac\n",
        cores, site_pilot_life_us(site) / SECOND, site->slurm->margin_us / SECOND);
}

/* Slurm signals the script and the node alike, and a second signal would make the node drop its work. So the
 * script passes on only our own, and only to a node that has no chunk to lose. */
static const char WAIT_FOR_NODE[] =
    "node=$!\n"
    "dismiss() {\n"
    "    if stores chunk; then\n"
    "        echo 'This pilot stores data, so it stays until it is drained or its time is up.'\n"
    "    else\n"
    "        trap : USR1\n"
    "        kill -TERM \"$node\"\n"
    "    fi\n"
    "}\n"
    "trap dismiss USR1\n"
    "while wait \"$node\"; code=$?; kill -0 \"$node\" 2>/dev/null; do :; done\n";

/* Clusters clear $TMPDIR after a job, so a folder that may be needed is copied out of it. Until the copy is
 * whole, `kept` stays a link to the original. The copy inherits the ignored signals, and so goes on until
 * Slurm's SIGKILL. */
static const char CLEAN_UP[] =
    "trap '' $signals USR1\n"
    "if [ -e \"$state/handed-over\" ] || ! { stores chunk || stores note; }; then\n"
    "    rm -rf -- \"$state\"\n"
    "    rm -f -- \"$kept\"\n"
    "elif cp -RT -- \"$state\" \"$kept.part\" && rm -f -- \"$kept\" && mv -T -- \"$kept.part\" \"$kept\"; "
    "then\n"
    "    rm -rf -- \"$state\"\n"
    "    printf 'The state folder may hold the only copy of something, and is kept as %s\\n' \"$kept\"\n"
    "else\n"
    "    rm -rf -- \"$kept.part\"\n"
    "    printf 'The state folder may hold the only copy of something, and stays in %s\\n' \"$place\"\n"
    "fi\n"
    "exit \"$code\"";

/* The link and the log say where the state folder is even if the script is killed. A job starts in the
 * site's folder. */
static const char *make_state_folder(const struct slurm *slurm, struct pool *pool)
{
    return pool_format(pool,
                       "kept=$PWD/%s-$SLURM_JOB_ID.state\n"
                       "signals='HUP INT TERM USR2 XCPU'\n"
                       "trap : $signals\n"
                       "cd && state=$(mktemp -d) || exit\n"
                       "ln -sT -- \"$state\" \"$kept\"\n"
                       "place=\"$state on $(uname -n)\"\n"
                       "printf 'The state folder is %%s\\n' \"$place\"\n"
                       "stores() { set -- \"$state/store/$1\"-*; [ -e \"$1\" ]; }\n",
                       shell_quote(slurm->job_name, pool));
}

/* The key is named after the job, so it comes a moment after sbatch has answered. */
static const char *find_key(const struct slurm *slurm, struct pool *pool)
{
    if (slurm->site->slurm->key)
        return pool_format(pool, "key=%s\n", shell_quote(slurm->site->slurm->key, pool));
    return pool_format(pool,
                       "key=$PWD/%s-$SLURM_JOB_ID.key\n"
                       "for try in $(seq 120); do [ -e \"$key\" ] && break; sleep 1; done\n",
                       shell_quote(slurm->job_name, pool));
}

static const char *batch_script(const struct slurm *slurm, struct words joins, int64_t cores,
                                struct pool *pool)
{
    const struct site_slurm *s = slurm->site->slurm;
    const char *node = pool_format(
        pool,
        "%s%s%s%s --name %s\"$SLURM_JOB_ID\" --state \"$state\" --devices cpu --threads \"$cores\" "
        "--leave-at \"+${life}s\" \"$@\"%s%s",
        shell_quote(slurm->gridnode, pool), arguments("--join ", joins, pool), " --key \"$key\"",
        argument("--zone ", slurm->site->name, pool), shell_quote(slurm_node_prefix(slurm->site, pool), pool),
        s->allow_commands ? " --allow-commands" : "", arguments("", s->node_options, pool));
    return pool_format(pool, "#!/bin/sh\n%s%s%s%s &\n%s%s", find_key(slurm, pool),
                       measure_allocation(slurm->site, cores, pool), make_state_folder(slurm, pool), node,
                       WAIT_FOR_NODE, CLEAN_UP);
}

bool slurm_submit(const struct slurm *slurm, struct words joins, struct pilot *pilot, struct error *error)
{
    static const char mark[] = "\nid=";
    struct pool pool = {0};
    const char *dependency =
        pilot->after ? pool_format(&pool, " --dependency=afterany:%" PRId64, pilot->after) : "";
    const char *output = run(
        slurm,
        pool_format(&pool, "script=%s\nid=$(printf '%%s\\n' \"$script\" | %s%s --parsable)\necho \"id=$id\"",
                    shell_quote(batch_script(slurm, joins, pilot->cores, &pool), &pool),
                    sbatch_command(slurm, pilot->cores, &pool), dependency),
        &pool, error);
    const char *id = output ? strstr(output, mark) : NULL;
    pilot->id = id ? number(id + strlen(mark)) : 0;
    if (output && !pilot->id)
        error_format(error, EXIT_JOB_FAILED, "sbatch gave no job id; it said: %.300s",
                     id ? id + strlen(mark) : "");
    pool_free(&pool);
    return pilot->id > 0;
}

bool slurm_withdraw(const struct slurm *slurm, struct pilots pilots, struct error *error)
{
    struct pool pool = {0};
    const char *ids[2] = {"", ""};
    for (size_t i = 0; i < pilots.count; i++) {
        const char **list = &ids[pilots.at[i].is_running];
        *list = pool_format(&pool, "%s %" PRId64, *list, pilots.at[i].id);
    }
    /* Waiting ones go first, or they would take the place of those that leave. */
    const char *commands = pool_format(&pool, "%s%s\n%s%s", *ids[false] ? "scancel --quiet" : "", ids[false],
                                       *ids[true] ? "scancel --quiet --batch --signal=USR1" : "", ids[true]);
    return run_for_effect(slurm, commands, &pool, error);
}
