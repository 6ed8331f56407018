#include "sched/batch/pick.h"

#include <assert.h>

static int by_preference(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    if (a->host->cores != b->host->cores)
        return a->host->cores > b->host->cores ? -1 : 1;
    if (a->host->power != b->host->power)
        return a->host->power > b->host->power ? -1 : 1;
    return (a->host > b->host) - (a->host < b->host);
}

struct picking {
    struct candidate *at;
    size_t count, taken;   /* those taken are moved to the front */
    int64_t cores, memory; /* still missing */
};

static void take(struct picking *picking, size_t index)
{
    assert(index >= picking->taken && index < picking->count);
    struct candidate candidate = picking->at[index];
    memmove(&picking->at[picking->taken + 1], &picking->at[picking->taken],
            (index - picking->taken) * sizeof candidate);
    picking->at[picking->taken++] = candidate;
    picking->cores -= candidate.host->cores;
    picking->memory -= candidate.host->memory;
}

/* Takes the largest hosts that do not exceed the missing cores. If some are still missing, one of the
 * smallest of the others makes them up. */
static void take_from_best_rank(struct picking *picking)
{
    int rank = picking->at[picking->taken].rank;
    size_t end = picking->taken;
    for (; end < picking->count && picking->at[end].rank == rank; end++)
        if (picking->at[end].host->cores <= picking->cores)
            take(picking, end);
    if (picking->cores <= 0 || end == picking->taken)
        return;
    size_t smallest = end - 1;
    while (smallest > picking->taken &&
           picking->at[smallest - 1].host->cores == picking->at[end - 1].host->cores)
        smallest--;
    take(picking, smallest);
}

int64_t pick_hosts(candidate_list *candidates, int64_t cores, int64_t memory)
{
    struct picking picking = {
        .at = candidates->at, .count = candidates->count, .taken = 0, .cores = cores, .memory = memory};
    if (!picking.count)
        return 0;
    qsort(picking.at, picking.count, sizeof *picking.at, by_preference);
    while (picking.cores > 0 && picking.taken < picking.count)
        take_from_best_rank(&picking);
    while (picking.memory > 0 && picking.taken < picking.count)
        take(&picking, picking.taken);
    if (picking.cores > 0 || picking.memory > 0)
        return 0;
    /* A large host that was taken late may have made earlier ones needless. */
    candidates->count = picking.taken;
    for (size_t i = candidates->count; i-- > 0;) {
        const struct share_host *host = candidates->at[i].host;
        if (picking.cores + host->cores <= 0 && picking.memory + host->memory <= 0) {
            picking.cores += host->cores;
            picking.memory += host->memory;
            vec_remove(candidates, i);
        }
    }
    assert(picking.cores <= 0 && picking.memory <= 0);
    return cores - picking.cores;
}

void pick_give_all(const candidate_list *candidates, struct share_job *job)
{
    vec_each (candidate, candidates)
        share_give(candidate->host, job);
}
