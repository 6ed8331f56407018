#include "node/member/drain.h"

#include "jobtable/job_history.h"
#include "node/member/status.h"
#include "root/root.h"

#include <inttypes.h>

enum { MOST_DRAINERS = 16 };

static void remember_drainer(struct member *member, struct drainer drainer)
{
    for (size_t i = member->drainers.count; i-- > 0;)
        if (member->drainers.at[i].route == drainer.route)
            vec_remove(&member->drainers, i);
    if (member->drainers.count == MOST_DRAINERS)
        vec_shift(&member->drainers, 1);
    vec_push(&member->drainers, drainer);
}

static struct packet answer_drain(uint64_t tag, const char *name, int64_t stranded_id)
{
    if (!stranded_id)
        return packet_make(MSG_COMMAND_DONE, &(struct command_done){.tag = tag}, NULL);
    char *text = mem_format("%s has gone, but its state folder has the only copy of data of job %" PRId64
                            "; keep that, and start the node again when the job needs it",
                            name, stranded_id);
    struct packet packet = packet_make(
        MSG_REFUSAL, &(struct refusal){.tag = tag, .exit_code = EXIT_JOB_FAILED, .text = text}, NULL);
    free(text);
    return packet;
}

void drain_watch_own_leave(struct member *member)
{
    if (!member->drainers.count || !member->runtime.root || !member->tree.peers.graph)
        return;
    const struct job_entry *entry =
        collector_last_copy_on(member->runtime.root->collector, member->tree.peers.id);
    member->stranded_id = entry ? entry->record->id : 0;
}

void drain_answer_at_exit(struct member *member)
{
    vec_each (drainer, &member->drainers)
        outbox_reply(&member->out, drainer->route,
                     answer_drain(drainer->tag, member->tree.options.self.name, member->stranded_id));
    member->drainers.count = 0;
}

static void note_drain(struct jobs *jobs, const struct node *node)
{
    seat_list seats = {0};
    job_history_note_order(jobs, "drain", "%s", node->name);
    node_list_seats(node, &seats);
    vec_each (seat, &seats)
        if (jobs_find(jobs, seat->job_key))
            job_history_note_request(jobs, jobs_find(jobs, seat->job_key), "drain", node->name);
    vec_free(&seats);
}

static struct packet drain_member(struct member *member, const struct node *node, struct drainer drainer,
                                  struct pool *pool)
{
    if (node->id == member->tree.peers.id)
        remember_drainer(member, drainer);
    if (!node->leaving)
        note_drain(&member->runtime.jobs, node);
    membership_mark_leaving(member->tree.membership, node->id);
    struct later later = {.tag = drainer.tag};
    const char *why = status_why_node_stays(member, node->id, pool);
    if (*why)
        later.reason =
            pool_format(pool, "%s must stay on: %s. It takes no work from now on, even if you interrupt this",
                        node->name, why);
    return packet_make(MSG_LATER, &later, NULL);
}

static struct packet drain_absent(struct member *member, const char *name, uint64_t tag, struct pool *pool)
{
    struct tree *tree = &member->tree;
    if (membership_dismiss_down(tree->membership, name) || peers_has_departed(&tree->peers, name)) {
        const struct job_entry *entry = collector_last_copy_gone_with(member->runtime.root->collector, name);
        return answer_drain(tag, name, entry ? entry->record->id : 0);
    }
    const char *text = pool_format(pool, "the grid has no node named %s; `gridtop --once` lists them", name);
    return packet_make(MSG_REFUSAL, &(struct refusal){.tag = tag, .exit_code = EXIT_BAD_INPUT, .text = text},
                       NULL);
}

void drain_on_request(struct member *member, const char *name, struct drainer drainer)
{
    struct pool pool = {0};
    const struct node *node = graph_find_name(member->tree.peers.graph, name);
    struct packet answer =
        node ? drain_member(member, node, drainer, &pool) : drain_absent(member, name, drainer.tag, &pool);
    outbox_reply(&member->out, drainer.route, answer);
    pool_free(&pool);
}
