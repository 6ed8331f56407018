#include "job/text.h"

#include "base/units.h"
#include "job/job.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    UTF8_MARK_BYTES = sizeof UTF8_MARK - 1,
    FIRST_READ_BYTES = 4096,
    UTF8_GROWTH = 3,     /* the most bytes of UTF-8 for one byte of another encoding */
    SNIFFED_BYTES = 256, /* enough to tell UTF-16 from its zero bytes */
    DOS_END_OF_FILE = 0x1a,
    NUMBER_BYTES = 1200, /* any double, written out in full */
    COMPARED_BYTES = 40,
};

/* The buffer grows as it is filled, since a pipe has no size. It is the caller's, also after a failure. */
static bool read_bytes(const char *path, char **bytes, size_t *size, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    for (size_t room = FIRST_READ_BYTES; file; room *= 2) {
        *bytes = mem_resize(*bytes, room + 1, 1);
        *size += fread(*bytes + *size, 1, room + 1 - *size, file);
        if (*size <= room || room >= JOB_MAX_TEXT_BYTES)
            break;
    }
    bool failed = !file || ferror(file);
    int cause = errno;
    if (file)
        fclose(file);
    if (failed)
        return error_set(error, EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(cause));
    if (*size > JOB_MAX_TEXT_BYTES)
        return error_set(error, EXIT_BAD_INPUT,
                         "%s is larger than the limit of %d MiB; keep large data in .npy files", path,
                         (int)(JOB_MAX_TEXT_BYTES / MIB));
    return true;
}

/* NULL unless the bytes are UTF-16 or UTF-32. Without a mark, the high halves of ASCII give them away. */
static const char *wide_encoding(const char *bytes, size_t size)
{
    if (size >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
        return "UTF-32";
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        return "UTF-16";
    size_t zeros[2] = {0}, sniffed = size < SNIFFED_BYTES ? size : SNIFFED_BYTES;
    for (size_t i = 0; i < sniffed; i++)
        zeros[i % 2] += !bytes[i];
    if (zeros[0] + zeros[1] <= sniffed / 8)
        return NULL;
    return zeros[0] > zeros[1] ? "UTF-16BE" : "UTF-16LE";
}

/* `out` has room for UTF8_GROWTH times the size. Returns the length, or -1. */
static ssize_t recode(const char *encoding, char *bytes, size_t size, char *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return -1;
    char *end = out;
    size_t room = UTF8_GROWTH * size;
    bool ok = iconv(converter, &bytes, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    return ok ? end - out : -1;
}

static ssize_t to_utf8(char *bytes, size_t size, char *out)
{
    static const char *const narrow[] = {"UTF-8", "WINDOWS-1252", "LATIN1"};
    const char *wide = wide_encoding(bytes, size);
    if (wide)
        return recode(wide, bytes, size, out);
    size_t mark = size >= UTF8_MARK_BYTES && !memcmp(bytes, UTF8_MARK, UTF8_MARK_BYTES) ? UTF8_MARK_BYTES : 0;
    ssize_t length = -1;
    for (size_t i = 0; i < COUNT_OF(narrow) && length < 0; i++)
        length = recode(narrow[i], bytes + mark, size - mark, out);
    return length;
}

/* Unifies line ends, and mends the no-break spaces of text that was copied from a web page. */
static void tidy(char *text)
{
    char *out = text;
    for (const char *at = text; *at && !(*at == DOS_END_OF_FILE && !at[1]); at++) {
        bool separates = out == text || strchr(" \n:,-", out[-1]);
        if (separates && text_after(at, NO_BREAK_SPACE)) {
            *out++ = ' ';
            at++;
        } else if (*at != '\r') {
            *out++ = *at;
        } else if (at[1] != '\n') {
            *out++ = '\n';
        }
    }
    *out = 0;
}

char *text_read_file(const char *path, struct pool *pool, struct error *error)
{
    char *bytes = NULL, *text = NULL;
    size_t size = 0;
    if (read_bytes(path, &bytes, &size, error)) {
        char *utf8 = mem_zeroed(size + 1, UTF8_GROWTH);
        ssize_t length = to_utf8(bytes, size, utf8);
        if (length >= 0 && !memchr(utf8, 0, (size_t)length)) {
            utf8[length] = 0;
            tidy(utf8);
            text = pool_text(pool, utf8);
        } else {
            error_format(error, EXIT_BAD_INPUT, "%s is not a text file; save it as UTF-8", path);
        }
        free(utf8);
    }
    free(bytes);
    return text;
}

size_t text_printable(const char *text)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000}; /* 0x80 to 0x9f are controls */
    const uint8_t *at = (const uint8_t *)text;
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool unassignable = (code >= 0xd800 && code < 0xe000) || (code | 1) == 0xffff || code > 0x10ffff;
    return code < least[length] || unassignable ? 0 : length;
}

void text_make_plain(char *text, char stand_in)
{
    while (*text) {
        size_t length = text_printable(text);
        if (!length)
            *text++ = stand_in;
        text += length;
    }
}

char *text_trim(char *text)
{
    size_t length = strlen(text);
    while (length && strchr(" \t\n", text[length - 1]))
        text[--length] = 0;
    return text + strspn(text, " \t\n");
}

/* Rewrites a number as strtod reads it. */
static bool to_c_spelling(const char *text, char out[NUMBER_BYTES])
{
    size_t length = 0;
    if (strlen(text) >= NUMBER_BYTES)
        return false;
    for (const char *at = text; *at; at++) {
        bool separator = *at == '_' && at > text && isxdigit((uint8_t)at[-1]) && isxdigit((uint8_t)at[1]);
        bool before_name = *at == '.' && (!strcasecmp(at, ".inf") || !strcasecmp(at, ".nan"));
        if (!separator && !before_name)
            out[length++] = *at;
    }
    out[length] = 0;
    if (!strncasecmp(out, "0o", 2) && length > 2 && strspn(out + 2, "01234567") == length - 2) {
        errno = 0;
        unsigned long long octal = strtoull(out + 2, NULL, 8);
        snprintf(out, NUMBER_BYTES, "%llu", octal);
        return !errno;
    }
    return length > 0;
}

bool text_to_number(const char *text, struct text_number *number)
{
    char spelled[NUMBER_BYTES], *end;
    if (!to_c_spelling(text, spelled))
        return false;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* the user's may have a decimal comma */
    if (!plain)
        return false;
    number->f32 = strtof_l(spelled, NULL, plain);
    number->f64 = strtod_l(spelled, NULL, plain);
    number->wide = strtold_l(spelled, &end, plain);
    number->named = !isfinite(number->wide) && !strpbrk(spelled, "0123456789");
    freelocale(plain);
    return !*end;
}

/* Edits that turn one word into the other, ignoring case. Swapping two neighbours is one edit. */
static int edit_distance(const char *a, const char *b)
{
    int rows = (int)strnlen(a, COMPARED_BYTES), columns = (int)strnlen(b, COMPARED_BYTES);
    int64_t cost[COMPARED_BYTES + 1][COMPARED_BYTES + 1];
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int64_t best = i + j;
            if (i && j)
                best = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return (int)cost[rows][columns];
}

void text_offer(struct text_nearest *nearest, const char *candidate)
{
    int distance = edit_distance(nearest->word, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
