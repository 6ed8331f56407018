#include "gridctl/replay/archive.h"

#include "base/units.h"
#include "job/text.h"

#include <errno.h>
#include <zlib.h>

#define FIRST_READ_BYTES (64 * KIB)
#define MOST_BYTES GIB

/* The buffer is the caller's, also after a failure. */
static bool unpack(gzFile file, const char *path, char **bytes, size_t *size, struct error *error)
{
    for (size_t room = FIRST_READ_BYTES; room <= MOST_BYTES; room *= 2) {
        *bytes = mem_resize(*bytes, room + 1, 1);
        *size += gzfread(*bytes + *size, 1, room + 1 - *size, file);
        if (*size <= room)
            break;
    }
    int code;
    gzerror(file, &code);
    if (code != Z_OK)
        return error_set(error, EXIT_BAD_INPUT, "cannot read %s: %s", path,
                         code == Z_ERRNO ? strerror(errno) : "the compressed data is damaged or cut short");
    return *size <= MOST_BYTES ||
           error_set(error, EXIT_BAD_INPUT, "%s holds more than %s; replay a part of it", path,
                     units_size(MOST_BYTES).text);
}

char *archive_read_text(const char *path, struct error *error)
{
    gzFile file = gzopen(path, "rbe");
    if (!file) {
        error_format(error, EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = NULL;
    size_t size = 0;
    bool ok = unpack(file, path, &text, &size, error) && text_decode(text, size, path, error);
    gzclose(file);
    if (ok)
        return text;
    free(text);
    return NULL;
}
