/* The root judges accusations. It calls the accused itself, and drops it only if it does not answer either.
 * If both ends of a broken link are alive, one of them is benched: kept out of the tree for a while. */
#include "tree/internal.h"

#include <assert.h>

enum {
    ACCUSATION_BEATS = 3, /* an accuser repeats itself each beat, so one that stops has withdrawn */
    MOST_DOUBLINGS = 6,   /* of the time on the bench */
};

#define STRIKES_LAPSE_US DAY

struct trial {
    uint64_t accuser, accused;
    int64_t opened_at, repeated_at;
};

/* The record of an address that was one end of a broken link. */
struct bench {
    char *address, *why;
    int strikes;
    int64_t struck_at, until;
};

struct court {
    VEC(struct trial) trials;
    VEC(struct bench) benches;
};

struct court *court_create(void)
{
    return mem_zeroed(1, sizeof(struct court));
}

void court_free(struct court *court)
{
    if (!court)
        return;
    vec_each (bench, &court->benches) {
        free(bench->address);
        free(bench->why);
    }
    vec_free(&court->benches);
    vec_free(&court->trials);
    free(court);
}

static struct bench *find_bench(const struct court *court, const char *address)
{
    vec_each (bench, &court->benches)
        if (!strcmp(bench->address, address))
            return bench;
    return NULL;
}

void court_on_accuse(struct tree *tree, uint64_t accuser, uint64_t accused)
{
    int64_t now = tree->out->now;
    if (!chart_find(tree->chart, accuser) || !chart_find(tree->chart, accused) || accuser == accused)
        return;
    vec_each (trial, &tree->court->trials) {
        if (trial->accuser == accuser && trial->accused == accused) {
            trial->repeated_at = now;
            return;
        }
    }
    vec_push(&tree->court->trials,
             (struct trial){.accuser = accuser, .accused = accused, .opened_at = now, .repeated_at = now});
    watches_poke(tree);
}

bool tree_suspects(const struct tree *tree, uint64_t id)
{
    vec_each (trial, &tree->court->trials)
        if (trial->accused == id)
            return true;
    return watch_is_overdue(tree, id);
}

static int strike(struct tree *tree, const struct node *node)
{
    struct court *court = tree->court;
    struct bench *bench = find_bench(court, node->address);
    if (!bench) {
        vec_push(&court->benches, (struct bench){.address = mem_text(node->address)});
        bench = vec_last(&court->benches);
    }
    if (tree->out->now - bench->struck_at > STRIKES_LAPSE_US)
        bench->strikes = 0;
    bench->struck_at = tree->out->now;
    return ++bench->strikes;
}

/* Both ends of a broken link are alive. The one that has had more such trouble sits out for a while. */
static void bench_one(struct tree *tree, const struct node *accuser, const struct node *accused)
{
    int accuser_strikes = strike(tree, accuser), accused_strikes = strike(tree, accused);
    bool blames_accuser =
        accused == tree->self || (accuser != tree->self && accuser_strikes > accused_strikes);
    const struct node *loser = blames_accuser ? accuser : accused;
    struct bench *bench = find_bench(tree->court, loser->address);
    assert(bench);
    free(bench->why);
    bench->why = mem_format("%s at %s cannot reach %s at %s", accuser->name, accuser->address, accused->name,
                            accused->address);
    bench->until = tree->out->now + (tree_timeout(tree) << min64(bench->strikes + 1, MOST_DOUBLINGS));
    govern_drop(tree, loser->id, bench->why);
}

/* Returns true once the trial is over. */
static bool try_one(struct tree *tree, const struct trial *trial)
{
    const struct node *accuser = chart_find(tree->chart, trial->accuser);
    const struct node *accused = chart_find(tree->chart, trial->accused);
    int64_t now = tree->out->now, period = tree_beat_period(tree);
    if (!accuser || !accused || !govern_keeps(tree, accuser->id) || !govern_keeps(tree, accused->id))
        return true;
    if (accused != tree->self) {
        const struct watch *watch = watch_node(tree, accused, true);
        bool answered = watch->has_answered && watch->heard_at >= trial->opened_at;
        if (watch_is_lost(tree, watch) || (!answered && now - trial->opened_at >= period)) {
            govern_drop(tree, accused->id, watch_cause(watch));
            return true;
        }
    }
    if (trial->repeated_at - trial->opened_at > tree_timeout(tree)) {
        bench_one(tree, accuser, accused);
        return true;
    }
    return now - trial->repeated_at > ACCUSATION_BEATS * period;
}

void court_try_accused(struct tree *tree)
{
    struct court *court = tree->court;
    for (size_t i = court->trials.count; i-- > 0;)
        if (try_one(tree, &court->trials.at[i]))
            vec_remove(&court->trials, i);
}

const char *court_why_benched(const struct tree *tree, const char *address)
{
    const struct bench *bench = find_bench(tree->court, address);
    return bench && bench->until > tree->out->now ? bench->why : NULL;
}
