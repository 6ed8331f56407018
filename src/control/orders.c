#include "control/orders.h"

static void order_free(struct order *order)
{
    packet_unref(&order->packet);
    pool_free(&order->pool);
    order->serial = 0;
}

static void drop(struct order_table *order_table, size_t index)
{
    struct orders *orders = order_table->all.at[index];
    order_free(&orders->assignment_order);
    order_free(&orders->grant_order);
    free(orders);
    vec_remove(&order_table->all, index);
}

void order_table_free(struct order_table *order_table)
{
    while (order_table->all.count)
        drop(order_table, order_table->all.count - 1);
    vec_free(&order_table->all);
}

struct orders *order_table_find(const struct order_table *order_table, uint64_t job_key)
{
    vec_each (orders, &order_table->all)
        if ((*orders)->job_key == job_key)
            return *orders;
    return NULL;
}

struct orders *order_table_find_attempt(const struct order_table *order_table, uint64_t attempt)
{
    vec_each (orders, &order_table->all)
        if ((*orders)->grant.attempt == attempt)
            return *orders;
    return NULL;
}

static void count_subtree(const struct peers *peers, struct orders *orders)
{
    const struct assignment *assignment = &orders->assignment;
    const struct node *end = peers->graph->nodes + peers->graph->end[graph_index(peers->graph, peers->self)];
    orders->subtree_blocks = 0;
    for (size_t i = 0; i < assignment->subdomains_count; i++) {
        const struct node *node = graph_find(peers->graph, assignment->subdomains[i].node);
        if (node && node >= peers->self && node < end)
            orders->subtree_blocks += range_length(subdomains_range(assignment->subdomains, i));
    }
}

void order_table_follow_tree(struct order_table *order_table)
{
    const struct graph *graph = order_table->peers->graph;
    for (size_t i = order_table->all.count; i-- > 0;) {
        if (graph && graph->epoch == order_table->epoch &&
            graph_serves(graph, order_table->all.at[i]->job_key))
            count_subtree(order_table->peers, order_table->all.at[i]);
        else
            drop(order_table, i);
    }
    order_table->epoch = graph ? graph->epoch : 0;
}

static struct orders *orders_for(struct order_table *order_table, uint64_t job_key)
{
    struct orders *orders = order_table_find(order_table, job_key);
    if (!orders) {
        orders = mem_zeroed(1, sizeof *orders);
        orders->job_key = job_key;
        vec_push(&order_table->all, orders);
    }
    return orders;
}

bool order_table_receive(struct order_table *order_table, const struct packet *packet)
{
    struct pool pool = {0};
    bool is_grant = packet->header.type == MSG_GRANT;
    const void *body = packet_open(packet, &pool);
    const struct grant *grant = body;
    const struct assignment *assignment = body;
    struct orders *orders =
        body ? orders_for(order_table, is_grant ? grant->job_key : assignment->job_key) : NULL;
    struct order *order = !orders ? NULL : is_grant ? &orders->grant_order : &orders->assignment_order;
    int64_t serial = !orders ? 0 : is_grant ? grant->serial : assignment->serial;
    if (!orders || serial <= order->serial) {
        pool_free(&pool);
        return false;
    }
    order_free(order);
    *order = (struct order){.packet = packet_ref(packet), .pool = pool, .serial = serial};
    if (is_grant) {
        orders->grant = *grant;
    } else {
        orders->assignment = *assignment;
        count_subtree(order_table->peers, orders);
    }
    peers_send_down(order_table->peers, packet);
    return true;
}

void order_table_greet(struct order_table *order_table, uint64_t child)
{
    vec_each (orders, &order_table->all) {
        if ((*orders)->assignment_order.serial)
            peers_forward(order_table->peers, child, &(*orders)->assignment_order.packet);
        if ((*orders)->grant_order.serial)
            peers_forward(order_table->peers, child, &(*orders)->grant_order.packet);
    }
}

struct range subdomains_range(const struct subdomain *subdomains, size_t index)
{
    return (struct range){index ? subdomains[index - 1].end : 0, subdomains[index].end};
}

struct range subdomains_find(const struct subdomain *subdomains, size_t count, uint64_t node, int64_t device)
{
    for (size_t i = 0; i < count; i++)
        if (subdomains[i].node == node && subdomains[i].device == device)
            return subdomains_range(subdomains, i);
    return (struct range){0};
}

bool subdomains_include(const struct subdomain *subdomains, size_t count, uint64_t node)
{
    for (size_t i = 0; i < count; i++)
        if (subdomains[i].node == node)
            return true;
    return false;
}
