/* A node outside any tree: it asks the addresses that it knows, and founds a tree if none leads to one.
 * It founds none while one of them answers in another protocol version: that is its grid, halfway through an
 * upgrade, and a second tree would run the same jobs again. */
#include "tree/internal.h"

enum { RECALLED_PER_ROUND = 16, MOST_RECALLED = 128, LEAST_MISSED_CALLS = 3 };
#define FIRST_ROUND_US (50 * MILLISECOND)
#define SLOWEST_ROUND_US SECOND
/* How long a node that was not told to join looks for its old grid. If that turns up later, they merge. */
#define SEARCH_US (2 * SECOND)

/* An address at which the grid may be found. */
struct door {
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
    VEC(struct door) doors;
    size_t turn;
    int64_t began_at, round_at;
    int64_t give_up_at;      /* when it founds a tree of its own */
    int64_t patience_us;     /* the time that it gives a grid that it expects to find */
    int64_t guided_at;       /* 0 until a member of some tree has answered */
    int64_t uninvited_since; /* the root hears us, but its calls do not come */
    int missed_calls;
    bool told_quarantined, told_uninvited;
    bool has_met_other_version;
};

static struct door *find(struct joining *joining, const char *address)
{
    vec_each (door, &joining->doors)
        if (!strcmp(door->address, address))
            return door;
    return NULL;
}

/* NULL for our own address. */
static struct door *add(const struct tree *tree, struct joining *joining, const char *address)
{
    if (!*address || !strcmp(address, tree->options.self.address))
        return NULL;
    if (!find(joining, address))
        vec_push(&joining->doors, (struct door){.address = mem_text(address), .asked_at = INT64_MIN / 2});
    return find(joining, address);
}

static void add_seed(const struct tree *tree, struct joining *joining, const char *address)
{
    struct door *door = add(tree, joining, address);
    if (door)
        door->is_seed = true;
}

struct joining *joining_create(struct tree *tree, const char *first_address)
{
    struct joining *joining = mem_zeroed(1, sizeof *joining);
    struct door *lead = first_address ? add(tree, joining, first_address) : NULL;
    if (lead)
        lead->is_lead = true;
    for (size_t i = 0; i < tree->options.seeds_count; i++)
        add_seed(tree, joining, tree->options.seeds[i]);
    if (tree->options.seeds_count && !joining->doors.count && !tree->has_been_member)
        outbox_log(tree->out,
                   "waiting for the grid, but --join names only this node; start the first node without it");
    const struct graph *last = tree->last_graph;
    for (size_t i = 0; last && i < last->count && i < MOST_RECALLED; i++)
        add(tree, joining, last->nodes[i].address);
    for (size_t i = 0; last && i < last->record->lost_addresses_count; i++)
        add(tree, joining, last->record->lost_addresses[i]);
    /* At different times, so that after a power cut the first to give up gathers the others. */
    int64_t timeout = last ? last->record->timeout_us : tree_timeout(tree);
    joining->patience_us = timeout + random_below(&tree->out->random, timeout);
    joining->began_at = tree->out->now;
    joining->give_up_at =
        tree->out->now + (tree->options.seeds_count || lead ? joining->patience_us : SEARCH_US);
    outbox_wake(tree->out, tree->out->now);
    return joining;
}

void joining_free(struct joining *joining)
{
    if (!joining)
        return;
    vec_each (door, &joining->doors)
        free(door->address);
    vec_free(&joining->doors);
    free(joining);
}

static void send_join(struct tree *tree, struct join join)
{
    join.node = tree->options.self;
    join.node.id = tree->id;
    outbox_send(tree->out, join.dialled, tree_packet(tree, 0, MSG_JOIN, &join));
}

static void ask(struct tree *tree, struct door *door)
{
    if (tree->out->now - door->asked_at < FIRST_ROUND_US)
        return;
    door->asked_at = tree->out->now;
    if (!door->unanswered_since)
        door->unanswered_since = tree->out->now;
    send_join(tree, (struct join){.dialled = door->address});
}

static bool is_silent(const struct tree *tree, const struct door *door, int64_t for_us)
{
    return door->unanswered_since && tree->out->now - door->unanswered_since > for_us;
}

static void explain(struct tree *tree, struct door *door, const char *cause)
{
    if (!door->explained && (door->is_seed || door->is_lead))
        outbox_log(tree->out, "waiting for the grid at %s: %s", door->address, cause);
    door->explained = true;
}

static void ask_around(struct tree *tree)
{
    struct joining *joining = tree->joining;
    int64_t waited = tree->out->now - joining->began_at;
    bool has_named = false;
    vec_each (door, &joining->doors) {
        if (!door->is_seed && !door->is_lead)
            continue;
        has_named = true;
        ask(tree, door);
        if ((door->is_lead || !joining->guided_at) && is_silent(tree, door, SEARCH_US))
            explain(tree, door, "no answer; is a firewall in the way?");
    }
    /* Old addresses come second, and not at all while a member guides us. */
    if ((has_named && !waited) || (joining->guided_at && tree->out->now - joining->guided_at < SEARCH_US))
        return;
    for (size_t i = 0; i < RECALLED_PER_ROUND && i < joining->doors.count; i++)
        ask(tree, &joining->doors.at[joining->turn++ % joining->doors.count]);
}

static void postpone_founding(struct tree *tree)
{
    tree->joining->give_up_at = tree->out->now + tree->joining->patience_us + SLOWEST_ROUND_US;
}

/* The last node of the old version has the newest checkpoints, so it gets time to come back upgraded. */
static void wait_for_other_versions(struct tree *tree)
{
    struct joining *joining = tree->joining;
    vec_each (door, &joining->doors) {
        door->is_other_version &= !is_silent(tree, door, tree_timeout(tree));
        if (door->is_other_version)
            postpone_founding(tree);
    }
}

static bool may_found(const struct tree *tree)
{
    return !tree->options.seeds_count || tree->has_been_member || (tree->last_graph && tree->has_work);
}

static bool should_found(struct tree *tree)
{
    const struct joining *joining = tree->joining;
    bool hopeless = !tree->options.seeds_count && !joining->has_met_other_version;
    if (!may_found(tree))
        return false;
    vec_each (door, &joining->doors)
        hopeless &= door->is_dead_end;
    if (joining->guided_at &&
        !outbox_due(tree->out, joining->guided_at + tree_timeout(tree) + SLOWEST_ROUND_US))
        return false;
    return hopeless || outbox_due(tree->out, joining->give_up_at);
}

void joining_advance(struct tree *tree)
{
    struct joining *joining = tree->joining;
    int64_t period = clamp64((tree->out->now - joining->began_at) / 4, FIRST_ROUND_US, SLOWEST_ROUND_US);
    wait_for_other_versions(tree);
    if (should_found(tree))
        membership_found(tree);
    else if (outbox_every(tree->out, &joining->round_at, period))
        ask_around(tree);
}

static void on_uninvited(struct tree *tree, const char *root_address)
{
    char *cause = mem_format("the root at %s cannot reach this node at %s. Open that port, or give the "
                             "right address with --advertise",
                             root_address, tree->options.self.address);
    if (!tree->has_been_member) {
        tree_exit(tree, EXIT_NO_GRID, cause);
    } else if (!tree->joining->told_uninvited) {
        tree->joining->told_uninvited = true;
        outbox_log(tree->out, "waiting to join again: %s", cause);
    }
    free(cause);
}

static void on_root_answer(struct tree *tree, const struct join_reply *join_reply)
{
    struct joining *joining = tree->joining;
    if (*join_reply->quarantined) {
        if (!joining->told_quarantined)
            outbox_log(tree->out, "the grid keeps this node out for now: %s", join_reply->quarantined);
        joining->told_quarantined = true;
        joining->missed_calls = 0;
    } else if (!joining->missed_calls++) {
        joining->uninvited_since = tree->out->now;
    } else if (joining->missed_calls > LEAST_MISSED_CALLS &&
               tree->out->now - joining->uninvited_since > tree_timeout(tree)) {
        on_uninvited(tree, join_reply->root_address);
    }
}

/* A node that got in without reaching the other members would hold up their jobs. */
static void ask_witness(struct tree *tree, struct door *witness, const char *root_address)
{
    if (!witness->witness_since)
        witness->witness_since = tree->out->now;
    ask(tree, witness);
    if (witness->told_unreached || tree->out->now - witness->witness_since <= SEARCH_US)
        return;
    witness->told_unreached = true;
    outbox_log(tree->out, "waiting to join: this node cannot reach the member at %s; %s", witness->address,
               reachability_is_loopback(witness->address)
                   ? "start that one without a loopback address in --listen or --advertise"
                   : "every node must be able to dial every other");
    send_join(tree, (struct join){.dialled = root_address, .unreached = witness->address});
}

/* NULL for our own address. */
static struct door *add_lead(struct tree *tree, const char *root_address)
{
    struct door *door = add(tree, tree->joining, root_address);
    if (door)
        door->is_lead = true;
    return door;
}

static void on_invitation(struct tree *tree, const struct join_reply *join_reply)
{
    tree->joining->missed_calls = 0;
    add_lead(tree, join_reply->root_address); /* so that the log names it, should the acceptance not arrive */
    struct door *witness = add(tree, tree->joining, join_reply->witness);
    if (witness && !witness->is_member)
        ask_witness(tree, witness, join_reply->root_address);
    else
        send_join(tree, (struct join){.dialled = join_reply->root_address, .invited = true});
}

static void note_answer(struct door *door, bool is_member)
{
    door->is_member = is_member;
    door->is_dead_end = !is_member;
    door->is_other_version = false;
    door->unanswered_since = 0;
}

void joining_describe(const struct tree *tree, struct join_reply *join_reply)
{
    vec_each (door, &tree->joining->doors)
        if (door->is_other_version)
            join_reply->awaited = door->address;
    if (tree->last_graph && may_found(tree)) {
        join_reply->last_term = tree->last_graph->record->term;
        join_reply->last_version = tree->last_graph->record->version;
    }
}

/* A node that left the old grid later knows more of its members, and has newer checkpoints to go on from. */
static void on_fellow_seeker(struct tree *tree, const struct join_reply *join_reply)
{
    struct door *awaited = add(tree, tree->joining, join_reply->awaited);
    if (awaited && !awaited->is_other_version)
        ask(tree, awaited);
    if (!tree->last_graph || !tree->joining->has_met_other_version)
        return;
    const struct graph_record *own = tree->last_graph->record;
    if (join_reply->last_term != own->term ? join_reply->last_term > own->term
                                           : join_reply->last_version > own->version)
        postpone_founding(tree);
}

void joining_on_join_reply(struct tree *tree, const struct join_reply *join_reply)
{
    struct joining *joining = tree->joining;
    struct door *asked = find(joining, join_reply->dialled);
    if (asked)
        note_answer(asked, *join_reply->root_address);
    if (!*join_reply->root_address) {
        if (asked && tree->out->now - joining->began_at > SEARCH_US)
            explain(tree, asked, "that node is looking for the grid too");
        on_fellow_seeker(tree, join_reply);
        return;
    }
    joining->guided_at = tree->out->now;
    if (join_reply->invites) {
        on_invitation(tree, join_reply);
    } else if (join_reply->from_root) {
        on_root_answer(tree, join_reply);
    } else {
        struct door *root = add_lead(tree, join_reply->root_address);
        if (root)
            ask(tree, root);
    }
}

static void give_up(struct tree *tree, const char *address, const char *cause)
{
    char *refusal = mem_format("cannot join the grid at %s: %s", address, cause);
    tree_exit(tree, EXIT_NO_GRID, refusal);
    free(refusal);
}

void joining_on_down(struct tree *tree, const char *address, const char *cause, bool rejected)
{
    struct door *door = find(tree->joining, address);
    if (!door)
        return;
    note_answer(door, false);
    if (rejected && door->is_seed && !tree->has_been_member)
        give_up(tree, address, cause);
    else
        explain(tree, door, cause);
}

void joining_on_other_version(struct tree *tree, const char *address, const char *cause)
{
    struct door *door = find(tree->joining, address);
    if (!door)
        return;
    if (door->is_seed && !tree->last_graph) {
        give_up(tree, address, cause);
        return;
    }
    if (!door->is_other_version)
        outbox_log(tree->out, "waiting until the node at %s is upgraded or stopped: %s", address, cause);
    note_answer(door, false);
    door->is_other_version = tree->joining->has_met_other_version = true;
}
