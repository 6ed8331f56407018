#include "client/keys.h"

#include "net/ring_file.h"
#include "os/clock.h"

#include <sodium.h>

static bool exchange(struct key_office *office, struct key_list statements, struct error *error)
{
    struct pool pool = {0};
    struct request request = {.type = MSG_KEY_REQUEST, .body = &statements, .answer = MSG_KEY_REPORT};
    const struct key_list *report = contact_ask(office->contact, request, &pool, error);
    for (size_t i = 0; report && i < report->statements_count; i++)
        keyring_add(&office->ring, &report->statements[i], KEYRING_FROM_MEMBER, clock_wall() / MILLISECOND);
    pool_free(&pool);
    return report != NULL;
}

bool key_office_open(struct key_office *office, struct contact *contact, const struct key *key,
                     struct error *error)
{
    *office = (struct key_office){.contact = contact, .key = key, .ring = key_ring(key)};
    return exchange(office, (struct key_list){0}, error);
}

bool key_office_keep_ring(const struct key_office *office, const char *key_file, struct error *error)
{
    char *path = key_path(key_file);
    bool ok = !office->key || ring_file_update(path, office->key, &office->ring, error);
    free(path);
    return ok;
}

void key_office_close(struct key_office *office)
{
    keyring_free(&office->ring);
}

bool key_office_make(struct key_office *office, const char *name, enum key_role role, int64_t life_us,
                     struct key *made, struct error *error)
{
    int64_t now_ms = clock_wall() / MILLISECOND;
    if (!strcmp(name, KEY_FIRST_NAME))
        return error_set(error, EXIT_BAD_INPUT, "%s is the name of the grid's first key; choose another",
                         name);
    if (keyring_find_name(&office->ring, name, now_ms))
        return error_set(error, EXIT_BAD_INPUT,
                         "there is a key named %s already; revoke that, or choose another name", name);
    uint8_t secret[KEY_BYTES];
    randombytes_buf(secret, sizeof secret);
    struct key_terms terms = {.name = name,
                              .role = role,
                              .from_ms = now_ms,
                              .expires_ms = life_us ? now_ms + life_us / MILLISECOND : 0};
    return key_make(office->key, terms, secret, made, error);
}

bool key_office_register(struct key_office *office, const struct key *made, struct error *error)
{
    struct pool pool = {0};
    bool ok = exchange(office, key_chain(made, &pool), error);
    pool_free(&pool);
    return ok;
}

bool key_office_revoke(struct key_office *office, const struct keyring_entry *certificate, int64_t from_ms,
                       struct error *error)
{
    struct pool pool = {0};
    struct key_statement revocation = key_revoke(office->key, &certificate->terms, from_ms, &pool);
    bool ok = exchange(office, (struct key_list){.statements = &revocation, .statements_count = 1}, error);
    pool_free(&pool);
    return ok;
}
