#include "history/annals.h"

#include "node/member/internal.h"

static void invent_job(struct history *history, int64_t id, int64_t at_ms)
{
    static const char *const kinds[] = {"submit", "queued", "nodes", "running", "done", "forget"};
    const char *nodes[] = {"server1", "server2", "desk14", "desk15"};
    char owner[16];
    snprintf(owner, sizeof owner, "owner%d", (int)(id % ANNALS_OWNERS));
    struct past_job job = {.job_key = hash_pair((uint64_t)id, 0) | 1,
                           .id = id,
                           .intent = at_ms,
                           .name = "channel-re4000",
                           .owner = owner,
                           .state = id % 10 ? JOB_DONE : JOB_FAILED,
                           .reason =
                               id % 10 ? "" : "u has NaN at step 50, in stage update, at cell [12, 40, 7]",
                           .is_forgotten = true,
                           .submitted_ms = at_ms,
                           .started_ms = at_ms + 1000,
                           .ended_ms = at_ms + 60000,
                           .usage = &(struct usage_span){at_ms + 1000, at_ms + 60000, 944000},
                           .usage_count = 1,
                           .nodes = nodes,
                           .nodes_count = COUNT_OF(nodes)};
    history_add_job(history, &job);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        history_add_event(history, job.job_key, &(struct job_event){.at_ms = at_ms, .kind = kinds[i]});
}

void annals_invent(struct machine *machine, int64_t first, int64_t count)
{
    for (int64_t id = first; id < first + count; id++)
        invent_job(&machine->member->runtime.jobs.history, id, machine_wall_ms(machine) - 60000 - count + id);
    machine_tell(machine, &(struct event){.kind = EVENT_TICK});
}

bool annals_agree(const struct world *world)
{
    const struct history *first = NULL;
    for (const struct machine *machine = world->machines; machine < world->machines + world->count;
         machine++) {
        if (!machine->member)
            continue;
        const struct history *history = &machine->member->runtime.jobs.history;
        first = first ? first : history;
        for (int kind = 0; kind < SHELF_COUNT; kind++)
            if (history->drafts[kind].frames.count ||
                history->shelves[kind].digest != first->shelves[kind].digest)
                return false;
    }
    return true;
}
