#include "jobtable/accounting.h"

#include "sched/batch/backfill.h"

#include <math.h>

#define DEFAULT_WINDOW_US DAY
#define DEFAULT_TURN_US (10 * MINUTE)

void accounting_free(struct accounting *accounting)
{
    pool_free(&accounting->pool);
}

struct queue_rules accounting_rules(const struct accounting *accounting)
{
    struct queue_rules rules = accounting->ledger.rules;
    rules.window_us = rules.window_us ? rules.window_us : DEFAULT_WINDOW_US;
    rules.turn_us = rules.turn_us ? rules.turn_us : DEFAULT_TURN_US;
    return rules;
}

static bool is_sane_length(int64_t us)
{
    return !us || (us >= SECOND && us <= LEDGER_LONGEST_RULE_US);
}

bool accounting_rules_are_sane(const struct queue_rules *rules)
{
    return rules->policy >= 0 && rules->policy < BACKFILL_POLICY_COUNT && is_sane_length(rules->window_us) &&
           is_sane_length(rules->turn_us) && is_sane_length(rules->longest_reservation_us) &&
           rules->most_cores >= 0 && rules->most_cores <= INT32_MAX && rules->set_ms < LEDGER_LATEST_MS;
}

bool accounting_reservation_is_sane(const struct reservation *reservation)
{
    return reservation->token && reservation->cores > 0 && reservation->cores <= INT32_MAX &&
           reservation->from_ms > 0 && reservation->from_ms < reservation->until_ms &&
           reservation->until_ms < LEDGER_LATEST_MS;
}

int64_t accounting_most_cores(const struct accounting *accounting, const char *owner)
{
    const struct queue_ledger *ledger = &accounting->ledger;
    for (size_t i = 0; i < ledger->accounts_count; i++)
        if (ledger->accounts[i].most_cores && !strcmp(ledger->accounts[i].owner, owner))
            return max64(ledger->accounts[i].most_cores, 0);
    return ledger->rules.most_cores;
}

struct fairshare_rules accounting_fairshare(const struct accounting *accounting)
{
    return fairshare_rules(accounting_rules(accounting).window_us / MILLISECOND);
}

static struct fairshare_account windows_of(const struct account *account)
{
    struct fairshare_account windows = {.newest = clamp64(account->newest, 0, LEDGER_LATEST_MS)};
    for (size_t i = 0; i < account->used_count && i < FAIRSHARE_WINDOWS; i++)
        windows.used[i] = isfinite(account->used[i]) ? fmax(account->used[i], 0) : 0;
    return windows;
}

static void put_windows(struct accounting *accounting, struct account *account,
                        const struct fairshare_account *windows)
{
    if (account->used_count != FAIRSHARE_WINDOWS)
        account->used = pool_alloc(&accounting->pool, FAIRSHARE_WINDOWS, sizeof *account->used);
    account->used_count = FAIRSHARE_WINDOWS;
    account->newest = windows->newest;
    memcpy(account->used, windows->used, sizeof windows->used);
}

double accounting_usage(const struct accounting *accounting, const struct account *account, int64_t now_ms)
{
    struct fairshare_rules rules = accounting_fairshare(accounting);
    struct fairshare_account windows = windows_of(account);
    return fairshare_usage(&rules, &windows, now_ms);
}

struct reservation *accounting_find_reservation(const struct accounting *accounting, uint64_t token)
{
    for (size_t i = 0; i < accounting->ledger.reservations_count; i++)
        if (accounting->ledger.reservations[i].token == token)
            return &accounting->ledger.reservations[i];
    return NULL;
}

static void *grown(struct accounting *accounting, void *items, size_t count, size_t size)
{
    void *more = pool_alloc(&accounting->pool, count + 1, size);
    return count ? memcpy(more, items, count * size) : more;
}

struct account *accounting_account(struct accounting *accounting, const char *owner)
{
    struct queue_ledger *ledger = &accounting->ledger;
    for (size_t i = 0; i < ledger->accounts_count; i++)
        if (!strcmp(ledger->accounts[i].owner, owner))
            return &ledger->accounts[i];
    ledger->accounts = grown(accounting, ledger->accounts, ledger->accounts_count, sizeof *ledger->accounts);
    ledger->accounts[ledger->accounts_count].owner = pool_text(&accounting->pool, owner);
    return &ledger->accounts[ledger->accounts_count++];
}

void accounting_charge(struct accounting *accounting, const char *owner, int64_t from_ms, int64_t until_ms,
                       int64_t cores)
{
    struct fairshare_rules rules = accounting_fairshare(accounting);
    struct account *account = accounting_account(accounting, owner);
    struct fairshare_account windows = windows_of(account);
    fairshare_charge(&rules, &windows, max64(from_ms, 0), until_ms, (double)cores);
    put_windows(accounting, account, &windows);
}

void accounting_add_reservation(struct accounting *accounting, struct reservation reservation)
{
    struct queue_ledger *ledger = &accounting->ledger;
    reservation.owner = pool_text(&accounting->pool, reservation.owner);
    ledger->reservations =
        grown(accounting, ledger->reservations, ledger->reservations_count, sizeof reservation);
    ledger->reservations[ledger->reservations_count++] = reservation;
}

static struct bar *entry_of_bar(const struct accounting *accounting, const char *node, uint64_t identity)
{
    const struct queue_ledger *ledger = &accounting->ledger;
    for (size_t i = 0; i < ledger->bars_count; i++)
        if (ledger->bars[i].identity == identity && !strcmp(ledger->bars[i].node, node))
            return &ledger->bars[i];
    return NULL;
}

const struct bar *accounting_find_bar(const struct accounting *accounting, const char *node,
                                      uint64_t identity)
{
    const struct bar *bar = entry_of_bar(accounting, node, identity);
    return bar && !bar->is_lifted ? bar : NULL;
}

static void merge_bar(struct accounting *accounting, struct bar bar)
{
    struct queue_ledger *ledger = &accounting->ledger;
    struct bar *known = entry_of_bar(accounting, bar.node, bar.identity);
    if (bar.set_ms >= LEDGER_LATEST_MS || (known && known->set_ms >= bar.set_ms))
        return;
    if (!known) {
        ledger->bars = grown(accounting, ledger->bars, ledger->bars_count, sizeof bar);
        known = &ledger->bars[ledger->bars_count++];
    }
    bar.node = pool_text(&accounting->pool, bar.node);
    *known = bar;
}

void accounting_set_bar(struct accounting *accounting, struct bar bar)
{
    const struct bar *known = entry_of_bar(accounting, bar.node, bar.identity);
    bar.set_ms = known ? max64(bar.set_ms, known->set_ms + 1) : bar.set_ms;
    merge_bar(accounting, bar);
    accounting->ledger.stamp = max64(accounting->ledger.stamp + 1, bar.set_ms);
}

void accounting_set_rules(struct accounting *accounting, struct queue_rules rules)
{
    int64_t window_us = accounting_rules(accounting).window_us;
    accounting->ledger.rules = rules;
    for (size_t i = 0;
         accounting_rules(accounting).window_us != window_us && i < accounting->ledger.accounts_count; i++)
        put_windows(accounting, &accounting->ledger.accounts[i], &(struct fairshare_account){0});
}

static void merge_account(struct accounting *accounting, const struct account *theirs, bool has_same_window)
{
    struct account *ours = accounting_account(accounting, theirs->owner);
    if (theirs->shares_set_ms > ours->shares_set_ms && theirs->shares_set_ms < LEDGER_LATEST_MS) {
        ours->shares = clamp64(theirs->shares, 0, LEDGER_MOST_SHARES);
        ours->shares_set_ms = theirs->shares_set_ms;
    }
    if (theirs->most_cores_set_ms > ours->most_cores_set_ms && theirs->most_cores_set_ms < LEDGER_LATEST_MS) {
        ours->most_cores = clamp64(theirs->most_cores, LEDGER_NO_LIMIT, INT32_MAX);
        ours->most_cores_set_ms = theirs->most_cores_set_ms;
    }
    struct fairshare_account windows = windows_of(ours), other = windows_of(theirs);
    if (has_same_window)
        fairshare_merge(&windows, &other);
    put_windows(accounting, ours, &windows);
}

static void merge(struct accounting *accounting, const struct queue_ledger *theirs)
{
    struct queue_ledger *ours = &accounting->ledger;
    ours->stamp = max64(ours->stamp, min64(theirs->stamp, LEDGER_LATEST_MS));
    ours->last_id = max64(ours->last_id, min64(theirs->last_id, LEDGER_LATEST_MS));
    if (theirs->rules.set_ms > ours->rules.set_ms && accounting_rules_are_sane(&theirs->rules))
        accounting_set_rules(accounting, theirs->rules);
    bool has_same_window = accounting_rules(&(struct accounting){.ledger = *theirs}).window_us ==
                           accounting_rules(accounting).window_us;
    for (size_t i = 0; i < theirs->accounts_count; i++)
        merge_account(accounting, &theirs->accounts[i], has_same_window);
    for (size_t i = 0; i < theirs->bars_count; i++)
        merge_bar(accounting, theirs->bars[i]);
    for (size_t i = 0; i < theirs->reservations_count; i++) {
        const struct reservation *reservation = &theirs->reservations[i];
        struct reservation *known = accounting_find_reservation(accounting, reservation->token);
        if (known)
            known->cancelled |= reservation->cancelled;
        else if (accounting_reservation_is_sane(reservation))
            accounting_add_reservation(accounting, *reservation);
    }
}

/* Drops what no longer counts, and the memory that edits have left behind. */
static void tidy(struct accounting *accounting, int64_t now_ms)
{
    struct queue_ledger *ledger = &accounting->ledger;
    size_t kept = 0;
    for (size_t i = 0; i < ledger->reservations_count; i++)
        if (ledger->reservations[i].until_ms > now_ms)
            ledger->reservations[kept++] = ledger->reservations[i];
    ledger->reservations_count = kept;
    kept = 0;
    for (size_t i = 0; i < ledger->accounts_count; i++)
        if (ledger->accounts[i].shares_set_ms || ledger->accounts[i].most_cores_set_ms ||
            accounting_usage(accounting, &ledger->accounts[i], now_ms) > 0)
            ledger->accounts[kept++] = ledger->accounts[i];
    ledger->accounts_count = kept;
    struct pool pool = {0};
    *ledger = *(struct queue_ledger *)codec_clone(&queue_ledger_codec, ledger, &pool);
    pool_free(&accounting->pool);
    accounting->pool = pool;
}

static void spread(struct accounting *accounting, struct peers *peers, uint64_t except)
{
    struct packet packet = packet_make(MSG_LEDGER, &accounting->ledger, NULL);
    outbox_note(peers->out, "ledger", packet.body);
    peers_send_around(peers, &packet, except);
    packet_unref(&packet);
}

void accounting_publish(struct accounting *accounting, struct peers *peers)
{
    tidy(accounting, peers->out->wall_ms);
    spread(accounting, peers, 0);
}

bool accounting_is_kept(const struct accounting *accounting, const struct peers *peers)
{
    return accounting->kept_stamp >= accounting->ledger.stamp || !peers->children.count;
}

void accounting_recall(struct accounting *accounting, struct buf *note)
{
    struct pool pool = {0};
    const struct queue_ledger *ledger = codec_decode(&queue_ledger_codec, note->data, note->size, &pool);
    if (ledger)
        merge(accounting, ledger);
    pool_free(&pool);
}

void accounting_greet(const struct accounting *accounting, struct peers *peers, uint64_t neighbour)
{
    if (accounting->ledger.stamp || accounting->ledger.accounts_count)
        peers_send(peers, neighbour, MSG_LEDGER, &accounting->ledger, NULL);
}

void accounting_on_ledger(struct accounting *accounting, struct peers *peers, uint64_t from,
                          const struct queue_ledger *ledger)
{
    uint64_t before = codec_hash(&queue_ledger_codec, &accounting->ledger);
    bool has_new_stamp = ledger->stamp > accounting->ledger.stamp;
    accounting->kept_stamp = max64(accounting->kept_stamp, ledger->stamp);
    merge(accounting, ledger);
    tidy(accounting, peers->out->wall_ms);
    /* The echo tells the root that a second machine has the user's command. */
    if (codec_hash(&queue_ledger_codec, &accounting->ledger) != before)
        spread(accounting, peers, has_new_stamp && from == peers->graph->nodes[0].id ? 0 : from);
}
