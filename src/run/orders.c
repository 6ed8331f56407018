#include "run/orders.h"

static void order_free(struct order *order)
{
    packet_unref(&order->packet);
    pool_free(&order->pool);
    order->serial = 0;
}

void orders_free(struct orders *orders)
{
    order_free(&orders->assignment_order);
    order_free(&orders->grant_order);
}

void orders_follow_tree(struct orders *orders)
{
    uint64_t epoch = orders->tree->chart ? orders->tree->chart->epoch : 0;
    if (epoch == orders->epoch)
        return;
    orders_free(orders);
    orders->epoch = epoch;
    orders->assignment = (struct assignment){0};
    orders->grant = (struct grant){.run = orders->grant.run, .spec_hash = orders->grant.spec_hash};
}

bool orders_receive(struct orders *orders, const struct packet *packet)
{
    struct pool pool = {0};
    bool is_grant = packet->header.type == MSG_GRANT;
    struct order *order = is_grant ? &orders->grant_order : &orders->assignment_order;
    const void *body = packet_open(packet, &pool);
    const struct grant *grant = body;
    const struct assignment *assignment = body;
    int64_t serial = !body ? 0 : is_grant ? grant->serial : assignment->serial;
    if (!body || serial <= order->serial) {
        pool_free(&pool);
        return false;
    }
    order_free(order);
    *order = (struct order){packet_ref(packet), pool, serial};
    if (is_grant)
        orders->grant = *grant;
    else
        orders->assignment = *assignment;
    tree_send_down(orders->tree, packet);
    return true;
}

void orders_greet(struct orders *orders, uint64_t child)
{
    if (orders->assignment_order.serial)
        tree_forward(orders->tree, child, &orders->assignment_order.packet);
    if (orders->grant_order.serial)
        tree_forward(orders->tree, child, &orders->grant_order.packet);
}

struct range owners_range(const struct owner *owners, size_t index)
{
    return (struct range){index ? owners[index - 1].end : 0, owners[index].end};
}

struct range owners_find(const struct owner *owners, size_t count, uint64_t node, int64_t device)
{
    for (size_t i = 0; i < count; i++)
        if (owners[i].node == node && owners[i].device == device)
            return owners_range(owners, i);
    return (struct range){0};
}

bool owners_include(const struct owner *owners, size_t count, uint64_t node)
{
    for (size_t i = 0; i < count; i++)
        if (owners[i].node == node)
            return true;
    return false;
}
