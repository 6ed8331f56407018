/* Two trees of one grid. Each root calls the addresses that it has lost. When two roots hear each other,
 * the lesser tree dissolves, and its nodes join the other with their jobs and checkpoints. */
#include "tree/internal.h"

enum { LAST_ANSWER = 2, MOST_TOLD = 64 };

/* A tree that has only just been founded gives way, however many have hurried to it. Then size counts; then
 * having work to do; then having a root that was started as a root. */
static int64_t standing(const struct tree *tree)
{
    bool is_new = tree->founded && tree->out->now - tree->founded_at < tree_timeout(tree);
    int64_t size = (int64_t)tree->graph->count + (is_new ? 0 : GRID_MAX_NODES);
    return size * 4 + (tree->has_work ? 2 : 0) + !tree->options.seeds_count;
}

static void say_hello(struct tree *tree, const char *address, int64_t answers)
{
    struct hello hello = {
        .root = tree->id, .address = tree->self->address, .standing = standing(tree), .answers = answers};
    outbox_send(tree->out, address, tree_packet(tree, 0, MSG_HELLO, &hello));
}

void merge_call_lost_addresses(struct tree *tree, size_t turn)
{
    const struct graph_record *record = tree->graph->record;
    size_t count = record->lost_addresses_count + tree->options.seeds_count;
    if (!count || tree->leaving)
        return;
    turn %= count;
    const char *address = turn < record->lost_addresses_count
                              ? record->lost_addresses[turn]
                              : tree->options.seeds[turn - record->lost_addresses_count];
    if (!graph_has_address(tree->graph, address))
        say_hello(tree, address, 0);
}

void merge_dissolve(struct tree *tree, const struct hello *winner)
{
    struct packet packet = packet_make(MSG_DISSOLVE, winner, NULL);
    tree_send_down(tree, &packet);
    packet_unref(&packet);
    outbox_log(tree->out, "joining the rest of the grid, at %s", winner->address);
    tree_start_over(tree, winner->address);
}

void merge_on_hello(struct tree *tree, const struct hello *hello)
{
    const struct node *root = &tree->graph->nodes[0];
    if (graph_find(tree->graph, hello->root) || !*hello->address)
        return;
    if (!tree_is_root(tree)) {
        struct hello forwarded = *hello;
        forwarded.forwarded = true;
        if (!hello->forwarded)
            outbox_send(tree->out, root->address, tree_packet(tree, 0, MSG_HELLO, &forwarded));
        return;
    }
    bool loses =
        hello->standing != standing(tree) ? hello->standing > standing(tree) : hello->root > tree->id;
    /* Only an answer shows that the other root hears us too. */
    if (loses && hello->answers > 0 && !tree->leaving)
        merge_dissolve(tree, hello);
    else if (hello->answers >= 0 && hello->answers < LAST_ANSWER && !tree->leaving)
        say_hello(tree, hello->address, hello->answers + 1);
}

void merge_on_other_version(struct tree *tree, const char *address, const char *cause)
{
    /* Then it founded this tree only because its old peers did not answer in time. */
    bool was_always_alone = tree->founded && tree->graph->count == 1 && !tree->graph->record->generation;
    if (was_always_alone && !tree->leaving) {
        tree_start_over(tree, address);
        return;
    }
    id_list *told = &tree->told_other_version;
    if (told->count == MOST_TOLD || id_list_has(told, hash_text(address)))
        return;
    vec_push(told, hash_text(address));
    outbox_log(tree->out, "the node at %s stays apart from this grid: %s", address, cause);
}
