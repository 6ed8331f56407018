#include "node/member/task_agent.h"

/* Outcomes that went to a root that was already dead are among these, unless tasks are very short. */
enum { MOST_RECENT = 256 };

struct task_agent_attempt {
    struct task_mark mark;
    bool is_stopping;
    int64_t suspended_at; /* 0 unless it is suspended */
};

void task_agent_free(struct task_agent *agent)
{
    vec_each (packet, &agent->recent)
        packet_unref(packet);
    vec_free(&agent->recent);
    vec_free(&agent->attempts);
}

static void tell_root(struct task_agent *agent, const struct packet *packet)
{
    if (agent->peers->is_member)
        peers_forward(agent->peers, agent->peers->graph->nodes[0].id, packet);
}

void task_agent_follow_tree(struct task_agent *agent)
{
    struct peers *peers = agent->peers;
    if (!peers->is_member || (agent->epoch == peers->graph->epoch && agent->id == peers->id))
        return;
    agent->epoch = peers->graph->epoch;
    agent->id = peers->id;
    vec_each (packet, &agent->recent)
        tell_root(agent, packet);
    vec_each (attempt, &agent->attempts)
        peers_send(peers, peers->graph->nodes[0].id, MSG_TASK_RUNNING, &attempt->mark, NULL);
}

static struct task_agent_attempt *find(const struct task_agent *agent, const struct task_mark *mark)
{
    vec_each (attempt, &agent->attempts)
        if (attempt->mark.job_key == mark->job_key && attempt->mark.key == mark->key)
            return attempt;
    return NULL;
}

static bool is_leaving(const struct peers *peers)
{
    return peers->leaving || (peers->self && peers->self->leaving);
}

static bool takes_commands(const struct task_agent *agent)
{
    return agent->cores && !agent->is_away && !is_leaving(agent->peers);
}

static void tell_executors(struct task_agent *agent, struct packet packet)
{
    vec_push(&agent->peers->out->actions, (struct action){.kind = ACTION_TASK, .packet = packet});
}

void task_agent_on_order(struct task_agent *agent, const struct packet *packet,
                         const struct task_order *order)
{
    struct peers *peers = agent->peers;
    if (find(agent, &order->mark))
        return;
    struct task_order own = *order;
    own.is_confined |= agent->confines_all;
    if (flow_task_is_command(&order->task) &&
        (!takes_commands(agent) || (own.is_confined && agent->sandbox_gap))) {
        peers_send(peers, packet->header.from, MSG_TASK_OUTCOME,
                   &(struct task_outcome){.mark = order->mark, .verdict = VERDICT_STOPPED}, NULL);
        return;
    }
    vec_push(&agent->attempts, (struct task_agent_attempt){.mark = order->mark});
    tell_executors(agent, packet_make(MSG_TASK_ORDER, &own, NULL));
}

void task_agent_on_stop(struct task_agent *agent, const struct task_mark *mark)
{
    struct task_agent_attempt *attempt = find(agent, mark);
    if (!attempt || attempt->is_stopping)
        return;
    attempt->is_stopping = true;
    tell_executors(agent, packet_make(MSG_TASK_STOP, mark, NULL));
}

void task_agent_on_outcome(struct task_agent *agent, const struct packet *packet,
                           const struct task_outcome *outcome)
{
    const struct task_agent_attempt *attempt = find(agent, &outcome->mark);
    if (!attempt)
        return;
    vec_remove(&agent->attempts, (size_t)(attempt - agent->attempts.at));
    tell_root(agent, packet);
    if (outcome->verdict != VERDICT_DONE)
        return;
    if (agent->recent.count == MOST_RECENT) {
        packet_unref(agent->recent.at);
        vec_shift(&agent->recent, 1);
    }
    vec_push(&agent->recent, packet_ref(packet));
}

void task_agent_on_log_read(struct task_agent *agent, const struct packet *packet)
{
    tell_executors(agent, packet_ref(packet));
}

void task_agent_on_log(struct task_agent *agent, const struct packet *packet)
{
    tell_root(agent, packet);
}

static void steer_command(struct task_agent *agent, struct task_agent_attempt *attempt)
{
    struct outbox *out = agent->peers->out;
    if (agent->is_away != (attempt->suspended_at != 0)) {
        attempt->suspended_at = agent->is_away ? out->now : 0;
        tell_executors(
            agent, packet_make(agent->is_away ? MSG_TASK_SUSPEND : MSG_TASK_RESUME, &attempt->mark, NULL));
    }
    if (is_leaving(agent->peers) ||
        (agent->is_away && outbox_due(out, attempt->suspended_at + agent->suspend_us)))
        task_agent_on_stop(agent, &attempt->mark);
}

void task_agent_advance(struct task_agent *agent, bool is_away)
{
    agent->is_away = is_away;
    vec_each (attempt, &agent->attempts)
        if (attempt->mark.cores && !attempt->is_stopping)
            steer_command(agent, attempt);
}
