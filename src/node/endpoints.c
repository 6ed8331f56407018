#include "node/endpoints.h"

#include "base/shell_word.h"
#include "cli/build_id.h"
#include "cli/console.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOOK_UP_GAP_MS = 2000 };

static void suggest_submitting(const struct settings *settings, const char *holder, struct error *error)
{
    struct pool pool = {0};
    const char *path = pool_format(&pool, "%s%s", *settings->job_path == '-' ? "./" : "", settings->job_path);
    const char *words = pool_format(
        &pool, "%s --wait%s%s%s", shell_word(path, &pool), shell_option("--output", settings->output, &pool),
        shell_option("--key", settings->key_path, &pool), settings->restart ? " --restart" : "");
    if (settings->listen)
        words = pool_format(&pool, "%s%s", words, shell_option("--grid", holder, &pool));
    vec_each (set, &settings->sets)
        words = pool_format(&pool, "%s%s", words, shell_option("--set", *set, &pool));
    if (settings->min_nodes > 1)
        words = pool_format(&pool, "%s --min-nodes %" PRId64, words, settings->min_nodes);
    error_format(error, error->code, "%s. If a node runs here already, give it the job: gridctl submit %s",
                 pool_text(&pool, error->text), words);
    pool_free(&pool);
}

bool endpoints_listen(const struct settings *settings, struct net *net, struct address *bound,
                      struct error *error)
{
    struct address found[ADDRESS_MAX_ANSWERS];
    if (!address_resolve(settings->listen ? settings->listen : "*", DEFAULT_PORT, found, error)) {
        error->code = EXIT_BAD_INPUT;
        return error_prefix(error, "--listen");
    }
    int port = net_listen(net, found[0].text, error);
    if (!port && !settings->listen && settings->join.count)
        port = net_listen(net, address_with_port(found[0].text, 0).text, error);
    if (!port && settings->job_path && strstr(error->text, "already in use")) {
        struct address local = address_with_port("localhost", address_port(found[0].text));
        suggest_submitting(settings, address_is_wildcard(found[0].text) ? local.text : found[0].text, error);
    }
    *bound = address_with_port(found[0].text, port);
    return port != 0;
}

static bool find_seeds(const struct settings *settings, int signal_fd, struct pool *pool,
                       struct tree_options *options, struct error *error)
{
    const char **seeds = pool_alloc(pool, settings->join.count * ADDRESS_MAX_ANSWERS, sizeof *seeds);
    options->seeds = seeds;
    for (bool is_first = true;; is_first = false) {
        vec_each (name, &settings->join) {
            struct address found[ADDRESS_MAX_ANSWERS];
            size_t count = address_resolve(*name, DEFAULT_PORT, found, error);
            for (size_t i = 0; i < count; i++)
                seeds[options->seeds_count++] = pool_text(pool, found[i].text);
            if (!count && is_first)
                console_say("waiting for the grid at %s: %s", *name, error->text);
        }
        if (options->seeds_count || !settings->join.count)
            return true;
        if (poll(&(struct pollfd){.fd = signal_fd, .events = POLLIN}, 1, LOOK_UP_GAP_MS) > 0)
            return error_set(error, EXIT_DONE, "%s", "");
    }
}

static bool find_own_address(const struct settings *settings, const struct address *bound, struct pool *pool,
                             struct tree_options *options, struct error *error)
{
    struct address local = *bound, given[ADDRESS_MAX_ANSWERS];
    if (address_is_wildcard(bound->text)) {
        local = address_with_port(address_local(options->seeds_count ? options->seeds[0] : NULL).text,
                                  address_port(bound->text));
        options->address_is_guess = !settings->advertise && !options->seeds_count;
    }
    options->address_is_given = settings->advertise != NULL;
    options->self.zone = settings->zone ? settings->zone : pool_text(pool, address_subnet(local.text).text);
    if (settings->advertise &&
        !address_resolve(settings->advertise, address_port(bound->text), given, error)) {
        error->code = EXIT_BAD_INPUT;
        return error_prefix(error, "--advertise");
    }
    if (settings->advertise && address_is_wildcard(given[0].text))
        return error_set(error, EXIT_BAD_INPUT,
                         "--advertise needs the host that peers should dial, not a wildcard");
    options->self.address = pool_text(pool, settings->advertise ? given[0].text : local.text);
    if (address_is_wildcard(bound->text) && !settings->advertise) {
        struct interfaces interfaces;
        address_list_interfaces(address_port(bound->text), &interfaces);
        struct listing listing = address_listing(local.text, &interfaces, pool);
        node_relist(&options->self, &listing);
    }
    return true;
}

/* Containers on one machine share its boot id, and fail with it. */
static uint64_t host_id(const char *host_name)
{
    char boot[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool has_id = file && fgets(boot, sizeof boot, file);
    if (file)
        fclose(file);
    return hash_text(has_id ? boot : host_name);
}

/* Each network namespace has its own. */
static uint64_t loopback_id(uint64_t host)
{
    struct stat space;
    return hash_pair(host, stat("/proc/self/ns/net", &space) ? 0 : space.st_ino);
}

bool endpoints_describe(const struct settings *settings, const struct address *bound, int signal_fd,
                        struct pool *pool, struct tree_options *options, struct error *error)
{
    char host_name[HOST_NAME_MAX + 1] = "";
    gethostname(host_name, sizeof host_name - 1);
    host_name[strcspn(host_name, ".")] = '\0';
    *options = (struct tree_options){.fanout = settings->fanout, .timeout_us = settings->timeout_us};
    options->self = (struct node){
        .name = settings->name ? settings->name : pool_text(pool, *host_name ? host_name : "node"),
        .host = host_id(host_name),
        .transient = settings_is_desktop(settings) || settings->leave_in_us,
        .version = GRID_VERSION,
        .build = BUILD_ID,
    };
    options->self.loopback = loopback_id(options->self.host);
    return find_seeds(settings, signal_fd, pool, options, error) &&
           find_own_address(settings, bound, pool, options, error);
}
