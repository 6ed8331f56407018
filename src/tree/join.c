/* A node outside any tree: it asks the addresses that it knows, and founds a tree if none leads to one. */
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
    bool explained;
    int64_t asked_at;
};

struct joining {
    VEC(struct door) doors;
    size_t turn;
    int64_t began_at, round_at;
    int64_t give_up_at;      /* when it founds a tree of its own */
    int64_t guided_at;       /* 0 until a member of some tree has answered */
    int64_t uninvited_since; /* the root hears us, but its calls do not come */
    int missed_calls;
    bool told_benched;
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
        vec_push(&joining->doors, (struct door){mem_text(address), .asked_at = INT64_MIN / 2});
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
    const struct chart *last = tree->last_chart;
    for (size_t i = 0; last && i < last->count && i < MOST_RECALLED; i++)
        add(tree, joining, last->nodes[i].address);
    for (size_t i = 0; last && i < last->graph->strays_count; i++)
        add(tree, joining, last->graph->strays[i]);
    /* At different times, so that after a power cut the first to give up gathers the others. */
    int64_t timeout = last ? last->graph->timeout_us : tree_timeout(tree);
    int64_t patience = timeout + random_below(&tree->out->random, timeout);
    joining->began_at = tree->out->now;
    joining->give_up_at = tree->out->now + (tree->options.seeds_count || lead ? patience : SEARCH_US);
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

static void send_join(struct tree *tree, const char *address, bool invited)
{
    struct join join = {tree->options.self, address, invited};
    join.node.id = tree->id;
    outbox_send(tree->out, address, tree_packet(tree, 0, MSG_JOIN, &join));
}

static void ask(struct tree *tree, struct door *door)
{
    if (tree->out->now - door->asked_at < FIRST_ROUND_US)
        return;
    door->asked_at = tree->out->now;
    send_join(tree, door->address, false);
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
        if (!joining->guided_at && waited > SEARCH_US)
            explain(tree, door, "no answer; is a firewall in the way?");
    }
    /* Old addresses come second, and not at all while a member guides us. */
    if ((has_named && !waited) || (joining->guided_at && tree->out->now - joining->guided_at < SEARCH_US))
        return;
    for (size_t i = 0; i < RECALLED_PER_ROUND && i < joining->doors.count; i++)
        ask(tree, &joining->doors.at[joining->turn++ % joining->doors.count]);
}

static bool should_found(struct tree *tree)
{
    const struct joining *joining = tree->joining;
    bool told = tree->options.seeds_count, hopeless = !told;
    if (told && !tree->has_been_member && !(tree->last_chart && tree->has_work))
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
    if (should_found(tree))
        govern_found(tree);
    else if (outbox_every(tree->out, &joining->round_at, period))
        ask_around(tree);
}

static void on_root_answer(struct tree *tree, const struct guide *guide)
{
    struct joining *joining = tree->joining;
    if (*guide->benched) {
        if (!joining->told_benched)
            outbox_log(tree->out, "the grid keeps this node out for now: %s", guide->benched);
        joining->told_benched = true;
        joining->missed_calls = 0;
    } else if (!joining->missed_calls++) {
        joining->uninvited_since = tree->out->now;
    } else if (!tree->has_been_member && joining->missed_calls > LEAST_MISSED_CALLS &&
               tree->out->now - joining->uninvited_since > tree_timeout(tree)) {
        char *cause = mem_format("the root at %s cannot reach this node at %s. Open that port, or give the "
                                 "right address with --advertise",
                                 guide->root_address, tree->options.self.address);
        tree_exit(tree, EXIT_NO_GRID, cause);
        free(cause);
    }
}

void joining_on_guide(struct tree *tree, const struct guide *guide)
{
    struct joining *joining = tree->joining;
    struct door *asked = find(joining, guide->dialled);
    if (asked)
        asked->is_dead_end = !*guide->root_address;
    if (!*guide->root_address) {
        if (asked && tree->out->now - joining->began_at > SEARCH_US)
            explain(tree, asked, "that node is looking for the grid too");
        return;
    }
    joining->guided_at = tree->out->now;
    if (guide->invites) {
        joining->missed_calls = 0;
        send_join(tree, guide->root_address, true);
    } else if (guide->from_root) {
        on_root_answer(tree, guide);
    } else {
        struct door *root = add(tree, joining, guide->root_address);
        if (root) {
            root->is_lead = true;
            ask(tree, root);
        }
    }
}

void joining_on_down(struct tree *tree, const char *address, const char *cause, bool rejected)
{
    struct door *door = find(tree->joining, address);
    if (!door)
        return;
    door->is_dead_end = true;
    if (!rejected || !door->is_seed || tree->has_been_member) {
        explain(tree, door, cause);
        return;
    }
    char *refusal = mem_format("cannot join the grid at %s: %s", address, cause);
    tree_exit(tree, EXIT_NO_GRID, refusal);
    free(refusal);
}
