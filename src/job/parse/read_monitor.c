/* The sections of a job file that declare reductions: the totals and the monitor. */
#include "base/random.h"
#include "job/outputs.h"
#include "job/reader/reader.h"

static bool read_value(struct reader *reader, const struct entry *entry, bool may_have_bins,
                       struct job_value *value)
{
    const struct entry *variable = map_get(&reader->variables, hash_text(entry->key)), *op = entry;
    value->name = pool_text(reader->pool, entry->key);
    if (variable && variable->parent == entry_get(reader->root, "scalars"))
        return reader_fail(reader, entry, "the name '%s' is taken by a scalar; choose another", entry->key);
    if (entry->kind == ENTRY_MAP) {
        const struct entry *bins = entry_get(entry, "bins");
        if (bins && !may_have_bins)
            return reader_fail(reader, bins, "a total is one number; only a value of the monitor has bins");
        if (!read_keys(reader, entry, WORDS("op", "bins")) || !read_required(reader, entry, "op", "sum") ||
            !read_count(reader, bins, 1, JOB_MAX_BINS, &value->bins))
            return false;
        op = entry_get(entry, "op");
    }
    return read_choice(reader, op, WORDS("sum", "min", "max"), &value->op);
}

bool read_totals(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *totals = entry_get(reader->root, "totals");
    if (!read_names(reader, totals, NAME_VALUE))
        return false;
    job->totals = pool_alloc(reader->pool, entry_count(totals), sizeof *job->totals);
    for (const struct entry *entry = entry_first(totals); entry; entry = entry->next)
        if (!read_value(reader, entry, false, &job->totals[job->totals_count++]))
            return false;
    return true;
}

static bool read_values(struct reader *reader, const struct entry *values)
{
    struct job_monitor *monitor = &reader->job->monitor;
    int64_t room = JOB_MAX_BINS;
    monitor->values = pool_alloc(reader->pool, entry_count(values), sizeof *monitor->values);
    monitor->arrays = pool_alloc(reader->pool, entry_count(values), sizeof *monitor->arrays);
    for (const struct entry *entry = entry_first(values); entry; entry = entry->next) {
        struct job_value value = {0};
        if (!read_value(reader, entry, true, &value))
            return false;
        if ((room -= value.bins) < 0)
            return reader_fail(reader, entry, "the monitor has more bins than the limit of %d; use a view",
                               JOB_MAX_BINS);
        *(value.bins ? &monitor->arrays[monitor->arrays_count++]
                     : &monitor->values[monitor->values_count++]) = value;
    }
    return true;
}

static bool read_end(struct reader *reader, const struct entry *entry)
{
    struct job *job = reader->job;
    struct job_monitor *monitor = &job->monitor;
    struct condition until;
    if (!read_until(reader, entry, true, &until))
        return false;
    monitor->has_until = true;
    monitor->until_column = until.number;
    monitor->until_above = until.is_above;
    monitor->until_may_equal = until.may_equal;
    monitor->until_other = until.other;
    monitor->until_limit = until.limit;
    monitor->shows_totals = max64(until.number + 1, until.other) > (int64_t)job_column_count(job);
    for (size_t t = 0; monitor->shows_totals && t < job->totals_count; t++)
        for (size_t v = 0; v < monitor->values_count; v++)
            if (!strcmp(job->totals[t].name, monitor->values[v].name))
                return reader_fail(
                    reader, entry,
                    "this puts the totals in monitor.csv, where '%s' is a value too; rename one of the two",
                    job->totals[t].name);
    return true;
}

bool read_monitor(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *monitor = entry_get(reader->root, "monitor");
    const struct entry *values = entry_get(monitor, "values"), *until = entry_get(monitor, "until");
    if (!monitor)
        return true;
    job->monitor.every = 1;
    if (!read_keys(reader, monitor, WORDS("every", "values", "until")) ||
        !read_count(reader, entry_get(monitor, "every"), 1, JOB_MAX_STEPS, &job->monitor.every) ||
        !read_names(reader, values, NAME_VALUE) || !read_values(reader, values))
        return false;
    if (!job_has_monitor_stage(job) && !job->scalars_count && !(until && job->totals_count))
        return reader_fail(reader, monitor,
                           "there is nothing to sample; add values, as in values: {heat: sum}");
    return !until || read_end(reader, until);
}
