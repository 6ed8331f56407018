#include "jobtable/clients.h"

#include "jobtable/transitions.h"

/* A client polls at least once a second. One that is given up wrongly submits its job again if need be. */
#define SILENCE_US (5 * SECOND)

struct waiter {
    uint64_t job_key, client;
    uint64_t dataset; /* that it has fetched from */
    int64_t fetched_to;
    int64_t heard_at; /* 0 if only the record tells of it */
    int64_t expires_at;
};

void clients_free(struct clients *clients)
{
    vec_free(&clients->waiters);
}

static struct waiter *enrol(struct clients *clients, const struct job_entry *entry, uint64_t client)
{
    vec_each (waiter, &clients->waiters)
        if (waiter->job_key == entry->record->job_key && waiter->client == client)
            return waiter;
    struct peers *peers = clients->jobs->peers;
    vec_push(&clients->waiters, (struct waiter){.job_key = entry->record->job_key,
                                                .client = client,
                                                .dataset = entry->record->dataset,
                                                .fetched_to = entry->record->fetched_to,
                                                .expires_at = peers->out->now + SILENCE_US});
    return vec_last(&clients->waiters);
}

static struct waiter *hear(struct clients *clients, const struct job_entry *entry, uint64_t client)
{
    struct waiter *waiter = enrol(clients, entry, client);
    waiter->heard_at = clients->jobs->peers->out->now;
    waiter->expires_at = waiter->heard_at + SILENCE_US;
    return waiter;
}

static const struct waiter *find_other(const struct clients *clients, uint64_t job_key, uint64_t except)
{
    vec_each (waiter, &clients->waiters)
        if (waiter->job_key == job_key && waiter->client != except)
            return waiter;
    return NULL;
}

static void dismiss(struct clients *clients, size_t index)
{
    struct waiter gone = clients->waiters.at[index];
    struct job_entry *entry = jobs_find(clients->jobs, gone.job_key);
    vec_remove(&clients->waiters, index);
    const struct waiter *other = find_other(clients, gone.job_key, 0);
    if (entry->record->awaited_by == gone.client && entry->record->state != JOB_FORGOTTEN)
        jobs_set_awaited(clients->jobs, entry, other ? other->client : 0);
}

void clients_follow_table(struct clients *clients)
{
    vec_each (entry, &clients->jobs->all)
        if ((*entry)->record->awaited_by)
            enrol(clients, *entry, (*entry)->record->awaited_by);
}

void clients_advance(struct clients *clients)
{
    for (size_t i = clients->waiters.count; i-- > 0;)
        if (outbox_due(clients->jobs->peers->out, clients->waiters.at[i].expires_at))
            dismiss(clients, i);
}

void clients_on_submit(struct clients *clients, struct job_entry *entry, uint64_t client)
{
    if (!client)
        return;
    for (size_t i = clients->waiters.count; i-- > 0;)
        if (clients->waiters.at[i].client == client &&
            clients->waiters.at[i].job_key != entry->record->job_key)
            dismiss(clients, i);
    struct waiter *waiter = hear(clients, entry, client);
    waiter->dataset = entry->record->dataset;
    waiter->fetched_to = entry->record->fetched_to;
}

static void note_fetched(struct clients *clients, struct job_entry *entry, const struct poll *poll)
{
    const struct job_record *record = entry->record;
    int64_t fetched_to = entry->spec->job->steps + 1;
    vec_each (waiter, &clients->waiters)
        if (waiter->job_key == record->job_key)
            fetched_to = min64(fetched_to, record_spoils(record, waiter->dataset) ? 0 : waiter->fetched_to);
    if (fetched_to > record->fetched_to)
        jobs_note_fetched_to(entry, fetched_to);
    if (poll->fetched && !record->fetched && record->state == JOB_DONE &&
        !record_spoils(record, poll->dataset) && !find_other(clients, record->job_key, poll->client))
        jobs_note_fetched(clients->jobs, entry);
}

void clients_on_poll(struct clients *clients, struct job_entry *entry, const struct poll *poll)
{
    if (poll->watches)
        entry->watched_until = clients->jobs->peers->out->now + SILENCE_US;
    if (!poll->client)
        return;
    struct waiter *waiter = hear(clients, entry, poll->client);
    if (poll->spec_hash == entry->spec->hash) {
        waiter->dataset = poll->dataset;
        waiter->fetched_to = poll->fetched_to;
        note_fetched(clients, entry, poll);
    }
    if (poll->is_last)
        dismiss(clients, (size_t)(waiter - clients->waiters.at));
    else if (!entry->record->awaited_by)
        jobs_set_awaited(clients->jobs, entry, poll->client);
}

enum client_wait clients_waiting(const struct clients *clients, const struct job_entry *entry,
                                 uint64_t except, int64_t since)
{
    enum client_wait wait = CLIENT_WAIT_NONE;
    vec_each (waiter, &clients->waiters) {
        if (waiter->job_key != entry->record->job_key || waiter->client == except)
            continue;
        if (waiter->heard_at > since)
            return CLIENT_WAIT_CERTAIN;
        wait = CLIENT_WAIT_UNKNOWN;
    }
    return wait;
}
