/* gridnode: checks all that it was given, opens its parts, and runs the loop. */
#include "base/shell_word.h"
#include "cli/console.h"
#include "compute/worker/serve.h"
#include "executor/executor.h"
#include "net/ring_file.h"
#include "node/budget.h"
#include "node/confinement.h"
#include "node/devices.h"
#include "node/endpoints.h"
#include "node/loop.h"
#include "node/state_setup.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct node_process {
    struct settings settings;
    struct pool pool;
    const char *key_file;
    bool key_is_new;
    struct key key;
    struct address bound;
    struct lending lending;
    struct sandbox_policy sandbox;
    const char *sandbox_gap;
    struct loop_parts parts;
};

/* Before any thread starts, so that all of them leave these signals to the descriptor. */
static bool catch_signals(int *fd, struct error *error)
{
    sigset_t signals = signals_to_leave();
    struct sigaction hang_up;
    if (!sigaction(SIGHUP, NULL, &hang_up) && hang_up.sa_handler == SIG_IGN) /* nohup means it */
        sigdelset(&signals, SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return *fd >= 0 || error_set(error, EXIT_JOB_FAILED, "cannot watch for signals: %s", strerror(errno));
}

static bool open_key(struct node_process *node, struct error *error)
{
    char *found = key_path(node->settings.key_path);
    node->key_file = pool_text(&node->pool, found);
    free(found);
    if (!(node->settings.join.count
              ? key_read(node->key_file, &node->key, error)
              : key_read_or_create(node->key_file, &node->key, &node->key_is_new, error)))
        return false;
    struct key_holder holder = key_holder(&node->key, &node->pool);
    if (holder.role == KEY_ADMIN || (holder.role == KEY_MACHINE && !node->settings.job_path))
        return true;
    return error_set(
        error, EXIT_NO_GRID, "the key %s has the role %s, which may not %s", holder.name,
        key_role_name(holder.role),
        holder.role == KEY_MACHINE
            ? "submit jobs; start the node without one"
            : "run a node; that takes a machine's key. `gridctl submit` gives a job to a running grid");
}

static bool open_metrics(struct node_process *node, struct error *error)
{
    if (!node->settings.metrics)
        return true;
    node->parts.metrics = metrics_open(node->settings.metrics, error);
    if (node->parts.metrics)
        console_say("Serving /metrics on port %d.", http_port(node->parts.metrics));
    return node->parts.metrics != NULL;
}

static bool open_devices(struct node_process *node, struct error *error)
{
    struct loop_parts *parts = &node->parts;
    parts->compute =
        devices_options(&node->settings, pool_format(&node->pool, "%s/cache", store_path(parts->store)));
    parts->compute.key_path = node->key_file;
    parts->compute.sandbox = &node->sandbox;
    if (!confinement_hide(node->key_file, store_path(parts->store), &node->pool, &node->sandbox, error))
        return false;
    return devices_choose(&node->settings, &parts->compute, &node->pool, &node->lending, error);
}

static bool open_member(struct node_process *node, struct error *error)
{
    struct loop_parts *parts = &node->parts;
    struct member_options options = {.key = &node->key,
                                     .devices = node->lending.devices,
                                     .devices_count = node->lending.count,
                                     .budget = node->lending.budget};
    if (!endpoints_describe(&node->settings, &node->bound, parts->signal_fd, &node->pool, &options.tree,
                            error))
        return false;
    if (node->key_is_new)
        console_say("Made a key for this grid in %s. Whoever has it can run code on every node.",
                    node->key_file);
    if (!node->settings.join.count)
        console_say("To add a machine, copy %s to it, and run there:\n    gridnode --join %s --key %s",
                    node->key_file, shell_word(options.tree.self.address, &node->pool),
                    shell_word(node->key_file, &node->pool));
    options.command_cores = node->settings.allow_commands ? parts->compute.threads : 0;
    options.suspend_us = node->settings.suspend_us;
    options.sandbox_gap = *node->sandbox_gap ? node->sandbox_gap : NULL;
    options.confines_all = node->settings.confines_all;
    randombytes_buf(&options.seed, sizeof options.seed);
    options.is_desktop = settings_is_desktop(&node->settings);
    options.splits_among_all = node->settings.splits_among_all;
    options.price = node->settings.price;
    options.leave_in_us = parts->gone_at == NEVER ? 0 : max64(parts->gone_at - clock_now(), 1);
    parts->bound = node->bound;
    parts->member = member_create(&options, clock_now());
    struct buf *ring = ring_file_read(node->key_file);
    if (ring)
        member_recall_keys(parts->member, ring, clock_wall() / MILLISECOND);
    buf_unref(ring);
    return true;
}

/* The embedded client and the executors are clients of this node, like any other. */
static bool start_clients(struct node_process *node, struct error *error)
{
    struct address own = node->bound;
    if (address_is_wildcard(own.text))
        own = address_with_port("127.0.0.1:0", address_port(own.text));
    const char *tasks = pool_format(&node->pool, "%s/tasks", store_path(node->parts.store));
    node->parts.executor_pool = executor_pool_create(tasks, &node->key, own.text, &node->sandbox, error);
    if (!node->parts.executor_pool || !node->parts.embedded_client)
        return node->parts.executor_pool != NULL;
    return embedded_client_start(node->parts.embedded_client, &node->key, own.text,
                                 store_identity(node->parts.store), error);
}

/* What is quick to refuse comes first. */
static bool open_node(struct node_process *node, struct error *error)
{
    const struct settings *settings = &node->settings;
    struct loop_parts *parts = &node->parts;
    bool watches_desktop = settings_is_desktop(settings);
    parts->gone_at = settings->leave_in_us ? clock_now() + settings->leave_in_us : NEVER;
    if (!confinement_read(settings, &node->pool, &node->sandbox, error))
        return false;
    node->sandbox_gap = sandbox_find_gap(&node->pool);
    struct machine_memory memory = machine_memory("");
    budget_tune_heap(settings->memory, memory);
    if (settings->job_path) {
        parts->embedded_client = embedded_client_create(settings, error);
        if (!parts->embedded_client ||
            !budget_admit(settings->memory, memory, embedded_client_job(parts->embedded_client), error))
            return false;
    }
    if (!catch_signals(&parts->signal_fd, error) || !open_key(node, error))
        return false;
    parts->store = state_setup_open(settings, parts->embedded_client, error);
    parts->net = parts->store ? net_create(&node->key, error) : NULL;
    if (!parts->net || !endpoints_listen(settings, parts->net, &node->bound, error) ||
        !open_metrics(node, error) || !open_devices(node, error))
        return false;
    parts->desktop = watches_desktop ? desktop_watch_start(&settings->desktop, error) : NULL;
    return (parts->desktop || !watches_desktop) && open_member(node, error) && start_clients(node, error);
}

/* The mark tells a pilot's batch script and the package's purge that they may delete the state folder. */
static enum exit_code run_node(struct node_process *node)
{
    const char *mark = pool_format(&node->pool, "%s/handed-over", store_path(node->parts.store));
    unlink(mark);
    enum exit_code code = loop_run(&node->parts);
    if (member_has_handed_over(node->parts.member))
        files_close(open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    struct error ignored; /* a service may not write beside its key, and keeps its state folder */
    ring_file_update(node->key_file, &node->key, member_keyring(node->parts.member), &ignored);
    return code;
}

static void close_node(struct node_process *node)
{
    struct loop_parts *parts = &node->parts;
    embedded_client_free(parts->embedded_client);
    executor_pool_free(parts->executor_pool);
    member_free(parts->member);
    net_free(parts->net);
    store_close(parts->store);
    desktop_watch_stop(parts->desktop);
    http_close(parts->metrics);
    pool_free(&node->pool);
    settings_free(&node->settings);
}

int main(int argc, char **argv)
{
    serve_if_worker(argc, argv);
    executor_enter(argc, argv);
    struct node_process node = {0};
    struct error error = {0};
    int exit_code = EXIT_DONE;
    if (settings_read(&node.settings, argc, argv, &exit_code)) {
        bool ok =
            node.settings.list_devices ? devices_print(&node.settings, &error) : open_node(&node, &error);
        if (!ok && *error.text)
            console_say("gridnode: %s", error.text);
        exit_code = (int)(!ok ? error.code : node.parts.member ? run_node(&node) : EXIT_DONE);
    }
    close_node(&node);
    return exit_code;
}
