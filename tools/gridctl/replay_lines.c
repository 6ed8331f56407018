#include "replay.h"

#include <errno.h>
#include <zlib.h>

enum { LINE_BYTES = 4096 };

bool replay_read_lines(const char *path, void (*take)(void *context, const char *line), void *context,
                       struct error *error)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return error_set(error, EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    char line[LINE_BYTES];
    for (bool is_whole = true; gzgets(file, line, sizeof line);) {
        size_t mark = strlen(BYTE_ORDER_MARK), length = strlen(line);
        if (is_whole)
            take(context, strncmp(line, BYTE_ORDER_MARK, mark) == 0 ? line + mark : line);
        is_whole = length + 1 < sizeof line || line[length - 1] == '\n';
    }
    int code;
    gzerror(file, &code);
    if (code != Z_OK)
        error_format(error, EXIT_BAD_INPUT, "cannot read %s: %s", path,
                     code == Z_ERRNO ? strerror(errno) : "the compressed data is damaged or cut short");
    gzclose(file);
    return code == Z_OK;
}
