#include "proto/relay.h"

#include "base/random.h"

#include <inttypes.h>

const char *relay_hidden_address(const struct node *node, struct pool *pool)
{
    return pool_format(pool, "%s~%08" PRIx32, node->address, (uint32_t)hash_pair(node->host, node->loopback));
}

const char *relay_path(const char *relay_address, uint64_t id, struct pool *pool)
{
    return pool_format(pool, "%s/%" PRIx64, relay_address, id);
}

uint64_t relay_path_id(const char *address)
{
    const char *slash = strchr(address, '/');
    return slash ? strtoull(slash + 1, NULL, 16) : 0;
}

struct plain_address relay_plain_address(const char *address)
{
    struct plain_address plain;
    snprintf(plain.text, sizeof plain.text, "%.*s", (int)strcspn(address, "~/"), address);
    return plain;
}
