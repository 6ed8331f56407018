#include "tree/merge.h"

enum { LAST_ANSWER = 2, MOST_TOLD = 64 };
enum { MOST_CALLERS = 64, ECHO_BEATS = 2, LAPSE_BEATS = 100 /* a root calls its lost addresses in turn */ };

/* A tree that has only just been founded gives way, however many have hurried to it. Then size counts; then
 * having work to do; then having a root that was started as a root. */
static int64_t standing(const struct merge *merge)
{
    bool is_new = merge->founded && merge->peers->out->now - merge->founded_at < peers_timeout(merge->peers);
    int64_t size = (int64_t)merge->peers->graph->count + (is_new ? 0 : GRID_MAX_NODES);
    return size * 4 + (*merge->has_work ? 2 : 0) + !merge->options->seeds_count;
}

static void say_hello(struct merge *merge, const char *address, int64_t answers)
{
    struct hello hello = {.root = merge->peers->id,
                          .address = merge->peers->self->address,
                          .standing = standing(merge),
                          .answers = answers};
    outbox_send(merge->peers->out, address, peers_packet(merge->peers, 0, MSG_HELLO, &hello));
}

void merge_advance(struct merge *merge)
{
    if (!outbox_every(merge->peers->out, &merge->call_at, peers_beat_period(merge->peers)))
        return;
    size_t turn = merge->calls++;
    const struct graph_record *record = merge->peers->graph->record;
    size_t count = record->lost_addresses_count + merge->options->seeds_count;
    if (!count || merge->peers->leaving)
        return;
    turn %= count;
    const char *address = turn < record->lost_addresses_count
                              ? record->lost_addresses[turn]
                              : merge->options->seeds[turn - record->lost_addresses_count];
    if (!graph_has_address(merge->peers->graph, address))
        say_hello(merge, address, 0);
}

/* Whether this has gone on for that long and some beats. Packets that a partition has held up come all at
 * once. */
static bool persists(const struct merge *merge, int64_t *since, int64_t span_us)
{
    int64_t now = merge->peers->out->now, period = peers_beat_period(merge->peers);
    if (!*since || now - *since > LAPSE_BEATS * period)
        *since = now;
    return now - *since >= span_us + ECHO_BEATS * period;
}

static struct unmerged *find_caller(struct merge *merge, uint64_t root)
{
    vec_each (caller, &merge->callers)
        if (caller->root == root)
            return caller;
    if (merge->callers.count == MOST_CALLERS)
        vec_shift(&merge->callers, 1);
    vec_push(&merge->callers, (struct unmerged){.root = root});
    return vec_last(&merge->callers);
}

/* Within a timeout, it may be this tree's root that is at fault. */
void merge_echo(struct merge *merge, const struct hello *hello, uint64_t route)
{
    const struct node *root = &merge->peers->graph->nodes[0];
    if (hello->answers || hello->forwarded || hello->is_echo || root->leaving ||
        graph_find(merge->peers->graph, hello->root) ||
        !persists(merge, &find_caller(merge, hello->root)->since, peers_timeout(merge->peers)))
        return;
    struct hello echo = {.root = root->id, .address = root->address, .is_echo = true};
    outbox_reply(merge->peers->out, route, peers_packet(merge->peers, hello->root, MSG_HELLO, &echo));
}

bool merge_on_hello(struct merge *merge, const struct hello *hello)
{
    const struct node *root = &merge->peers->graph->nodes[0];
    if (graph_find(merge->peers->graph, hello->root) || !*hello->address)
        return false;
    if (hello->is_echo)
        return peers_is_root(merge->peers) && !merge->peers->leaving && persists(merge, &merge->echoed_at, 0);
    if (!peers_is_root(merge->peers)) {
        struct hello forwarded = *hello;
        forwarded.forwarded = true;
        if (!hello->forwarded)
            outbox_send(merge->peers->out, root->address,
                        peers_packet(merge->peers, 0, MSG_HELLO, &forwarded));
        return false;
    }
    bool loses = hello->standing != standing(merge) ? hello->standing > standing(merge)
                                                    : hello->root > merge->peers->id;
    /* Only an answer shows that the other root hears us too. */
    if (loses && hello->answers > 0 && !merge->peers->leaving)
        return true;
    if (hello->answers >= 0 && hello->answers < LAST_ANSWER && !merge->peers->leaving)
        say_hello(merge, hello->address, hello->answers + 1);
    return false;
}

bool merge_on_other_version(struct merge *merge, const char *address, const char *cause)
{
    /* Then it founded this tree only because its old peers did not answer in time. */
    bool was_always_alone =
        merge->founded && merge->peers->graph->count == 1 && !merge->peers->graph->record->generation;
    if (was_always_alone && !merge->peers->leaving)
        return true;
    id_list *told = &merge->told_other_version;
    if (told->count == MOST_TOLD || id_list_has(told, hash_text(address)))
        return false;
    vec_push(told, hash_text(address));
    outbox_log(merge->peers->out, "the node at %s stays apart from this grid: %s", address, cause);
    return false;
}
