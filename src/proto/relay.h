/* Nodes that only dial out, here called hidden: their addresses, and the messages that lead to them. */
#pragma once

#include "proto/record.h"

// clang-format off
/* To a hidden node, by any way that there is: dial the sender, at this address, on both lanes. */
#define CALL_BACK_FIELDS(X) X(1, TEXT, address)
CODEC_STRUCT(call_back, CALL_BACK_FIELDS);

/* From a hidden node, to open a connection. One that wants an answer tests whether a hidden peer can be dialled. */
#define KNOCK_FIELDS(X) X(1, BOOL, wants_answer) X(2, BOOL, is_answer)
CODEC_STRUCT(knock, KNOCK_FIELDS);

/* A client's request on its way from the member that took it to a hidden node, and the answer on its way back.
 * The bulk is that of the packet inside. */
#define RELAYED_FIELDS(X) \
    X(1, ID, route)     /* of the client, at the member that took the request */ \
    X(2, ID, key)       /* that the client has proved to that member */ \
    X(3, INT, type) \
    X(4, BYTES, body)
CODEC_STRUCT(relayed, RELAYED_FIELDS);
// clang-format on

struct plain_address {
    char text[80];
};

/* A hidden node is in the graph as "192.168.1.5:7470~3fa2c1d0": its own address, and a mark of its machine,
 * since many machines behind NAT have the same address. Nothing dials that text. */
const char *relay_hidden_address(const struct node *node, struct pool *pool);

static inline bool relay_is_hidden(const char *address)
{
    return strchr(address, '~') != NULL;
}

/* Clients are told a path to a hidden node, "192.0.2.1:7470/ID": its relay's address, and its id in hex. They
 * dial the relay, and put the id in the header's `to`. */
const char *relay_path(const char *relay_address, uint64_t id, struct pool *pool);
/* 0 for an address that is no path. */
uint64_t relay_path_id(const char *address);

/* A hidden address without its mark, a path without its id, and any other address as it is. */
struct plain_address relay_plain_address(const char *address);
