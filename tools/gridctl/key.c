/* `gridctl key`: makes, revokes and lists the keys of people and machines. */
#include "gridctl/commands.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "cli/table.h"
#include "cli/wall_time.h"
#include "client/keys.h"
#include "os/clock.h"

#include <unistd.h>

enum { NAME_WIDTH = 24, ROLE_WIDTH = 8, STATE_WIDTH = 8, TIME_WIDTH = 24 };

struct key_command {
    struct common common;
    const char *verb, *name, *role_name, *out;
    int64_t life_us;
    enum key_role role;
    struct key_office office;
    struct pool pool;
};

struct listed_key {
    const char *name, *role, *state, *maker;
    struct phrase until; /* empty if it has no end, or was revoked */
};

static struct listed_key list_key(const struct keyring_entry *certificate)
{
    int64_t end_ms;
    const struct keyring_entry *ended = keyring_end(certificate, &end_ms);
    struct listed_key key = {.name = certificate->terms.name,
                             .role = key_role_name(certificate->terms.role),
                             .state = "valid",
                             .maker = certificate->signer ? certificate->signer->terms.name : KEY_FIRST_NAME};
    if (end_ms <= clock_wall() / MILLISECOND)
        key.state = end_ms && end_ms == ended->terms.expires_ms ? "expired" : "revoked";
    if (end_ms && end_ms != NEVER)
        key.until = wall_time_zoned(end_ms);
    return key;
}

static json_t *describe_key(struct listed_key key)
{
    return json_pack("{so ss ss ss? so}", "name", plain_json(key.name), "role", key.role, "state", key.state,
                     "expires", *key.until.text ? key.until.text : NULL, "made_by",
                     *key.maker ? plain_json(key.maker) : json_null());
}

static void print_key(struct listed_key key, struct pool *pool)
{
    struct table table = {.pool = pool, .is_unicode = true};
    table_add(&table, STYLE_PLAIN, (int)max64(NAME_WIDTH, table_width(key.name)), "%s", key.name);
    table_add(&table, STYLE_PLAIN, ROLE_WIDTH, "%s", key.role);
    table_add(&table, STYLE_PLAIN, STATE_WIDTH, "%s", key.state);
    table_add(&table, STYLE_PLAIN, TIME_WIDTH, "%s", key.until.text);
    table_add(&table, STYLE_PLAIN, 0, "%s", key.maker);
    table_print(table_end_line(&table), stdout);
}

static bool list(struct key_command *command, struct error *error)
{
    (void)error;
    VEC(struct listed_key) keys = {0};
    vec_push(&keys, (struct listed_key){KEY_FIRST_NAME, key_role_name(KEY_ADMIN), "valid", ""});
    vec_each (entry, &command->office.ring.entries)
        if (!(*entry)->terms.revokes)
            vec_push(&keys, list_key(*entry));
    if (command->common.json) {
        json_t *all = json_array();
        vec_each (key, &keys)
            json_array_append_new(all, describe_key(*key));
        describe_print(json_pack("{so}", "keys", all));
    } else {
        print_key((struct listed_key){"NAME", "ROLE", "STATE", "MADE BY", {"EXPIRES"}}, &command->pool);
        vec_each (key, &keys)
            print_key(*key, &command->pool);
    }
    vec_free(&keys);
    return true;
}

static bool add(struct key_command *command, struct error *error)
{
    struct key_office *office = &command->office;
    struct key made;
    if (!key_office_make(office, command->name, command->role, command->life_us, &made, error) ||
        !key_write(command->out, &made, error))
        return false;
    if (!key_office_register(office, &made, error)) {
        unlink(command->out);
        return false;
    }
    struct keyring own = key_ring(&made);
    struct listed_key key = list_key(*vec_last(&own.entries));
    if (command->common.json)
        describe_print(describe_key(key));
    else
        console_say("the %s key %s is in %s%s%s", key.role, key.name, command->out,
                    *key.until.text ? ", and expires at " : "", key.until.text);
    keyring_free(&own);
    return true;
}

static bool check_revocable(struct key_command *command, struct error *error)
{
    const struct key_office *office = &command->office;
    if (!strcmp(command->name, KEY_FIRST_NAME))
        return error_set(error, EXIT_BAD_INPUT,
                         "the grid's first key cannot be revoked, as all others "
                         "depend on it; start a grid with a new one");
    const struct keyring_entry *own =
        keyring_certificate(&office->ring, key_holder(office->key, &command->pool).id);
    for (; own; own = own->signer)
        if (!strcmp(own->terms.name, command->name))
            return error_set(error, EXIT_BAD_INPUT,
                             "that would end the key that you are using; use another admin's");
    vec_each (entry, &office->ring.entries)
        if (!(*entry)->terms.revokes && !strcmp((*entry)->terms.name, command->name))
            return true;
    return error_set(error, EXIT_BAD_INPUT, "the grid has no key named %s; `gridctl key list` lists them",
                     command->name);
}

static bool goes_back_to(const struct keyring_entry *certificate, const char *name)
{
    while (certificate && strcmp(certificate->terms.name, name) != 0)
        certificate = certificate->signer;
    return certificate;
}

static void print_revoked(const struct key_command *command)
{
    json_t *all = json_array();
    vec_each (entry, &command->office.ring.entries) {
        if ((*entry)->terms.revokes || !goes_back_to(*entry, command->name))
            continue;
        struct listed_key key = list_key(*entry);
        json_array_append_new(all, describe_key(key));
        if (!command->common.json && !strcmp(key.state, "revoked"))
            console_say("the %s key %s, made by %s, is revoked", key.role, key.name, key.maker);
    }
    if (command->common.json)
        describe_print(json_pack("{so}", "keys", all));
    else
        json_decref(all);
}

/* Two parts of a split grid may each have given out the name. The status names other members, for when the
 * key is the root's. */
static bool revoke_name(struct key_command *command, struct error *error)
{
    struct key_office *office = &command->office;
    if (!check_revocable(command, error) || !contact_status(office->contact, &command->pool, error))
        return false;
    for (size_t i = 0; i < office->ring.entries.count; i++) {
        const struct keyring_entry *entry = office->ring.entries.at[i];
        if (!entry->terms.revokes && !strcmp(entry->terms.name, command->name) &&
            !key_office_revoke(office, entry, 0, error))
            return false;
    }
    print_revoked(command);
    return true;
}

typedef bool key_action(struct key_command *command, struct error *error);

static key_action *choose(struct key_command *command, struct error *error)
{
    bool has_options = command->role_name || command->out || command->life_us;
    if (!strcmp(command->verb, "list") && !command->name && !has_options)
        return list;
    if (!strcmp(command->verb, "revoke") && command->name && !has_options)
        return revoke_name;
    if (strcmp(command->verb, "add") != 0 || !command->name || !command->role_name || !command->out) {
        error_format(error, EXIT_BAD_INPUT,
                     "say `key add NAME --role ROLE --out FILE [--expires DURATION]`, `key revoke NAME` or "
                     "`key list`");
        return NULL;
    }
    for (command->role = KEY_VIEWER; command->role < KEY_ROLE_COUNT; command->role++)
        if (!strcmp(command->role_name, key_role_name(command->role)))
            return add;
    error_format(error, EXIT_BAD_INPUT, "--role is admin, machine, user or viewer, not '%s'",
                 command->role_name);
    return NULL;
}

static bool run(struct key_command *command, struct error *error)
{
    struct key key;
    key_action *action = choose(command, error);
    if (!action || !tool_read_key(command->common.key_file, &key, error))
        return false;
    struct contact *contact = contact_open(command->common.grid, &key, error);
    bool ok = contact && key_office_open(&command->office, contact, &key, error) && action(command, error);
    struct error unkept;
    if (!key_office_keep_ring(&command->office, command->common.key_file, &unkept) && ok &&
        action == revoke_name)
        console_say("%s, so only the nodes' state folders have this revocation", unkept.text);
    key_office_close(&command->office);
    contact_close(contact);
    return ok;
}

int key_main(int argc, char **argv)
{
    struct key_command command = {0};
    const struct option_row rows[] = {
        {"--role", "ROLE", "with add: admin, machine, user or viewer", .text = &command.role_name},
        {"--out", "FILE", "with add: write the key to this new file", .text = &command.out},
        {"--expires", "DURATION", "with add: how long the key holds, such as 90d; default for ever",
         .duration = &command.life_us, .low = SECOND},
        COMMON_ROWS(command.common),
    };
    const struct usage usage = {.program = "gridctl key",
                                .operands = "ACTION [NAME]",
                                .about = "Manages the keys of people and machines. ACTION is add, revoke or "
                                         "list. A user's NAME is the owner of their jobs.",
                                .least_operands = 1,
                                .most_operands = 2,
                                .rows = rows,
                                .rows_count = COUNT_OF(rows)};
    const char *operands[2] = {0};
    int exit_code;
    if (!options_read(&usage, argc, argv, operands, &exit_code))
        return exit_code;
    command.verb = operands[0];
    command.name = operands[1];
    struct error error;
    bool ok = run(&command, &error);
    pool_free(&command.pool);
    return ok ? tool_flush_output() : console_fail(&error);
}
