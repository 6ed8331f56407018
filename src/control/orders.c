#include "control/orders.h"

static void order_free(struct order *order)
{
    packet_unref(&order->packet);
    pool_free(&order->pool);
    order->serial = 0;
}

static void drop(struct order_book *book, size_t index)
{
    struct orders *orders = book->all.at[index];
    order_free(&orders->assignment_order);
    order_free(&orders->grant_order);
    free(orders);
    vec_remove(&book->all, index);
}

void order_book_free(struct order_book *book)
{
    while (book->all.count)
        drop(book, book->all.count - 1);
    vec_free(&book->all);
}

struct orders *order_book_find(const struct order_book *book, uint64_t run)
{
    vec_each (orders, &book->all)
        if ((*orders)->run == run)
            return *orders;
    return NULL;
}

struct orders *order_book_find_attempt(const struct order_book *book, uint64_t attempt)
{
    vec_each (orders, &book->all)
        if ((*orders)->grant.attempt == attempt)
            return *orders;
    return NULL;
}

static void count_subtree(const struct tree *tree, struct orders *orders)
{
    const struct assignment *assignment = &orders->assignment;
    const struct node *end = tree->chart->nodes + tree->chart->end[chart_index(tree->chart, tree->self)];
    orders->subtree_blocks = 0;
    for (size_t i = 0; i < assignment->owners_count; i++) {
        const struct node *node = chart_find(tree->chart, assignment->owners[i].node);
        if (node && node >= tree->self && node < end)
            orders->subtree_blocks += range_length(owners_range(assignment->owners, i));
    }
}

void order_book_follow_tree(struct order_book *book)
{
    const struct chart *chart = book->tree->chart;
    for (size_t i = book->all.count; i-- > 0;) {
        if (chart && chart->epoch == book->epoch && chart_serves(chart, book->all.at[i]->run))
            count_subtree(book->tree, book->all.at[i]);
        else
            drop(book, i);
    }
    book->epoch = chart ? chart->epoch : 0;
}

static struct orders *orders_for(struct order_book *book, uint64_t run)
{
    struct orders *orders = order_book_find(book, run);
    if (!orders) {
        orders = mem_zeroed(1, sizeof *orders);
        orders->run = run;
        vec_push(&book->all, orders);
    }
    return orders;
}

bool order_book_receive(struct order_book *book, const struct packet *packet)
{
    struct pool pool = {0};
    bool is_grant = packet->header.type == MSG_GRANT;
    const void *body = packet_open(packet, &pool);
    const struct grant *grant = body;
    const struct assignment *assignment = body;
    struct orders *orders = body ? orders_for(book, is_grant ? grant->run : assignment->run) : NULL;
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
        count_subtree(book->tree, orders);
    }
    tree_send_down(book->tree, packet);
    return true;
}

void order_book_greet(struct order_book *book, uint64_t child)
{
    vec_each (orders, &book->all) {
        if ((*orders)->assignment_order.serial)
            tree_forward(book->tree, child, &(*orders)->assignment_order.packet);
        if ((*orders)->grant_order.serial)
            tree_forward(book->tree, child, &(*orders)->grant_order.packet);
    }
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
