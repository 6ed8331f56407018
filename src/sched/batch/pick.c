#include "sched/batch/pick.h"

#include <assert.h>

/* The candidates on one node. */
struct lot {
    struct candidate *at;
    size_t count;
    const struct share_host *host; /* one of them */
    int rank;
    struct amounts has; /* its memory is what a job can use */
    int64_t cores_without_gpu;
    double power;
    bool has_command;
};

struct picking {
    VEC(struct lot) lots; /* those taken are moved to the front */
    size_t taken;
    struct amounts missing;
    const struct share_command *command;
};

static void add(struct amounts *sum, struct amounts part, int64_t sign)
{
    sum->cores += sign * part.cores;
    sum->memory += sign * part.memory;
    sum->gpus += sign * part.gpus;
}

static struct amounts amounts_of(const struct share_host *host)
{
    return (struct amounts){.cores = host->cores, .memory = host->memory, .gpus = host->gpus};
}

static int by_rank(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : (a->host > b->host) - (a->host < b->host);
}

/* Leaves out what has no room for a simulation's worker. */
static void add_lot(struct picking *picking, struct candidate *at, size_t count, const struct share_job *job)
{
    struct lot lot = {.at = at, .count = count, .host = at->host, .rank = at->rank};
    int64_t reserve = 0;
    for (const struct candidate *candidate = at; candidate < at + count; candidate++) {
        add(&lot.has, amounts_of(candidate->host), 1);
        lot.cores_without_gpu += candidate->host->gpus ? 0 : candidate->host->cores;
        lot.power += candidate->host->power;
        reserve = max64(reserve, job && !job->has_commands ? candidate->host->reserve : 0);
    }
    if (lot.has.memory < reserve)
        return;
    lot.has.memory = max64(lot.has.memory - (reserve ? reserve + job->node_memory : 0), 0);
    vec_push(&picking->lots, lot);
}

static void make_lots(struct picking *picking, candidate_list *candidates, const struct share_job *job)
{
    struct candidate *last = candidates->at + candidates->count;
    for (struct candidate *first = candidates->at, *end; first < last; first = end) {
        bool is_mixed = false;
        for (end = first + 1; end < last && first->host->node && end->host->node == first->host->node; end++)
            is_mixed |= end->rank != first->rank;
        if (is_mixed)
            qsort(first, (size_t)(end - first), sizeof *first, by_rank);
        for (struct candidate *next = first + 1; next <= end; next++) {
            if (next < end && (job || next->rank == first->rank))
                continue;
            add_lot(picking, first, (size_t)(next - first), job);
            first = next;
        }
    }
}

static int by_preference(const void *left, const void *right)
{
    const struct lot *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    if (a->has.cores != b->has.cores)
        return a->has.cores > b->has.cores ? -1 : 1;
    if (a->power != b->power)
        return a->power > b->power ? -1 : 1;
    return (a->host > b->host) - (a->host < b->host);
}

static void take(struct picking *picking, size_t index)
{
    assert(index >= picking->taken && index < picking->lots.count);
    struct lot *at = picking->lots.at, lot = at[index];
    memmove(&at[picking->taken + 1], &at[picking->taken], (index - picking->taken) * sizeof lot);
    at[picking->taken++] = lot;
    add(&picking->missing, lot.has, -1);
}

static bool is_met(struct amounts missing)
{
    return missing.cores <= 0 && missing.memory <= 0 && missing.gpus <= 0;
}

/* GPUs are left to the jobs that ask for them, where that can be done. */
static bool suffices(const struct picking *picking, const struct lot *lot)
{
    return (picking->missing.gpus > 0 ? lot->has.cores : lot->cores_without_gpu) >= picking->missing.cores &&
           lot->has.memory >= picking->missing.memory && lot->has.gpus >= picking->missing.gpus;
}

static bool runs_command(const struct picking *picking, const struct lot *lot)
{
    return share_command_fits(picking->command, lot->host, lot->has.cores, lot->has.gpus);
}

static bool has_gpu(const struct picking *picking, const struct lot *lot)
{
    (void)picking;
    return lot->has.gpus > 0;
}

/* Among those of the best rank that will do: the smallest that leaves nothing missing, or else the largest.
 */
static bool take_one(struct picking *picking, bool (*will_do)(const struct picking *, const struct lot *))
{
    const struct lot *best = NULL, *end = picking->lots.at + picking->lots.count;
    for (const struct lot *lot = picking->lots.at + picking->taken;
         lot < end && (!best || lot->rank == best->rank); lot++)
        if (will_do(picking, lot) &&
            (!best ||
             (suffices(picking, lot) && (!suffices(picking, best) || lot->has.cores < best->has.cores))))
            best = lot;
    if (best)
        take(picking, (size_t)(best - picking->lots.at));
    return best;
}

/* Takes the largest lots that do not exceed the missing cores, until a part of one has all the rest. If some
 * are still missing, one of the smallest of the others makes them up. */
static void take_from_best_rank(struct picking *picking)
{
    const struct lot *at = picking->lots.at;
    int rank = at[picking->taken].rank;
    size_t end = picking->taken;
    for (; end < picking->lots.count && at[end].rank == rank; end++) {
        if (picking->missing.cores > 0 && at[end].count > 1 && suffices(picking, &at[end])) {
            for (size_t i = end + 1; i < picking->lots.count && at[i].rank == rank; i++)
                end = suffices(picking, &at[i]) && at[i].has.cores < at[end].has.cores ? i : end;
            take(picking, end);
            return;
        }
        if (at[end].has.cores <= picking->missing.cores)
            take(picking, end);
    }
    if (picking->missing.cores <= 0 || end == picking->taken)
        return;
    size_t smallest = end - 1;
    while (smallest > picking->taken && at[smallest - 1].has.cores == at[end - 1].has.cores)
        smallest--;
    take(picking, smallest);
}

static bool take_lots(struct picking *picking)
{
    qsort(picking->lots.at, picking->lots.count, sizeof *picking->lots.at, by_preference);
    if (picking->command && picking->command->cores) {
        if (!take_one(picking, runs_command))
            return false;
        picking->lots.at->has_command = true;
    }
    while (picking->missing.gpus > 0 && take_one(picking, has_gpu))
        continue;
    while (picking->missing.cores > 0 && picking->taken < picking->lots.count)
        take_from_best_rank(picking);
    while (picking->missing.memory > 0 && picking->taken < picking->lots.count)
        take(picking, picking->taken);
    return is_met(picking->missing);
}

static bool give_back(struct picking *picking, struct lot *lot, struct amounts part)
{
    struct amounts missing = picking->missing, rest = lot->has;
    add(&missing, part, 1);
    add(&rest, part, -1);
    if (!is_met(missing) || rest.memory < 0 ||
        (lot->has_command && !share_command_fits(picking->command, lot->host, rest.cores, rest.gpus)))
        return false;
    picking->missing = missing;
    lot->has = rest;
    return true;
}

/* A large lot that was taken late may have made earlier ones needless, and parts of itself. */
static void keep_needed(struct picking *picking, candidate_list *kept)
{
    for (size_t i = picking->taken; i-- > 0;)
        if (give_back(picking, &picking->lots.at[i], picking->lots.at[i].has))
            picking->lots.at[i].count = 0;
    for (size_t i = picking->taken; i-- > 0;) {
        struct lot *lot = &picking->lots.at[i];
        for (size_t c = lot->count; c-- > 0;)
            if (!give_back(picking, lot, amounts_of(lot->at[c].host)))
                vec_push(kept, lot->at[c]);
    }
}

struct amounts pick_hosts(candidate_list *candidates, struct amounts wanted, const struct share_job *job,
                          const struct share_command *command)
{
    struct picking picking = {.missing = wanted, .command = command};
    if (candidates->count)
        make_lots(&picking, candidates, job);
    if (picking.lots.count && take_lots(&picking)) {
        candidate_list kept = {0};
        keep_needed(&picking, &kept);
        vec_free(candidates);
        *candidates = kept;
        add(&wanted, picking.missing, -1);
    } else {
        wanted = (struct amounts){0};
    }
    vec_free(&picking.lots);
    return wanted;
}

int64_t pick_for_job(candidate_list *candidates, const struct share_job *job, int64_t cores)
{
    struct amounts wanted = {.cores = cores, .memory = job->memory, .gpus = job->gpus};
    return pick_hosts(candidates, wanted, job, &job->command).cores;
}

void pick_give_all(const candidate_list *candidates, struct share_job *job)
{
    vec_each (candidate, candidates)
        share_give(candidate->host, job);
}
