#include "tree/join.h"

#include "tree/reachability.h"

enum { RECALLED_PER_ROUND = 16, MOST_RECALLED = 128, LEAST_MISSED_CALLS = 3 };
#define FIRST_ROUND_US (50 * MILLISECOND)
#define SLOWEST_ROUND_US SECOND
/* How long a node that was not told to join looks for its old grid. If that turns up later, they merge. */
#define SEARCH_US (2 * SECOND)

/* An address at which the grid may be found. */
struct candidate {
    char *address;
    bool is_seed; /* the user gave it with --join */
    bool is_lead; /* a member named it as the root */
    bool is_dead_end;
    bool is_member; /* it has answered from within a tree */
    bool is_other_version;
    bool explained;
    int64_t asked_at;
    int64_t unanswered_since; /* 0 if it has answered or refused since it was last asked */
    int64_t witness_since;    /* when the root first named it as a witness; else 0 */
    bool told_unreached;
};

struct joining {
    struct peers *peers;
    const struct tree_options *options;
    bool has_been_member;
    const bool *has_work;
    char *refusal;
    VEC(struct candidate) candidates;
    size_t turn;
    int64_t began_at, round_at;
    int64_t give_up_at;      /* when it founds a tree of its own */
    int64_t patience_us;     /* the time that it gives a grid that it expects to find */
    int64_t answered_at;     /* 0 until a member of some tree has answered */
    int64_t uninvited_since; /* the root hears us, but its calls do not come */
    int missed_calls;
    bool told_quarantined, told_uninvited;
    bool has_met_other_version;
    bool is_hidden; /* it has stopped waiting for the root's calls */
};

static struct candidate *find(struct joining *joining, const char *address)
{
    vec_each (candidate, &joining->candidates)
        if (!strcmp(candidate->address, address))
            return candidate;
    return NULL;
}

/* NULL for our own address. */
static struct candidate *add(struct joining *joining, const char *address)
{
    if (!*address || relay_is_hidden(address) || !strcmp(address, joining->options->self.address))
        return NULL;
    if (!find(joining, address))
        vec_push(&joining->candidates,
                 (struct candidate){.address = mem_text(address), .asked_at = INT64_MIN / 2});
    return find(joining, address);
}

static void add_seed(struct joining *joining, const char *address)
{
    struct candidate *candidate = add(joining, address);
    if (candidate)
        candidate->is_seed = true;
}

struct joining *joining_create(struct peers *peers, const struct tree_options *options, bool has_been_member,
                               const bool *has_work, const char *first_address)
{
    struct joining *joining = mem_zeroed(1, sizeof *joining);
    *joining = (struct joining){
        .peers = peers, .options = options, .has_been_member = has_been_member, .has_work = has_work};
    struct candidate *lead = first_address ? add(joining, first_address) : NULL;
    if (lead)
        lead->is_lead = true;
    for (size_t i = 0; i < joining->options->seeds_count; i++)
        add_seed(joining, joining->options->seeds[i]);
    if (joining->options->seeds_count && !joining->candidates.count && !joining->has_been_member)
        outbox_log(joining->peers->out,
                   "waiting for the grid, but --join names only this node; start the first node without it");
    const struct graph *last = joining->peers->last_graph;
    for (size_t i = 0; last && i < last->count && i < MOST_RECALLED; i++)
        add(joining, last->nodes[i].address);
    for (size_t i = 0; last && i < last->record->lost_addresses_count; i++)
        add(joining, last->record->lost_addresses[i]);
    /* At different times, so that after a power cut the first to give up gathers the others. */
    int64_t timeout = last ? last->record->timeout_us : peers_timeout(joining->peers);
    joining->patience_us = timeout + random_below(&joining->peers->out->random, timeout);
    joining->began_at = joining->peers->out->now;
    joining->give_up_at =
        joining->peers->out->now + (joining->options->seeds_count || lead ? joining->patience_us : SEARCH_US);
    outbox_wake(joining->peers->out, joining->peers->out->now);
    return joining;
}

void joining_free(struct joining *joining)
{
    if (!joining)
        return;
    vec_each (candidate, &joining->candidates)
        free(candidate->address);
    vec_free(&joining->candidates);
    free(joining->refusal);
    free(joining);
}

static void send_join(struct joining *joining, struct join join)
{
    join.node = joining->options->self;
    join.node.id = joining->peers->id;
    struct pool pool = {0};
    if (joining->is_hidden)
        reachability_hide(&join.node, &pool);
    struct packet packet = peers_packet(joining->peers, 0, MSG_JOIN, &join);
    packet.header.dials_out = joining->is_hidden;
    outbox_send(joining->peers->out, join.dialled, packet);
    pool_free(&pool);
}

static void ask(struct joining *joining, struct candidate *candidate)
{
    if (joining->peers->out->now - candidate->asked_at < FIRST_ROUND_US)
        return;
    candidate->asked_at = joining->peers->out->now;
    if (!candidate->unanswered_since)
        candidate->unanswered_since = joining->peers->out->now;
    send_join(joining, (struct join){.dialled = candidate->address});
}

static bool is_silent(const struct joining *joining, const struct candidate *candidate, int64_t for_us)
{
    return candidate->unanswered_since && joining->peers->out->now - candidate->unanswered_since > for_us;
}

static void explain(struct joining *joining, struct candidate *candidate, const char *cause)
{
    if (!candidate->explained && (candidate->is_seed || candidate->is_lead))
        outbox_log(joining->peers->out, "waiting for the grid at %s: %s", candidate->address, cause);
    candidate->explained = true;
}

static void ask_around(struct joining *joining)
{
    int64_t waited = joining->peers->out->now - joining->began_at;
    bool has_named = false;
    vec_each (candidate, &joining->candidates) {
        if (!candidate->is_seed && !candidate->is_lead)
            continue;
        has_named = true;
        ask(joining, candidate);
        if ((candidate->is_lead || !joining->answered_at) && is_silent(joining, candidate, SEARCH_US))
            explain(joining, candidate, "no answer; is a firewall in the way?");
    }
    /* Old addresses come second, and rest after a member's answer. The root that it named may be lost, so
     * they are asked again before should_found gives that answer up. */
    int64_t rest_us = min64(SEARCH_US, peers_timeout(joining->peers) / 2);
    if ((has_named && !waited) ||
        (joining->answered_at && joining->peers->out->now - joining->answered_at < rest_us))
        return;
    for (size_t i = 0; i < RECALLED_PER_ROUND && i < joining->candidates.count; i++)
        ask(joining, &joining->candidates.at[joining->turn++ % joining->candidates.count]);
}

static void postpone_founding(struct joining *joining)
{
    joining->give_up_at = joining->peers->out->now + joining->patience_us + SLOWEST_ROUND_US;
}

/* The last node of the old version has the newest checkpoints, so it gets time to come back upgraded. */
static void wait_for_other_versions(struct joining *joining)
{
    vec_each (candidate, &joining->candidates) {
        candidate->is_other_version &= !is_silent(joining, candidate, peers_timeout(joining->peers));
        if (candidate->is_other_version)
            postpone_founding(joining);
    }
}

static bool may_found(const struct joining *joining)
{
    const struct graph *last = joining->peers->last_graph;
    if (!joining->options->seeds_count)
        return true;
    return (joining->has_been_member || (last && *joining->has_work)) &&
           !reachability_was_hidden(last, joining->options->self.address);
}

static bool should_found(struct joining *joining)
{
    bool hopeless = !joining->options->seeds_count && !joining->has_met_other_version;
    if (!may_found(joining))
        return false;
    vec_each (candidate, &joining->candidates)
        hopeless &= candidate->is_dead_end;
    if (joining->answered_at &&
        !outbox_due(joining->peers->out,
                    joining->answered_at + peers_timeout(joining->peers) + SLOWEST_ROUND_US))
        return false;
    return hopeless || outbox_due(joining->peers->out, joining->give_up_at);
}

bool joining_advance(struct joining *joining)
{
    int64_t period =
        clamp64((joining->peers->out->now - joining->began_at) / 4, FIRST_ROUND_US, SLOWEST_ROUND_US);
    wait_for_other_versions(joining);
    if (should_found(joining))
        return true;
    if (outbox_every(joining->peers->out, &joining->round_at, period))
        ask_around(joining);
    return false;
}

const char *joining_refusal(const struct joining *joining)
{
    return joining->refusal;
}

static void on_uninvited(struct joining *joining, const char *root_address)
{
    char *cause = mem_format("the root at %s cannot reach this node at %s. Open that port, or give the "
                             "right address with --advertise",
                             root_address, joining->options->self.address);
    if (!joining->has_been_member) {
        joining->refusal = mem_text(cause);
    } else if (!joining->told_uninvited) {
        joining->told_uninvited = true;
        outbox_log(joining->peers->out, "waiting to join again: %s", cause);
    }
    free(cause);
}

static void hide(struct joining *joining, const char *root_address)
{
    if (!joining->is_hidden)
        outbox_log(joining->peers->out,
                   "the root at %s cannot dial this node at %s, so it joins as one that only dials out",
                   root_address, joining->options->self.address);
    joining->is_hidden = true;
    send_join(joining, (struct join){.dialled = root_address});
}

static void on_root_answer(struct joining *joining, const struct join_reply *reply)
{
    bool may_hide = !joining->options->address_is_given;
    int64_t patience_us =
        may_hide ? min64(SEARCH_US, peers_timeout(joining->peers)) : peers_timeout(joining->peers);
    if (*reply->quarantined) {
        if (!joining->told_quarantined)
            outbox_log(joining->peers->out, "the grid keeps this node out for now: %s", reply->quarantined);
        joining->told_quarantined = true;
        joining->missed_calls = 0;
    } else if (!joining->missed_calls++) {
        joining->uninvited_since = joining->peers->out->now;
    } else if (joining->missed_calls > LEAST_MISSED_CALLS &&
               joining->peers->out->now - joining->uninvited_since > patience_us) {
        (may_hide ? hide : on_uninvited)(joining, reply->root_address);
    }
}

/* A node that got in without reaching the other members would hold up their jobs. */
static void ask_witness(struct joining *joining, struct candidate *witness, const char *root_address)
{
    if (!witness->witness_since)
        witness->witness_since = joining->peers->out->now;
    ask(joining, witness);
    if (witness->told_unreached || joining->peers->out->now - witness->witness_since <= SEARCH_US)
        return;
    witness->told_unreached = true;
    outbox_log(joining->peers->out, "waiting to join: this node cannot reach the member at %s; %s",
               witness->address,
               graph_is_loopback(witness->address)
                   ? "start that one without a loopback address in --listen or --advertise"
                   : "a node must be able to dial every member that the root can");
    send_join(joining, (struct join){.dialled = root_address, .unreached = witness->address});
}

/* NULL for our own address. */
static struct candidate *add_lead(struct joining *joining, const char *root_address)
{
    struct candidate *candidate = add(joining, root_address);
    if (candidate)
        candidate->is_lead = true;
    return candidate;
}

static void on_invitation(struct joining *joining, const struct join_reply *reply)
{
    joining->missed_calls = 0;
    add_lead(joining, reply->root_address); /* so that the log names it, should the acceptance not arrive */
    struct candidate *witness = add(joining, reply->witness);
    if (witness && !witness->is_member)
        ask_witness(joining, witness, reply->root_address);
    else
        send_join(joining, (struct join){.dialled = reply->root_address, .invited = true});
}

static void note_answer(struct candidate *candidate, bool is_member)
{
    candidate->is_member = is_member;
    candidate->is_dead_end = !is_member;
    candidate->is_other_version = false;
    candidate->unanswered_since = 0;
}

void joining_describe(const struct joining *joining, struct join_reply *reply)
{
    vec_each (candidate, &joining->candidates)
        if (candidate->is_other_version)
            reply->awaited = candidate->address;
    if (joining->peers->last_graph && may_found(joining)) {
        reply->last_term = joining->peers->last_graph->record->term;
        reply->last_version = joining->peers->last_graph->record->version;
    }
}

/* A node that left the old grid later knows more of its members, and has newer checkpoints to go on from. */
static void on_other_joiner(struct joining *joining, const struct join_reply *reply)
{
    struct candidate *awaited = add(joining, reply->awaited);
    if (awaited && !awaited->is_other_version)
        ask(joining, awaited);
    if (!joining->peers->last_graph || !joining->has_met_other_version)
        return;
    const struct graph_record *own = joining->peers->last_graph->record;
    if (reply->last_term != own->term ? reply->last_term > own->term : reply->last_version > own->version)
        postpone_founding(joining);
}

void joining_on_reply(struct joining *joining, const struct join_reply *reply)
{
    struct candidate *asked = find(joining, reply->dialled);
    if (asked)
        note_answer(asked, *reply->root_address);
    if (!*reply->root_address) {
        if (asked && joining->peers->out->now - joining->began_at > SEARCH_US)
            explain(joining, asked, "that node is looking for the grid too");
        on_other_joiner(joining, reply);
        return;
    }
    joining->answered_at = joining->peers->out->now;
    if (reply->invites) {
        on_invitation(joining, reply);
    } else if (reply->from_root) {
        on_root_answer(joining, reply);
    } else {
        struct candidate *root = add_lead(joining, reply->root_address);
        if (root)
            ask(joining, root);
    }
}

static void give_up(struct joining *joining, const char *address, const char *cause)
{
    joining->refusal = mem_format("cannot join the grid at %s: %s", address, cause);
}

void joining_on_down(struct joining *joining, const char *address, const char *cause, bool rejected)
{
    struct candidate *candidate = find(joining, address);
    if (!candidate)
        return;
    note_answer(candidate, false);
    if (rejected && candidate->is_seed && !joining->has_been_member)
        give_up(joining, address, cause);
    else
        explain(joining, candidate, cause);
}

void joining_on_other_version(struct joining *joining, const char *address, const char *cause)
{
    struct candidate *candidate = find(joining, address);
    if (!candidate)
        return;
    if (candidate->is_seed && !joining->peers->last_graph) {
        give_up(joining, address, cause);
        return;
    }
    if (!candidate->is_other_version)
        outbox_log(joining->peers->out, "waiting until the node at %s is upgraded or stopped: %s", address,
                   cause);
    note_answer(candidate, false);
    candidate->is_other_version = joining->has_met_other_version = true;
}
