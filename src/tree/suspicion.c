#include "tree/suspicion.h"

#include <assert.h>

enum {
    ACCUSATION_BEATS = 3, /* an accuser repeats itself each beat, so one that stops has withdrawn */
    MOST_DOUBLINGS = 6,   /* of the time in quarantine */
};

#define FAULTS_LAPSE_US DAY

struct accusation {
    uint64_t accuser, accused;
    int64_t opened_at, repeated_at;
};

/* The record of an address that was one end of a broken link. */
struct quarantine {
    char *address, *why;
    int faults;
    int64_t fault_at, until;
};

void suspicion_free(struct suspicion *suspicion)
{
    vec_each (quarantine, &suspicion->quarantines) {
        free(quarantine->address);
        free(quarantine->why);
    }
    vec_free(&suspicion->quarantines);
    vec_free(&suspicion->accusations);
}

static struct quarantine *find_quarantine(const struct suspicion *suspicion, const char *address)
{
    vec_each (quarantine, &suspicion->quarantines)
        if (!strcmp(quarantine->address, address))
            return quarantine;
    return NULL;
}

void suspicion_on_accuse(struct suspicion *suspicion, uint64_t accuser, uint64_t accused)
{
    int64_t now = suspicion->peers->out->now;
    if (!graph_find(suspicion->peers->graph, accuser) || !graph_find(suspicion->peers->graph, accused) ||
        accuser == accused)
        return;
    vec_each (accusation, &suspicion->accusations) {
        if (accusation->accuser == accuser && accusation->accused == accused) {
            accusation->repeated_at = now;
            return;
        }
    }
    vec_push(
        &suspicion->accusations,
        (struct accusation){.accuser = accuser, .accused = accused, .opened_at = now, .repeated_at = now});
    detector_poke(suspicion->detector);
}

bool suspicion_has(const struct suspicion *suspicion, uint64_t id)
{
    vec_each (accusation, &suspicion->accusations)
        if (accusation->accused == id)
            return true;
    return detector_is_overdue(suspicion->detector, id);
}

static int count_fault(struct suspicion *suspicion, const struct node *node)
{
    struct quarantine *quarantine = find_quarantine(suspicion, node->address);
    if (!quarantine) {
        vec_push(&suspicion->quarantines, (struct quarantine){.address = mem_text(node->address)});
        quarantine = vec_last(&suspicion->quarantines);
    }
    if (suspicion->peers->out->now - quarantine->fault_at > FAULTS_LAPSE_US)
        quarantine->faults = 0;
    quarantine->fault_at = suspicion->peers->out->now;
    return ++quarantine->faults;
}

/* Both ends of a broken link are alive. The one that has had more such trouble sits out for a while. */
static void quarantine_one(struct suspicion *suspicion, const struct node *accuser,
                           const struct node *accused)
{
    int accuser_faults = count_fault(suspicion, accuser), accused_faults = count_fault(suspicion, accused);
    bool blames_accuser = accused == suspicion->peers->self ||
                          (accuser != suspicion->peers->self && accuser_faults > accused_faults);
    const struct node *loser = blames_accuser ? accuser : accused;
    struct quarantine *quarantine = find_quarantine(suspicion, loser->address);
    assert(quarantine);
    free(quarantine->why);
    quarantine->why = mem_format("%s at %s cannot reach %s at %s", accuser->name, accuser->address,
                                 accused->name, accused->address);
    quarantine->until = suspicion->peers->out->now +
                        (peers_timeout(suspicion->peers) << min64(quarantine->faults + 1, MOST_DOUBLINGS));
    builder_drop_lost(suspicion->builder, suspicion->peers->out, loser->id, quarantine->why);
}

/* Returns true once the accusation is settled. */
static bool check_one(struct suspicion *suspicion, const struct accusation *accusation)
{
    const struct node *accuser = graph_find(suspicion->peers->graph, accusation->accuser);
    const struct node *accused = graph_find(suspicion->peers->graph, accusation->accused);
    int64_t now = suspicion->peers->out->now, period = peers_beat_period(suspicion->peers);
    if (!accuser || !accused || !builder_find(suspicion->builder, accuser->id) ||
        !builder_find(suspicion->builder, accused->id))
        return true;
    if (accused != suspicion->peers->self) {
        const struct watch *watch = detector_watch(suspicion->detector, accused, true);
        bool answered = watch->has_answered && watch->heard_at >= accusation->opened_at;
        if (detector_is_lost(suspicion->detector, watch) ||
            (!answered && now - accusation->opened_at >= period)) {
            builder_drop_lost(suspicion->builder, suspicion->peers->out, accused->id, detector_cause(watch));
            return true;
        }
    }
    if (accusation->repeated_at - accusation->opened_at > peers_timeout(suspicion->peers)) {
        quarantine_one(suspicion, accuser, accused);
        return true;
    }
    return now - accusation->repeated_at > ACCUSATION_BEATS * period;
}

void suspicion_check(struct suspicion *suspicion)
{
    for (size_t i = suspicion->accusations.count; i-- > 0;)
        if (check_one(suspicion, &suspicion->accusations.at[i]))
            vec_remove(&suspicion->accusations, i);
}

const char *suspicion_why_quarantined(const struct suspicion *suspicion, const char *address)
{
    const struct quarantine *quarantine = find_quarantine(suspicion, address);
    return quarantine && quarantine->until > suspicion->peers->out->now ? quarantine->why : NULL;
}
