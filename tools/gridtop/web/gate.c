#include "gate.h"

#include "net/address.h"

#include <sodium.h>

struct gate gate_make(const char *numeric)
{
    struct gate gate = {""};
    if (address_is_loopback(numeric))
        return gate;
    uint8_t token[GATE_TOKEN_BYTES];
    randombytes_buf(token, sizeof token);
    gate.prefix[0] = '/';
    sodium_bin2hex(gate.prefix + 1, sizeof gate.prefix - 1, token, sizeof token);
    return gate;
}

/* With any port, since a tunnel has its own. */
static bool is_loopback_name(const char *host)
{
    size_t length = strcspn(host, ":");
    return (length == strlen("localhost") && strncasecmp(host, "localhost", length) == 0) ||
           address_is_loopback(host);
}

const char *gate_admit(const struct gate *gate, const char *host, const char *path)
{
    size_t length = strlen(gate->prefix);
    if (!length)
        return host && is_loopback_name(host) ? path : NULL;
    return strlen(path) >= length && sodium_memcmp(path, gate->prefix, length) == 0 ? path + length : NULL;
}

const char *gate_refusal(const struct gate *gate)
{
    return *gate->prefix
               ? "Open the whole URL that gridtop printed. Its token is new at each start.\n"
               : "gridtop listens on loopback, and answers only to localhost or a loopback address.\n";
}
