#include "store/state_folder.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"
#include "store/file_header.h"
#include "store/inventory.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

/* A node that was killed a moment ago keeps its lock until the kernel has freed its memory. */
#define LOCK_PATIENCE (500 * MILLISECOND)
#define LOCK_RETRY_GAP (10 * MILLISECOND)

enum { MOST_LABELS = 4096, MOST_NEW_FOLDERS = 64 /* each may be snatched by another node */ };

enum claim_result { CLAIM_DONE, CLAIM_IN_USE, CLAIM_FAILED };

struct claiming {
    const struct folder_request *request;
    int64_t lock_deadline;
    struct pool pool;
    struct error *error;
};

void state_folder_release(struct state_folder *folder)
{
    files_close(folder->files);
    lease_give_up(folder->lease);
    files_close(folder->lock);
    free(folder->path);
    free(folder->passed_over);
    memset(folder, 0, sizeof *folder);
    folder->lock = folder->files = -1;
}

static enum claim_result cannot_use(const char *path, struct error *error)
{
    error_format(error, EXIT_BAD_INPUT, "cannot use the state folder %s: %s; choose another with --state",
                 path, strerror(errno));
    return CLAIM_FAILED;
}

static enum claim_result in_use(const char *path, struct claiming *claiming)
{
    const struct lease_terms *terms = lease_look(path, &claiming->pool).terms;
    const char *holder = terms && terms->pid ? pool_format(&claiming->pool, " (process %" PRId64 " on %s)",
                                                           terms->pid, terms->host.name)
                                             : "";
    error_format(claiming->error, EXIT_BAD_INPUT,
                 "the state folder %s is in use by a running node%s; stop that one, or give this one another "
                 "folder with --state",
                 path, holder);
    return CLAIM_IN_USE;
}

static int open_lock(const char *folder, struct pool *pool)
{
    return open(pool_format(pool, "%s/lock", folder), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

/* Returns an errno. */
static int await_lock(int fd, int64_t deadline)
{
    while (flock(fd, LOCK_EX | LOCK_NB)) {
        if (errno != EWOULDBLOCK || clock_now() >= deadline)
            return errno;
        clock_pause(LOCK_RETRY_GAP);
    }
    return 0;
}

static int open_files(const char *folder, struct pool *pool)
{
    return open(pool_format(pool, "%s/store", folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool is_in_other_format(const char *folder, struct pool *pool)
{
    int files = open_files(folder, pool);
    bool is_other = files >= 0 && identity_read(files).state == IDENTITY_OTHER_FORMAT;
    files_close(files);
    return is_other;
}

/* A node that was once run with sudo leaves such files. Going on without them would lose their jobs. */
static bool may_read_all(const char *folder, struct claiming *claiming)
{
    DIR *files = opendir(pool_format(&claiming->pool, "%s/store", folder));
    bool ok = true;
    for (const struct dirent *entry; ok && files && (entry = readdir(files));) {
        struct chunk_id id;
        bool is_ours = text_after(entry->d_name, NOTE_PREFIX) || inventory_parse_name(entry->d_name, &id);
        if (is_ours && faccessat(dirfd(files), entry->d_name, R_OK, AT_EACCESS) && errno == EACCES)
            ok = error_set(claiming->error, EXIT_BAD_INPUT,
                           "this user may not read %s/store/%s; chown the state folder's files, or choose "
                           "another folder with --state",
                           folder, entry->d_name);
    }
    if (files)
        closedir(files);
    return ok;
}

/* The request's labels, then the folder's. An old folder stays on offer until a command that it may have
 * belonged to has come for it. */
static label_list merge_labels(const struct folder_request *request, const struct folder_choice *choice)
{
    const uint64_t offers[] = {label_of(LABEL_OLD_SERVER, 0), label_of(LABEL_OLD_FOLDER, 0)};
    const struct lease_terms *terms = choice->view.terms;
    label_list had = {0}, labels = {0};
    if (!terms)
        labels_guess(choice->path, &had);
    for (size_t i = 0; terms && i < terms->labels_count; i++)
        vec_push(&had, terms->labels[i]);
    vec_each (label, &request->labels)
        if (labels_find(offers, COUNT_OF(offers), *label) == COUNT_OF(offers))
            vec_push(&labels, *label);
    vec_each (label, &had)
        if (labels.count < MOST_LABELS &&
            labels_find(request->labels.at, request->labels.count, *label) == request->labels.count)
            vec_push(&labels, *label);
    vec_free(&had);
    return labels;
}

/* On a full disk the node can still compute, and serve the chunks that it has. */
static bool is_disk_full(void)
{
    return errno == ENOSPC || errno == EDQUOT;
}

static bool take_lease(struct state_folder *folder, const struct folder_request *request,
                       const struct folder_choice *choice)
{
    const struct lease_terms *old = choice->view.terms;
    label_list labels = merge_labels(request, choice);
    struct lease_terms terms = {.host = request->host,
                                .pid = getpid(),
                                .labels = labels.at,
                                .labels_count = labels.count,
                                .is_for_jobs = request->job_labels && (!old || old->is_for_jobs)};
    folder->lease = lease_take(folder->path, &choice->view, &terms);
    int cause = errno;
    vec_free(&labels);
    errno = cause;
    return folder->lease || is_disk_full();
}

static bool identify(struct state_folder *folder)
{
    struct identity found = identity_read(folder->files);
    folder->identity = found.value;
    if (found.state == IDENTITY_SOUND || found.state == IDENTITY_UNREAD)
        return found.state == IDENTITY_SOUND;
    if (found.state != IDENTITY_MISSING)
        folder->warning = found.value ? "the identity file was damaged, and has been repaired"
                                      : "the identity file was damaged; the folder has a new identity";
    while (!folder->identity)
        if (getrandom(&folder->identity, sizeof folder->identity, 0) < 0 && errno != EINTR)
            return false;
    return identity_write(folder->files, folder->identity) || is_disk_full();
}

static bool open_store(struct state_folder *folder, struct pool *pool)
{
    if (files_make_folder(pool_format(pool, "%s/store", folder->path)))
        folder->files = open_files(folder->path, pool);
    return folder->files >= 0 && !faccessat(folder->files, ".", W_OK, AT_EACCESS) && identify(folder);
}

/* Some file systems grant every lock. */
static bool is_locked(const char *folder, struct pool *pool)
{
    int fd = open_lock(folder, pool);
    bool is_refused = fd >= 0 && await_lock(fd, 0) == EWOULDBLOCK;
    files_close(fd);
    return is_refused;
}

/* Our lock proves that a holder under this same kernel is gone. Any other holder must be watched. */
static bool is_free(struct folder_choice *choice, struct claiming *claiming)
{
    const struct host *own = &claiming->request->host;
    struct lease_view now = lease_look(choice->path, &claiming->pool);
    if (now.number != choice->view.number)
        choice->view = now;
    const struct host *holder = choice->view.terms ? &choice->view.terms->host : NULL;
    if (holder && !host_differences(holder, own) && !strcmp(holder->boot_id, own->boot_id) &&
        is_locked(choice->path, &claiming->pool))
        return true;
    if (lease_has_lapsed(choice->path, &choice->view))
        return true;
    choice->view = lease_look(choice->path, &claiming->pool);
    return choice->view.terms && !choice->view.terms->pid;
}

static enum claim_result claim(struct state_folder *folder, struct folder_choice choice,
                               struct claiming *claiming)
{
    const char *path = choice.path;
    state_folder_release(folder);
    folder->path = mem_text(path);
    if (files_make_folder(path))
        folder->lock = open_lock(path, &claiming->pool);
    if (folder->lock < 0)
        return cannot_use(path, claiming->error);
    /* Where the file system has no locks, the lease serves alone. */
    if (await_lock(folder->lock, claiming->lock_deadline) == EWOULDBLOCK || !is_free(&choice, claiming))
        return in_use(path, claiming);
    if (is_in_other_format(path, &claiming->pool)) {
        error_format(claiming->error, EXIT_BAD_INPUT,
                     "the state folder %s is not in format %d, the one that this release reads; use the "
                     "release that wrote it, or choose another folder with --state",
                     path, STORE_FORMAT);
        return CLAIM_FAILED;
    }
    if (!may_read_all(path, claiming))
        return CLAIM_FAILED;
    if (!take_lease(folder, claiming->request, &choice))
        return errno == EWOULDBLOCK ? in_use(path, claiming) : cannot_use(path, claiming->error);
    return open_store(folder, &claiming->pool) ? CLAIM_DONE : cannot_use(path, claiming->error);
}

static enum claim_result claim_default(struct state_folder *folder, struct claiming *claiming)
{
    folder_choice_list choices = default_folders_rank(claiming->request, &claiming->pool);
    enum claim_result result = CLAIM_IN_USE;
    size_t tried = 0;
    while (result == CLAIM_IN_USE && tried < choices.count)
        result = claim(folder, choices.at[tried++], claiming);
    for (int added = 0; result == CLAIM_IN_USE && added < MOST_NEW_FOLDERS; added++, tried++) {
        struct folder_choice fresh = {0};
        result = default_folders_add(&claiming->pool, &fresh.path) ? claim(folder, fresh, claiming)
                                                                   : cannot_use(fresh.path, claiming->error);
    }
    if (result == CLAIM_DONE && tried > 1 && choices.count && choices.at[0].has_job)
        folder->passed_over = mem_text(choices.at[0].path);
    vec_free(&choices);
    return result;
}

bool state_folder_claim(struct state_folder *folder, const struct folder_request *request,
                        struct error *error)
{
    assert(request->job_labels <= request->labels.count);
    *folder = (struct state_folder){.lock = -1, .files = -1};
    struct claiming claiming = {
        .request = request, .lock_deadline = clock_now() + LOCK_PATIENCE, .error = error};
    enum claim_result result = request->path
                                   ? claim(folder, (struct folder_choice){.path = request->path}, &claiming)
                                   : claim_default(folder, &claiming);
    pool_free(&claiming.pool);
    if (result != CLAIM_DONE)
        state_folder_release(folder);
    assert(result != CLAIM_DONE || folder->files >= 0);
    return result == CLAIM_DONE;
}
