#include "node/embedded_client.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct embedded_client {
    struct job_file *file;
    struct session_options options;
    char *node_address;
    int ended_fd;
    pthread_t thread;
    bool is_running, succeeded;
    struct error error;
};

struct embedded_client *embedded_client_create(const struct settings *settings, struct error *error)
{
    struct embedded_client *embedded_client = mem_zeroed(1, sizeof *embedded_client);
    embedded_client->ended_fd = eventfd(0, EFD_CLOEXEC);
    embedded_client->options = (struct session_options){
        .output_dir = settings->output,
        .min_nodes = settings->min_nodes,
        .restart = settings->restart,
        .is_own_node = true,
        .interrupt_fd = eventfd(0, EFD_CLOEXEC),
        .abandon_fd = eventfd(0, EFD_CLOEXEC),
    };
    embedded_client->file = job_file_read(settings->job_path, settings->sets.at, settings->sets.count, error);
    if (embedded_client->file &&
        session_check_output(embedded_client->file, &embedded_client->options, error))
        return embedded_client;
    embedded_client_free(embedded_client);
    return NULL;
}

void embedded_client_free(struct embedded_client *embedded_client)
{
    if (!embedded_client)
        return;
    struct error ignored;
    embedded_client_abandon(embedded_client);
    embedded_client_finish(embedded_client, &ignored);
    close(embedded_client->ended_fd);
    close(embedded_client->options.interrupt_fd);
    close(embedded_client->options.abandon_fd);
    job_file_free(embedded_client->file);
    free(embedded_client->node_address);
    free(embedded_client);
}

const struct job *embedded_client_job(const struct embedded_client *embedded_client)
{
    return &embedded_client->file->job;
}

static void *follow_job(void *argument)
{
    struct embedded_client *embedded_client = argument;
    embedded_client->succeeded =
        session_run(embedded_client->file, &embedded_client->options, &embedded_client->error);
    eventfd_write(embedded_client->ended_fd, 1);
    return NULL;
}

bool embedded_client_start(struct embedded_client *embedded_client, const struct key *key,
                           const char *node_address, uint64_t origin, struct error *error)
{
    embedded_client->options.origin = origin;
    embedded_client->options.key = key;
    embedded_client->options.grid = embedded_client->node_address = mem_text(node_address);
    int failure = embedded_client->ended_fd < 0 || embedded_client->options.abandon_fd < 0
                      ? EMFILE
                      : pthread_create(&embedded_client->thread, NULL, follow_job, embedded_client);
    embedded_client->is_running = !failure;
    return !failure || error_set(error, EXIT_JOB_FAILED, "cannot start a thread: %s", strerror(failure));
}

void embedded_client_interrupt(struct embedded_client *embedded_client)
{
    eventfd_write(embedded_client->options.interrupt_fd, 1);
}

void embedded_client_abandon(struct embedded_client *embedded_client)
{
    eventfd_write(embedded_client->options.abandon_fd, 1);
}

int embedded_client_fd(const struct embedded_client *embedded_client)
{
    return embedded_client->ended_fd;
}

bool embedded_client_finish(struct embedded_client *embedded_client, struct error *error)
{
    if (embedded_client->is_running)
        pthread_join(embedded_client->thread, NULL);
    embedded_client->is_running = false;
    *error = embedded_client->error;
    return embedded_client->succeeded;
}
