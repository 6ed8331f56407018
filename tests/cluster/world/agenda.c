#include "agenda.h"

static bool is_before(const struct appointment *a, const struct appointment *b)
{
    return a->at != b->at ? a->at < b->at : a->serial < b->serial;
}

void agenda_after(struct agenda *agenda, int64_t delay_us, agenda_call *call, void *subject, int64_t detail)
{
    struct appointment added = {.at = agenda->now + max64(delay_us, 0),
                                .serial = agenda->serial++,
                                .call = call,
                                .subject = subject,
                                .detail = detail};
    vec_push(&agenda->heap, added);
    struct appointment *heap = agenda->heap.at;
    size_t at = agenda->heap.count - 1;
    for (; at && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static struct appointment take_first(struct agenda *agenda)
{
    struct appointment *heap = agenda->heap.at, first = heap[0];
    size_t count = --agenda->heap.count, at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (is_before(&heap[count], &heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

bool agenda_step(struct agenda *agenda, int64_t limit)
{
    if (!agenda->heap.count || agenda->heap.at[0].at > limit) {
        agenda->now = max64(agenda->now, limit);
        return false;
    }
    struct appointment next = take_first(agenda);
    agenda->now = next.at;
    next.call(next.subject, next.detail);
    return true;
}

void agenda_free(struct agenda *agenda)
{
    vec_free(&agenda->heap);
}
