/* Decides which job each node should serve: one job at a time, by priority and then by age. */
#include "run/root/coordinator.h"

/* How long a job that cannot start keeps its turn while another waits for one. */
#define TURN_US (3 * SECOND)

static bool goes_before(const struct root *root, const struct job_entry *a, const struct job_entry *b)
{
    if (a->passed_over_at != b->passed_over_at)
        return a->passed_over_at < b->passed_over_at;
    bool a_has_turn = root_has_nodes_for(root, a->record.run);
    if (a_has_turn != root_has_nodes_for(root, b->record.run))
        return a_has_turn;
    if (a->record.priority != b->record.priority)
        return a->record.priority > b->record.priority;
    return a->record.submitted < b->record.submitted;
}

static struct job_entry *next_in_queue(const struct root *root, const struct job_entry *except)
{
    struct job_entry *next = NULL;
    vec_each (entry, &root->jobs->all)
        if (*entry != except && (*entry)->spec && job_state_is_active((*entry)->record.state) &&
            (!next || goes_before(root, *entry, next)))
            next = *entry;
    return next;
}

void queue_advance(struct root *root)
{
    struct job_entry *next = next_in_queue(root, NULL);
    const struct coordinator *coordinator = next ? root_coordinator(root, next->record.run) : NULL;
    if (coordinator && !coordinator->attempt && next->record.state == JOB_WAITING &&
        root->out->now - coordinator->began_at >= TURN_US && next_in_queue(root, next)) {
        next->passed_over_at = root->out->now;
        next = next_in_queue(root, next);
    }
    for (size_t i = 0; i < root->tree->chart->count; i++)
        root_allot(root, root->tree->chart->nodes[i].id, next ? next->record.run : 0);
}
