#include "root/flow/failures.h"

static uint64_t key_of(uint64_t task_key, size_t index)
{
    return hash_pair(task_key, index + 1);
}

struct failures failures_of(const struct outcome_log *outcomes, uint64_t key)
{
    struct failures failures = {0};
    while (failures.count < FAILURES_MOST_KEPT &&
           (failures.at[failures.count] = outcome_log_find(outcomes, key_of(key, failures.count))))
        failures.count++;
    return failures;
}

struct failures failures_before(const struct outcome_log *outcomes, const struct task_outcome *outcome)
{
    struct failures failures = failures_of(outcomes, outcome->mark.key);
    failures.count -= failures.count && outcome->verdict != VERDICT_DONE &&
                      failures.at[failures.count - 1]->stamp_ms == outcome->stamp_ms;
    return failures;
}

void failures_add(struct outcome_log *outcomes, const struct task_outcome *outcome)
{
    struct task_outcome copy = *outcome;
    size_t count = failures_of(outcomes, outcome->mark.key).count;
    copy.mark.key = key_of(outcome->mark.key, count < FAILURES_MOST_KEPT ? count : count - 1);
    copy.log_end = NULL;
    outcome_log_add(outcomes, &copy);
}
