#include "net/gate.h"

#include "base/units.h"
#include "os/clock.h"

#include <inttypes.h>
#include <sodium.h>

/* The frames of a request, from ZeroMQ's RFC 27. */
enum { ZAP_VERSION, ZAP_ID, ZAP_DOMAIN, ZAP_ADDRESS, ZAP_IDENTITY, ZAP_MECHANISM, ZAP_KEY, ZAP_FRAMES };

struct gate gate_open(const struct key *key)
{
    struct pool pool = {0};
    struct key_list chain = key_chain(key, &pool);
    struct gate gate = {.keys = key_curve_keys(key)};
    if (chain.statements_count)
        gate.introduction = packet_make(MSG_INTRODUCE, &chain, NULL);
    pool_free(&pool);
    return gate;
}

void gate_close(struct gate *gate)
{
    packet_unref(&gate->introduction);
    sodium_memzero(&gate->keys, sizeof gate->keys);
}

struct curve_keys gate_door_keys(const struct gate *gate)
{
    struct curve_keys keys = gate->keys;
    keys.client = keys.door;
    return keys;
}

static bool is_key(const uint8_t *a, const uint8_t *b)
{
    return !sodium_memcmp(a, b, KEY_BYTES);
}

static bool admits(const struct gate *gate, zframe_t **request, uint64_t *id)
{
    if (!request[ZAP_KEY] || !zframe_streq(request[ZAP_DOMAIN], SOCKET_ZAP_DOMAIN) ||
        !zframe_streq(request[ZAP_MECHANISM], "CURVE") || zframe_size(request[ZAP_KEY]) != KEY_BYTES)
        return false;
    const uint8_t *public = zframe_data(request[ZAP_KEY]);
    *id = is_key(public, gate->keys.first_client)  ? KEY_ID_FIRST
          : is_key(public, gate->keys.door.public) ? KEY_ID_NONE
                                                   : key_id_of(public);
    if (*id == KEY_ID_FIRST || !gate->ring)
        return *id == KEY_ID_FIRST;
    const struct keyring_entry *certificate = keyring_certificate(gate->ring, *id);
    return *id == KEY_ID_NONE || (certificate && is_key(public, certificate->terms.curve_public.data) &&
                                  !keyring_bars(gate->ring, *id, clock_wall() / MILLISECOND));
}

bool gate_serve_zap(const struct gate *gate, void *socket)
{
    zframe_t *request[ZAP_FRAMES] = {socket_receive(socket)};
    if (!request[ZAP_VERSION])
        return false;
    for (int i = 1; i < ZAP_FRAMES && request[i - 1] && zframe_more(request[i - 1]); i++)
        request[i] = socket_receive(socket);
    uint64_t id;
    char user[2 * sizeof id + 1] = "";
    if (admits(gate, request, &id))
        snprintf(user, sizeof user, "%" PRIx64, id);
    const char *reply[] = {*user ? "200" : "400", "", user, ""};
    for (int i = ZAP_VERSION; i <= ZAP_ID && request[i]; i++)
        socket_send(socket, zframe_data(request[i]), zframe_size(request[i]), true);
    for (size_t i = 0; i < COUNT_OF(reply); i++)
        socket_send(socket, reply[i], strlen(reply[i]), i + 1 < COUNT_OF(reply));
    for (int i = 0; i < ZAP_FRAMES; i++)
        zframe_destroy(&request[i]);
    return true;
}

/* A caller can send a property of that name too, but libzmq keeps ZAP's, which is therefore never empty. */
bool gate_identify(const struct gate *gate, zframe_t *frame, struct key_holder *holder)
{
    static const struct keyring empty;
    const char *user = zframe_meta(frame, "User-Id");
    if (user)
        *holder = keyring_holder(gate->ring ? gate->ring : &empty, strtoull(user, NULL, 16),
                                 clock_wall() / MILLISECOND);
    return user != NULL;
}
