#include "net/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_PORT = 65535, MAX_HOST_BYTES = 254, NO_PORT = -1 };

struct parts {
    char host[MAX_HOST_BYTES + 1];
    int port;
};

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static socklen_t endpoint_size(const struct sockaddr *from)
{
    return from->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

static union endpoint endpoint_of(const struct sockaddr *from)
{
    union endpoint endpoint = {.v6 = {0}};
    memcpy(&endpoint, from, endpoint_size(from));
    return endpoint;
}

static uint8_t *host_bytes(union endpoint *endpoint, size_t *size)
{
    bool is_v4 = endpoint->any.sa_family == AF_INET;
    *size = is_v4 ? sizeof endpoint->v4.sin_addr : sizeof endpoint->v6.sin6_addr;
    return is_v4 ? (uint8_t *)&endpoint->v4.sin_addr : endpoint->v6.sin6_addr.s6_addr;
}

static bool parse_numeric_host(const char *host, union endpoint *endpoint)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(host, NULL, &hints, &found))
        return false;
    *endpoint = endpoint_of(found->ai_addr);
    freeaddrinfo(found);
    return true;
}

/* These three return what is wrong, or NULL. */
static const char *take_port(const char *text, struct parts *parts)
{
    parts->port = NO_PORT;
    if (!*text)
        return NULL;
    if (*text != ':')
        return "only :PORT may follow the bracket";
    char *end;
    long port = strtol(text + 1, &end, 10);
    if (!isdigit((unsigned char)text[1]) || *end || port > MAX_PORT)
        return "the port must be a number up to 65535";
    parts->port = (int)port;
    return NULL;
}

static const char *check_host(const char *host, bool is_v6)
{
    union endpoint endpoint;
    if (is_v6)
        return strchr(host, ':') && parse_numeric_host(host, &endpoint) ? NULL : "it is no IPv6 address";
    if (!*host || !strcmp(host, "*"))
        return NULL;
    /* The resolver would take "7470" for the address 0.0.29.46. */
    if (!host[strspn(host, "0123456789.")])
        return inet_pton(AF_INET, host, &endpoint.v4.sin_addr) == 1
                   ? NULL
                   : "an IPv4 address has four numbers up to 255, and a port follows a colon";
    for (; *host; host++)
        if (!isalnum((unsigned char)*host) && !strchr("-._", *host))
            return "a host name has only letters, digits, '-', '_' and '.'";
    return NULL;
}

static const char *split(const char *text, struct parts *parts)
{
    if (strstr(text, "://"))
        return "it must not begin with a scheme";
    bool bracketed = *text == '[', is_v6 = bracketed || strchr(text, ':') != strrchr(text, ':');
    const char *host = text + bracketed;
    size_t length = strcspn(host, bracketed ? "]" : is_v6 ? "" : ":");
    if (bracketed && !host[length])
        return "the bracket is not closed";
    if (length > MAX_HOST_BYTES)
        return "the host name is too long";
    memcpy(parts->host, host, length);
    parts->host[length] = 0;
    const char *wrong = check_host(parts->host, is_v6);
    return wrong ? wrong : take_port(host + length + bracketed, parts);
}

static bool split_or_explain(const char *text, struct parts *parts, struct error *error)
{
    const char *wrong = split(text, parts);
    return !wrong ||
           error_set(error, EXIT_BAD_INPUT,
                     "'%.300s' is not an address: %s; write HOST, HOST:PORT or [V6]:PORT", text, wrong);
}

static bool parse_numeric(const char *text, union endpoint *endpoint)
{
    struct parts parts;
    return !split(text, &parts) && parse_numeric_host(parts.host, endpoint);
}

static struct address format(const union endpoint *endpoint, int port)
{
    struct address address;
    char host[INET6_ADDRSTRLEN + IF_NAMESIZE] = "";
    getnameinfo(&endpoint->any, endpoint_size(&endpoint->any), host, sizeof host, NULL, 0, NI_NUMERICHOST);
    snprintf(address.text, sizeof address.text, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
    return address;
}

struct address address_of(const char *numeric)
{
    struct address address;
    snprintf(address.text, sizeof address.text, "%s", numeric);
    return address;
}

bool address_check(const char *text, struct error *error)
{
    struct parts parts;
    return split_or_explain(text, &parts, error);
}

static size_t add_answers(const struct addrinfo *answer, int family, int port, struct address *out,
                          size_t count)
{
    for (; answer && count < ADDRESS_MAX_ANSWERS; answer = answer->ai_next) {
        if (answer->ai_family != family)
            continue;
        union endpoint endpoint = endpoint_of(answer->ai_addr);
        out[count] = format(&endpoint, port);
        size_t first = 0;
        while (strcmp(out[first].text, out[count].text) != 0)
            first++;
        count += first == count;
    }
    return count;
}

size_t address_resolve(const char *text, int default_port, struct address out[ADDRESS_MAX_ANSWERS],
                       struct error *error)
{
    struct parts parts;
    if (!split_or_explain(text, &parts, error))
        return 0;
    const char *host = *parts.host && strcmp(parts.host, "*") != 0 ? parts.host : "0.0.0.0";
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *answers;
    int failure = getaddrinfo(host, NULL, &hints, &answers);
    if (failure) {
        error_format(error, EXIT_NO_GRID,
                     "cannot find the host '%s': %s; check the name, or give its address", host,
                     gai_strerror(failure));
        return 0;
    }
    int port = parts.port == NO_PORT ? default_port : parts.port;
    size_t count = add_answers(answers, AF_INET6, port, out, add_answers(answers, AF_INET, port, out, 0));
    freeaddrinfo(answers);
    return count;
}

bool address_is_numeric(const char *text)
{
    struct parts parts;
    union endpoint endpoint;
    return strlen(text) < sizeof(struct address) && !split(text, &parts) && parts.port != NO_PORT &&
           parse_numeric_host(parts.host, &endpoint);
}

int address_port(const char *numeric)
{
    struct parts parts;
    return split(numeric, &parts) || parts.port == NO_PORT ? 0 : parts.port;
}

struct address address_with_port(const char *numeric, int port)
{
    union endpoint endpoint;
    return parse_numeric(numeric, &endpoint) ? format(&endpoint, port) : (struct address){""};
}

bool address_is_wildcard(const char *numeric)
{
    struct address host = address_with_port(numeric, 0);
    return !strcmp(host.text, "0.0.0.0:0") || !strcmp(host.text, "[::]:0");
}

bool address_is_loopback(const char *numeric)
{
    struct address host = address_with_port(numeric, 0);
    return text_after(host.text, "127.") || !strcmp(host.text, "[::1]:0") ||
           text_after(host.text, "[::ffff:127.");
}

static bool has_ip_address(const struct ifaddrs *entry)
{
    return entry->ifa_addr && entry->ifa_netmask &&
           (entry->ifa_addr->sa_family == AF_INET || entry->ifa_addr->sa_family == AF_INET6);
}

static bool faces_outward(const struct ifaddrs *entry)
{
    if (!has_ip_address(entry) || entry->ifa_flags & IFF_LOOPBACK)
        return false;
    union endpoint endpoint = endpoint_of(entry->ifa_addr);
    return endpoint.any.sa_family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&endpoint.v6.sin6_addr);
}

static bool has_default_route(const char *interface)
{
    FILE *routes = fopen("/proc/net/route", "re");
    if (!routes)
        return false;
    char line[256], wanted[IF_NAMESIZE + sizeof "\t00000000\t"];
    snprintf(wanted, sizeof wanted, "%s\t00000000\t", interface);
    bool found = false;
    while (!found && fgets(line, sizeof line, routes))
        found = text_after(line, wanted);
    fclose(routes);
    return found;
}

/* Higher for an address that others are likelier to reach: container bridges have no default route. */
static int reach(const struct ifaddrs *entry)
{
    if (!faces_outward(entry) || !(entry->ifa_flags & IFF_RUNNING))
        return 0;
    return 1 + (entry->ifa_addr->sa_family == AF_INET) + 2 * has_default_route(entry->ifa_name);
}

static struct address most_reachable(void)
{
    struct address best = {"127.0.0.1:0"};
    struct ifaddrs *entries;
    if (getifaddrs(&entries))
        return best;
    int best_reach = 0;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        int entry_reach = reach(entry);
        if (entry_reach > best_reach) {
            union endpoint endpoint = endpoint_of(entry->ifa_addr);
            best = format(&endpoint, 0);
            best_reach = entry_reach;
        }
    }
    freeifaddrs(entries);
    return best;
}

struct address address_on_route(const char *peer)
{
    union endpoint remote, local = {.v6 = {0}};
    int fd = parse_numeric(peer, &remote) ? socket(remote.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return (struct address){0};
    /* Connecting a datagram socket only looks the route up. The port lies at one place in both families. */
    remote.v4.sin_port = htons(DEFAULT_PORT);
    socklen_t size = sizeof local;
    bool routed =
        !connect(fd, &remote.any, endpoint_size(&remote.any)) && !getsockname(fd, &local.any, &size);
    close(fd);
    return routed ? format(&local, 0) : (struct address){0};
}

struct address address_local(const char *peer)
{
    bool is_remote = peer && !address_is_loopback(peer) && !address_is_wildcard(peer);
    struct address routed = is_remote ? address_on_route(peer) : (struct address){0};
    return *routed.text ? routed : most_reachable();
}

static void add_interfaces(const struct ifaddrs *entry, int family, int port, struct interfaces *out)
{
    for (; entry && out->count < COUNT_OF(out->at); entry = entry->ifa_next) {
        if (!faces_outward(entry) || !(entry->ifa_flags & IFF_UP) || entry->ifa_addr->sa_family != family)
            continue;
        union endpoint endpoint = endpoint_of(entry->ifa_addr);
        out->at[out->count++] = format(&endpoint, port);
    }
}

bool address_list_interfaces(int port, struct interfaces *out)
{
    struct ifaddrs *entries;
    out->count = 0;
    if (getifaddrs(&entries))
        return false;
    add_interfaces(entries, AF_INET, port, out);
    add_interfaces(entries, AF_INET6, port, out);
    freeifaddrs(entries);
    return true;
}

struct listing address_listing(const char *address, const struct interfaces *interfaces, struct pool *pool)
{
    struct listing listing = {.address = pool_text(pool, address),
                              .interfaces =
                                  pool_alloc(pool, ADDRESS_MAX_INTERFACES, sizeof *listing.interfaces)};
    listing.interfaces[listing.interfaces_count++] = listing.address;
    for (size_t i = 0; i < interfaces->count && listing.interfaces_count < ADDRESS_MAX_INTERFACES; i++)
        if (strcmp(interfaces->at[i].text, address) != 0)
            listing.interfaces[listing.interfaces_count++] = pool_text(pool, interfaces->at[i].text);
    return listing;
}

/* An address that no interface has, such as one behind NAT, gets its family's usual prefix. */
static int prefix_bits(union endpoint *endpoint)
{
    int bits = endpoint->any.sa_family == AF_INET ? 24 : 64;
    struct ifaddrs *entries;
    if (getifaddrs(&entries))
        return bits;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        if (!has_ip_address(entry))
            continue;
        union endpoint own = endpoint_of(entry->ifa_addr), mask = endpoint_of(entry->ifa_netmask);
        if (strcmp(format(&own, 0).text, format(endpoint, 0).text) != 0)
            continue;
        size_t size;
        const uint8_t *bytes = host_bytes(&mask, &size);
        for (bits = 0; size--;)
            bits += __builtin_popcount(bytes[size]);
    }
    freeifaddrs(entries);
    return bits;
}

struct address address_subnet(const char *numeric)
{
    struct address subnet = {""};
    union endpoint endpoint;
    if (!parse_numeric(numeric, &endpoint))
        return subnet;
    int bits = prefix_bits(&endpoint);
    size_t size;
    uint8_t *bytes = host_bytes(&endpoint, &size);
    for (size_t i = 0; i < size; i++)
        bytes[i] &= (uint8_t)(0xff00 >> clamp64(bits - 8 * (int64_t)i, 0, 8));
    char host[INET6_ADDRSTRLEN];
    inet_ntop(endpoint.any.sa_family, bytes, host, sizeof host);
    snprintf(subnet.text, sizeof subnet.text, "%s/%d", host, bits);
    return subnet;
}
