#include "gridctl/replay/replay.h"

#include <errno.h>
#include <zlib.h>

enum { LINE_BYTES = 4096 };

/* A line ends with LF, CRLF or CR, which is left out. Returns false at the end of the file. */
static bool read_line(gzFile file, char line[LINE_BYTES])
{
    size_t length = 0;
    int byte;
    while ((byte = gzgetc(file)) >= 0 && byte != '\n' && byte != '\r')
        if (length + 1 < LINE_BYTES)
            line[length++] = (char)byte;
    line[length] = '\0';
    int next = byte == '\r' ? gzgetc(file) : '\n';
    if (next >= 0 && next != '\n')
        gzungetc(next, file);
    return byte >= 0 || length;
}

bool replay_read_lines(const char *path, void (*take)(void *context, const char *line), void *context,
                       struct error *error)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return error_set(error, EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    size_t mark = strlen(BYTE_ORDER_MARK);
    char line[LINE_BYTES];
    while (read_line(file, line))
        take(context, strncmp(line, BYTE_ORDER_MARK, mark) == 0 ? line + mark : line);
    int code;
    gzerror(file, &code);
    if (code != Z_OK)
        error_format(error, EXIT_BAD_INPUT, "cannot read %s: %s", path,
                     code == Z_ERRNO ? strerror(errno) : "the compressed data is damaged or cut short");
    gzclose(file);
    return code == Z_OK;
}
