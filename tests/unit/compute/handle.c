#include "handle.h"

#include "compute/worker/serve.h"

#include <poll.h>

/* glibc gives constructors the arguments of main, which here belongs to Check. */
__attribute__((constructor)) static void enter_worker(int argc, char **argv)
{
    serve_if_worker(argc, argv);
}

void handle_send(struct worker *worker, struct work work, struct buf *bulk)
{
    struct packet packet = packet_make(MSG_WORK, &work, bulk);
    worker_send(worker, &packet);
    packet_unref(&packet);
    buf_unref(bulk);
}

struct packet handle_next(struct worker *worker, struct error *error)
{
    struct packet packet = {0};
    do
        ck_assert(poll(&(struct pollfd){.fd = worker_fd(worker), .events = POLLIN}, 1, -1) == 1);
    while (worker_receive(worker, &packet, error) == WORKER_NOTHING);
    return packet;
}

const struct work_done *handle_answer(struct worker *worker, struct buf **bulk)
{
    static struct pool pool;
    struct packet packet = {0};
    while (packet.header.type != MSG_WORK_DONE) {
        struct error error;
        packet_unref(&packet);
        packet = handle_next(worker, &error);
        ck_assert_msg(packet.body, "%s", error.text);
    }
    const struct work_done *done = packet_open(&packet, &pool);
    ck_assert(done);
    if (bulk)
        *bulk = buf_ref(packet.bulk);
    packet_unref(&packet);
    return done;
}
