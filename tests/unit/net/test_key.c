#include "scratch.h"

#include "net/key.h"

#include <pthread.h>
#include <sys/stat.h>

#define DIGITS "000102030405060708090a0b0c0d0e0f101112131415161718191A1B1C1D1E"

struct racer {
    struct scratch_file file;
    pthread_t thread;
    struct key key;
    bool ok, created;
};

static void *race(void *context)
{
    struct racer *racer = context;
    struct error error;
    racer->ok = key_read_or_create(racer->file.path, &racer->key, &racer->created, &error);
    return NULL;
}

TEST(racing_creators_end_up_with_one_private_key)
{
    struct racer racers[8];
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        racers[i].file = scratch_file("new/folder/key");
        ck_assert(!pthread_create(&racers[i].thread, NULL, race, &racers[i]));
    }
    int creators = 0;
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        pthread_join(racers[i].thread, NULL);
        ck_assert(racers[i].ok && !memcmp(&racers[i].key, &racers[0].key, sizeof(struct key)));
        creators += racers[i].created;
    }
    struct stat status;
    ck_assert(!stat(racers[0].file.path, &status) && (status.st_mode & 0777) == 0600);
    ck_assert_int_eq(creators, 1);
}

TEST(a_key_survives_an_editor)
{
    struct key key;
    struct error error;
    scratch_write("key", "\xef\xbb\xbf  " DIGITS "1f \r\n\r\n");
    ck_assert_msg(key_read(scratch_file("key").path, &key, &error), "%s", error.text);
    for (size_t i = 0; i < sizeof key.secret; i++)
        ck_assert_uint_eq(key.secret[i], i);
}

TEST(a_key_in_utf16_is_told_as_such)
{
    struct key key;
    struct error error;
    scratch_write("key", "\xff\xfe" DIGITS "1f");
    ck_assert(!key_read(scratch_file("key").path, &key, &error) && error.code == EXIT_BAD_INPUT);
    ck_assert(strstr(error.text, "save it as UTF-8") && !strstr(error.text, DIGITS));
}

TEST(a_bad_key_is_refused_and_neither_quoted_nor_replaced)
{
    const char *contents[] = {"", "a passphrase\n", DIGITS, DIGITS "1", DIGITS "1f20", DIGITS "1f!"};
    struct key key;
    struct error error;
    bool created;
    ck_assert(!key_read(scratch_file("key").path, &key, &error) && strstr(error.text, "--key"));
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        scratch_write("key", contents[i]);
        ck_assert(!key_read_or_create(scratch_file("key").path, &key, &created, &error) && !created);
        ck_assert(error.code == EXIT_BAD_INPUT && strstr(error.text, "not a grid key") &&
                  !strstr(error.text, DIGITS));
    }
}

static void expect_path(const char *given, const char *wanted)
{
    char *path = key_path(given);
    ck_assert_str_eq(path, wanted);
    free(path);
}

TEST(the_option_outranks_the_variable_which_outranks_the_default)
{
    setenv("HOME", "/home/ada", 1);
    setenv("XDG_CONFIG_HOME", "", 1);
    setenv("GRID_KEY_FILE", "", 1);
    expect_path(NULL, "/home/ada/.config/gridnode/key");
    setenv("XDG_CONFIG_HOME", "/config", 1);
    expect_path(NULL, "/config/gridnode/key");
    setenv("GRID_KEY_FILE", "variable", 1);
    expect_path(NULL, "variable");
    expect_path("option", "option");
}
