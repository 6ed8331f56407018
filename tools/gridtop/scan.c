#include "scan.h"

#include "client/tool.h"
#include "os/clock.h"
#include "os/files.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>

#define STATUS_GAP_US (500 * MILLISECOND)
#define WISH_GAP_US (100 * MILLISECOND)
#define LEAST_PICTURE_GAP_US SECOND

struct wish {
    uint64_t job_key;
    size_t field;
};

struct scan {
    struct contact *status_contact, *picture_contact;
    pthread_t threads[2];
    size_t threads_count;
    int news_fd, stop_fd;
    pthread_mutex_t lock;  /* of all below */
    struct sight latest;   /* the parts that have not been taken yet */
    struct address member; /* one that is known to live */
    struct wish wish;
};

static bool scan_status(struct scan *scan, struct error *error)
{
    struct pool pool = {0};
    const struct status *status = contact_status(scan->status_contact, &pool, error);
    if (!status) {
        pool_free(&pool);
        pthread_mutex_lock(&scan->lock);
        snprintf(scan->latest.trouble, sizeof scan->latest.trouble, "%s", error->text);
        pthread_mutex_unlock(&scan->lock);
        eventfd_write(scan->news_fd, 1);
        return false;
    }
    const struct model *model = model_make(status, &pool);
    pthread_mutex_lock(&scan->lock);
    pool_free(&scan->latest.pool);
    scan->member = address_of(contact_member(scan->status_contact));
    scan->latest = (struct sight){.pool = pool,
                                  .model = model,
                                  .member = scan->member,
                                  .taken_us = clock_now(),
                                  .still = scan->latest.still};
    pthread_mutex_unlock(&scan->lock);
    eventfd_write(scan->news_fd, 1);
    return true;
}

static void *watch_status(void *context)
{
    struct scan *scan = context;
    struct error error;
    do
        scan_status(scan, &error);
    while (contact_sleep(scan->status_contact, STATUS_GAP_US, &error));
    return NULL;
}

static void publish_still(struct scan *scan, struct still still)
{
    pthread_mutex_lock(&scan->lock);
    picture_free(&scan->latest.still.picture);
    scan->latest.still = still;
    pthread_mutex_unlock(&scan->lock);
    eventfd_write(scan->news_fd, 1);
}

static struct wish read_wish(struct scan *scan)
{
    pthread_mutex_lock(&scan->lock);
    struct wish wish = scan->wish;
    contact_learn(scan->picture_contact, scan->member.text);
    pthread_mutex_unlock(&scan->lock);
    return wish;
}

/* A failure only means that the old picture stays a while longer; the status tells of real trouble. */
static void *watch_pictures(void *context)
{
    struct scan *scan = context;
    struct tracker tracker = {.contact = scan->picture_contact};
    struct pipeline pipeline = {.contact = scan->picture_contact};
    struct wish served = {0};
    struct still shown = {0}, fetched;
    int64_t due_us = 0;
    struct error error;
    contact_set_patience(scan->picture_contact,
                         CONTACT_PATIENCE_US); /* or it would write across the screen */
    while (contact_sleep(scan->picture_contact, WISH_GAP_US, &error)) {
        struct wish wish = read_wish(scan);
        if (wish.job_key != served.job_key || wish.field != served.field) {
            served = wish;
            shown = (struct still){0};
            due_us = 0;
        }
        int64_t start_us = clock_now();
        if (!wish.job_key || start_us < due_us)
            continue;
        tracker.poll =
            (struct poll){.job.job_key = wish.job_key, .spec_hash = tracker.poll.spec_hash, .watches = true};
        if (tracker_poll(&tracker, &error) && tracker_replan(&tracker, &error) && tracker.plan) {
            start_us = clock_now();
            if (still_fetch(&tracker, &pipeline, wish.field, &shown, &fetched))
                publish_still(scan, shown = fetched);
            due_us = clock_now() + (clock_now() - start_us) * STILL_REST_PER_FETCH;
        }
        due_us = max64(due_us, clock_now() + LEAST_PICTURE_GAP_US);
    }
    pipeline_free(&pipeline);
    tracker_free(&tracker);
    return NULL;
}

static bool start_threads(struct scan *scan, struct error *error)
{
    struct contact *contacts[] = {scan->status_contact, scan->picture_contact};
    void *(*const loops[])(void *) = {watch_status, watch_pictures};
    for (size_t i = 0; i < COUNT_OF(loops) && contacts[i]; i++, scan->threads_count++) {
        contact_watch(contacts[i], -1, scan->stop_fd);
        int failure = pthread_create(&scan->threads[i], NULL, loops[i], scan);
        if (failure)
            return error_set(error, EXIT_JOB_FAILED, "cannot start a thread: %s", strerror(failure));
    }
    return true;
}

static struct scan *scan_open(const char *grid, const char *key_file, struct error *error)
{
    struct scan *scan = mem_zeroed(1, sizeof *scan);
    scan->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    scan->stop_fd = eventfd(0, EFD_CLOEXEC);
    pthread_mutex_init(&scan->lock, NULL);
    if (scan->news_fd < 0 || scan->stop_fd < 0)
        error_format(error, EXIT_JOB_FAILED, "cannot make a descriptor: %s", strerror(errno));
    else if ((scan->status_contact = tool_connect(grid, key_file, error)))
        return scan;
    scan_stop(scan);
    return NULL;
}

struct scan *scan_start(const char *grid, const char *key_file, int interrupt_fd, struct error *error)
{
    struct scan *scan = scan_open(grid, key_file, error);
    if (!scan)
        return NULL;
    contact_watch(scan->status_contact, interrupt_fd, -1);
    if (scan_status(scan, error))
        scan->picture_contact = tool_connect(scan->member.text, key_file, error);
    if (scan->picture_contact && start_threads(scan, error))
        return scan;
    scan_stop(scan);
    return NULL;
}

struct scan *scan_start_status(const char *grid, const char *key_file, struct error *error)
{
    struct scan *scan = scan_open(grid, key_file, error);
    if (!scan || start_threads(scan, error))
        return scan;
    scan_stop(scan);
    return NULL;
}

void scan_stop(struct scan *scan)
{
    if (!scan)
        return;
    eventfd_write(scan->stop_fd, 1);
    for (size_t i = 0; i < scan->threads_count; i++)
        pthread_join(scan->threads[i], NULL);
    contact_close(scan->status_contact);
    contact_close(scan->picture_contact);
    files_close(scan->news_fd);
    files_close(scan->stop_fd);
    sight_free(&scan->latest);
    pthread_mutex_destroy(&scan->lock);
    free(scan);
}

int scan_fd(const struct scan *scan)
{
    return scan->news_fd;
}

void scan_take(struct scan *scan, struct sight *sight)
{
    eventfd_t ignored;
    eventfd_read(scan->news_fd, &ignored);
    pthread_mutex_lock(&scan->lock);
    struct sight *latest = &scan->latest;
    if (latest->still.picture.values) {
        picture_free(&sight->still.picture);
        sight->still = latest->still;
    }
    if (latest->model) {
        pool_free(&sight->pool);
        *sight = (struct sight){.pool = latest->pool,
                                .model = latest->model,
                                .member = latest->member,
                                .taken_us = latest->taken_us,
                                .still = sight->still};
    }
    if (*latest->trouble)
        memcpy(sight->trouble, latest->trouble, sizeof sight->trouble);
    *latest = (struct sight){0};
    pthread_mutex_unlock(&scan->lock);
}

void scan_want_picture(struct scan *scan, uint64_t job_key, size_t field)
{
    pthread_mutex_lock(&scan->lock);
    scan->wish = (struct wish){.job_key = job_key, .field = field};
    pthread_mutex_unlock(&scan->lock);
}

void sight_free(struct sight *sight)
{
    pool_free(&sight->pool);
    picture_free(&sight->still.picture);
}
