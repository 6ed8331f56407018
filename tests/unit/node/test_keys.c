/* Certificates, and what a member lets each key do. */
#include "unit.h"

#include "jobtable/transitions.h"
#include "node/member/internal.h"
#include "node/member/member.h"
#include "node/member/rights.h"

enum { WALL_MS = 1000000, ADAS = 11, BOBS = 13, SHARED = 15, NOBODYS = 17, ADMINS = 19 };

static const struct key FIRST = {{1}}, FOREIGN = {{2}};
static struct pool pool;

static struct key make(const struct key *maker, const char *name, enum key_role role, int64_t expires_ms)
{
    uint64_t secret[KEY_BYTES / sizeof(uint64_t)] = {hash_text(name)};
    struct key key;
    struct error error;
    ck_assert(key_make(maker, (struct key_terms){.name = name, .role = role, .expires_ms = expires_ms},
                       (const uint8_t *)secret, &key, &error));
    return key;
}

static uint64_t id_of(const struct key *key)
{
    return key_holder(key, &pool).id;
}

static bool add_chain(struct keyring *ring, const struct key *key, enum keyring_source source)
{
    struct key_list chain = key_chain(key, &pool);
    bool ok = true;
    for (size_t i = 0; i < chain.statements_count; i++)
        ok &= keyring_add(ring, &chain.statements[i], source, WALL_MS) != NULL;
    return ok;
}

static struct key_statement revocation(const struct key *admin, const struct key *key, int64_t from_ms)
{
    struct keyring ring = key_ring(key);
    struct key_statement statement = key_revoke(admin, &(*vec_last(&ring.entries))->terms, from_ms, &pool);
    keyring_free(&ring);
    return statement;
}

TEST(only_what_an_admin_of_this_grid_has_signed_counts)
{
    struct keyring ring = key_ring(&FIRST);
    struct key ada = make(&FIRST, "ada", KEY_USER, 0), desk = make(&FIRST, "desk", KEY_MACHINE, 0),
               stranger = make(&FOREIGN, "stranger", KEY_ADMIN, 0);
    struct key_statement changed = key_chain(&ada, &pool).statements[0];
    struct key_terms *terms = codec_decode(&key_terms_codec, changed.terms.data, changed.terms.size, &pool);
    terms->role = KEY_MACHINE;
    struct buf *encoded = codec_encode(&key_terms_codec, terms);
    changed.terms = (struct bytes){encoded->data, encoded->size};
    ck_assert(!keyring_add(&ring, &changed, KEYRING_FROM_MEMBER, WALL_MS));
    ck_assert(!add_chain(&ring, &stranger, KEYRING_FROM_MEMBER));
    ck_assert(add_chain(&ring, &ada, KEYRING_FROM_MEMBER) && add_chain(&ring, &desk, KEYRING_FROM_MEMBER));
    struct key_statement by_machine = revocation(&desk, &ada, 0);
    ck_assert(!keyring_add(&ring, &by_machine, KEYRING_FROM_MEMBER, WALL_MS));
    ck_assert_int_eq(keyring_holder(&ring, id_of(&ada), WALL_MS).role, KEY_USER);
    buf_unref(encoded);
    keyring_free(&ring);
}

TEST(only_keys_that_run_nodes_hold_the_listeners_secret)
{
    struct curve_pair server = key_curve_keys(&FIRST).server;
    for (enum key_role role = KEY_VIEWER; role < KEY_ROLE_COUNT; role++) {
        struct key key = make(&FIRST, "some", role, 0);
        ck_assert_int_eq(memmem(key.file, key.file_size, server.secret, KEY_BYTES) != NULL,
                         key_role_runs_nodes(role));
        ck_assert(!memmem(key.file, key.file_size, FIRST.secret, KEY_BYTES));
    }
}

TEST(a_key_ends_at_its_time_and_with_its_maker)
{
    struct keyring ring = key_ring(&FIRST);
    struct key deputy = make(&FIRST, "deputy", KEY_ADMIN, 0),
               ada = make(&deputy, "ada", KEY_USER, WALL_MS + 9), late = make(&deputy, "late", KEY_USER, 0);
    struct key_statement soon = revocation(&FIRST, &deputy, WALL_MS + 5),
                         now = revocation(&FIRST, &deputy, 0);
    ck_assert(add_chain(&ring, &ada, KEYRING_FROM_OUTSIDER));
    ck_assert(!keyring_bars(&ring, id_of(&ada), WALL_MS + 8) &&
              keyring_bars(&ring, id_of(&ada), WALL_MS + 9));
    keyring_add(&ring, &soon, KEYRING_FROM_MEMBER, WALL_MS);
    ck_assert(!keyring_bars(&ring, id_of(&ada), WALL_MS + 4) &&
              keyring_bars(&ring, id_of(&ada), WALL_MS + 5));
    keyring_add(&ring, &now, KEYRING_FROM_MEMBER, WALL_MS);
    ck_assert(keyring_bars(&ring, id_of(&ada), 0));
    ck_assert(strstr(keyring_why_not(&ring, id_of(&ada), &pool), "deputy, which is revoked"));
    ck_assert(!add_chain(&ring, &late, KEYRING_FROM_OUTSIDER));
    keyring_free(&ring);
}

TEST(a_revocation_may_come_before_its_certificate)
{
    struct keyring ring = key_ring(&FIRST);
    struct key ada = make(&FIRST, "ada", KEY_USER, 0);
    struct key_statement statement = revocation(&FIRST, &ada, 0);
    ck_assert(keyring_add(&ring, &statement, KEYRING_FROM_MEMBER, WALL_MS));
    ck_assert(add_chain(&ring, &ada, KEYRING_FROM_OUTSIDER) && keyring_bars(&ring, id_of(&ada), WALL_MS));
    keyring_free(&ring);
}

/* Whether the member then sent, or asked its store for, a message of that type. */
static bool causes(struct member *member, struct event event, struct packet packet, enum message_type type)
{
    struct outbox *out = member_outbox(member);
    bool found = false;
    event.packet = &packet;
    member_step(member, &event, 0, WALL_MS);
    vec_each (action, &out->actions)
        found |= action->packet.header.type == type;
    outbox_clear(out);
    packet_unref(&packet);
    return found;
}

static void recall_job(struct member *member, uint64_t job_key, const char *owner, uint64_t dataset)
{
    struct job_record record = {.job_key = job_key,
                                .owner = owner,
                                .dataset = dataset,
                                .state = JOB_DONE,
                                .is_from_user = dataset != ADMINS};
    struct buf *note = codec_encode(&job_record_codec, &record);
    causes(member, (struct event){EVENT_STORE}, packet_make(MSG_NOTE, &(struct note){.name = "job-1"}, note),
           MSG_NOTE);
    buf_unref(note);
}

static struct member *start_root(void)
{
    struct member_options options = {
        .key = &FIRST,
        .tree = {{.name = "root", .address = "192.0.2.9:1"}, .fanout = 2, .timeout_us = SECOND}};
    struct member *member = member_create(&options, 0);
    recall_job(member, 1, "ada", ADAS);
    recall_job(member, 3, "bob", BOBS);
    recall_job(member, 5, "ada", SHARED);
    recall_job(member, 7, "bob", SHARED);
    recall_job(member, 21, "ada", ADMINS);
    recall_job(member, 9, "bob", jobs_key_of(1));
    causes(member, (struct event){EVENT_STORE},
           packet_make(MSG_INVENTORY_UPDATE, &(struct inventory_update){.room = GIB, .opening = true}, NULL),
           MSG_NOTE);
    ck_assert(member->runtime.root);
    return member;
}

static struct event call_with(struct member *member, const struct key *key)
{
    struct key_list chain = key_chain(key, &pool);
    ck_assert(causes(member, (struct event){EVENT_PACKET, .route = 1},
                     packet_make(MSG_INTRODUCE, &chain, NULL), MSG_ADMISSION));
    return (struct event){EVENT_PACKET, .route = 1, .key = id_of(key)};
}

static struct packet from_node(enum message_type type, const void *body)
{
    struct packet packet = packet_make(type, body, NULL);
    packet.header.from = 77;
    return packet;
}

TEST(only_a_call_with_a_machines_key_counts_as_a_nodes)
{
    struct member *member = start_root();
    struct get get = {.array.dataset = BOBS};
    for (enum key_role role = KEY_VIEWER; role <= KEY_MACHINE; role++) {
        struct key key = make(&FIRST, key_role_name(role), role, 0);
        struct event call = call_with(member, &key);
        struct join join = {.node = {.id = 77, .name = "guest", .address = "192.0.2.7:1"}};
        ck_assert(!causes(member, call, from_node(MSG_JOIN, &join), MSG_JOIN_REPLY));
        join.node.key = call.key;
        ck_assert_int_eq(causes(member, call, from_node(MSG_JOIN, &join), MSG_JOIN_REPLY),
                         role == KEY_MACHINE);
        ck_assert_int_eq(causes(member, call, from_node(MSG_GET, &get), MSG_GET), role == KEY_MACHINE);
    }
    ck_assert(!causes(member, (struct event){EVENT_PACKET}, from_node(MSG_GET, &get), MSG_GET));
    ck_assert(!causes(member, (struct event){EVENT_PACKET, .route = 1}, from_node(MSG_GET, &get), MSG_GET));
    member_free(member);
}

TEST(a_user_reaches_the_chunks_of_their_own_jobs)
{
    static const struct {
        uint64_t dataset;
        enum message_type on_get, on_put;
    } cases[] = {{ADAS, MSG_GET, MSG_PUT},
                 {BOBS, MSG_REFUSAL, MSG_REFUSAL},
                 {SHARED, MSG_GET, MSG_REFUSAL},
                 {ADMINS, MSG_GET, MSG_REFUSAL},
                 {NOBODYS, MSG_LATER, MSG_LATER}};
    struct member *member = start_root();
    struct key ada = make(&FIRST, "ada", KEY_USER, 0);
    struct event call = call_with(member, &ada);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct array_key array = {.dataset = cases[i].dataset};
        ck_assert(
            causes(member, call, packet_make(MSG_GET, &(struct get){.array = array}, NULL), cases[i].on_get));
        ck_assert(
            causes(member, call, packet_make(MSG_PUT, &(struct put){.array = array}, NULL), cases[i].on_put));
    }
    struct submit lands_on_bobs = {.token = 1, .owner = "ada"},
                  as_task = {.token = 2, .owner = "ada", .flow = 3};
    ck_assert(causes(member, call, packet_make(MSG_SUBMIT, &lands_on_bobs, NULL), MSG_REFUSAL));
    ck_assert(causes(member, call, packet_make(MSG_SUBMIT, &as_task, NULL), MSG_REFUSAL));
    member_free(member);
}

TEST(only_admins_see_what_a_worker_last_printed)
{
    struct member *member = start_root();
    outbox_log(member_outbox(member), "a worker is lost");
    outbox_add_cause(member_outbox(member), "secret");
    member_step(member, &(struct event){EVENT_TICK}, 0, WALL_MS);
    for (enum key_role role = KEY_VIEWER; role < KEY_ROLE_COUNT; role++) {
        struct status status = *member_status(member, &pool);
        struct job_record *record = &status.jobs->record;
        record->state = JOB_RECOVERING;
        record->reason = "secret";
        rights_censor((struct key_holder){.name = "eve", .role = role}, &status, &pool);
        struct buf *sent = codec_encode(&status_codec, &status);
        ck_assert(memmem(sent->data, sent->size, "a worker is lost", strlen("a worker is lost")));
        ck_assert_int_eq(memmem(sent->data, sent->size, "secret", strlen("secret")) != NULL,
                         role == KEY_ADMIN);
        buf_unref(sent);
    }
    member_free(member);
}

TEST(a_request_that_the_table_lacks_is_for_admins)
{
    struct error error;
    for (enum key_role role = KEY_VIEWER; role < KEY_ROLE_COUNT; role++)
        ck_assert_int_eq(
            rights_allow(NULL, (struct key_holder){.name = "", .role = role}, MSG_ERASE, NULL, &error),
            role == KEY_ADMIN);
}

TEST(a_lone_root_does_not_confirm_the_end_of_its_own_key)
{
    struct key own = make(&FIRST, "own", KEY_MACHINE, 0), other = make(&FIRST, "other", KEY_MACHINE, 0);
    struct member *member = start_root();
    struct keys *keys = &member->keys;
    keys->own_id = id_of(&own);
    for (int is_own = 0; is_own < 2; is_own++) {
        const struct key *key = is_own ? &own : &other;
        struct key_statement statements[] = {key_chain(key, &pool).statements[0], revocation(&FIRST, key, 0)};
        struct key_list request = {.statements = statements, .statements_count = COUNT_OF(statements)},
                        report;
        struct error error = {0};
        keys_answer(keys, &request, &pool, &report, &error);
        keys->stored_count = keys->ring.entries.count;
        ck_assert_int_eq(keys_answer(keys, &request, &pool, &report, &error), !is_own);
        ck_assert_int_eq(error.code, is_own ? EXIT_JOB_FAILED : 0);
    }
    member_free(member);
}
