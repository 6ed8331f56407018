#include "node/embedded_client.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct patron {
    struct job_file *file;
    struct session_options options;
    char *node_address;
    int ended_fd;
    pthread_t thread;
    bool is_running, succeeded;
    struct error error;
};

struct patron *patron_create(const struct settings *settings, struct error *error)
{
    struct patron *patron = mem_zeroed(1, sizeof *patron);
    patron->ended_fd = eventfd(0, EFD_CLOEXEC);
    patron->options = (struct session_options){
        .output_dir = settings->output,
        .min_nodes = settings->min_nodes,
        .restart = settings->restart,
        .is_own_node = true,
        .interrupt_fd = eventfd(0, EFD_CLOEXEC),
        .abandon_fd = eventfd(0, EFD_CLOEXEC),
    };
    patron->file = job_file_read(settings->job_path, settings->sets.at, settings->sets.count, error);
    if (patron->file && session_check_output(patron->file, &patron->options, error))
        return patron;
    patron_free(patron);
    return NULL;
}

void patron_free(struct patron *patron)
{
    if (!patron)
        return;
    struct error ignored;
    patron_abandon(patron);
    patron_finish(patron, &ignored);
    close(patron->ended_fd);
    close(patron->options.interrupt_fd);
    close(patron->options.abandon_fd);
    job_file_free(patron->file);
    free(patron->node_address);
    free(patron);
}

const struct job *patron_job(const struct patron *patron)
{
    return &patron->file->job;
}

static void *follow_job(void *argument)
{
    struct patron *patron = argument;
    patron->succeeded = session_run(patron->file, &patron->options, &patron->error);
    eventfd_write(patron->ended_fd, 1);
    return NULL;
}

bool patron_start(struct patron *patron, const struct key *key, const char *node_address, uint64_t seat,
                  struct error *error)
{
    patron->options.seat = seat;
    patron->options.key = key;
    patron->options.grid = patron->node_address = mem_text(node_address);
    int failure = patron->ended_fd < 0 || patron->options.abandon_fd < 0
                      ? EMFILE
                      : pthread_create(&patron->thread, NULL, follow_job, patron);
    patron->is_running = !failure;
    return !failure || error_set(error, EXIT_JOB_FAILED, "cannot start a thread: %s", strerror(failure));
}

void patron_interrupt(struct patron *patron)
{
    eventfd_write(patron->options.interrupt_fd, 1);
}

void patron_abandon(struct patron *patron)
{
    eventfd_write(patron->options.abandon_fd, 1);
}

int patron_fd(const struct patron *patron)
{
    return patron->ended_fd;
}

bool patron_finish(struct patron *patron, struct error *error)
{
    if (patron->is_running)
        pthread_join(patron->thread, NULL);
    patron->is_running = false;
    *error = patron->error;
    return patron->succeeded;
}
