#include "client/submission.h"

#include "base/random.h"
#include "cli/console.h"
#include "cli/datetime.h"
#include "client/follow_simulation.h"

#include <inttypes.h>
#include <sodium.h>

#define HOLE_POLL_GAP_US (250 * MILLISECOND)

/* Every member keeps them, for `gridctl fetch`. The first are the job file's, the kernel's and the fields'.
 */
enum { MOST_STAMPS_SENT = 256 };

void submission_prepare(struct submission *submission, const char *owner)
{
    struct buf *spec = job_file_encode(submission->writers->file);
    submission->owner = owner;
    submission->spec = spec;
    submission->spec_hash = hash_bytes(spec->data, spec->size);
}

void submission_free(struct submission *submission)
{
    buf_unref(submission->spec);
    pool_free(&submission->pool);
}

static const struct submitted *send_once(struct submission *submission, struct request request,
                                         struct error *error)
{
    struct writers *writers = submission->writers;
    const struct submitted *answer =
        contact_ask(writers->tracker->contact, request, &submission->pool, error);
    if (!answer)
        return NULL;
    submission->status = pool_alloc(&submission->pool, 1, sizeof *submission->status);
    submission->status->record = answer->record;
    writers->tracker->poll.job = (struct job_ref){.job_key = answer->record.job_key};
    submission->is_deferred = answer->is_deferred;
    writers->tracker->news = NULL;
    return answer;
}

/* Writes some of what the job gave before its outputs were changed. If that cannot be done, the job is
 * left as it is, and the submission becomes another. */
static enum follow_state collect_former_outputs(struct submission *submission, struct submit *body,
                                                struct error *error)
{
    struct writers *writers = submission->writers;
    int64_t id = submission->status->record.id;
    if (!writers->outdir) {
        error_format(error, EXIT_BAD_INPUT,
                     "job %" PRId64
                     " has outputs that were never fetched, and this change would drop them; add --wait, "
                     "or run `gridctl fetch %" PRId64 " --now%s` first",
                     id, id, session_grid_words(writers->options, writers->options->output_dir).text);
        return FOLLOW_FAILED;
    }
    writers->obstacle = NULL;
    bool is_updated =
        tracker_poll(writers->tracker, error) && writers_update(writers, SESSION_UNTIL_CURRENT, error);
    if (!is_updated && error->code != EXIT_BAD_INPUT)
        return FOLLOW_FAILED;
    bool was_lost = writers_data_is_lost(writers);
    enum follow_state state =
        writers->results ? follow_simulation_catch_up(writers, false, error) : FOLLOW_DONE;
    if (state == FOLLOW_WAIT && !was_lost)
        return contact_sleep(writers->tracker->contact, HOLE_POLL_GAP_US, error) ? FOLLOW_WAIT
                                                                                 : FOLLOW_FAILED;
    if (state == FOLLOW_AGAIN || state == FOLLOW_FAILED)
        return state;
    body->is_separate = state == FOLLOW_WAIT || !writers->results;
    if (body->is_separate)
        console_say("job %" PRId64 " has outputs that cannot be fetched now, so it stays as it is", id);
    return !writers->results || results_write_so_far(writers->results, error) ? FOLLOW_DONE : FOLLOW_FAILED;
}

static bool describe_folder(struct submission *submission, struct submit *body, struct error *error)
{
    struct writers *writers = submission->writers;
    writers_close(writers);
    tracker_offer_spec(writers->tracker, submission->spec);
    if (writers->options->writes_nothing)
        return true;
    if (!writers_scan_for_file(writers, error))
        return false;
    body->folder = outdir_state(writers->outdir, &submission->pool);
    body->client = writers->options->origin ? writers->options->origin : outdir_identity(writers->outdir);
    writers->tracker->poll.client = body->client;
    return true;
}

/* Each repeat also keeps the job standing still, so that it adds nothing while its outputs are collected. */
static bool submit_until_taken(struct submission *submission, struct request request, struct error *error)
{
    struct submit *body = request.body;
    const struct submitted *answer;
    while ((answer = send_once(submission, request, error)) && answer->is_deferred) {
        enum follow_state state = collect_former_outputs(submission, body, error);
        if (state == FOLLOW_FAILED || (state == FOLLOW_DONE && !describe_folder(submission, body, error)))
            return false;
        body->spares_outputs = state != FOLLOW_DONE;
    }
    if (answer && *answer->note)
        console_say("%s", answer->note);
    return answer;
}

bool submission_send(struct submission *submission, struct submit body, struct error *error)
{
    struct writers *writers = submission->writers;
    const struct session_options *options = writers->options;
    const struct job_file *file = writers->file;
    char zone[CONTACT_ZONE_BYTES] = "";
    submission->must_pause = false;
    body.zone = zone;
    body.spares_outputs = true;
    body.min_nodes = options->min_nodes;
    body.origin = options->origin;
    body.flow = options->flow;
    body.owner = submission->owner;
    body.user = submission->user;
    body.priority = options->priority;
    body.input_stamps = file->stamps;
    body.input_stamps_count = (size_t)min64((int64_t)file->stamps_count, MOST_STAMPS_SENT);
    const char *deadline = file->job.needs.deadline;
    if (deadline && *deadline && !moment_parse_wall(deadline, &body.deadline_ms, error))
        return error_prefix(error, "needs.deadline");
    randombytes_buf(&body.token, sizeof body.token);
    struct request request = {.type = MSG_SUBMIT,
                              .body = &body,
                              .answer = MSG_SUBMITTED,
                              .bulk = submission->spec,
                              .says_why_it_waits = !options->is_own_node,
                              .zone = &zone};
    contact_keep_polling(writers->tracker->contact, NULL);
    if (!describe_folder(submission, &body, error))
        return false;
    bool ok = submit_until_taken(submission, request, error);
    if (!ok && error->code == EXIT_INTERRUPTED && options->is_own_node) {
        /* The grid may have the job already, and only the answer tells which one to pause. */
        struct error ignored;
        contact_set_patience(writers->tracker->contact, SECOND);
        submission->must_pause = send_once(submission, request, &ignored) != NULL;
    }
    return ok && (!writers->outdir || outdir_hide_summary(writers->outdir, error));
}
