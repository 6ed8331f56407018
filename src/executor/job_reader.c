#include "executor/job_reader.h"

#include "cli/console.h"
#include "executor/descendants.h"
#include "executor/protocol.h"
#include "job/parse/mentions.h"
#include "net/sizes.h"
#include "os/files.h"
#include "os/start.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define READER_NAME "gridnode-read"

#define READER_SETUP_FIELDS(X) \
    X(1, ONE, task, flow_task) \
    X(2, TEXT, folder)         \
    X(3, BOOL, is_confined)    \
    X(4, ONE, sandbox, sandbox_policy)
CODEC_STRUCT(reader_setup, READER_SETUP_FIELDS);
CODEC_DEFINE(reader_setup, READER_SETUP_FIELDS);

/* The setup is answered with the spec, and each of these with the cells. */
struct box_request {
    size_t field;
    int64_t frame; /* or JOB_FILE_NO_FRAME */
    struct box box;
};

/* So many bytes follow. */
struct answer_head {
    int64_t is_error, size;
};

static size_t bytes_of(const struct job *job, const struct box_request *request)
{
    const struct job_field *field = &job->fields[request->field % job->fields_count];
    return (size_t)(box_cells(request->box) * field->components * type_bytes(field->type));
}

/* With the data, or for NULL with the error. It drops the reference. */
static bool answer(struct buf *data, const struct error *error)
{
    struct answer_head head = {.is_error = !data, .size = (int64_t)(data ? data->size : strlen(error->text))};
    bool ok = files_write(EXECUTOR_SOCKET, &head, sizeof head) &&
              files_write(EXECUTOR_SOCKET, data ? (const void *)data->data : error->text, (size_t)head.size);
    buf_unref(data);
    return ok;
}

/* The folder is entered last, as a library might be sought there. Large arrays are unpacked in it. */
static bool confine_to_folder(const struct reader_setup *setup, struct pool *pool, struct error *error)
{
    if (setup->is_confined) {
        const char *gaps = sandbox_enter(setup->folder, &setup->sandbox, pool);
        if (*gaps)
            return error_set(error, EXIT_JOB_FAILED, "it may be read only in the sandbox, but %s", gaps);
        setenv("TMPDIR", setup->folder, 1);
    }
    return (flow_path_is_tidy(setup->task.job) && !chdir(setup->folder)) ||
           error_set(error, EXIT_BAD_INPUT, "%s is not in the task's folder", setup->task.job);
}

/* Nodes that run no commands take simulations too, so even a job that is not confined may name nothing
 * outside its folder. */
static struct job_file *read_files(const struct reader_setup *setup, struct pool *pool, struct error *error)
{
    const struct flow_task *task = &setup->task;
    struct mentions mentions;
    if (!confine_to_folder(setup, pool, error) || !mentions_list("", task, pool, &mentions, error))
        return NULL;
    struct job_file *file = job_file_read(task->job, task->settings, task->settings_count, error);
    for (size_t i = 0; file && i < file->notes_count; i++)
        console_say("%s", file->notes[i]);
    return file;
}

static struct buf *read_cells(struct job_file *file, const struct box_request *request, struct error *error)
{
    struct buf *cells = buf_new(bytes_of(&file->job, request));
    if (request->frame == JOB_FILE_NO_FRAME
            ? job_file_read_box(file, request->field, request->box, cells->data, error)
            : job_file_read_frame(file, request->field, request->frame, request->box, cells->data, error))
        return cells;
    buf_unref(cells);
    return NULL;
}

void job_reader_enter(int argc, char **argv)
{
    if (argc != 1 || strcmp(argv[0], READER_NAME) != 0)
        return;
    struct pool pool = {0};
    struct packet first;
    struct error error;
    const struct reader_setup *setup =
        executor_read(EXECUTOR_SOCKET, &first)
            ? codec_decode(&reader_setup_codec, first.body->data, first.body->size, &pool)
            : NULL;
    if (!setup)
        _exit(EXIT_JOB_FAILED);
    struct job_file *file = read_files(setup, &pool, &error);
    bool ok = answer(file ? job_file_encode(file) : NULL, &error) && file;
    for (struct box_request request;
         ok && files_read(EXECUTOR_SOCKET, &request, sizeof request) == sizeof request;)
        ok = answer(read_cells(file, &request, &error), &error);
    _exit(EXIT_DONE);
}

static bool lose(struct job_reader *reader, struct error *error)
{
    reader->is_lost = true;
    return error_set(error, EXIT_JOB_FAILED, "the process that reads its files has failed");
}

static bool receive(struct job_reader *reader, void *data, size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        struct pollfd watched[] = {{reader->socket, POLLIN}, {reader->attempt->workspace->stop_fd, POLLIN}};
        TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1));
        if (watched[1].revents)
            return error_set(error, EXIT_INTERRUPTED, "it was stopped");
        ssize_t count = read(reader->socket, (char *)data + done, size - done);
        if (count <= 0)
            return lose(reader, error);
        done += (size_t)count;
    }
    return true;
}

/* Gives the size of the data that follows, or the reader's error. */
static bool receive_head(struct job_reader *reader, size_t *size, struct error *error)
{
    struct answer_head head;
    char text[ERROR_TEXT_BYTES] = "";
    if (!receive(reader, &head, sizeof head, error))
        return false;
    if (head.size < 0 || head.size >= (head.is_error ? ERROR_TEXT_BYTES : NET_MAX_BULK_BYTES))
        return lose(reader, error);
    *size = (size_t)head.size;
    return !head.is_error ||
           (receive(reader, text, *size, error) && error_set(error, EXIT_BAD_INPUT, "%s", text));
}

static bool ask_for_cells(struct job_file *file, size_t field, int64_t frame, struct box box, void *out,
                          struct error *error)
{
    struct job_reader *reader = (struct job_reader *)file;
    struct box_request request = {.field = field, .frame = frame, .box = box};
    size_t size;
    if (send(reader->socket, &request, sizeof request, MSG_DONTWAIT) != sizeof request)
        return lose(reader, error);
    if (!receive_head(reader, &size, error))
        return false;
    return size == bytes_of(&file->job, &request) ? receive(reader, out, size, error) : lose(reader, error);
}

static bool start_reader(struct job_reader *reader)
{
    const struct local_attempt *attempt = reader->attempt;
    const struct sandbox_policy *sandbox = attempt->workspace->sandbox;
    bool is_confined = attempt->order->is_confined;
    int sockets[2] = {-1, -1};
    bool ok = !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets);
    reader->socket = sockets[0];
    if (!ok)
        return false;
    pid_t pid;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, attempt->log_fd, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, sockets[1], EXECUTOR_SOCKET);
    posix_spawn_file_actions_addclosefrom_np(&actions, EXECUTOR_SOCKET + 1);
    ok = !start_sheltered(&pid, "/proc/self/exe", (const char *[]){READER_NAME, NULL},
                          is_confined ? sandbox_environment(sandbox, attempt->pool) : environ, &actions, 0);
    files_close(sockets[1]);
    struct reader_setup setup = {.task = attempt->order->task,
                                 .folder = attempt->work,
                                 .is_confined = is_confined,
                                 .sandbox = *sandbox};
    struct packet first = {.header = {.type = EXECUTOR_SETUP},
                           .body = codec_encode(&reader_setup_codec, &setup)};
    ok = ok && executor_write(reader->socket, &first);
    packet_unref(&first);
    return ok;
}

bool job_reader_open(struct job_reader *reader, struct error *error)
{
    struct pool *pool = &reader->file.pool;
    size_t size;
    if (!start_reader(reader))
        return lose(reader, error);
    if (!receive_head(reader, &size, error))
        return false;
    void *spec = pool_alloc(pool, size, 1);
    const struct job *job = receive(reader, spec, size, error) ? job_decode(spec, size, pool, error) : NULL;
    if (job)
        reader->file.job = *job;
    reader->file.read_elsewhere = ask_for_cells;
    return job;
}

bool job_reader_close(struct job_reader *reader)
{
    files_close(reader->socket);
    pool_free(&reader->file.pool);
    return descendants_end(reader->attempt->workspace->child_fd);
}
