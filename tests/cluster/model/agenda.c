#include "agenda.h"

#include "base/heap.h"

static bool is_before(const void *context, const void *left, const void *right)
{
    (void)context;
    const struct appointment *a = left, *b = right;
    return a->at != b->at ? a->at < b->at : a->serial < b->serial;
}

void agenda_after(struct agenda *agenda, int64_t delay_us, agenda_call *call, void *subject, int64_t detail)
{
    struct appointment added = {.at = agenda->now + max64(delay_us, 0),
                                .serial = agenda->serial++,
                                .call = call,
                                .subject = subject,
                                .detail = detail};
    heap_push(&agenda->heap, added, is_before, NULL);
}

bool agenda_step(struct agenda *agenda, int64_t limit)
{
    if (!agenda->heap.count || agenda->heap.at[0].at > limit) {
        agenda->now = max64(agenda->now, limit);
        return false;
    }
    struct appointment next = heap_pop(&agenda->heap, is_before, NULL);
    agenda->now = next.at;
    next.call(next.subject, next.detail);
    return true;
}

void agenda_free(struct agenda *agenda)
{
    vec_free(&agenda->heap);
}
