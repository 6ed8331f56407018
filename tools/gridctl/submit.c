#include "gridctl/commands.h"

#include "cli/console.h"
#include "compute/worker/one_shot.h"

#include <inttypes.h>

/* Without --wait, nobody would be there to hear the grid's compiler complain. */
static bool screen_kernel(const struct job *job, const struct common *common, struct error *error)
{
    char *key_file = key_path(common->key_file);
    struct worker_options options = {.threads = 1, .cpu_share = 1, .key_path = key_file};
    struct buf *spec = codec_encode(&job_codec, job);
    bool ok = one_shot_screen(&options, spec, error);
    buf_unref(spec);
    free(key_file);
    return ok;
}

static int submit(struct job_file *file, const struct common *common, struct session_options options,
                  bool waits)
{
    struct error error;
    struct key key;
    if (waits ? !session_check_output(file, &options, &error)
              : !file->flow && !screen_kernel(&file->job, common, &error))
        return console_fail(&error);
    options.writes_nothing = !waits;
    struct session *session = common_open_session(common, &options, &key, &error);
    bool ok = session && session_submit(session, file, &error);
    if (ok) {
        int64_t id = session_status(session)->record.id;
        if (!common->json) {
            printf("%" PRId64 "\n", id);
            fflush(stdout);
        }
        if (!waits && options.output_dir)
            console_say("note: without --wait nothing is written; `gridctl fetch %" PRId64 "%s` does that",
                        id, session_grid_words(&options, options.output_dir).text);
        ok = session_follow(session, waits ? SESSION_UNTIL_ENDED : SESSION_UNTIL_SUPPLIED, &error);
    }
    return common_end_session(common, session, ok, &error);
}

int submit_main(int argc, char **argv)
{
    struct common common = {0};
    struct session_options options = {0};
    text_list settings = {0};
    bool waits = false;
    const struct option_row rows[] = {
        {"--wait", NULL, "write the results as they come, until the job ends; interrupting only detaches",
         .flag = &waits},
        {"--output", "DIR", "with --wait: write the results here", .text = &options.output_dir},
        SET_ROW(settings),
        {"--priority", "N", "a job with a higher one starts sooner; default 0, a user's highest",
         .integer = &options.priority, .low = INT32_MIN, .high = INT32_MAX},
        {"--owner", "NAME", "whose job it is; default your key's name, or your login name",
         .text = &options.owner},
        {"--min-nodes", "N", "start once N nodes are in", .integer = &options.min_nodes, .low = 1,
         .high = GRID_MAX_NODES},
        {"--restart", NULL, "begin again at step 0, and replace the results in the folder",
         .flag = &options.restart},
        COMMON_ROWS(common),
    };
    const struct usage usage = {
        .program = "gridctl submit",
        .operands = "JOB",
        .about = "Gives a job and its input to the grid, and prints its id. A job that the "
                 "grid knows already carries on.",
        .least_operands = 1,
        .most_operands = 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    const char *path = NULL;
    int exit_code;
    if (options_read(&usage, argc, argv, &path, &exit_code)) {
        struct error error;
        struct job_file *file = job_file_read(path, settings.at, settings.count, &error);
        exit_code = file ? submit(file, &common, options, waits) : console_fail(&error);
        job_file_free(file);
    }
    vec_free(&settings);
    return exit_code;
}
