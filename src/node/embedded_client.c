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
    struct embedded_client *client = mem_zeroed(1, sizeof *client);
    client->ended_fd = eventfd(0, EFD_CLOEXEC);
    client->options = (struct session_options){
        .key_file = settings->key_path,
        .output_dir = settings->output,
        .min_nodes = settings->min_nodes,
        .restart = settings->restart,
        .is_own_node = true,
        .interrupt_fd = eventfd(0, EFD_CLOEXEC),
        .abandon_fd = eventfd(0, EFD_CLOEXEC),
    };
    client->file = job_file_read(settings->job_path, settings->sets.at, settings->sets.count, error);
    if (client->file && session_check_output(client->file, &client->options, error))
        return client;
    embedded_client_free(client);
    return NULL;
}

void embedded_client_free(struct embedded_client *client)
{
    if (!client)
        return;
    struct error ignored;
    embedded_client_abandon(client);
    embedded_client_finish(client, &ignored);
    close(client->ended_fd);
    close(client->options.interrupt_fd);
    close(client->options.abandon_fd);
    job_file_free(client->file);
    free(client->node_address);
    free(client);
}

const struct job *embedded_client_job(const struct embedded_client *client)
{
    return &client->file->job;
}

static void *follow_job(void *argument)
{
    struct embedded_client *client = argument;
    client->succeeded = session_run(client->file, &client->options, &client->error);
    eventfd_write(client->ended_fd, 1);
    return NULL;
}

bool embedded_client_start(struct embedded_client *client, const struct key *key, const char *node_address,
                           uint64_t origin, struct error *error)
{
    client->options.origin = origin;
    client->options.key = key;
    client->options.grid = client->node_address = mem_text(node_address);
    int failure = client->ended_fd < 0 || client->options.abandon_fd < 0
                      ? EMFILE
                      : pthread_create(&client->thread, NULL, follow_job, client);
    client->is_running = !failure;
    return !failure || error_set(error, EXIT_JOB_FAILED, "cannot start a thread: %s", strerror(failure));
}

void embedded_client_interrupt(struct embedded_client *client)
{
    eventfd_write(client->options.interrupt_fd, 1);
}

void embedded_client_abandon(struct embedded_client *client)
{
    eventfd_write(client->options.abandon_fd, 1);
}

int embedded_client_fd(const struct embedded_client *client)
{
    return client->ended_fd;
}

bool embedded_client_finish(struct embedded_client *client, struct error *error)
{
    if (client->is_running)
        pthread_join(client->thread, NULL);
    client->is_running = false;
    *error = client->error;
    return client->succeeded;
}
