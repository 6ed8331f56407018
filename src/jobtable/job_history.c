#include "jobtable/job_history.h"

#include "archive/past_job.h"
#include "jobtable/row.h"

#include <inttypes.h>
#include <stdarg.h>

/* A job may log a burst of events, and then one in each gap, so that it cannot push out the logs of others.
 */
#define EVENT_GAP_US (20 * SECOND)
enum { BURST_EVENTS = 300, MOST_CAUSE_BYTES = 1000 };
/* A simulation's credits name its nodes too, once it has got somewhere. */
enum { MOST_HOSTS = 256, MOST_SIMULATION_HOSTS = 16 };
/* The usage that a lost root may take with it, of a job whose record has no other news. */
#define USAGE_GAP_US (10 * SECOND)

/* It ends with a whole character. */
static const char *shorten(const char *text, struct pool *pool)
{
    int length = MOST_CAUSE_BYTES;
    if (strlen(text) <= MOST_CAUSE_BYTES)
        return text;
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return pool_format(pool, "%.*s...", length, text);
}

static void add_event(struct jobs *jobs, const struct job_entry *entry, const char *kind, const char *cause,
                      const char *asker)
{
    struct pool pool = {0};
    history_add_event(&jobs->history, entry->record->job_key,
                      &(struct job_event){.at_ms = jobs->peers->out->wall_ms,
                                          .kind = kind,
                                          .step = entry->record->step,
                                          .cause = shorten(cause, &pool),
                                          .asker = shorten(asker ? asker : "", &pool)});
    pool_free(&pool);
}

static void tell_of_omissions(struct jobs *jobs, struct job_entry *entry)
{
    struct job_row *row = row_of(entry);
    if (!row->omitted_events)
        return;
    char *cause = mem_format("%" PRId64 " events came too fast to be kept", row->omitted_events);
    add_event(jobs, entry, "omitted", cause, NULL);
    row->omitted_events = 0;
    free(cause);
}

static void add_rationed_event(struct jobs *jobs, struct job_entry *entry, const char *kind,
                               const char *cause)
{
    struct job_row *row = row_of(entry);
    int64_t now = jobs->peers->out->now;
    if (row->events_paid_at >= now + BURST_EVENTS * EVENT_GAP_US) {
        row->omitted_events++;
        return;
    }
    row->events_paid_at = max64(row->events_paid_at, now) + EVENT_GAP_US;
    tell_of_omissions(jobs, entry);
    add_event(jobs, entry, kind, cause, NULL);
}

void job_history_note(struct jobs *jobs, struct job_entry *entry, const char *kind, const char *format, ...)
{
    char cause[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    add_rationed_event(jobs, entry, kind, cause);
}

void job_history_note_request(struct jobs *jobs, const struct job_entry *entry, const char *kind,
                              const char *cause)
{
    add_event(jobs, entry, kind, cause, jobs->asker);
    history_publish(&jobs->history);
}

void job_history_note_order(struct jobs *jobs, const char *kind, const char *format, ...)
{
    char cause[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    job_history_note_request(jobs, &(struct job_entry){.record = &(struct job_record){0}}, kind, cause);
}

void job_history_add_host(struct job_entry *entry, const char *name)
{
    struct job_record record = *entry->record;
    const char *hosts[MOST_HOSTS];
    if (record.hosts_count >= (record.is_flow ? MOST_HOSTS : MOST_SIMULATION_HOSTS) ||
        !job_state_is_active(record.state))
        return;
    for (size_t i = 0; i < record.hosts_count; i++) {
        if (!strcmp(record.hosts[i], name))
            return;
        hosts[i] = record.hosts[i];
    }
    hosts[record.hosts_count++] = name;
    record.hosts = hosts;
    row_take_record(row_of(entry), &record);
    row_of(entry)->is_unpublished = true;
}

/* Callers hold texts of the record, so it is changed in place. */
static void charge(struct job_row *row, struct usage_span span)
{
    struct job_record *record = &row->record;
    size_t count = (size_t)min64((int64_t)record->usage_count, USAGE_MOST_SPANS);
    struct usage_span spans[USAGE_MOST_SPANS + 1];
    for (size_t i = 0; i < count; i++)
        spans[i] = record->usage[i];
    count = usage_add(spans, count, span);
    if (count > record->usage_count)
        record->usage = pool_alloc(&row->pool, count, sizeof *spans);
    memcpy(record->usage, spans, count * sizeof *spans);
    record->usage_count = count;
}

void job_history_meter(struct jobs *jobs, struct job_entry *entry, int64_t cores)
{
    struct job_row *row = row_of(entry);
    const struct outbox *out = jobs->peers->out;
    int64_t elapsed_ms = out->now / MILLISECOND - entry->meter.read_at / MILLISECOND;
    if (entry->meter.cores && elapsed_ms > 0 && job_state_is_active(entry->record->state)) {
        charge(row, (struct usage_span){.from_ms = out->wall_ms - elapsed_ms,
                                        .until_ms = out->wall_ms,
                                        .core_ms = entry->meter.cores * elapsed_ms});
        row->is_unpublished |= !cores || out->now - row->published_at >= USAGE_GAP_US;
    }
    entry->meter = (struct core_meter){.cores = cores, .read_at = out->now};
}

static void archive(struct jobs *jobs, const struct job_record *record)
{
    struct pool pool = {0};
    struct past_job job = past_job_of(record, &pool);
    job.is_forgotten = true;
    job.reason = shorten(job.reason, &pool);
    job.ended_ms =
        job.state == JOB_PAUSED ? max64(jobs->peers->out->wall_ms, record->changed_ms) : job.ended_ms;
    job.state = job.state == JOB_PAUSED ? JOB_CANCELLED : job.state;
    history_add_job(&jobs->history, &job);
    pool_free(&pool);
}

void job_history_on_state(struct jobs *jobs, struct job_entry *entry, enum job_state state,
                          const char *reason)
{
    struct job_record *record = &row_of(entry)->record;
    if (state == JOB_FORGOTTEN) {
        archive(jobs, record);
        job_history_note_request(jobs, entry, "forget", reason);
        record->usage_count = record->hosts_count = 0;
        return;
    }
    /* The clocks of two roots need not agree. */
    int64_t now_ms = max64(jobs->peers->out->wall_ms, max64(record->created, record->started_ms));
    if (!record->started_ms && (state == JOB_RUNNING || entry->activity.has_attempt))
        record->started_ms = now_ms;
    if (record->state != state)
        record->changed_ms = now_ms;
    if (job_state_is_active(state)) {
        add_rationed_event(jobs, entry, job_state_name(state), reason);
        return;
    }
    job_history_meter(jobs, entry, 0);
    tell_of_omissions(jobs, entry);
    add_event(jobs, entry, job_state_name(state), reason, NULL);
    history_publish(&jobs->history);
}
