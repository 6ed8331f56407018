#include "gridctl/selftest/line.h"

#include "base/units.h"
#include "os/clock.h"

#include <poll.h>

bool line_open(struct line *line, struct worker_setup setup)
{
    line->grade = GRADE_FAILED;
    line->worker = worker_launch(&line->options, setup, &line->error);
    return line->worker;
}

void line_close(struct line *line)
{
    worker_stop(line->worker);
    line->worker = NULL;
}

/* Signs of life do not count, as a worker gives them for ten minutes while its compiler hangs. */
static bool await(struct line *line, int64_t type, struct packet *packet)
{
    for (int64_t deadline = clock_awake() + line->timeout_us; clock_awake() < deadline;) {
        struct pollfd fds[] = {{.fd = worker_fd(line->worker), .events = POLLIN},
                               {.fd = line->interrupt_fd, .events = POLLIN}};
        poll(fds, COUNT_OF(fds), SECOND / MILLISECOND);
        line->is_interrupted = fds[1].revents;
        if (line->is_interrupted)
            return error_set(&line->error, EXIT_INTERRUPTED, "interrupted");
        if (worker_receive(line->worker, packet, &line->error) == WORKER_DIED)
            return false;
        if (packet->header.type == type)
            return true;
        packet_unref(packet);
    }
    line->has_hung = true;
    return error_set(&line->error, EXIT_JOB_FAILED,
                     "the OpenCL driver has not answered for %s; if it is only slow, raise --timeout",
                     units_duration(line->timeout_us).text);
}

static const void *receive(struct line *line, int64_t type, const struct codec *codec, struct buf **bulk,
                           struct pool *pool)
{
    struct packet packet = {0};
    if (!await(line, type, &packet))
        return NULL;
    const void *body = codec_decode(codec, packet.body->data, packet.body->size, pool);
    if (!body)
        error_format(&line->error, EXIT_JOB_FAILED, "the worker's answer is malformed");
    else if (bulk)
        *bulk = buf_ref(packet.bulk);
    packet_unref(&packet);
    return body;
}

/* The engine also calls a device unfit if its arithmetic is not what it claims. Here that is a wrong answer.
 */
static enum grade judge(const struct work_done *done)
{
    if (done->fault != FAULT_UNFIT)
        return GRADE_FAILED;
    return strstr(done->text, "known-answer test") ? GRADE_WRONG : GRADE_SKIPPED;
}

const struct work_done *line_ask(struct line *line, struct work work, struct buf *bulk, struct buf **answer,
                                 struct pool *pool)
{
    struct packet packet = packet_make(MSG_WORK, &work, bulk);
    worker_send(line->worker, &packet);
    packet_unref(&packet);
    const struct work_done *done = receive(line, MSG_WORK_DONE, &work_done_codec, answer, pool);
    if (done && done->fault) {
        line->grade = judge(done);
        error_format(&line->error, EXIT_JOB_FAILED, "%s", done->text);
        return NULL;
    }
    if (done && answer && (int64_t)buf_size(*answer) != work.answer_bytes) {
        error_format(&line->error, EXIT_JOB_FAILED, "the worker's answer lacks its cells");
        return NULL;
    }
    return done;
}

const struct inspection *line_inspect(struct line *line, struct worker_setup setup, struct pool *pool)
{
    const struct inspection *inspection =
        line_open(line, setup) ? receive(line, ENVELOPE_LISTING, &inspection_codec, NULL, pool) : NULL;
    line_close(line);
    if (!inspection || !*inspection->failure)
        return inspection;
    error_format(&line->error, EXIT_JOB_FAILED, "%s", inspection->failure);
    return NULL;
}
