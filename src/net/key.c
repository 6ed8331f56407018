#include "net/key.h"

#include "job/text.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sodium.h>
#include <unistd.h>

#define ADDED_KEY_MARK "gridnode-key-"

enum { KEY_DIGITS = 2 * KEY_BYTES, KEY_FILE_MAX_BYTES = 8 * KEY_FILE_MOST_BYTES };

char *key_path(const char *given)
{
    const char *chosen = given ? given : getenv("GRID_KEY_FILE");
    if (chosen && (given || *chosen))
        return mem_text(chosen);
    char *folder = files_user_folder("XDG_CONFIG_HOME", ".config");
    char *path = mem_format("%s/key", folder);
    free(folder);
    return path;
}

static bool parse_added(const char *digits, const char *path, struct key *key, struct error *error)
{
    uint8_t file[KEY_FILE_MOST_BYTES];
    size_t size = 0;
    bool ok = sodium_init() >= 0 &&
              !sodium_hex2bin(file, sizeof file, digits, strlen(digits), " \t\n", &size, NULL) &&
              key_decode(file, size, key);
    sodium_memzero(file, sizeof file);
    return ok || error_set(error, EXIT_BAD_INPUT,
                           "the key %s is damaged; copy it again, or ask an admin for a new one", path);
}

/* Keys get pasted through editors, so white space is let through. */
static bool parse(const char *text, const char *path, struct key *key, struct error *error)
{
    const char *digits = text_after(text + strspn(text, " \t\n"), ADDED_KEY_MARK);
    if (digits)
        return parse_added(digits, path, key, error);
    *key = (struct key){0};
    size_t length = 0;
    bool is_hex =
        !sodium_hex2bin(key->secret, sizeof key->secret, text, strlen(text), " \t\n", &length, NULL);
    return (is_hex && length == sizeof key->secret) ||
           error_set(error, EXIT_BAD_INPUT,
                     "%s is not a grid key, which is one line of %d hexadecimal digits; copy the key "
                     "file again from the machine that started the grid",
                     path, KEY_DIGITS);
}

bool key_read(const char *path, struct key *key, struct error *error)
{
    char text[KEY_FILE_MAX_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : files_read(fd, text, KEY_FILE_MAX_BYTES);
    files_close(fd);
    if (size < 0)
        return error_set(error, EXIT_BAD_INPUT,
                         "cannot read the grid's key %s: %s; copy the key file there from the machine that "
                         "started the grid, or name it with --key",
                         path, strerror(errno));
    bool ok = text_decode(text, (size_t)size, path, error) && parse(text, path, key, error);
    sodium_memzero(text, sizeof text);
    return ok;
}

const char *key_text(const struct key *key, struct pool *pool)
{
    size_t size = key->file_size ? key->file_size : sizeof key->secret;
    char *digits = pool_alloc(pool, 2 * size + 1, 1);
    sodium_bin2hex(digits, 2 * size + 1, key->file_size ? key->file : key->secret, size);
    return key->file_size ? pool_format(pool, ADDED_KEY_MARK "%s", digits) : digits;
}

/* Leaves the cause in errno. */
static bool publish(const char *path, const struct key *key)
{
    struct pool pool = {0};
    const char *line = pool_format(&pool, "%s\n", key_text(key, &pool));
    char *temp = pool_format(&pool, "%s.XXXXXX", path);
    int fd = files_make_folder(dirname(pool_text(&pool, path))) ? mkostemp(temp, O_CLOEXEC) : -1;
    bool ok = fd >= 0 && files_write(fd, line, strlen(line)) && !fsync(fd) && files_publish(temp, path);
    int cause = errno;
    if (fd >= 0)
        unlink(temp);
    files_close(fd);
    pool_free(&pool);
    errno = cause;
    return ok;
}

bool key_write(const char *path, const struct key *key, struct error *error)
{
    return publish(path, key) ||
           error_set(error, EXIT_BAD_INPUT, "cannot create %s: %s; name another file with --out", path,
                     strerror(errno));
}

static bool create(const char *path, bool *created, struct error *error)
{
    struct key key = {0};
    if (sodium_init() >= 0) {
        randombytes_buf(key.secret, sizeof key.secret);
        *created = publish(path, &key);
    }
    return *created || errno == EEXIST ||
           error_set(error, EXIT_BAD_INPUT, "cannot create the key %s: %s; name another file with --key",
                     path, strerror(errno));
}

bool key_read_or_create(const char *path, struct key *key, bool *created, struct error *error)
{
    *created = false;
    if (access(path, F_OK) && !create(path, created, error))
        return false;
    return key_read(path, key, error);
}
