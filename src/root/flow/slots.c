#include "root/flow/slots.h"

static void add_arrivals(const struct taskboard *board, const struct clusters *clusters, struct seats *seats)
{
    clusters_expect(clusters, board->ready_since, board->root->out->now, &seats->arrivals);
    for (size_t i = seats->arrivals.count; i-- > 0;)
        if (chart_find_name(board->root->tree->chart, seats->arrivals.at[i].node))
            vec_remove(&seats->arrivals, i);
}

void seats_survey(const struct taskboard *board, const struct clusters *clusters, struct seats *seats)
{
    const struct root *root = board->root;
    const struct chart *chart = root->tree->chart;
    uint64_t run = board->logbook->run;
    *seats = (struct seats){.at = mem_zeroed(chart->count, sizeof *seats->at), .count = chart->count};
    for (size_t i = 0; i < chart->count; i++) {
        const struct node *node = &chart->nodes[i];
        const struct vitals *vitals = root_vitals(root, node->id);
        struct seat *seat = &seats->at[i];
        seat->node = node;
        seat->is_present = vitals && !*vitals->away && !vitals->leaving && !node->leaving &&
                           !tree_suspects(root->tree, node->id);
        seat->free_cores = seat->cores =
            seat->is_present ? clamp64(vitals->command_cores, 0, FLOW_MAX_CORES) : 0;
        seat->is_ours = root_serves(root, node->id, run) || (vitals && !vitals->devices_count);
    }
    vec_each (attempt, board->attempts) {
        const struct node *node = chart_find(chart, attempt->node);
        if (node) {
            seats->at[chart_index(chart, node)].free_cores -= attempt->mark.cores;
            seats->at[chart_index(chart, node)].simulations += !attempt->mark.cores;
        }
    }
    for (const struct seat *seat = seats->at; seat < seats->at + seats->count; seat++) {
        seats->free_cores += seat->is_ours ? max64(seat->free_cores, 0) : 0;
        seats->most_cores = max64(seats->most_cores, seat->cores);
    }
    add_arrivals(board, clusters, seats);
}

void seats_free(struct seats *seats)
{
    free(seats->at);
    vec_free(&seats->arrivals);
}
