#include "node/state_setup.h"

#include "base/random.h"
#include "cli/console.h"
#include "net/address.h"

static uint64_t hash_option(const char *text)
{
    return text ? hash_text(text) : 0;
}

static uint64_t hash_path(const char *path)
{
    char *real = realpath(path, NULL);
    uint64_t hash = hash_text(real ? real : path);
    free(real);
    return hash;
}

/* What tells apart the nodes of one machine that serve the same grid, or run the same job. */
static uint64_t hash_options(const struct settings *settings)
{
    const char *options[] = {settings->listen, settings->name, settings->devices, settings->output};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        hash = hash_pair(hash, hash_option(options[i]));
    return hash;
}

/* The identity outlasts a move of the file and an edit of `steps`. The path outlasts any edit. */
static void label_job(const struct settings *settings, const struct job *job, struct folder_request *request)
{
    uint64_t identity = job_identity(job), file = hash_path(settings->job_path);
    label_list *labels = &request->labels;
    vec_push(labels, label_of(LABEL_COMMAND, hash_pair(hash_options(settings), hash_pair(identity, file))));
    vec_push(labels, label_of(LABEL_JOB, identity));
    request->job_labels = labels->count;
    vec_push(labels, label_of(LABEL_JOB_FILE, file));
    vec_push(labels, label_of(LABEL_OLD_JOB_NAME, hash_text(job->name)));
}

static int port_of(const char *listen)
{
    const char *colon = listen ? strrchr(listen, ':') : NULL;
    return colon && !strchr(colon, ']') ? (int)strtol(colon + 1, NULL, 10) : DEFAULT_PORT;
}

static void label_server(const struct settings *settings, label_list *labels)
{
    uint64_t command = hash_options(settings);
    vec_each (address, &settings->join) {
        command += hash_text(*address);
        vec_push(labels, label_of(LABEL_JOIN, hash_text(*address)));
    }
    if (!settings->join.count)
        vec_push(labels, label_of(LABEL_PORT, (uint64_t)port_of(settings->listen)));
    vec_insert(labels, 0, label_of(LABEL_COMMAND, command));
    vec_push(labels, label_of(LABEL_OLD_SERVER, 0));
    vec_push(labels, label_of(LABEL_OLD_FOLDER, 0));
}

struct store *state_setup_open(const struct settings *settings, const struct embedded_client *client,
                               struct error *error)
{
    struct pool pool = {0};
    struct folder_request request = {.path = settings->state, .host = host_identify("", &pool)};
    if (client)
        label_job(settings, embedded_client_job(client), &request);
    else
        label_server(settings, &request.labels);
    struct store *store = store_open(&request, settings->disk, error);
    if (store && store_passed_over(store))
        console_say("The state folder %s, which this job has used, is in use by a running node. "
                    "This node takes %s.",
                    store_passed_over(store), store_path(store));
    vec_free(&request.labels);
    pool_free(&pool);
    return store;
}
