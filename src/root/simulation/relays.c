#include "root/simulation/relays.h"

#include <math.h>

/* For the relay to wake, decrypt and encrypt. */
#define RELAY_HOP_US 150

static bool is_relayed(const struct grid *grid, const struct part *part)
{
    return part->weight > 0 && relay_is_hidden(graph_find(grid->peers->graph, part->node)->address) &&
           !grid_node_report(grid, part->node)->needs_no_relay;
}

static id_list list_relayed(const struct grid *grid, const part_list *parts)
{
    id_list relayed = {0};
    vec_each (part, parts)
        if (is_relayed(grid, part) && (!relayed.count || *vec_last(&relayed) != part->node))
            vec_push(&relayed, part->node);
    return relayed;
}

/* 0 if the node relays for nobody, or its link is unknown. */
static double share_of_link(const struct grid *grid, const part_list *parts, const id_list *relayed,
                            uint64_t relay)
{
    size_t users = 0;
    bool works = false;
    vec_each (id, relayed)
        users += graph_find(grid->peers->graph, *id)->parent == relay;
    if (!users)
        return 0;
    vec_each (part, parts)
        works |= part->node == relay && part->weight > 0;
    return link_tests_rates(&grid->link_tests, relay).link / (double)(users + works);
}

static void limit_rate(struct part *part, double rate)
{
    if (rate > 0)
        part->link_rate = part->link_rate > 0 ? fmin(part->link_rate, rate) : rate;
}

static void charge(const struct grid *grid, const part_list *parts, const id_list *relayed, struct part *part)
{
    if (!is_relayed(grid, part)) {
        limit_rate(part, share_of_link(grid, parts, relayed, part->node));
        return;
    }
    uint64_t relay = graph_find(grid->peers->graph, part->node)->parent;
    limit_rate(part, share_of_link(grid, parts, relayed, relay));
    part->link_delay_us = 2 * part->link_delay_us + RELAY_HOP_US;
    part->uplink_delay_us += part->uplink_delay_us ? part->uplink_delay_us + RELAY_HOP_US : 0;
}

void relays_charge(const struct grid *grid, part_list *parts)
{
    id_list relayed = list_relayed(grid, parts);
    /* One alone can dial all of its neighbours. */
    for (size_t i = 0; relayed.count > 1 && i < parts->count; i++)
        charge(grid, parts, &relayed, &parts->at[i]);
    vec_free(&relayed);
}
