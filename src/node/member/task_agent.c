#include "node/member/task_agent.h"

/* Outcomes that went to a root that was already dead are among these, unless tasks are very short. */
enum { MOST_RECENT = 256 };

struct task_agent_attempt {
    struct task_mark mark;
    bool is_stopping;
};

void task_agent_free(struct task_agent *task_agent)
{
    vec_each (packet, &task_agent->recent)
        packet_unref(packet);
    vec_free(&task_agent->recent);
    vec_free(&task_agent->attempts);
}

static void tell_root(struct task_agent *task_agent, const struct packet *packet)
{
    if (task_agent->peers->is_member)
        peers_forward(task_agent->peers, task_agent->peers->graph->nodes[0].id, packet);
}

void task_agent_follow_tree(struct task_agent *task_agent)
{
    struct peers *peers = task_agent->peers;
    if (!peers->is_member || (task_agent->epoch == peers->graph->epoch && task_agent->id == peers->id))
        return;
    task_agent->epoch = peers->graph->epoch;
    task_agent->id = peers->id;
    vec_each (packet, &task_agent->recent)
        tell_root(task_agent, packet);
    vec_each (attempt, &task_agent->attempts)
        peers_send(peers, peers->graph->nodes[0].id, MSG_TASK_RUNNING, &attempt->mark, NULL);
}

static struct task_agent_attempt *find(const struct task_agent *task_agent, const struct task_mark *mark)
{
    vec_each (attempt, &task_agent->attempts)
        if (attempt->mark.job_key == mark->job_key && attempt->mark.key == mark->key)
            return attempt;
    return NULL;
}

static bool takes_commands(const struct task_agent *task_agent)
{
    const struct peers *peers = task_agent->peers;
    return task_agent->cores && !task_agent->is_away && !peers->leaving &&
           !(peers->self && peers->self->leaving);
}

void task_agent_on_order(struct task_agent *task_agent, const struct packet *packet,
                         const struct task_order *order)
{
    struct peers *peers = task_agent->peers;
    if (find(task_agent, &order->mark))
        return;
    if (flow_task_is_command(&order->task) && !takes_commands(task_agent)) {
        peers_send(peers, packet->header.from, MSG_TASK_OUTCOME,
                   &(struct task_outcome){.mark = order->mark, .verdict = VERDICT_STOPPED}, NULL);
        return;
    }
    vec_push(&task_agent->attempts, (struct task_agent_attempt){.mark = order->mark});
    vec_push(&peers->out->actions, (struct action){.kind = ACTION_TASK, .packet = packet_ref(packet)});
}

void task_agent_on_stop(struct task_agent *task_agent, const struct task_mark *mark)
{
    struct task_agent_attempt *attempt = find(task_agent, mark);
    if (!attempt || attempt->is_stopping)
        return;
    attempt->is_stopping = true;
    vec_push(&task_agent->peers->out->actions,
             (struct action){.kind = ACTION_TASK, .packet = packet_make(MSG_TASK_STOP, mark, NULL)});
}

void task_agent_on_outcome(struct task_agent *task_agent, const struct packet *packet,
                           const struct task_outcome *outcome)
{
    const struct task_agent_attempt *attempt = find(task_agent, &outcome->mark);
    if (!attempt)
        return;
    vec_remove(&task_agent->attempts, (size_t)(attempt - task_agent->attempts.at));
    tell_root(task_agent, packet);
    if (outcome->verdict != VERDICT_DONE)
        return;
    if (task_agent->recent.count == MOST_RECENT) {
        packet_unref(task_agent->recent.at);
        vec_shift(&task_agent->recent, 1);
    }
    vec_push(&task_agent->recent, packet_ref(packet));
}

void task_agent_advance(struct task_agent *task_agent, bool is_away)
{
    task_agent->is_away = is_away;
    vec_each (attempt, &task_agent->attempts)
        if (attempt->mark.cores && !takes_commands(task_agent))
            task_agent_on_stop(task_agent, &attempt->mark);
}
