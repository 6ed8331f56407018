/* Reaching a node at another address than the graph's. Ports on loopback stand for its interfaces. */
#include "unit.h"

#include "base/units.h"
#include "net/address.h"
#include "net/net.h"
#include "os/clock.h"

#include <arpa/inet.h>
#include <unistd.h>

#define PATIENCE (60 * SECOND)

struct pair {
    struct net *server, *client;
    struct address real; /* where the server listens */
};

static struct pair make_pair(void)
{
    static const struct key key = {{7, 8, 9}};
    struct error error;
    struct pair pair = {.server = net_create(&key, &error), .client = net_create(&key, &error)};
    ck_assert(pair.server && pair.client);
    pair.real = address_with_port("127.0.0.1:0", net_listen(pair.server, "127.0.0.1:0", &error));
    return pair;
}

static void free_pair(struct pair *pair)
{
    net_free(pair->client);
    net_free(pair->server);
}

/* A port that refuses calls, or takes them and stays mute. It lasts as long as the test's process. */
static struct address dead_end(bool is_mute)
{
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof local;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(fd >= 0 && !bind(fd, (struct sockaddr *)&local, size) &&
              !getsockname(fd, (struct sockaddr *)&local, &size));
    ck_assert(!is_mute || !listen(fd, 8));
    return address_with_port("127.0.0.1:0", ntohs(local.sin_port));
}

static void send_tag(struct pair *pair, const char *address, enum lane lane, uint64_t tag)
{
    struct packet packet = packet_make(MSG_LATER, &(struct later){.tag = tag}, NULL);
    packet.header.from = tag;
    net_send(pair->client, address, lane, &packet);
    packet_unref(&packet);
}

/* The client's next event, while the server echoes. Gives the packet's tag. */
static uint64_t expect(struct pair *pair, enum net_event_kind kind, const char *address)
{
    struct net_event event;
    for (int64_t deadline = clock_now() + PATIENCE; !net_next(pair->client, MILLISECOND, &event);) {
        ck_assert_msg(clock_now() < deadline, "no event came");
        if (pair->server && net_next(pair->server, 0, &event)) {
            ck_assert_int_eq(event.packet.header.type, MSG_LATER);
            net_reply(pair->server, event.route, &event.packet);
            packet_unref(&event.packet);
        }
    }
    ck_assert_msg(event.kind == kind, "event %d, not %d: %s", event.kind, kind, event.text);
    ck_assert_str_eq(event.address, address);
    uint64_t tag = event.packet.header.from;
    packet_unref(&event.packet);
    return tag;
}

static struct node node_at(const char *address, const char **interfaces, size_t count)
{
    return (struct node){.address = address, .interfaces = interfaces, .interfaces_count = count};
}

static void tell_client(struct pair *pair, struct node node)
{
    net_publish(pair->client, &(struct node){.address = ""}, &node, 1);
}

TEST_ROUNDS(packets_wait_for_the_interface_that_answers_and_keep_their_order, 2)
{
    struct pair pair = make_pair();
    struct address name = dead_end(_i), closed = dead_end(false);
    struct node node = node_at(name.text, (const char *[]){closed.text, "no address", pair.real.text}, 3);
    net_publish(pair.server, &node, NULL, 0);
    tell_client(&pair, node);
    for (uint64_t tag = 1; tag <= 20; tag++)
        send_tag(&pair, name.text, LANE_BULK, tag);
    for (uint64_t tag = 1; tag <= 20; tag++)
        ck_assert_uint_eq(expect(&pair, NET_PACKET, name.text), tag);
    free_pair(&pair);
}

TEST(a_client_finds_a_mapped_address_where_it_met_the_node)
{
    struct pair pair = make_pair();
    struct address mapped = dead_end(true);
    net_publish(pair.server, &(struct node){.address = mapped.text}, NULL, 0);
    net_consult(pair.client, pair.real.text);
    send_tag(&pair, pair.real.text, LANE_CONTROL, 1);
    expect(&pair, NET_PACKET, pair.real.text);
    send_tag(&pair, mapped.text, LANE_BULK, 2);
    ck_assert_uint_eq(expect(&pair, NET_PACKET, mapped.text), 2);
    free_pair(&pair);
}

TEST(another_node_at_one_of_the_interfaces_gets_no_packet)
{
    struct pair pair = make_pair();
    struct address name = dead_end(false);
    net_publish(pair.server, &(struct node){.address = pair.real.text}, NULL, 0);
    tell_client(&pair, node_at(name.text, (const char *[]){pair.real.text}, 1));
    send_tag(&pair, name.text, LANE_CONTROL, 1);
    expect(&pair, NET_DOWN, name.text);
    free_pair(&pair);
}

TEST(whoever_listens_at_the_address_itself_is_reached_if_the_node_is_nowhere_else)
{
    struct pair pair = make_pair();
    struct address closed = dead_end(false);
    net_publish(pair.server, &(struct node){.address = "192.0.2.1:7470"}, NULL, 0);
    tell_client(&pair, node_at(pair.real.text, (const char *[]){closed.text}, 1));
    send_tag(&pair, pair.real.text, LANE_CONTROL, 1);
    ck_assert_uint_eq(expect(&pair, NET_PACKET, pair.real.text), 1);
    free_pair(&pair);
}

TEST(the_end_of_a_node_is_reported_each_time_though_another_of_its_interfaces_is_mute)
{
    struct pair pair = make_pair();
    struct address mute = dead_end(true);
    struct node node = node_at(pair.real.text, (const char *[]){mute.text}, 1);
    net_publish(pair.server, &node, NULL, 0);
    tell_client(&pair, node);
    send_tag(&pair, pair.real.text, LANE_CONTROL, 1);
    expect(&pair, NET_PACKET, pair.real.text);
    net_free(pair.server);
    pair.server = NULL;
    expect(&pair, NET_DOWN, pair.real.text);
    send_tag(&pair, pair.real.text, LANE_CONTROL, 2);
    expect(&pair, NET_DOWN, pair.real.text);
    free_pair(&pair);
}

TEST(hanging_up_ends_a_search_and_drops_what_it_held)
{
    struct pair pair = make_pair();
    struct address name = dead_end(false);
    struct node node = node_at(name.text, (const char *[]){pair.real.text}, 1);
    net_publish(pair.server, &node, NULL, 0);
    tell_client(&pair, node);
    send_tag(&pair, name.text, LANE_CONTROL, 1);
    net_hang_up(pair.client, name.text);
    send_tag(&pair, name.text, LANE_CONTROL, 2);
    ck_assert_uint_eq(expect(&pair, NET_PACKET, name.text), 2);
    free_pair(&pair);
}
