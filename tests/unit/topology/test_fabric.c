#include "base/mem.h"
#include "base/random.h"
#include "gridctl/topology/fabric.h"
#include "unit.h"

enum { PACKET_TIMES = 100000, LINES = 16 };

TEST(crosspoints_are_the_textbook_s)
{
    const int64_t inputs[] = {64, 1024};
    const int64_t expected[][FABRIC_KIND_COUNT] = {{4096, 2688, 1536, 1408, 768},
                                                   {1048576, 190464, 98304, 38912, 20480}};
    for (size_t size = 0; size < COUNT_OF(inputs); size++)
        for (enum fabric_kind kind = 0; kind < FABRIC_KIND_COUNT; kind++)
            ck_assert_int_eq(fabric_make(kind, inputs[size]).crosspoints, expected[size][kind]);
    ck_assert_double_eq_tol(fabric_make(FABRIC_BANYAN, 64).delivered, 0.3594, 1e-4);
    ck_assert_double_eq_tol(fabric_make(FABRIC_CROSSBAR, 64).delivered, 0.6350, 1e-4);
}

TEST(a_clos_network_has_the_crosspoints_of_its_three_stages)
{
    for (int64_t inputs = 2; inputs < 300; inputs++) {
        struct fabric clos = fabric_make(FABRIC_CLOS, inputs);
        int64_t edge = clos.edge_inputs, middles = clos.middle_switches, edges = clos.inputs / edge;
        ck_assert(clos.inputs >= inputs && clos.inputs <= inputs + 2 && edges * edge == clos.inputs);
        ck_assert_int_eq(middles, 2 * edge - 1);
        ck_assert_int_eq(clos.crosspoints, 2 * edges * edge * middles + middles * edges * edges);
    }
}

TEST_ROUNDS(the_wait_in_a_switch_is_that_of_a_simulated_queue, 3)
{
    struct random random = {(uint64_t)_i};
    int64_t size = 2 << _i, queued = 0, arrived = 0, waited = 0;
    for (int time = 0; time < 4 * PACKET_TIMES; time++) {
        for (int64_t input = 0; input < size; input++) {
            int arrives = random_below(&random, 2 * size) == 0;
            queued += arrives;
            arrived += arrives;
        }
        queued -= queued > 0;
        waited += queued;
    }
    ck_assert_double_eq_tol((double)waited / (double)arrived, switch_wait(size, 0.5), 0.02);
}

/* Each stage sets one digit of a packet's line to that of its goal. Of those that meet, one goes on. */
TEST_ROUNDS(a_switching_tree_delivers_what_a_simulated_one_does, 2)
{
    struct random random = {(uint64_t)_i};
    int size = 2 << _i, delivered = 0;
    for (int time = 0; time < PACKET_TIMES / 10; time++) {
        int goals[LINES], next[LINES];
        for (int line = 0; line < LINES; line++)
            goals[line] = random_below(&random, 2) ? (int)random_below(&random, LINES) : -1;
        for (int digit = 1; digit < LINES; digit *= size) {
            memset(next, -1, sizeof next);
            for (int line = 0; line < LINES; line++)
                if (goals[line] >= 0)
                    next[line + (goals[line] / digit % size - line / digit % size) * digit] = goals[line];
            memcpy(goals, next, sizeof goals);
        }
        for (int line = 0; line < LINES; line++)
            delivered += goals[line] == line;
    }
    struct switching_tree tree = switching_tree_make(LINES, size, 0.5);
    ck_assert_double_eq_tol(delivered / (0.05 * PACKET_TIMES * LINES), tree.delivered, 0.01);
    ck_assert_int_eq(tree.switches, _i ? 8 : 32);
}
