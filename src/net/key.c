#include "net/key.h"

#include "job/text.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sodium.h>
#include <unistd.h>

enum { KEY_DIGITS = 2 * sizeof(struct key), KEY_FILE_MAX_BYTES = 256 };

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

/* Keys get pasted through editors, so white space is let through. */
static bool parse(const char *text, const char *path, struct key *key, struct error *error)
{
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

static bool write_random_key(int fd)
{
    struct key key;
    char line[KEY_DIGITS + 1];
    randombytes_buf(key.secret, sizeof key.secret);
    sodium_bin2hex(line, sizeof line, key.secret, sizeof key.secret);
    line[KEY_DIGITS] = '\n';
    bool ok = files_write(fd, line, sizeof line) && !fsync(fd);
    sodium_memzero(line, sizeof line);
    sodium_memzero(&key, sizeof key);
    return ok;
}

static bool create(const char *path, bool *created, struct error *error)
{
    char *folder = mem_text(path), *temp = mem_format("%s.XXXXXX", path);
    int fd = sodium_init() >= 0 && files_make_folder(dirname(folder)) ? mkostemp(temp, O_CLOEXEC) : -1;
    *created = fd >= 0 && write_random_key(fd) && files_publish(temp, path);
    bool ok = *created || errno == EEXIST ||
              error_set(error, EXIT_BAD_INPUT, "cannot create the key %s: %s; name another file with --key",
                        path, strerror(errno));
    if (fd >= 0)
        unlink(temp);
    files_close(fd);
    free(temp);
    free(folder);
    return ok;
}

bool key_read_or_create(const char *path, struct key *key, bool *created, struct error *error)
{
    *created = false;
    if (access(path, F_OK) && !create(path, created, error))
        return false;
    return key_read(path, key, error);
}
