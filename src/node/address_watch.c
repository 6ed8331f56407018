#include "node/address_watch.h"

#include "os/clock.h"

/* Well within any timeout that suits a network with DHCP, and no more often than an idle node's heartbeats.
 */
#define CHECK_GAP_US SECOND

static bool has(const struct interfaces *interfaces, const char *address)
{
    for (size_t i = 0; i < interfaces->count; i++)
        if (!strcmp(interfaces->at[i].text, address))
            return true;
    return false;
}

static bool lacks_any(const struct interfaces *interfaces, const struct interfaces *of)
{
    for (size_t i = 0; i < of->count; i++)
        if (!has(interfaces, of->at[i].text))
            return true;
    return false;
}

/* Only a node that listens on every interface, and was given no --advertise, lists them. */
static bool chooses_its_address(const struct node *self)
{
    return self->interfaces_count > 0;
}

/* The first address, or one that the tree has learnt since, is the one to return to. */
static void follow_advertised(struct address_watch *watch, const struct node *self,
                              const struct interfaces *present)
{
    if (!strcmp(watch->advertised.text, self->address))
        return;
    watch->advertised = address_of(self->address);
    bool is_stopgap = chooses_its_address(self) && address_is_loopback(self->address);
    bool is_local = has(present, self->address) || has(&watch->present, self->address);
    watch->home = is_stopgap || is_local ? watch->advertised : (struct address){0};
}

static const char *warn_of_loss(const struct address_watch *watch, const struct node *self,
                                const struct interfaces *present, struct pool *pool)
{
    const char *lost = chooses_its_address(self) || address_is_wildcard(watch->bound.text)
                           ? self->address
                           : watch->bound.text;
    if (!has(&watch->present, lost) || has(present, lost))
        return NULL;
    return pool_format(
        pool, "this machine no longer has the address %s; %s", lost,
        chooses_its_address(self)
            ? "waiting for another that leads to the grid"
            : "no other node can reach this one until it is back, or --listen and --advertise are changed");
}

struct address_change address_watch_decide(struct address_watch *watch, const struct node *self,
                                           const struct interfaces *present, struct address routed,
                                           struct pool *pool)
{
    struct address_change found = {0};
    follow_advertised(watch, self, present);
    bool is_away = *watch->home.text && !has(present, watch->home.text);
    if (chooses_its_address(self) && *watch->home.text)
        watch->advertised = !is_away ? watch->home : *routed.text ? routed : watch->advertised;
    if (!strcmp(watch->advertised.text, self->address))
        found.warning = warn_of_loss(watch, self, present, pool);
    watch->present = *present;
    /* An address often comes back after a moment offline, and its connections then carry on. */
    if (!*routed.text && is_away)
        return found;
    found.breaks_connections = *routed.text && lacks_any(present, &watch->used);
    if (*routed.text)
        watch->used = *present;
    struct listing listing = address_listing(watch->advertised.text, present, pool), own = node_listing(self);
    if (chooses_its_address(self) && codec_hash(&listing_codec, &listing) != codec_hash(&listing_codec, &own))
        found.listing = pool_copy(pool, &listing, 1, sizeof listing);
    return found;
}

/* Another machine of the grid, or NULL if none is known. */
static const char *remote_member(const struct address_watch *watch, const struct tree *tree)
{
    const struct graph *graph = tree->peers.graph ? tree->peers.graph : tree->peers.last_graph;
    struct address own = address_with_port(tree->options.self.address, 0),
                   home = address_with_port(watch->home.text, 0);
    size_t nodes = graph ? graph->count : 0;
    for (size_t i = 0; i < nodes + tree->options.seeds_count; i++) {
        const char *address = i < nodes ? graph->nodes[i].address : tree->options.seeds[i - nodes];
        if (relay_is_hidden(address))
            continue;
        struct address host = address_with_port(address, 0);
        if (*host.text && !address_is_loopback(address) && strcmp(host.text, own.text) != 0 &&
            strcmp(host.text, home.text) != 0)
            return address;
    }
    return NULL;
}

struct address_change address_watch_check(struct address_watch *watch, const struct tree *tree,
                                          struct pool *pool)
{
    int port = address_port(watch->bound.text);
    struct interfaces present;
    watch->check_at = clock_now() + CHECK_GAP_US;
    if (!address_list_interfaces(port, &present))
        return (struct address_change){0};
    const char *member = remote_member(watch, tree);
    struct address routed = member ? address_on_route(member) : address_local(NULL);
    routed = address_is_loopback(routed.text) ? (struct address){0} : address_with_port(routed.text, port);
    return address_watch_decide(watch, &tree->options.self, &present, routed, pool);
}

void address_watch_publish(struct address_watch *watch, const struct tree *tree, struct net *net)
{
    const struct node *self = &tree->options.self;
    const struct graph *graph = tree->peers.graph ? tree->peers.graph : tree->peers.last_graph;
    uint64_t state = graph ? hash_pair(graph->epoch, (uint64_t)graph->record->version) : 0;
    state = hash_pair(state, hash_text(self->address));
    for (size_t i = 0; i < self->interfaces_count; i++)
        state = hash_pair(state, hash_text(self->interfaces[i]));
    if (state != watch->published)
        net_publish(net, self, graph ? graph->nodes : NULL, graph ? graph->count : 0);
    watch->published = state;
}
