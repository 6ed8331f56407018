#include "node/member/task_agent.h"

/* Outcomes that went to a root that was already dead are among these, unless tasks are very short. */
enum { MOST_RECENT = 256 };

struct foreman_attempt {
    struct task_mark mark;
    bool is_stopping;
};

void foreman_free(struct foreman *foreman)
{
    vec_each (packet, &foreman->recent)
        packet_unref(packet);
    vec_free(&foreman->recent);
    vec_free(&foreman->attempts);
}

static void tell_root(struct foreman *foreman, const struct packet *packet)
{
    if (foreman->tree->phase == TREE_MEMBER)
        tree_forward(foreman->tree, foreman->tree->chart->nodes[0].id, packet);
}

void foreman_follow_tree(struct foreman *foreman)
{
    struct tree *tree = foreman->tree;
    if (tree->phase != TREE_MEMBER || (foreman->epoch == tree->chart->epoch && foreman->id == tree->id))
        return;
    foreman->epoch = tree->chart->epoch;
    foreman->id = tree->id;
    vec_each (packet, &foreman->recent)
        tell_root(foreman, packet);
    vec_each (attempt, &foreman->attempts)
        tree_send(tree, tree->chart->nodes[0].id, MSG_TASK_RUNNING, &attempt->mark, NULL);
}

static struct foreman_attempt *find(const struct foreman *foreman, const struct task_mark *mark)
{
    vec_each (attempt, &foreman->attempts)
        if (attempt->mark.run == mark->run && attempt->mark.key == mark->key)
            return attempt;
    return NULL;
}

static bool takes_commands(const struct foreman *foreman)
{
    const struct tree *tree = foreman->tree;
    return foreman->cores && !foreman->is_away && !tree->leaving && !(tree->self && tree->self->leaving);
}

void foreman_on_order(struct foreman *foreman, const struct packet *packet, const struct task_order *order)
{
    struct tree *tree = foreman->tree;
    if (find(foreman, &order->mark))
        return;
    if (flow_task_is_command(&order->task) && !takes_commands(foreman)) {
        tree_send(tree, packet->header.from, MSG_TASK_OUTCOME,
                  &(struct task_outcome){.mark = order->mark, .verdict = VERDICT_STOPPED}, NULL);
        return;
    }
    vec_push(&foreman->attempts, (struct foreman_attempt){.mark = order->mark});
    vec_push(&tree->out->actions, (struct action){.kind = ACTION_TASK, .packet = packet_ref(packet)});
}

void foreman_on_stop(struct foreman *foreman, const struct task_mark *mark)
{
    struct foreman_attempt *attempt = find(foreman, mark);
    if (!attempt || attempt->is_stopping)
        return;
    attempt->is_stopping = true;
    vec_push(&foreman->tree->out->actions,
             (struct action){.kind = ACTION_TASK, .packet = packet_make(MSG_TASK_STOP, mark, NULL)});
}

void foreman_on_outcome(struct foreman *foreman, const struct packet *packet,
                        const struct task_outcome *outcome)
{
    const struct foreman_attempt *attempt = find(foreman, &outcome->mark);
    if (!attempt)
        return;
    vec_remove(&foreman->attempts, (size_t)(attempt - foreman->attempts.at));
    tell_root(foreman, packet);
    if (outcome->verdict != VERDICT_DONE)
        return;
    if (foreman->recent.count == MOST_RECENT) {
        packet_unref(foreman->recent.at);
        vec_shift(&foreman->recent, 1);
    }
    vec_push(&foreman->recent, packet_ref(packet));
}

void foreman_advance(struct foreman *foreman, bool is_away)
{
    foreman->is_away = is_away;
    vec_each (attempt, &foreman->attempts)
        if (attempt->mark.cores && !takes_commands(foreman))
            foreman_on_stop(foreman, &attempt->mark);
}
