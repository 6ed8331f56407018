/* Packets from a key holder, to a root. Each is a type, a flag for its sender, a length, and its body. */
#include "fuzz.h"

#include "member/internal.h"

enum { PREFIX_BYTES = 3 };

static void step(struct member *member, struct event event, int64_t *now)
{
    member_step(member, &event, *now += 10 * MILLISECOND, 1);
    outbox_clear(member_outbox(member));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int64_t now = 0;
    struct member_options options = {
        .tree = {{.name = "root", .address = "192.0.2.1:1"}, .fanout = 2, .timeout_us = SECOND}};
    struct member *member = member_create(&options, now);
    struct packet packet = packet_make(MSG_SHELF, &(struct shelf){.opening = true}, NULL);
    step(member, (struct event){EVENT_STORE, &packet}, &now);
    packet_unref(&packet);
    assert(tree_is_root(&member->tree));
    for (size_t at = 0; at + PREFIX_BYTES <= size && member->tree.chart;) {
        size_t length = (size_t)min64(data[at + 2], (int64_t)(size - at - PREFIX_BYTES));
        packet = (struct packet){{data[at], data[at + 1], .epoch = member->tree.chart->epoch},
                                 buf_copy(data + at + PREFIX_BYTES, length)};
        step(member, (struct event){EVENT_PACKET, &packet, .route = 1}, &now);
        packet_unref(&packet);
        at += PREFIX_BYTES + length;
    }
    member_free(member);
    return 0;
}
