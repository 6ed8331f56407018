#include "jobtable/accounting.h"

#include "sched/batch/backfill.h"

#include <math.h>

#define DEFAULT_WINDOW_US DAY
#define DEFAULT_TURN_US (10 * MINUTE)

void books_free(struct books *books)
{
    pool_free(&books->pool);
}

struct queue_rules books_rules(const struct books *books)
{
    struct queue_rules rules = books->ledger.rules;
    rules.window_us = rules.window_us ? rules.window_us : DEFAULT_WINDOW_US;
    rules.turn_us = rules.turn_us ? rules.turn_us : DEFAULT_TURN_US;
    return rules;
}

static bool is_sane_length(int64_t us)
{
    return !us || (us >= SECOND && us <= LEDGER_LONGEST_RULE_US);
}

bool books_rules_are_sane(const struct queue_rules *rules)
{
    return rules->policy >= 0 && rules->policy < BACKFILL_POLICY_COUNT && is_sane_length(rules->window_us) &&
           is_sane_length(rules->turn_us) && rules->set_ms < LEDGER_LATEST_MS;
}

bool books_reservation_is_sane(const struct reservation *reservation)
{
    return reservation->token && reservation->cores > 0 && reservation->cores <= INT32_MAX &&
           reservation->from_ms > 0 && reservation->from_ms < reservation->until_ms &&
           reservation->until_ms < LEDGER_LATEST_MS;
}

struct fairshare_rules books_fairshare(const struct books *books)
{
    return fairshare_rules(books_rules(books).window_us / MILLISECOND);
}

static struct fairshare_account windows_of(const struct account *account)
{
    struct fairshare_account windows = {.newest = clamp64(account->newest, 0, LEDGER_LATEST_MS)};
    for (size_t i = 0; i < account->used_count && i < FAIRSHARE_WINDOWS; i++)
        windows.used[i] = isfinite(account->used[i]) ? fmax(account->used[i], 0) : 0;
    return windows;
}

static void put_windows(struct books *books, struct account *account, const struct fairshare_account *windows)
{
    if (account->used_count != FAIRSHARE_WINDOWS)
        account->used = pool_alloc(&books->pool, FAIRSHARE_WINDOWS, sizeof *account->used);
    account->used_count = FAIRSHARE_WINDOWS;
    account->newest = windows->newest;
    memcpy(account->used, windows->used, sizeof windows->used);
}

double books_usage(const struct books *books, const struct account *account, int64_t now_ms)
{
    struct fairshare_rules rules = books_fairshare(books);
    struct fairshare_account windows = windows_of(account);
    return fairshare_usage(&rules, &windows, now_ms);
}

struct reservation *books_find_reservation(const struct books *books, uint64_t token)
{
    for (size_t i = 0; i < books->ledger.reservations_count; i++)
        if (books->ledger.reservations[i].token == token)
            return &books->ledger.reservations[i];
    return NULL;
}

static void *grown(struct books *books, void *items, size_t count, size_t size)
{
    void *more = pool_alloc(&books->pool, count + 1, size);
    return count ? memcpy(more, items, count * size) : more;
}

struct account *books_account(struct books *books, const char *owner)
{
    struct queue_ledger *ledger = &books->ledger;
    for (size_t i = 0; i < ledger->accounts_count; i++)
        if (!strcmp(ledger->accounts[i].owner, owner))
            return &ledger->accounts[i];
    ledger->accounts = grown(books, ledger->accounts, ledger->accounts_count, sizeof *ledger->accounts);
    ledger->accounts[ledger->accounts_count].owner = pool_text(&books->pool, owner);
    return &ledger->accounts[ledger->accounts_count++];
}

void books_charge(struct books *books, const char *owner, int64_t from_ms, int64_t until_ms, int64_t cores)
{
    struct fairshare_rules rules = books_fairshare(books);
    struct account *account = books_account(books, owner);
    struct fairshare_account windows = windows_of(account);
    fairshare_charge(&rules, &windows, max64(from_ms, 0), until_ms, (double)cores);
    put_windows(books, account, &windows);
}

void books_add_reservation(struct books *books, struct reservation reservation)
{
    struct queue_ledger *ledger = &books->ledger;
    reservation.owner = pool_text(&books->pool, reservation.owner);
    ledger->reservations = grown(books, ledger->reservations, ledger->reservations_count, sizeof reservation);
    ledger->reservations[ledger->reservations_count++] = reservation;
}

void books_set_rules(struct books *books, struct queue_rules rules)
{
    int64_t window_us = books_rules(books).window_us;
    books->ledger.rules = rules;
    for (size_t i = 0; books_rules(books).window_us != window_us && i < books->ledger.accounts_count; i++)
        put_windows(books, &books->ledger.accounts[i], &(struct fairshare_account){0});
}

static void merge_account(struct books *books, const struct account *theirs, bool has_same_window)
{
    struct account *ours = books_account(books, theirs->owner);
    if (theirs->shares_set_ms > ours->shares_set_ms && theirs->shares_set_ms < LEDGER_LATEST_MS) {
        ours->shares = clamp64(theirs->shares, 0, LEDGER_MOST_SHARES);
        ours->shares_set_ms = theirs->shares_set_ms;
    }
    struct fairshare_account windows = windows_of(ours), other = windows_of(theirs);
    if (has_same_window)
        fairshare_merge(&windows, &other);
    put_windows(books, ours, &windows);
}

static void merge(struct books *books, const struct queue_ledger *theirs)
{
    struct queue_ledger *ours = &books->ledger;
    ours->stamp = max64(ours->stamp, min64(theirs->stamp, LEDGER_LATEST_MS));
    ours->last_id = max64(ours->last_id, min64(theirs->last_id, LEDGER_LATEST_MS));
    if (theirs->rules.set_ms > ours->rules.set_ms && books_rules_are_sane(&theirs->rules))
        books_set_rules(books, theirs->rules);
    bool has_same_window =
        books_rules(&(struct books){.ledger = *theirs}).window_us == books_rules(books).window_us;
    for (size_t i = 0; i < theirs->accounts_count; i++)
        merge_account(books, &theirs->accounts[i], has_same_window);
    for (size_t i = 0; i < theirs->reservations_count; i++) {
        const struct reservation *reservation = &theirs->reservations[i];
        struct reservation *known = books_find_reservation(books, reservation->token);
        if (known)
            known->cancelled |= reservation->cancelled;
        else if (books_reservation_is_sane(reservation))
            books_add_reservation(books, *reservation);
    }
}

/* Drops what no longer counts, and the memory that edits have left behind. */
static void tidy(struct books *books, int64_t now_ms)
{
    struct queue_ledger *ledger = &books->ledger;
    size_t kept = 0;
    for (size_t i = 0; i < ledger->reservations_count; i++)
        if (ledger->reservations[i].until_ms > now_ms)
            ledger->reservations[kept++] = ledger->reservations[i];
    ledger->reservations_count = kept;
    kept = 0;
    for (size_t i = 0; i < ledger->accounts_count; i++)
        if (ledger->accounts[i].shares_set_ms || books_usage(books, &ledger->accounts[i], now_ms) > 0)
            ledger->accounts[kept++] = ledger->accounts[i];
    ledger->accounts_count = kept;
    struct pool pool = {0};
    *ledger = *(struct queue_ledger *)codec_clone(&queue_ledger_codec, ledger, &pool);
    pool_free(&books->pool);
    books->pool = pool;
}

static void spread(struct books *books, struct tree *tree, uint64_t except)
{
    struct packet packet = packet_make(MSG_LEDGER, &books->ledger, NULL);
    outbox_note(tree->out, "ledger", packet.body);
    tree_send_around(tree, &packet, except);
    packet_unref(&packet);
}

void books_publish(struct books *books, struct tree *tree)
{
    tidy(books, tree->out->wall_ms);
    spread(books, tree, 0);
}

void books_recall(struct books *books, struct buf *note)
{
    struct pool pool = {0};
    const struct queue_ledger *ledger = codec_decode(&queue_ledger_codec, note->data, note->size, &pool);
    if (ledger)
        merge(books, ledger);
    pool_free(&pool);
}

void books_greet(const struct books *books, struct tree *tree, uint64_t neighbour)
{
    if (books->ledger.stamp || books->ledger.accounts_count)
        tree_send(tree, neighbour, MSG_LEDGER, &books->ledger, NULL);
}

void books_on_ledger(struct books *books, struct tree *tree, uint64_t from, const struct queue_ledger *ledger)
{
    uint64_t before = codec_hash(&queue_ledger_codec, &books->ledger);
    bool has_new_stamp = ledger->stamp > books->ledger.stamp;
    books->kept_stamp = max64(books->kept_stamp, ledger->stamp);
    merge(books, ledger);
    tidy(books, tree->out->wall_ms);
    /* The echo tells the root that a second machine has the user's command. */
    if (codec_hash(&queue_ledger_codec, &books->ledger) != before)
        spread(books, tree, has_new_stamp && from == tree->chart->nodes[0].id ? 0 : from);
}
