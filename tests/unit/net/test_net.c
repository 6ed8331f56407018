/* Real connections on loopback. Peers that must die or stop are child processes, forked before this process
 * has a ZeroMQ context. */
#include "unit.h"

#include "base/random.h"
#include "base/units.h"
#include "net/address.h"
#include "net/net.h"
#include "net/state.h"
#include "net/wire.h"
#include "os/clock.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define PATIENCE (60 * SECOND)

static const struct key KEY = {{1, 2, 3}}, OTHER_KEY = {{4, 5, 6}};

static const char TWO_BYTES_FOLLOW[] = {'G', 'R', 'I', 'D', 0, 0, 0, PROTOCOL_VERSION, '\x81', 3, 2};

static struct net *new_net(const struct key *key)
{
    struct error error;
    struct net *net = net_create(key, &error);
    ck_assert_msg(net, "%s", error.text);
    return net;
}

static struct address listen_on(struct net *net, const char *address)
{
    struct error error;
    int port = net_listen(net, address, &error);
    ck_assert_msg(port, "%s", error.text);
    return address_with_port("127.0.0.1", port);
}

static struct packet make_packet(uint64_t tag, size_t bulk_bytes)
{
    struct buf *bulk = buf_new(bulk_bytes);
    struct random random = {tag};
    for (size_t i = 0; i < bulk_bytes; i++)
        bulk->data[i] = (uint8_t)random_next(&random);
    struct packet packet = packet_make(MSG_STATUS_REQUEST, &(struct tagged){tag}, bulk);
    packet.header.from = tag;
    buf_unref(bulk);
    return packet;
}

static void send_tagged(struct net *net, const char *address, enum lane lane, uint64_t tag, size_t bulk_bytes)
{
    struct packet packet = make_packet(tag, bulk_bytes);
    net_send(net, address, lane, &packet);
    packet_unref(&packet);
}

static void echo(struct net *server, int64_t timeout_us)
{
    struct net_event event;
    if (net_next(server, timeout_us, &event)) {
        net_reply(server, event.route, &event.packet);
        packet_unref(&event.packet);
    }
}

/* The client's next event, which must be of this kind. The server, if any, echoes meanwhile. */
static struct net_event expect(struct net *client, struct net *server, enum net_event_kind kind)
{
    struct net_event event;
    for (int64_t deadline = clock_now() + PATIENCE; !net_next(client, MILLISECOND, &event);) {
        ck_assert_msg(clock_now() < deadline, "no event came");
        if (server)
            echo(server, 0);
    }
    ck_assert_msg(event.kind == kind, "event %d, not %d: %s", event.kind, kind, event.text);
    return event;
}

static void expect_tagged(struct net *client, struct net *server, uint64_t tag, size_t bulk_bytes)
{
    struct packet got = expect(client, server, NET_PACKET).packet, wanted = make_packet(tag, bulk_bytes);
    ck_assert_uint_eq(got.header.from, tag);
    ck_assert_uint_eq(buf_size(got.body), wanted.body->size);
    ck_assert_mem_eq(got.body->data, wanted.body->data, wanted.body->size);
    ck_assert_uint_eq(buf_size(got.bulk), bulk_bytes);
    ck_assert(!bulk_bytes || !memcmp(got.bulk->data, wanted.bulk->data, bulk_bytes));
    packet_unref(&got);
    packet_unref(&wanted);
}

static void expect_echo(struct net *client, struct net *server, const char *address)
{
    send_tagged(client, address, LANE_CONTROL, 99, 10);
    expect_tagged(client, server, 99, 10);
}

static pid_t fork_echo_server(const char *wanted, struct address *address)
{
    int ends[2];
    ck_assert(!pipe(ends));
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        struct net *server = new_net(&KEY);
        *address = listen_on(server, wanted);
        ck_assert(write(ends[1], address, sizeof *address) > 0);
        for (;;)
            echo(server, NEVER);
    }
    close(ends[1]);
    ck_assert(read(ends[0], address, sizeof *address) == sizeof *address);
    close(ends[0]);
    return pid;
}

static void signal_and_wait(pid_t pid, int signal)
{
    ck_assert(!kill(pid, signal));
    ck_assert_int_eq(waitpid(pid, NULL, WUNTRACED), pid);
}

/* A plain TCP socket that has a port, and refuses connections until it listens. */
static int bound_socket(struct address *address)
{
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof local;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(!bind(fd, (struct sockaddr *)&local, size) &&
              !getsockname(fd, (struct sockaddr *)&local, &size));
    *address = address_with_port("127.0.0.1", ntohs(local.sin_port));
    return fd;
}

static void *raw_dealer(const struct curve_keys *keys, const char *address)
{
    void *dealer = socket_open_secure(ROLE_CONTROL, keys, false);
    char *endpoint = mem_format("tcp://%s", address);
    ck_assert(dealer && !zmq_connect(dealer, endpoint));
    free(endpoint);
    return dealer;
}

static zframe_t *await_frame(void *socket, struct net *server)
{
    for (int64_t deadline = clock_now() + PATIENCE; clock_now() < deadline; echo(server, MILLISECOND)) {
        zframe_t *frame = socket_receive(socket);
        if (frame)
            return frame;
    }
    ck_abort_msg("no frame came");
    return NULL;
}

TEST(packets_of_any_size_come_back_whole_and_in_order)
{
    const size_t sizes[] = {0,       1, SOCKET_FRAME_BYTES - 1, SOCKET_FRAME_BYTES, SOCKET_FRAME_BYTES + 1,
                            9 * MIB, 7};
    struct net *server = new_net(&KEY), *client = new_net(&KEY);
    struct address address = listen_on(server, "127.0.0.1:0");
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            send_tagged(client, address.text, lane, i, sizes[i]);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            expect_tagged(client, server, i, sizes[i]);
    }
    net_free(client);
    net_free(server);
}

static bool has_ipv6_loopback(void)
{
    struct sockaddr_in6 local = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    int fd = socket(AF_INET6, SOCK_STREAM, 0);
    bool ok = fd >= 0 && !bind(fd, (struct sockaddr *)&local, sizeof local);
    close(fd);
    return ok;
}

TEST(a_wildcard_listens_on_both_families)
{
    struct net *server = new_net(&KEY), *client = new_net(&KEY);
    struct address address = listen_on(server, "*:0");
    expect_echo(client, server, address.text);
    if (has_ipv6_loopback())
        expect_echo(client, server, address_with_port("[::1]", address_port(address.text)).text);
    net_free(client);
    net_free(server);
}

TEST(a_wrong_key_is_rejected_each_time)
{
    struct net *server = new_net(&KEY), *client = new_net(&OTHER_KEY);
    struct address address = listen_on(server, "127.0.0.1:0");
    for (int attempt = 0; attempt < 2; attempt++) {
        send_tagged(client, address.text, LANE_CONTROL, 1, 0);
        struct net_event event = expect(client, server, NET_REJECTED);
        ck_assert_str_eq(event.address, address.text);
        ck_assert(strstr(event.text, "key"));
    }
    net_free(client);
    net_free(server);
}

TEST(a_stranger_who_knows_the_servers_public_key_is_refused)
{
    struct net *server = new_net(&KEY);
    struct address address = listen_on(server, "127.0.0.1:0");
    struct curve_keys keys = key_curve_keys(&KEY);
    keys.client = key_curve_keys(&OTHER_KEY).client;
    /* The handshake cannot end before the server runs, so the monitor misses nothing. */
    void *dealer = raw_dealer(&keys, address.text), *monitor = socket_open(ZMQ_PAIR);
    ck_assert(!zmq_socket_monitor(dealer, "inproc://stranger",
                                  ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_SUCCEEDED));
    ck_assert(!zmq_connect(monitor, "inproc://stranger"));
    zframe_t *frame = await_frame(monitor, server);
    uint16_t event;
    memcpy(&event, zframe_data(frame), sizeof event);
    ck_assert_int_eq(event, ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
    zframe_destroy(&frame);
    socket_close(dealer);
    socket_close(monitor);
    net_free(server);
}

/* Any larger allocation then fails, even one that is never touched. */
static void limit_growth(int64_t bytes)
{
    char pages[64];
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert(file && fgets(pages, sizeof pages, file) && !fclose(file));
    rlim_t limit = (rlim_t)(strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE) + bytes);
    ck_assert(!setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}));
}

TEST(a_listener_drops_malformed_messages_and_tells_another_version_its_own)
{
    struct net *server = new_net(&KEY);
    struct curve_keys keys = key_curve_keys(&KEY);
    void *dealer = raw_dealer(&keys, listen_on(server, "127.0.0.1:0").text);
    const struct {
        const char *envelope;
        int pieces;
    } malformed[] = {
        {"", 0},                                             /* none */
        {"\x81\x02\x05", 0},                                 /* a body that never comes */
        {"\x81\x02\x01", 1},                                 /* a longer one than was announced */
        {"\x82\x02\x01\x03\x01", 1},                         /* a piece across the end of the body */
        {"\x82\x02\x02\x04\xc4\x01z", 1},                    /* two bodies */
        {"\x81\x03\xff", 1},                                 /* a negative size */
        {"\x81\x03\xcf\x01\x01\x01\x01\x01\x01\x01\x01", 1}, /* a vast one */
        {"\x81\x03\xce\xff\xff\xff\xff", 1},                 /* 4 GiB, of which two bytes come */
    };
    limit_growth(GIB);
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        char first[32] = {'G', 'R', 'I', 'D', 0, 0, 0, PROTOCOL_VERSION};
        int length = snprintf(first + 8, sizeof first - 8, "%s", malformed[i].envelope);
        for (int as_one = 0; as_one < 2; as_one++) {
            ck_assert(socket_send(dealer, first, 8 + (size_t)length, as_one && malformed[i].pieces));
            for (int left = malformed[i].pieces; left--;)
                ck_assert(socket_send(dealer, "xy", 2, as_one && left));
        }
    }
    /* These would be whole packets, but for a second frame in their last message. */
    const char empty[] = {'G', 'R', 'I', 'D', 0, 0, 0, PROTOCOL_VERSION, '\x80'};
    ck_assert(socket_send(dealer, empty, sizeof empty, true) && socket_send(dealer, "z", 1, false));
    ck_assert(socket_send(dealer, TWO_BYTES_FOLLOW, sizeof TWO_BYTES_FOLLOW, false) &&
              socket_send(dealer, "xy", 2, true) && socket_send(dealer, "z", 1, false));
    ck_assert(socket_send(dealer, "GRID\0\0\0\x63", 8, false));
    struct net_event event = expect(server, NULL, NET_TURNED_AWAY);
    ck_assert_msg(strstr(event.address, "127.0.0.1") && strstr(event.text, "version 99 and this"), "%s",
                  event.text);
    zframe_t *answer = await_frame(dealer, server);
    ck_assert_uint_eq(zframe_size(answer), 8); /* an echo would be longer, and come first */
    ck_assert_int_eq(zframe_data(answer)[7], PROTOCOL_VERSION);
    zframe_destroy(&answer);
    socket_close(dealer);
    net_free(server);
}

static void begin_packet(void *dealer, struct net *server)
{
    ck_assert(socket_send(dealer, TWO_BYTES_FOLLOW, sizeof TWO_BYTES_FOLLOW, false));
    for (int64_t deadline = clock_now() + PATIENCE; !server->listener.inbound.count;
         echo(server, MILLISECOND))
        ck_assert(clock_now() < deadline);
}

static void hasten_sweeps(struct net *net, int sweeps)
{
    for (struct net_event event; sweeps--;) {
        net->next_sweep = 0;
        ck_assert(!net_next(net, 0, &event));
    }
}

TEST(half_a_packet_is_kept_for_its_own_connection_until_it_stalls)
{
    struct net *server = new_net(&KEY), *client = new_net(&KEY);
    struct curve_keys keys = key_curve_keys(&KEY);
    struct address address = listen_on(server, "127.0.0.1:0");
    void *dealer = raw_dealer(&keys, address.text);
    begin_packet(dealer, server);
    expect_echo(client, server, address.text);
    hasten_sweeps(server, 10);
    ck_assert(socket_send(dealer, "xy", 2, false));
    struct packet packet = expect(server, NULL, NET_PACKET).packet;
    ck_assert_uint_eq(buf_size(packet.bulk), 2);
    ck_assert_mem_eq(packet.bulk->data, "xy", 2);
    packet_unref(&packet);

    begin_packet(dealer, server);
    hasten_sweeps(server, 200);
    ck_assert_uint_eq(server->listener.inbound.count, 0);
    ck_assert(socket_send(dealer, "xy", 2, false) && socket_send(dealer, "GRID\0\0\0\x63", 8, false));
    expect(server, NULL, NET_TURNED_AWAY); /* and no packet before it */
    socket_close(dealer);
    net_free(client);
    net_free(server);
}

TEST(a_dialler_names_both_versions)
{
    struct net *guard = new_net(&KEY), *client = new_net(&KEY);
    listen_on(guard, "127.0.0.1:0"); /* for its ZAP handler */
    struct curve_keys keys = key_curve_keys(&KEY);
    void *router = socket_open_secure(ROLE_LISTENER, &keys, false);
    char endpoint[64], own[32];
    size_t size = sizeof endpoint;
    ck_assert(!zmq_bind(router, "tcp://127.0.0.1:0") &&
              !zmq_getsockopt(router, ZMQ_LAST_ENDPOINT, endpoint, &size));
    send_tagged(client, endpoint + strlen("tcp://"), LANE_CONTROL, 1, 0);
    zframe_t *id = await_frame(router, guard);
    ck_assert(socket_send(router, zframe_data(id), zframe_size(id), true));
    ck_assert(socket_send(router, "GRID\0\0\0\x63", 8, false));
    const char *text = expect(client, guard, NET_OTHER_VERSION).text;
    snprintf(own, sizeof own, "version %d;", PROTOCOL_VERSION);
    ck_assert_msg(strstr(text, "version 99") && strstr(text, own), "%s", text);
    zframe_destroy(&id);
    socket_close(router);
    net_free(client);
    net_free(guard);
}

TEST(another_kind_of_server_is_rejected)
{
    struct address address;
    int listener = bound_socket(&address);
    ck_assert(!listen(listener, 1));
    struct net *client = new_net(&KEY);
    send_tagged(client, address.text, LANE_CONTROL, 1, 0);
    int connection = accept(listener, NULL, NULL);
    ck_assert(dprintf(connection, "220 a mail server is ready\r\n") > 0);
    ck_assert(strstr(expect(client, NULL, NET_REJECTED).text, "not a grid node"));
    net_free(client);
}

TEST(a_closed_port_and_a_name_are_down)
{
    struct address address;
    bound_socket(&address);
    struct net *client = new_net(&KEY);
    const char *targets[] = {address.text, address.text, "localhost:1", ""};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        send_tagged(client, targets[i], LANE_BULK, 1, MIB);
        ck_assert_str_eq(expect(client, NULL, NET_DOWN).address, targets[i]);
    }
    net_free(client);
}

TEST(a_killed_peer_is_down_once_and_its_port_is_free)
{
    struct address address;
    pid_t pid = fork_echo_server("127.0.0.1:0", &address);
    struct net *client = new_net(&KEY), *successor = new_net(&KEY);
    send_tagged(client, address.text, LANE_BULK, 1, 0);
    expect_tagged(client, NULL, 1, 0);
    expect_echo(client, NULL, address.text);
    ck_assert(!kill(pid, SIGKILL));
    expect(client, NULL, NET_DOWN);
    ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
    listen_on(successor, address.text);
    expect_echo(client, successor, address.text);
    net_free(client);
    net_free(successor);
}

TEST_ROUNDS(a_peer_killed_during_the_handshake_is_down_not_rejected, 20)
{
    struct address address;
    pid_t pid = fork_echo_server("127.0.0.1:0", &address);
    struct net *client = new_net(&KEY);
    send_tagged(client, address.text, LANE_CONTROL, 1, 0);
    usleep((useconds_t)_i * 100); /* each round strikes at another point; any is right */
    signal_and_wait(pid, SIGKILL);
    struct net_event event = {0};
    while (event.kind == NET_PACKET) {
        packet_unref(&event.packet);
        ck_assert(net_next(client, PATIENCE, &event));
    }
    ck_assert_int_eq(event.kind, NET_DOWN);
    net_free(client);
}

TEST(a_stopped_peer_is_silent_and_answers_when_it_wakes)
{
    struct address stopped, running;
    pid_t stopped_pid = fork_echo_server("127.0.0.1:0", &stopped),
          running_pid = fork_echo_server("127.0.0.1:0", &running);
    signal_and_wait(stopped_pid, SIGSTOP);
    struct net *client = new_net(&KEY);
    send_tagged(client, stopped.text, LANE_CONTROL, 1, MIB);
    for (int i = 0; i < 100; i++)
        expect_echo(client, NULL, running.text);
    ck_assert(!kill(stopped_pid, SIGCONT));
    expect_tagged(client, NULL, 1, MIB);
    net_free(client);
    signal_and_wait(stopped_pid, SIGKILL);
    signal_and_wait(running_pid, SIGKILL);
}

TEST(a_taken_port_is_explained_and_another_can_be_tried)
{
    struct address address;
    ck_assert(!listen(bound_socket(&address), 1));
    struct net *server = new_net(&KEY), *client = new_net(&KEY);
    struct error error;
    ck_assert(!net_listen(server, address.text, &error));
    ck_assert_int_eq(error.code, EXIT_BAD_INPUT);
    ck_assert(strstr(error.text, address.text) && strstr(error.text, "in use"));
    expect_echo(client, server, listen_on(server, "127.0.0.1:0").text);
    net_free(client);
    net_free(server);
}

static void *send_and_leave(void *address)
{
    struct net *client = new_net(&KEY);
    expect_echo(client, NULL, address);
    send_tagged(client, address, LANE_CONTROL, 5, 100);
    net_free(client);
    return NULL;
}

TEST(a_net_in_another_thread_delivers_its_last_packet)
{
    struct net *server = new_net(&KEY);
    struct address address = listen_on(server, "127.0.0.1:0");
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, send_and_leave, address.text));
    echo(server, PATIENCE);
    expect_tagged(server, NULL, 5, 100);
    pthread_join(thread, NULL);
    net_free(server);
}

TEST(hanging_up_withdraws_the_news_of_a_loss)
{
    struct net *client = new_net(&KEY);
    struct net_event event;
    send_tagged(client, "nowhere", LANE_CONTROL, 1, 0);
    net_hang_up(client, "nowhere");
    ck_assert(!net_next(client, 0, &event));
    net_free(client);
}

TEST(a_descriptor_that_is_always_ready_starves_nothing)
{
    struct net *server = new_net(&KEY), *client = new_net(&KEY);
    int ends[2];
    ck_assert(!pipe(ends));
    net_watch(client, ends[1], POLLOUT);
    ck_assert_int_eq(expect(client, NULL, NET_READY).fd, ends[1]);
    send_tagged(client, listen_on(server, "127.0.0.1:0").text, LANE_CONTROL, 1, 0);
    struct net_event event = {.kind = NET_READY};
    while (event.kind == NET_READY) {
        echo(server, MILLISECOND);
        ck_assert(net_next(client, 0, &event));
    }
    ck_assert_int_eq(event.kind, NET_PACKET);
    packet_unref(&event.packet);
    net_watch(client, ends[1], 0);
    ck_assert(!net_next(client, 0, &event));
    net_free(client);
    net_free(server);
}

TEST(hundreds_of_peers_all_answer)
{
    enum { PEERS = 200 };
    struct net *server = new_net(&KEY), *client = new_net(&KEY);
    int port = address_port(listen_on(server, "*:0").text);
    for (int i = 1; i <= PEERS; i++) {
        char address[32];
        snprintf(address, sizeof address, "127.0.0.%d:%d", i, port);
        send_tagged(client, address, LANE_CONTROL, (uint64_t)i, 0);
    }
    for (int i = 0; i < PEERS; i++) {
        struct net_event event = expect(client, server, NET_PACKET);
        ck_assert_uint_eq(strtoul(event.address + strlen("127.0.0."), NULL, 10), event.packet.header.from);
        packet_unref(&event.packet);
    }
    net_free(client);
    net_free(server);
}

/* The peer dies as we close connections that are in the middle of a packet. libzmq aborts if that catches it
 * between the frames of one message. */
TEST_ROUNDS(hanging_up_on_a_peer_that_is_leaving_is_safe, 10)
{
    enum { PEERS = 32 };
    struct address addresses[PEERS], server;
    pid_t pid = fork_echo_server("*:0", &server);
    struct net *client = new_net(&KEY);
    for (int i = 0; i < PEERS; i++) {
        snprintf(addresses[i].text, sizeof addresses[i].text, "127.0.0.%d:%d", i + 1,
                 address_port(server.text));
        expect_echo(client, NULL, addresses[i].text);
    }
    signal_and_wait(pid, SIGSTOP);
    struct packet packet = make_packet(1, 8 * MIB);
    for (int i = 0; i < PEERS; i++)
        net_send(client, addresses[i].text, LANE_CONTROL, &packet);
    packet_unref(&packet);
    usleep((useconds_t)_i * 2000); /* each round strikes at another point; any is right */
    for (int i = 0; i < PEERS; i++) {
        if (i == PEERS / 2)
            ck_assert(!kill(pid, SIGKILL));
        net_hang_up(client, addresses[i].text);
    }
    ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
    struct net *other = new_net(&KEY);
    expect_echo(client, other, listen_on(other, "127.0.0.1:0").text);
    net_free(client);
    net_free(other);
}
