/* The root judges accusations. It calls the accused itself, and drops it only if it does not answer either.
 * If both ends of a broken link are alive, one of them is quarantined: kept out of the tree for a while. */
#include "tree/internal.h"

#include <assert.h>

enum {
    ACCUSATION_BEATS = 3, /* an accuser repeats itself each beat, so one that stops has withdrawn */
    MOST_DOUBLINGS = 6,   /* of the time on the quarantine */
};

#define STRIKES_LAPSE_US DAY

struct trial {
    uint64_t accuser, accused;
    int64_t opened_at, repeated_at;
};

/* The record of an address that was one end of a broken link. */
struct quarantine {
    char *address, *why;
    int strikes;
    int64_t struck_at, until;
};

struct suspicion {
    VEC(struct trial) trials;
    VEC(struct quarantine) quarantines;
};

struct suspicion *suspicion_create(void)
{
    return mem_zeroed(1, sizeof(struct suspicion));
}

void suspicion_free(struct suspicion *suspicion)
{
    if (!suspicion)
        return;
    vec_each (quarantine, &suspicion->quarantines) {
        free(quarantine->address);
        free(quarantine->why);
    }
    vec_free(&suspicion->quarantines);
    vec_free(&suspicion->trials);
    free(suspicion);
}

static struct quarantine *find_quarantine(const struct suspicion *suspicion, const char *address)
{
    vec_each (quarantine, &suspicion->quarantines)
        if (!strcmp(quarantine->address, address))
            return quarantine;
    return NULL;
}

void suspicion_on_accuse(struct tree *tree, uint64_t accuser, uint64_t accused)
{
    int64_t now = tree->out->now;
    if (!graph_find(tree->graph, accuser) || !graph_find(tree->graph, accused) || accuser == accused)
        return;
    vec_each (trial, &tree->suspicion->trials) {
        if (trial->accuser == accuser && trial->accused == accused) {
            trial->repeated_at = now;
            return;
        }
    }
    vec_push(&tree->suspicion->trials,
             (struct trial){.accuser = accuser, .accused = accused, .opened_at = now, .repeated_at = now});
    detector_poke(tree);
}

bool tree_suspects(const struct tree *tree, uint64_t id)
{
    vec_each (trial, &tree->suspicion->trials)
        if (trial->accused == id)
            return true;
    return detector_is_overdue(tree, id);
}

static int strike(struct tree *tree, const struct node *node)
{
    struct suspicion *suspicion = tree->suspicion;
    struct quarantine *quarantine = find_quarantine(suspicion, node->address);
    if (!quarantine) {
        vec_push(&suspicion->quarantines, (struct quarantine){.address = mem_text(node->address)});
        quarantine = vec_last(&suspicion->quarantines);
    }
    if (tree->out->now - quarantine->struck_at > STRIKES_LAPSE_US)
        quarantine->strikes = 0;
    quarantine->struck_at = tree->out->now;
    return ++quarantine->strikes;
}

/* Both ends of a broken link are alive. The one that has had more such trouble sits out for a while. */
static void quarantine_one(struct tree *tree, const struct node *accuser, const struct node *accused)
{
    int accuser_strikes = strike(tree, accuser), accused_strikes = strike(tree, accused);
    bool blames_accuser =
        accused == tree->self || (accuser != tree->self && accuser_strikes > accused_strikes);
    const struct node *loser = blames_accuser ? accuser : accused;
    struct quarantine *quarantine = find_quarantine(tree->suspicion, loser->address);
    assert(quarantine);
    free(quarantine->why);
    quarantine->why = mem_format("%s at %s cannot reach %s at %s", accuser->name, accuser->address,
                                 accused->name, accused->address);
    quarantine->until =
        tree->out->now + (tree_timeout(tree) << min64(quarantine->strikes + 1, MOST_DOUBLINGS));
    membership_drop(tree, loser->id, quarantine->why);
}

/* Returns true once the trial is over. */
static bool try_one(struct tree *tree, const struct trial *trial)
{
    const struct node *accuser = graph_find(tree->graph, trial->accuser);
    const struct node *accused = graph_find(tree->graph, trial->accused);
    int64_t now = tree->out->now, period = tree_beat_period(tree);
    if (!accuser || !accused || !membership_keeps(tree, accuser->id) || !membership_keeps(tree, accused->id))
        return true;
    if (accused != tree->self) {
        const struct watch *watch = detector_watch(tree, accused, true);
        bool answered = watch->has_answered && watch->heard_at >= trial->opened_at;
        if (detector_is_lost(tree, watch) || (!answered && now - trial->opened_at >= period)) {
            membership_drop(tree, accused->id, detector_cause(watch));
            return true;
        }
    }
    if (trial->repeated_at - trial->opened_at > tree_timeout(tree)) {
        quarantine_one(tree, accuser, accused);
        return true;
    }
    return now - trial->repeated_at > ACCUSATION_BEATS * period;
}

void suspicion_try_accused(struct tree *tree)
{
    struct suspicion *suspicion = tree->suspicion;
    for (size_t i = suspicion->trials.count; i-- > 0;)
        if (try_one(tree, &suspicion->trials.at[i]))
            vec_remove(&suspicion->trials, i);
}

const char *suspicion_why_quarantined(const struct tree *tree, const char *address)
{
    const struct quarantine *quarantine = find_quarantine(tree->suspicion, address);
    return quarantine && quarantine->until > tree->out->now ? quarantine->why : NULL;
}
