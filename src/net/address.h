/* Addresses as users write them, HOST[:PORT] or [V6]:PORT, and the numeric form that the grid uses. */
#pragma once

#include "base/error.h"
#include "proto/peer.h"

enum { DEFAULT_PORT = 7470, ADDRESS_MAX_ANSWERS = 8, ADDRESS_MAX_INTERFACES = 8 };

/* "192.0.2.1:7470" or "[2001:db8::1]:7470". */
struct address {
    char text[80];
};

/* A copy of a text that has the numeric form. */
struct address address_of(const char *numeric);
/* Checks the form only. An empty host, as in ":7470", and "*" stand for every interface. */
bool address_check(const char *text, struct error *error);
/* May block on a name server. Returns how many numeric addresses it found, IPv4 first, or 0. */
size_t address_resolve(const char *text, int default_port, struct address out[ADDRESS_MAX_ANSWERS],
                       struct error *error);

/* True if the text has the numeric form, port included. */
bool address_is_numeric(const char *text);
int address_port(const char *numeric);
struct address address_with_port(const char *numeric, int port);
bool address_is_wildcard(const char *numeric);
bool address_is_loopback(const char *numeric);
/* This machine's address on the route to `peer`, with port 0. If `peer` is NULL or on this machine: the
 * address by which others are most likely to reach it, and loopback only when it has no other. No packet
 * is sent. */
struct address address_local(const char *peer);
/* The same with no fallback: empty if there is no route to `peer`. */
struct address address_on_route(const char *peer);

struct interfaces {
    struct address at[64];
    size_t count;
};

/* The addresses at which other machines might reach this one, IPv4 first, each with that port. An interface
 * counts while it has no carrier too. False if the kernel does not tell. */
bool address_list_interfaces(int port, struct interfaces *out);
/* For the graph: `address`, and then the first of the interfaces. It lives in the pool. */
struct listing address_listing(const char *address, const struct interfaces *interfaces, struct pool *pool);
/* The subnet of a local address, such as "192.0.2.0/24": a node's default zone. */
struct address address_subnet(const char *numeric);
