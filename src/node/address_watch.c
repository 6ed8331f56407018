#include "node/address_watch.h"

#include "os/clock.h"

/* Well within any timeout that suits a network with DHCP, and no more often than an idle node's heartbeats.
 */
#define LOOK_GAP_US SECOND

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
static void follow_advertised(struct locator *locator, const struct node *self,
                              const struct interfaces *present)
{
    if (!strcmp(locator->advertised.text, self->address))
        return;
    locator->advertised = address_of(self->address);
    bool is_stopgap = chooses_its_address(self) && address_is_loopback(self->address);
    bool is_local = has(present, self->address) || has(&locator->present, self->address);
    locator->home = is_stopgap || is_local ? locator->advertised : (struct address){0};
}

static const char *warn_of_loss(const struct locator *locator, const struct node *self,
                                const struct interfaces *present, struct pool *pool)
{
    const char *lost = chooses_its_address(self) || address_is_wildcard(locator->bound.text)
                           ? self->address
                           : locator->bound.text;
    if (!has(&locator->present, lost) || has(present, lost))
        return NULL;
    return pool_format(
        pool, "this machine no longer has the address %s; %s", lost,
        chooses_its_address(self)
            ? "waiting for another that leads to the grid"
            : "no other node can reach this one until it is back, or --listen and --advertise are changed");
}

struct relocation locator_decide(struct locator *locator, const struct node *self,
                                 const struct interfaces *present, struct address routed, struct pool *pool)
{
    struct relocation found = {0};
    follow_advertised(locator, self, present);
    bool is_away = *locator->home.text && !has(present, locator->home.text);
    if (chooses_its_address(self) && *locator->home.text)
        locator->advertised = !is_away ? locator->home : *routed.text ? routed : locator->advertised;
    if (!strcmp(locator->advertised.text, self->address))
        found.warning = warn_of_loss(locator, self, present, pool);
    locator->present = *present;
    /* An address often comes back after a moment offline, and its connections then carry on. */
    if (!*routed.text && is_away)
        return found;
    found.breaks_connections = *routed.text && lacks_any(present, &locator->used);
    if (*routed.text)
        locator->used = *present;
    struct listing listing = address_listing(locator->advertised.text, present, pool),
                   own = node_listing(self);
    if (chooses_its_address(self) && codec_hash(&listing_codec, &listing) != codec_hash(&listing_codec, &own))
        found.listing = pool_copy(pool, &listing, 1, sizeof listing);
    return found;
}

/* Another machine of the grid, or NULL if none is known. */
static const char *remote_member(const struct locator *locator, const struct tree *tree)
{
    const struct chart *chart = tree->chart ? tree->chart : tree->last_chart;
    struct address own = address_with_port(tree->options.self.address, 0),
                   home = address_with_port(locator->home.text, 0);
    size_t nodes = chart ? chart->count : 0;
    for (size_t i = 0; i < nodes + tree->options.seeds_count; i++) {
        const char *address = i < nodes ? chart->nodes[i].address : tree->options.seeds[i - nodes];
        struct address host = address_with_port(address, 0);
        if (*host.text && !address_is_loopback(address) && strcmp(host.text, own.text) != 0 &&
            strcmp(host.text, home.text) != 0)
            return address;
    }
    return NULL;
}

struct relocation locator_look(struct locator *locator, const struct tree *tree, struct pool *pool)
{
    int port = address_port(locator->bound.text);
    struct interfaces present;
    locator->look_at = clock_now() + LOOK_GAP_US;
    if (!address_list_interfaces(port, &present))
        return (struct relocation){0};
    const char *member = remote_member(locator, tree);
    struct address routed = member ? address_on_route(member) : address_local(NULL);
    routed = address_is_loopback(routed.text) ? (struct address){0} : address_with_port(routed.text, port);
    return locator_decide(locator, &tree->options.self, &present, routed, pool);
}

void locator_publish(struct locator *locator, const struct tree *tree, struct net *net)
{
    const struct node *self = &tree->options.self;
    const struct chart *chart = tree->chart ? tree->chart : tree->last_chart;
    uint64_t state = chart ? hash_pair(chart->epoch, (uint64_t)chart->graph->version) : 0;
    state = hash_pair(state, hash_text(self->address));
    for (size_t i = 0; i < self->interfaces_count; i++)
        state = hash_pair(state, hash_text(self->interfaces[i]));
    if (state != locator->published)
        net_publish(net, self, chart ? chart->nodes : NULL, chart ? chart->count : 0);
    locator->published = state;
}
