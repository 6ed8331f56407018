/* The devices of one node, so that their packets wait in its `to_self` until the test delivers them. */
#include "field/reduce.h"
#include "partition/cost.h"
#include "step/allreduce.h"
#include "unit.h"

#include <math.h>

enum { NODE = 7, ATTEMPT = 1, STEPS = 3 };

static struct job_value VALUES[] = {{.op = REDUCE_SUM}, {.op = REDUCE_MAX}};
static const struct job JOB = {.monitor = {.values = VALUES, .values_count = COUNT_OF(VALUES)}};

struct member {
    struct allreduce_place place;
    struct allreduce allreduce;
    int64_t step; /* whose total it lacks */
};

/* A sum of these in doubles depends on their order. */
static void add_terms(struct reduction sums[2], size_t device, int64_t step)
{
    struct random random = {hash_pair(device, (uint64_t)step)};
    double term = random_unit(&random) - 0.5;
    term = ldexp(term, (int)random_below(&random, 60));
    for (size_t v = 0; v < 2; v++)
        reduce_add(&sums[v], VALUES[v].op, term);
}

/* Returns whether it has just got the total of the last step. */
static bool take_turn(struct member *member, struct peers *peers, struct mailbox *mailbox, double totals[][2])
{
    struct allreduce *allreduce = &member->allreduce;
    if (member->step < STEPS && allreduce->phase == ALLREDUCE_IDLE) {
        struct reduction own[2] = {0};
        add_terms(own, member->place.self, member->step);
        struct sample part = {.step = member->step, .words = (int64_t *)own, .words_count = sizeof own / 8};
        allreduce_begin(allreduce, &JOB, &member->place, ATTEMPT, 0, &part);
    }
    allreduce_advance(allreduce, peers, mailbox);
    if (allreduce->phase != ALLREDUCE_WHOLE)
        return false;
    ck_assert_mem_eq(allreduce->columns, totals[member->step], sizeof *totals);
    allreduce_free(allreduce);
    return ++member->step == STEPS;
}

static void deliver_any(struct peers *peers, struct mailbox *mailbox, struct random *random)
{
    struct pool pool = {0};
    size_t index = (size_t)random_below(random, (int64_t)peers->to_self.count);
    struct packet *packet = &peers->to_self.at[index];
    mailbox_put(mailbox, packet_open(packet, &pool), packet->bulk, 0);
    packet_unref(packet);
    vec_remove(&peers->to_self, index);
    pool_free(&pool);
}

TEST_ROUNDS(every_device_gets_the_exact_totals_in_any_order_of_events, 20)
{
    const size_t counts[] = {1, 2, 4, 5, 8, 9, 32, 33, 65, 300}, count = counts[_i / 2];
    struct random random = {(uint64_t)_i};
    struct graph graph = {0};
    struct peers peers = {.id = NODE, .graph = &graph};
    struct mailbox mailbox = {0};
    struct subdomain *subdomains = mem_zeroed(count, sizeof *subdomains);
    struct member *members = mem_zeroed(count, sizeof *members);
    double totals[STEPS][2];
    for (int64_t step = 0; step < STEPS; step++) {
        struct reduction sums[2] = {0};
        for (size_t i = 0; i < count; i++)
            add_terms(sums, i, step);
        for (size_t v = 0; v < 2; v++)
            totals[step][v] = reduce_result(&sums[v], VALUES[v].op);
    }
    for (size_t i = 0; i < count; i++)
        subdomains[i].node = NODE;
    for (size_t i = 0; i < count; i++)
        allreduce_find_place(&members[i].place, subdomains, count, i);

    size_t done = 0, packets = 0;
    for (size_t turns = 0; done < count && turns < 10000 * count; turns++) {
        done += take_turn(&members[random_below(&random, (int64_t)count)], &peers, &mailbox, totals);
        for (; peers.to_self.count && random_below(&random, 2); packets++)
            deliver_any(&peers, &mailbox, &random);
    }
    ck_assert_uint_eq(done, count);
    ck_assert_uint_eq(mailbox.items.count + peers.to_self.count, 0);
    ck_assert_uint_le(packets, STEPS * (2 * count + (size_t)REDUCTION_EQUALS * REDUCTION_EQUALS));
    for (size_t i = 0; i < count; i++)
        allreduce_place_free(&members[i].place);
    mailbox_free(&mailbox);
    vec_free(&peers.to_self);
    free(members);
    free(subdomains);
}
