#include "tree/pacer.h"
#include "unit.h"

enum { PACKET_BYTES = 10000 };
#define PACKET_US (10 * MILLISECOND)
#define RATE ((double)PACKET_BYTES * SECOND / PACKET_US)

static struct packet make_packet(enum message_type type)
{
    return (struct packet){.header.type = type, .bulk = buf_new(PACKET_BYTES)};
}

/* Returns whether the link is tight. */
static bool send_halo(struct pacer *pacer, int64_t now)
{
    struct packet packet = make_packet(MSG_TRANSFER);
    pacer_count(pacer, &packet, now);
    bool is_tight = packet.header.is_tight;
    packet_unref(&packet);
    return is_tight;
}

static void hold_chunks(struct pacer *pacer, uint64_t count)
{
    for (uint64_t n = 1; n <= count; n++)
        pacer_hold(pacer, (struct held_chunk){.packet = make_packet(MSG_PUT), .peer = n});
}

/* Sends all that may go, and checks that they keep their order. */
static void send_chunks(struct pacer *pacer, struct outbox *out, uint64_t *sent)
{
    out->deadline = NEVER;
    for (struct held_chunk chunk; pacer_release(pacer, out, &chunk); packet_unref(&chunk.packet)) {
        ck_assert_uint_eq(chunk.peer, ++*sent);
        pacer_count(pacer, &chunk.packet, out->now);
    }
    ck_assert(!pacer->held.count || out->deadline != NEVER);
}

TEST_ROUNDS(nothing_is_held_without_recent_halos_or_a_known_rate, 2)
{
    struct pacer pacer = {.bytes_per_second = _i ? RATE : 0};
    struct outbox out = {.now = HOUR};
    uint64_t sent = 0;
    send_halo(&pacer, _i ? out.now - MINUTE : out.now);
    hold_chunks(&pacer, 100);
    send_chunks(&pacer, &out, &sent);
    ck_assert_uint_eq(sent, 100);
    pacer_clear(&pacer);
}

/* The time of 1,000 packets, of which halos take a quarter, a half, or all. */
TEST_ROUNDS(chunks_fill_the_room_that_halos_leave_and_never_starve, 3)
{
    const int64_t halo_gap = 4 >> _i;
    const uint64_t room = (uint64_t)(1000 - 1000 / halo_gap);
    struct pacer pacer = {.bytes_per_second = RATE};
    struct outbox out = {.now = HOUR};
    uint64_t sent = 0;
    hold_chunks(&pacer, 2000);
    for (int64_t n = 0; n < 1000; n++, out.now += PACKET_US) {
        if (n % halo_gap == 0)
            send_halo(&pacer, out.now);
        send_chunks(&pacer, &out, &sent);
    }
    ck_assert_uint_ge(sent, room ? room - 10 : 10);
    ck_assert_uint_le(sent, room ? room + 10 : 400);
    pacer_clear(&pacer);
}

TEST(a_link_is_tight_only_while_it_is_nearly_full)
{
    struct pacer pacer = {.bytes_per_second = RATE};
    int64_t now = HOUR;
    for (int phase = 0; phase < 3; phase++) {
        bool is_full = phase == 1;
        for (int n = 0; n < 1000; n++)
            send_halo(&pacer, now += is_full ? PACKET_US : 5 * PACKET_US);
        ck_assert_int_eq(send_halo(&pacer, now), is_full);
    }
}
