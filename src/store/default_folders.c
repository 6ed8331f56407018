#include "store/default_folders.h"

#include "os/files.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#define NODE_PREFIX "node-"

enum {
    /* One mark may change: a new name, a new installation or a new network card. */
    MOST_DIFFERENCES = 1,
    /* Old results are deleted only to make room in their own folder, so ever more folders would fill the
     * disk. */
    MOST_IDLE_JOB_FOLDERS = 8,
};

static const char *base_folder(struct pool *pool)
{
    char *base = files_user_folder("XDG_STATE_HOME", ".local/state");
    const char *copy = pool_text(pool, base);
    free(base);
    return copy;
}

static struct folder_choice examine(const struct folder_request *request, const char *path, struct pool *pool)
{
    struct folder_choice choice = {.path = path, .view = lease_look(path, pool)};
    const struct lease_terms *terms = choice.view.terms;
    label_list guessed = {0};
    if (!terms)
        labels_guess(path, &guessed);
    const uint64_t *labels = terms ? terms->labels : guessed.at;
    size_t count = terms ? terms->labels_count : guessed.count;
    while (choice.label < request->labels.count &&
           labels_find(labels, count, request->labels.at[choice.label]) == count)
        choice.label++;
    choice.has_job = choice.label < request->job_labels;
    choice.differences = terms ? host_differences(&terms->host, &request->host) : 0;
    vec_free(&guessed);
    return choice;
}

static int order(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int better_first(const void *first, const void *second)
{
    const struct folder_choice *a = first, *b = second;
    if (a->has_job != b->has_job)
        return a->has_job ? -1 : 1;
    if (a->differences != b->differences)
        return order(a->differences, b->differences);
    if (a->label != b->label)
        return order((int64_t)a->label, (int64_t)b->label);
    if (a->view.renewed.tv_sec != b->view.renewed.tv_sec)
        return order(b->view.renewed.tv_sec, a->view.renewed.tv_sec);
    return strverscmp(a->path, b->path);
}

static bool is_idle_job_folder(const struct folder_choice *choice)
{
    const struct lease_terms *terms = choice->view.terms;
    return terms && terms->is_for_jobs && !terms->pid && !choice->differences;
}

folder_choice_list default_folders_rank(const struct folder_request *request, struct pool *pool)
{
    folder_choice_list choices = {0};
    struct folder_choice oldest = {0};
    int idle = 0;
    const char *base = base_folder(pool);
    DIR *listing = opendir(base);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!files_number_after(entry->d_name, NODE_PREFIX))
            continue;
        struct folder_choice choice = examine(request, pool_format(pool, "%s/%s", base, entry->d_name), pool);
        if (choice.has_job ||
            (choice.label < request->labels.count && choice.differences <= MOST_DIFFERENCES))
            vec_push(&choices, choice);
        else if (is_idle_job_folder(&choice) &&
                 (!idle++ || choice.view.renewed.tv_sec < oldest.view.renewed.tv_sec))
            oldest = choice;
    }
    if (listing)
        closedir(listing);
    if (choices.count)
        qsort(choices.at, choices.count, sizeof *choices.at, better_first);
    if (request->job_labels && idle >= MOST_IDLE_JOB_FOLDERS)
        vec_push(&choices, oldest);
    return choices;
}

bool default_folders_add(struct pool *pool, const char **path)
{
    const char *base = *path = base_folder(pool);
    if (!files_make_folder(base))
        return false;
    for (int64_t number = 1;; number++) {
        *path = pool_format(pool, "%s/" NODE_PREFIX "%" PRId64, base, number);
        if (!mkdir(*path, S_IRWXU))
            return true;
        if (errno != EEXIST)
            return false;
    }
}
