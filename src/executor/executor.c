#include "executor/executor.h"

#include "executor/attempt.h"
#include "executor/command.h"
#include "executor/pool.h"
#include "net/net.h"
#include "os/files.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

CODEC_DEFINE(executor_setup, EXECUTOR_SETUP_FIELDS);

struct frame_head {
    int64_t type, size;
};

bool executor_write(int socket, const struct packet *packet)
{
    struct frame_head head = {.type = packet->header.type, .size = (int64_t)packet->body->size};
    struct buf *frame = buf_new(sizeof head + packet->body->size);
    memcpy(frame->data, &head, sizeof head);
    memcpy(frame->data + sizeof head, packet->body->data, packet->body->size);
    bool ok = files_write(socket, frame->data, frame->size);
    buf_unref(frame);
    return ok;
}

bool executor_read(int socket, struct packet *packet)
{
    struct frame_head head;
    if (files_read(socket, &head, sizeof head) != sizeof head || head.size < 0 ||
        head.size > NET_MAX_BODY_BYTES)
        return false;
    *packet = (struct packet){.header = {.type = head.type}, .body = buf_new((size_t)head.size)};
    if (files_read(socket, packet->body->data, packet->body->size) == head.size)
        return true;
    packet_unref(packet);
    return false;
}

/* A stop that crossed with its attempt's outcome is ignored here. */
static bool serve(struct workspace *workspace)
{
    struct pool pool = {0};
    struct packet request;
    if (!executor_read(EXECUTOR_SOCKET, &request))
        return false;
    const struct task_order *order =
        request.header.type == MSG_TASK_ORDER ? packet_open(&request, &pool) : NULL;
    bool ok = true;
    if (order) {
        struct task_outcome outcome = attempt_run(workspace, order, &pool);
        struct packet answer = packet_make(MSG_TASK_OUTCOME, &outcome, NULL);
        ok = executor_write(EXECUTOR_SOCKET, &answer);
        packet_unref(&answer);
    }
    packet_unref(&request);
    pool_free(&pool);
    return ok;
}

void executor_enter(int argc, char **argv)
{
    if (argc != 1 || strcmp(argv[0], EXECUTOR_NAME) != 0)
        return;
    struct pool pool = {0};
    struct packet first;
    struct workspace workspace = {.stop_fd = EXECUTOR_SOCKET};
    const struct executor_setup *setup =
        executor_read(EXECUTOR_SOCKET, &first)
            ? codec_decode(&executor_setup_codec, first.body->data, first.body->size, &pool)
            : NULL;
    if (!setup || setup->key.size != sizeof workspace.key || sodium_init() < 0 ||
        fcntl(EXECUTOR_SOCKET, F_SETFD, FD_CLOEXEC) || !command_adopt_orphans(&workspace.child_fd))
        _exit(EXIT_JOB_FAILED);
    memcpy(&workspace.key, setup->key.data, sizeof workspace.key);
    workspace.address = setup->address;
    workspace.folder = setup->folder;
    while (serve(&workspace))
        continue;
    _exit(EXIT_DONE);
}
