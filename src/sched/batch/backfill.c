#include "sched/batch/backfill.h"

#include <assert.h>
#include <strings.h>

/* Cores and lengths are rounded down to classes, two for each power of two. */
enum { CLASSES = 2 * 63, MANY_JOBS = 256 };

static const char *const POLICY_NAMES[BACKFILL_POLICY_COUNT] = {"easy", "sjbf", "conservative", "fcfs"};

const char *backfill_policy_name(enum backfill_policy policy)
{
    return POLICY_NAMES[policy];
}

bool backfill_parse_policy(const char *name, enum backfill_policy *policy, struct error *error)
{
    for (int i = 0; i < BACKFILL_POLICY_COUNT; i++) {
        if (strcasecmp(name, POLICY_NAMES[i]) == 0) {
            *policy = (enum backfill_policy)i;
            return true;
        }
    }
    return error_set(error, EXIT_BAD_INPUT,
                     "there is no queue policy '%s'; use fcfs, easy, sjbf or conservative", name);
}

static int by_priority(const void *left, const void *right)
{
    const struct backfill_request *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static int by_promise(const void *left, const void *right)
{
    const struct backfill_request *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : by_priority(a, b);
}

static int by_length(const void *left, const void *right)
{
    const struct backfill_request *a = *(void *const *)left, *b = *(void *const *)right;
    return a->length != b->length ? (a->length > b->length) - (a->length < b->length) : by_priority(a, b);
}

/* Most passes find the queue as the last one left it. */
void backfill_sort(enum backfill_policy policy, struct backfill_request *queue, size_t count)
{
    int (*compare)(const void *, const void *) = policy == BACKFILL_CONSERVATIVE ? by_promise : by_priority;
    for (size_t i = 1; i < count; i++) {
        if (compare(&queue[i - 1], &queue[i]) > 0) {
            qsort(queue, count, sizeof *queue, compare);
            return;
        }
    }
}

static bool start_now(struct profile *profile, int64_t now, struct backfill_request *request)
{
    assert(request->start == PROFILE_NEVER); /* or it would take its cores twice */
    if (request->not_before > now || !profile_fits(profile, now, request->cores, request->length))
        return false;
    request->start = now;
    profile_reserve(profile, now, request->cores, request->length);
    return true;
}

static void place(struct profile *profile, int64_t not_before, struct backfill_request *request)
{
    request->start =
        profile_earliest(profile, max64(not_before, request->not_before), request->cores, request->length);
    profile_reserve(profile, request->start, request->cores, request->length);
    assert(request->start >= not_before && request->start >= request->not_before);
    assert(request->start == PROFILE_NEVER || profile_free_at(profile, request->start) >= 0);
}

static int class_of(int64_t *value)
{
    if (*value < 2)
        return 0;
    int shift = 62 - __builtin_clzll((unsigned long long)*value);
    int64_t top_two_bits = *value >> shift;
    *value = top_two_bits << shift;
    return 2 * shift + (int)top_two_bits - 1;
}

/* The profile only fills up during a pass, so the first gap for a class only moves later. Searching on from
 * there spares a long queue a search from `now` for each job. */
static int64_t first_gap_of_class(const struct profile *profile, int64_t now, int64_t *waits,
                                  struct backfill_request request)
{
    int64_t *wait = &waits[class_of(&request.cores) * CLASSES + class_of(&request.length)];
    int64_t gap = profile_earliest(profile, profile_end(now, *wait), request.cores, request.length);
    *wait = gap == PROFILE_NEVER ? gap : gap - now;
    return gap;
}

static void place_rest(const struct backfill *pass, struct profile *profile, struct backfill_request *queue,
                       size_t count)
{
    int64_t *waits = count > MANY_JOBS ? mem_zeroed((size_t)CLASSES * CLASSES, sizeof *waits) : NULL;
    int64_t from = pass->now;
    for (size_t i = 0; i < count; i++) {
        if (queue[i].start == PROFILE_NEVER)
            place(profile,
                  waits ? max64(from, first_gap_of_class(profile, pass->now, waits, queue[i])) : from,
                  &queue[i]);
        if (pass->policy == BACKFILL_FCFS && queue[i].start != PROFILE_NEVER)
            from = queue[i].start;
    }
    free(waits);
}

static void fill_gaps(const struct backfill *pass, struct profile *profile, struct backfill_request *queue,
                      size_t count)
{
    int64_t free_now = profile_free_at(profile, pass->now);
    VEC(void *) small = {0};
    for (size_t i = 0; free_now > 0 && i < count; i++)
        if (queue[i].cores <= free_now)
            vec_push(&small, &queue[i]);
    if (pass->policy == BACKFILL_SJBF && small.count)
        qsort(small.at, small.count, sizeof *small.at, by_length);
    vec_each (request, &small)
        start_now(profile, pass->now, *request);
    vec_free(&small);
}

void backfill_pass(const struct backfill *pass, struct profile *profile, struct backfill_request *queue,
                   size_t count)
{
    /* Placed anew in the order of their promises, jobs find their old slots still free: those before them
     * can only have moved earlier. In any other order a promise could break. */
    bool is_conservative = pass->policy == BACKFILL_CONSERVATIVE;
    backfill_sort(pass->policy, queue, count);
    for (size_t i = 0; i < count; i++) {
        assert(queue[i].cores > 0 && queue[i].length > 0);
        queue[i].start = PROFILE_NEVER;
    }
    size_t served = 0;
    /* A job that will never fit holds nobody up. */
    for (bool is_blocked = is_conservative; !is_blocked && served < count; served++) {
        place(profile, pass->now, &queue[served]);
        is_blocked = queue[served].start != pass->now && queue[served].start != PROFILE_NEVER;
    }
    if (served < count && (pass->policy == BACKFILL_EASY || pass->policy == BACKFILL_SJBF))
        fill_gaps(pass, profile, queue + served, count - served);
    if (is_conservative || pass->plans_all)
        place_rest(pass, profile, queue, count);
}
