/* Gives a job to the grid. */
#include "client/session_internal.h"

#include "base/random.h"
#include "cli/console.h"
#include "cli/datetime.h"

#include <inttypes.h>
#include <pwd.h>
#include <sodium.h>
#include <unistd.h>

#define HOLE_POLL_GAP_US (250 * MILLISECOND)

/* Every member keeps them, for `gridctl fetch`. The first are the job file's, the kernel's and the fields'.
 */
enum { MOST_STAMPS_SENT = 256 };

const char *session_login_name(struct pool *pool)
{
    struct passwd entry, *found = NULL;
    char room[4096];
    getpwuid_r(getuid(), &entry, room, sizeof room, &found);
    return found ? pool_text(pool, found->pw_name) : pool_format(pool, "user %u", getuid());
}

static const struct submitted *send_submission(struct session *session, struct request request,
                                               struct error *error)
{
    const struct submitted *answer = contact_ask(session->tracker.contact, request, &session->pool, error);
    if (!answer)
        return NULL;
    session->submitted = pool_alloc(&session->pool, 1, sizeof *session->submitted);
    session->submitted->record = answer->record;
    session->tracker.poll.job = (struct job_ref){.job_key = answer->record.job_key};
    session->is_deferred = answer->is_deferred;
    session->tracker.news = NULL;
    return answer;
}

bool session_is_submitter(const struct session *session)
{
    return session->file && session->outdir && !session->is_deferred;
}

/* One turn at writing what the job gave before its outputs were changed. If that cannot be done, the job is
 * left as it is, and the submission becomes another. */
static enum turn collect_former_outputs(struct session *session, struct submit *body, struct error *error)
{
    int64_t id = session->submitted->record.id;
    if (!session->outdir) {
        error_format(error, EXIT_BAD_INPUT,
                     "job %" PRId64
                     " has outputs that were never fetched, and this change would drop them; add --wait, "
                     "or run `gridctl fetch %" PRId64 " --now` first",
                     id, id);
        return TURN_FAILED;
    }
    if (!session_refresh(session, SESSION_UNTIL_CURRENT, error) && error->code != EXIT_BAD_INPUT)
        return TURN_FAILED;
    bool was_lost = session_is_lost(session);
    enum turn turn = session->results ? session_catch_up(session, error) : TURN_DONE;
    if (turn == TURN_WAIT && !was_lost)
        return contact_sleep(session->tracker.contact, HOLE_POLL_GAP_US, error) ? TURN_WAIT : TURN_FAILED;
    if (turn == TURN_HURRY || turn == TURN_FAILED)
        return turn;
    body->is_separate = turn == TURN_WAIT || !session->results;
    if (body->is_separate)
        console_say("job %" PRId64 " has outputs that cannot be fetched now, so it stays as it is", id);
    return !session->results || results_write_so_far(session->results, error) ? TURN_DONE : TURN_FAILED;
}

static bool describe_folder(struct session *session, struct submit *body, struct error *error)
{
    session_close_writers(session);
    tracker_offer_spec(&session->tracker, session->spec);
    if (session->options->writes_nothing)
        return true;
    struct folder_claim claim = session_claim_for_file(session->file, session->options);
    claim.restart = session->restarts;
    if (session->outdir ? !outdir_scan(session->outdir, &claim, error)
                        : !(session->outdir = outdir_open(&claim, error)))
        return false;
    body->folder = outdir_state(session->outdir, &session->pool);
    body->client = session->options->origin ? session->options->origin : outdir_identity(session->outdir);
    session->tracker.poll.client = body->client;
    return true;
}

/* Each repeat also keeps the job standing still, so that it adds nothing while its outputs are collected. */
static bool submit_until_taken(struct session *session, struct request request, struct error *error)
{
    struct submit *body = request.body;
    const struct submitted *answer;
    while ((answer = send_submission(session, request, error)) && answer->is_deferred) {
        enum turn turn = collect_former_outputs(session, body, error);
        if (turn == TURN_FAILED || (turn == TURN_DONE && !describe_folder(session, body, error)))
            return false;
        body->spares_outputs = turn != TURN_DONE;
    }
    if (answer && *answer->note)
        console_say("%s", answer->note);
    return answer;
}

static bool submit(struct session *session, struct submit body, struct error *error)
{
    const struct session_options *options = session->options;
    const struct job_file *file = session->file;
    char zone[CONTACT_ZONE_BYTES] = "";
    body.zone = zone;
    body.spares_outputs = true;
    body.min_nodes = options->min_nodes;
    body.origin = options->origin;
    body.flow = options->flow;
    body.owner = options->owner ? options->owner : session_login_name(&session->pool);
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
                              .bulk = session->spec,
                              .says_why_it_waits = !options->is_own_node,
                              .zone = &zone};
    upload_free(&session->upload);
    session->upload = (struct upload){.pipeline = &session->pipeline, .file = session->file};
    contact_keep_polling(session->tracker.contact, NULL);
    if (!describe_folder(session, &body, error))
        return false;
    bool ok = submit_until_taken(session, request, error);
    if (!ok && error->code == EXIT_INTERRUPTED && options->is_own_node) {
        /* The grid may have the job already, and only the answer tells which one to pause. */
        struct error ignored;
        contact_set_patience(session->tracker.contact, SECOND);
        if (send_submission(session, request, &ignored))
            session_end_interrupted(session, error);
    }
    return ok && (!session->outdir || outdir_hide_summary(session->outdir, error));
}

bool session_submit(struct session *session, struct job_file *file, struct error *error)
{
    if (file->flow && !staging_describe_sources(file, error))
        return false;
    for (size_t i = 0; i < file->notes_count; i++)
        console_say("%s", file->notes[i]);
    session->file = file;
    session->spec = job_file_encode(file);
    session->spec_hash = hash_bytes(session->spec->data, session->spec->size);
    return submit(session, (struct submit){.restart = session->options->restart}, error);
}

bool session_submit_again(struct session *session, const char *why, struct error *error)
{
    console_progress_end();
    console_say("job %" PRId64 " %s; submitting it again", session->submitted->record.id, why);
    return submit(session, (struct submit){.is_separate = true}, error);
}
