#include "net/search.h"

#include "base/random.h"
#include "base/units.h"
#include "os/clock.h"

#include <assert.h>

/* The first way is the one that the user or the node chose, and may be the faster network. So the others are
 * tried only if nothing takes the call there at once, or if what took it stays mute. */
#define HEAD_START_US (100 * MILLISECOND)
#define ROUND_US (2 * SECOND)

enum {
    MOST_CANDIDATES = ADDRESS_MAX_INTERFACES + 2,
    MOST_HELD = 4096, /* more than the windows of a stream */
};

struct held {
    enum lane lane;
    struct packet packet;
};

struct search {
    struct address address;
    struct candidate candidates[MOST_CANDIDATES];
    size_t candidates_count;
    struct candidate *direct; /* the one that dials `address` itself */
    VEC(struct held) held;
    bool consults;
    int64_t began_at, round_at; /* the second is 0 while only the first candidate is dialled */
};

static struct candidate *find_candidate(struct search *search, const char *endpoint)
{
    for (struct candidate *candidate = search->candidates;
         candidate < search->candidates + search->candidates_count; candidate++)
        if (!strcmp(candidate->endpoint.text, endpoint))
            return candidate;
    return NULL;
}

static void add_candidate(struct search *search, struct address endpoint)
{
    if (search->candidates_count < MOST_CANDIDATES && !find_candidate(search, endpoint.text) &&
        address_is_numeric(endpoint.text))
        search->candidates[search->candidates_count++] = (struct candidate){.endpoint = endpoint};
}

struct search *search_find(const struct searches *searches, const char *address)
{
    return map_get(&searches->by_address, hash_text(address));
}

void search_begin(struct searches *searches, const struct directory_entry *entry, bool is_client)
{
    assert(!search_find(searches, entry->address.text) && !peer_find(searches->peers, entry->address.text));
    struct search *search = mem_zeroed(1, sizeof *search);
    search->address = entry->address;
    search->began_at = clock_now();
    /* A client keeps to the address that it was given. A node's halos belong on the advertised network. */
    if (is_client)
        add_candidate(search, entry->met_at);
    add_candidate(search, entry->address);
    search->direct = find_candidate(search, entry->address.text);
    assert(search->direct);
    vec_push(&searches->all, search);
    map_put(&searches->by_address, hash_text(search->address.text), search);
    buf_ref(searches->peers->unsent); /* net_free waits for held packets as for queued ones */
    peer_try(searches->peers, search->address.text, search->candidates);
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

void search_end(struct searches *searches, struct search *search)
{
    if (!search)
        return;
    for (struct candidate *candidate = search->candidates;
         candidate < search->candidates + search->candidates_count; candidate++)
        if (candidate->peer)
            peer_close(searches->peers, candidate->peer);
    vec_each (held, &search->held)
        packet_unref(&held->packet);
    vec_free(&search->held);
    for (size_t i = searches->all.count; i-- > 0;)
        if (searches->all.at[i] == search)
            vec_remove(&searches->all, i);
    map_remove(&searches->by_address, hash_text(search->address.text));
    assert(searches->all.count == searches->by_address.count);
    buf_unref(searches->peers->unsent);
    free(search);
}

static void succeed(struct searches *searches, struct search *search, struct candidate *candidate)
{
    const char *address = search->address.text;
    peer_adopt(searches->peers, candidate->peer);
    candidate->peer = NULL;
    if (search->consults)
        peer_consult(searches->peers, peer_find(searches->peers, address));
    vec_each (held, &search->held) {
        struct peer *peer = peer_find(searches->peers, address);
        if (peer)
            peer_send(searches->peers, peer, held->lane, &held->packet);
    }
    search_end(searches, search);
}

/* The outcome is what dialling the address alone would have given, unless a candidate knows better. */
static void give_up(struct searches *searches, struct search *search, struct candidate *deciding)
{
    for (struct candidate *candidate = search->candidates;
         candidate < search->candidates + search->candidates_count; candidate++)
        if (candidate->state == CANDIDATE_FAILED && candidate->failure == NET_OTHER_VERSION)
            deciding = candidate;
    if (deciding->state == CANDIDATE_MET_OTHER) {
        succeed(searches, search, deciding);
        return;
    }
    assert(deciding->state == CANDIDATE_FAILED);
    poller_push_event(searches->peers->poller, (struct net_event){.kind = deciding->failure,
                                                                  .address = search->address.text,
                                                                  .text = deciding->cause});
    search_end(searches, search);
}

static bool has_ended(const struct candidate *candidate)
{
    return candidate->state == CANDIDATE_MET_OTHER || candidate->state == CANDIDATE_FAILED;
}

static void begin_round(struct searches *searches, struct search *search, const struct directory_entry *entry)
{
    search->round_at = clock_now();
    if (entry) {
        add_candidate(search, entry->met_at);
        for (size_t i = 0; i < entry->interfaces_count; i++)
            add_candidate(search, entry->interfaces[i]);
    }
    for (struct candidate *candidate = search->candidates;
         candidate < search->candidates + search->candidates_count; candidate++)
        if (candidate->state == CANDIDATE_IDLE ||
            (candidate->state == CANDIDATE_FAILED && candidate != search->direct))
            peer_try(searches->peers, search->address.text, candidate);
}

/* A way that has worked, or on which the call was taken, may just lead to a node that is stopped: that is
 * silence, and the caller's to time out. Other silent ways get one round. */
static bool may_still_answer(const struct search *search, const struct candidate *proven)
{
    bool is_round_over = clock_now() >= search->round_at + ROUND_US;
    for (const struct candidate *candidate = search->candidates;
         candidate < search->candidates + search->candidates_count; candidate++)
        if (candidate->state == CANDIDATE_CALLING &&
            (!is_round_over || candidate == search->direct || candidate == proven ||
             peer_has_connected(candidate->peer)))
            return true;
    return false;
}

static int64_t next_round_at(const struct search *search)
{
    const struct candidate *first = search->candidates;
    if (search->round_at)
        return search->round_at + ROUND_US;
    return has_ended(first) ? 0
                            : search->began_at + (peer_has_connected(first->peer) ? ROUND_US : HEAD_START_US);
}

/* Returns false once the search has ended. */
static bool conclude(struct searches *searches, struct search *search, struct directory_entry *entry)
{
    for (struct candidate *candidate = search->candidates;
         candidate < search->candidates + search->candidates_count; candidate++) {
        if (candidate->state != CANDIDATE_FOUND)
            continue;
        if (entry)
            entry->proven = candidate->endpoint;
        succeed(searches, search, candidate);
        return false;
    }
    struct candidate *proven = entry ? find_candidate(search, entry->proven.text) : NULL;
    /* A crash must be noticed at once, however many of the node's other addresses are silent. */
    bool has_gone = proven && proven->state == CANDIDATE_FAILED;
    if (!has_gone && (!search->round_at || may_still_answer(search, proven)))
        return true;
    if (entry)
        entry->proven = (struct address){0};
    give_up(searches, search, has_gone ? proven : search->direct);
    return false;
}

static int64_t advance(struct searches *searches, struct search *search)
{
    struct directory_entry *entry = directory_find(searches->peers->directory, search->address.text);
    if (!conclude(searches, search, entry))
        return NEVER;
    if (clock_now() < next_round_at(search))
        return next_round_at(search);
    begin_round(searches, search, entry);
    return conclude(searches, search, entry) ? next_round_at(search) : NEVER;
}

int64_t searches_advance(struct searches *searches)
{
    int64_t deadline = NEVER;
    for (size_t i = searches->all.count; i-- > 0;)
        deadline = min64(deadline, advance(searches, searches->all.at[i]));
    return deadline;
}

void searches_end_all(struct searches *searches)
{
    while (searches->all.count)
        search_end(searches, *vec_last(&searches->all));
}

void searches_free(struct searches *searches)
{
    searches_end_all(searches);
    vec_free(&searches->all);
    map_free(&searches->by_address);
}
