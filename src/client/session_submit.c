/* Gives a job to the grid. */
#include "client/session_internal.h"

#include "client/console.h"
#include "client/moment.h"

#include <inttypes.h>
#include <pwd.h>
#include <sodium.h>
#include <unistd.h>

#define HOLE_POLL_GAP_US (250 * MILLISECOND)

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
    session->tracker.poll.run = answer->record.run;
    session->tracker.poll.id = answer->record.id;
    return answer;
}

/* One turn at writing what the job gave before its outputs were changed. What is lost is not waited for. */
static enum turn collect_former_outputs(struct session *session, struct error *error)
{
    int64_t id = session->submitted->record.id;
    if (session->options->writes_nothing) {
        error_format(error, EXIT_BAD_INPUT,
                     "job %" PRId64
                     " has outputs that were never fetched, and this change would drop them; add --wait, "
                     "or run `gridctl fetch %" PRId64 " --now` first",
                     id, id);
        return TURN_FAILED;
    }
    if (!session_refresh(session, SESSION_UNTIL_CURRENT, error))
        return TURN_FAILED;
    enum turn turn = session->results ? session_catch_up(session, error) : TURN_DONE;
    if (turn == TURN_WAIT && !session_is_lost(session))
        return contact_sleep(session->tracker.contact, HOLE_POLL_GAP_US, error) ? TURN_WAIT : TURN_FAILED;
    if (turn == TURN_WAIT)
        console_say("warning: outputs from step %" PRId64 " on are left out: their holders cannot be reached",
                    results_reach(session->results));
    if (turn == TURN_HURRY || turn == TURN_FAILED)
        return turn;
    session->hole_us = 0;
    return !session->results || results_write_so_far(session->results, error) ? TURN_DONE : TURN_FAILED;
}

/* Each repeat also keeps the job standing still, so that it adds nothing while its outputs are collected. */
static bool submit_until_taken(struct session *session, struct request request, struct error *error)
{
    struct submit *body = request.body;
    const struct submitted *answer;
    while ((answer = send_submission(session, request, error)) && answer->is_deferred) {
        enum turn turn = collect_former_outputs(session, error);
        if (turn == TURN_FAILED)
            return false;
        body->spares_outputs = turn != TURN_DONE;
    }
    if (answer && *answer->note)
        console_say("%s", answer->note);
    return answer;
}

bool session_submit(struct session *session, struct job_file *file, struct error *error)
{
    const struct session_options *options = session->options;
    if (file->flow && !courier_describe_sources(file, error))
        return false;
    for (size_t i = 0; i < file->notes_count; i++)
        console_say("%s", file->notes[i]);
    struct submit body = {.restart = options->restart,
                          .spares_outputs = true,
                          .min_nodes = options->min_nodes,
                          .seat = options->seat,
                          .flow = options->flow,
                          .owner = options->owner ? options->owner : session_login_name(&session->pool),
                          .priority = options->priority};
    char zone[CONTACT_ZONE_BYTES] = "";
    body.zone = zone;
    const char *deadline = file->job.needs.deadline;
    if (deadline && *deadline && !moment_parse_wall(deadline, &body.deadline_ms, error))
        return error_prefix(error, "needs.deadline");
    randombytes_buf(&body.token, sizeof body.token);
    struct buf *spec =
        file->flow ? codec_encode(&flow_codec, file->flow) : codec_encode(&job_codec, &file->job);
    struct request request = {
        MSG_SUBMIT, &body, MSG_SUBMITTED, spec, .says_why_it_waits = !options->is_own_node, .zone = &zone};
    session->file = file;
    session->supply = (struct supply){&session->pipeline, file};
    tracker_offer_spec(&session->tracker, spec);
    bool ok = submit_until_taken(session, request, error);
    if (!ok && error->code == EXIT_INTERRUPTED && options->is_own_node) {
        /* The grid may have the job already, and only the answer tells which one to pause. */
        struct error ignored;
        contact_set_patience(session->tracker.contact, SECOND);
        if (send_submission(session, request, &ignored))
            session_end_interrupted(session, error);
    }
    buf_unref(spec);
    return ok;
}
