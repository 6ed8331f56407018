#include "net/search.h"

#include "base/random.h"
#include "base/units.h"
#include "net/peer.h"
#include "os/clock.h"

#include <assert.h>

/* The first way is the one that the user or the node chose, and may be the faster network. So the others are
 * tried only if nothing takes the call there at once, or if what took it stays mute. */
#define HEAD_START_US (100 * MILLISECOND)
#define ROUND_US (2 * SECOND)

enum {
    MOST_SCOUTS = ADDRESS_MAX_INTERFACES + 2,
    MOST_HELD = 4096, /* more than the windows of a stream */
};

enum scout_state { SCOUT_IDLE, SCOUT_CALLING, SCOUT_FOUND, SCOUT_MET_OTHER, SCOUT_FAILED };

struct scout {
    struct address endpoint;
    const struct search *search;
    struct peer *peer; /* NULL while idle, and once failed */
    enum scout_state state;
    enum net_event_kind failure;
    char cause[CAUSE_BYTES];
};

struct held {
    enum lane lane;
    struct packet packet;
};

struct search {
    struct address address;
    struct scout scouts[MOST_SCOUTS];
    size_t scouts_count;
    struct scout *direct; /* the one that dials `address` itself */
    VEC(struct held) held;
    bool consults;
    int64_t began_at, round_at; /* the second is 0 while only the first scout is out */
};

static struct scout *find_scout(struct search *search, const char *endpoint)
{
    for (struct scout *scout = search->scouts; scout < search->scouts + search->scouts_count; scout++)
        if (!strcmp(scout->endpoint.text, endpoint))
            return scout;
    return NULL;
}

static void add_scout(struct search *search, struct address endpoint)
{
    if (search->scouts_count < MOST_SCOUTS && !find_scout(search, endpoint.text) &&
        address_is_numeric(endpoint.text))
        search->scouts[search->scouts_count++] = (struct scout){.endpoint = endpoint, .search = search};
}

static void send_out(struct net *net, struct scout *scout)
{
    assert(!scout->peer);
    struct packet who = directory_make_who(&net->directory, false);
    scout->state = SCOUT_CALLING;
    scout->peer = peer_create(net, scout->search->address.text, scout->endpoint.text, scout);
    peer_send(net, scout->peer, LANE_CONTROL, &who);
    packet_unref(&who);
}

struct search *search_find(const struct net *net, const char *address)
{
    return map_get(&net->searches_by_address, hash_text(address));
}

struct search *search_begin(struct net *net, const struct directory_entry *entry)
{
    assert(!search_find(net, entry->address.text) && !peer_find(net, entry->address.text));
    struct search *search = mem_zeroed(1, sizeof *search);
    search->address = entry->address;
    search->began_at = clock_now();
    /* A client keeps to the address that it was given. A node's halos belong on the advertised network. */
    if (!net->router.socket)
        add_scout(search, entry->met_at);
    add_scout(search, entry->address);
    search->direct = find_scout(search, entry->address.text);
    assert(search->direct);
    vec_push(&net->searches, search);
    map_put(&net->searches_by_address, hash_text(search->address.text), search);
    buf_ref(net->ticket); /* net_free waits for held packets as for queued ones */
    send_out(net, search->scouts);
    return search;
}

void search_hold(struct search *search, enum lane lane, const struct packet *packet)
{
    if (search->held.count < MOST_HELD)
        vec_push(&search->held, (struct held){.lane = lane, .packet = packet_ref(packet)});
}

void search_consult(struct search *search)
{
    search->consults = true;
}

void search_end(struct net *net, struct search *search)
{
    if (!search)
        return;
    for (struct scout *scout = search->scouts; scout < search->scouts + search->scouts_count; scout++)
        if (scout->peer)
            peer_close(net, scout->peer);
    vec_each (held, &search->held)
        packet_unref(&held->packet);
    vec_free(&search->held);
    for (size_t i = net->searches.count; i-- > 0;)
        if (net->searches.at[i] == search)
            vec_remove(&net->searches, i);
    map_remove(&net->searches_by_address, hash_text(search->address.text));
    assert(net->searches.count == net->searches_by_address.count);
    buf_unref(net->ticket);
    free(search);
}

void scout_on_answer(struct scout *scout, const char *address)
{
    scout->state = strcmp(address, scout->search->address.text) ? SCOUT_MET_OTHER : SCOUT_FOUND;
}

void scout_on_loss(struct scout *scout, enum net_event_kind kind, const char *cause)
{
    scout->peer = NULL;
    scout->state = SCOUT_FAILED;
    scout->failure = kind;
    snprintf(scout->cause, sizeof scout->cause, "%s", cause);
}

static void succeed(struct net *net, struct search *search, struct scout *scout)
{
    const char *address = search->address.text;
    peer_adopt(net, scout->peer);
    scout->peer = NULL;
    if (search->consults)
        net_consult(net, address);
    vec_each (held, &search->held) {
        struct peer *peer = peer_find(net, address);
        if (peer)
            peer_send(net, peer, held->lane, &held->packet);
    }
    search_end(net, search);
}

/* The outcome is what dialling the address alone would have given, unless a scout knows better. */
static void give_up(struct net *net, struct search *search, struct scout *telling)
{
    for (struct scout *scout = search->scouts; scout < search->scouts + search->scouts_count; scout++)
        if (scout->state == SCOUT_FAILED && scout->failure == NET_OTHER_VERSION)
            telling = scout;
    if (telling->state == SCOUT_MET_OTHER) {
        succeed(net, search, telling);
        return;
    }
    assert(telling->state == SCOUT_FAILED);
    net_report(net, (struct net_event){
                        .kind = telling->failure, .address = search->address.text, .text = telling->cause});
    search_end(net, search);
}

static bool has_ended(const struct scout *scout)
{
    return scout->state == SCOUT_MET_OTHER || scout->state == SCOUT_FAILED;
}

static void begin_round(struct net *net, struct search *search, const struct directory_entry *entry)
{
    search->round_at = clock_now();
    if (entry) {
        add_scout(search, entry->met_at);
        for (size_t i = 0; i < entry->interfaces_count; i++)
            add_scout(search, entry->interfaces[i]);
    }
    for (struct scout *scout = search->scouts; scout < search->scouts + search->scouts_count; scout++)
        if (scout->state == SCOUT_IDLE || (scout->state == SCOUT_FAILED && scout != search->direct))
            send_out(net, scout);
}

/* A way that has worked, or on which the call was taken, may just lead to a node that is stopped: that is
 * silence, and the caller's to time out. Other silent ways get one round. */
static bool has_hope(const struct search *search, const struct scout *proven)
{
    bool is_round_over = clock_now() >= search->round_at + ROUND_US;
    for (const struct scout *scout = search->scouts; scout < search->scouts + search->scouts_count; scout++)
        if (scout->state == SCOUT_CALLING &&
            (!is_round_over || scout == search->direct || scout == proven || scout->peer->has_connected))
            return true;
    return false;
}

static int64_t next_round_at(const struct search *search)
{
    const struct scout *first = search->scouts;
    if (search->round_at)
        return search->round_at + ROUND_US;
    return has_ended(first) ? 0 : search->began_at + (first->peer->has_connected ? ROUND_US : HEAD_START_US);
}

/* Returns false once the search has ended. */
static bool conclude(struct net *net, struct search *search, struct directory_entry *entry)
{
    for (struct scout *scout = search->scouts; scout < search->scouts + search->scouts_count; scout++) {
        if (scout->state != SCOUT_FOUND)
            continue;
        if (entry)
            entry->proven = scout->endpoint;
        succeed(net, search, scout);
        return false;
    }
    struct scout *proven = entry ? find_scout(search, entry->proven.text) : NULL;
    /* A crash must be noticed at once, however many of the node's other addresses are silent. */
    bool has_gone = proven && proven->state == SCOUT_FAILED;
    if (!has_gone && (!search->round_at || has_hope(search, proven)))
        return true;
    if (entry)
        entry->proven = (struct address){0};
    give_up(net, search, has_gone ? proven : search->direct);
    return false;
}

static int64_t advance(struct net *net, struct search *search)
{
    struct directory_entry *entry = directory_find(&net->directory, search->address.text);
    if (!conclude(net, search, entry))
        return NEVER;
    if (clock_now() < next_round_at(search))
        return next_round_at(search);
    begin_round(net, search, entry);
    return conclude(net, search, entry) ? next_round_at(search) : NEVER;
}

int64_t searches_advance(struct net *net)
{
    int64_t deadline = NEVER;
    for (size_t i = net->searches.count; i-- > 0;)
        deadline = min64(deadline, advance(net, net->searches.at[i]));
    return deadline;
}
