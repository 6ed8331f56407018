/* gridctl's commands, and what they share. */
#pragma once

#include "cli/options.h"
#include "client/session.h"
#include "client/tool.h"

/* Each takes the command line from its own name on, and returns the exit code. */
int check_main(int argc, char **argv);
int submit_main(int argc, char **argv);
int fetch_main(int argc, char **argv);
int jobs_main(int argc, char **argv);
int task_log_main(int argc, char **argv);
int history_main(int argc, char **argv);
int usage_main(int argc, char **argv);
int log_main(int argc, char **argv);
int pause_main(int argc, char **argv);
int resume_main(int argc, char **argv);
int cancel_main(int argc, char **argv);
int forget_main(int argc, char **argv);
int pilot_main(int argc, char **argv);
int drain_main(int argc, char **argv);
int trust_main(int argc, char **argv);
int key_main(int argc, char **argv);
int replay_main(int argc, char **argv);
int topology_main(int argc, char **argv);
int reserve_main(int argc, char **argv);
int queue_main(int argc, char **argv);
int selftest_main(int argc, char **argv);

struct common {
    const char *grid, *key_file;
    bool json;
};

// clang-format off
#define COMMON_ROWS(common) \
    {"--grid", "ADDR", "any member of the grid; default this machine", .text = &(common).grid}, \
    {"--key", "FILE", TOOL_KEY_HELP, .text = &(common).key_file}, \
    {"--json", NULL, "print the answer as JSON", .flag = &(common).json}
#define SET_ROW(list) \
    {"--set", "KEY=VALUE", "override a key of the job file, as in params.alpha=0.2; repeatable", .texts = &(list)}
// clang-format on

/* An id, with a suffix if several jobs share it. */
bool common_parse_id(const char *text, struct job_ref *job, struct error *error);
/* Fills in the options' grid, key and descriptors. `key` must outlast the session. */
struct session *common_open_session(const struct common *common, struct session_options *options,
                                    struct key *key, struct error *error);
/* Prints the job if JSON is wanted, closes the session, and returns the exit code. */
int common_end_session(const struct common *common, struct session *session, bool ok,
                       const struct error *error);
/* The report lives in the pool. */
const struct queue_report *common_ask_queue(const struct common *common, struct queue_request *body,
                                            struct pool *pool, struct error *error);
/* Makes an empty temporary folder to compile in, which the caller removes. Its path lives in the pool. */
const char *common_make_cache(struct pool *pool, struct error *error);
