#include "job/text.h"

#include "base/units.h"
#include "job/job.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <unistr.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum {
    FIRST_READ_BYTES = 4096,
    DOS_END_OF_FILE = 0x1a,
    NUMBER_BYTES = 1200, /* any double, written out in full */
    COMPARED_BYTES = 40,
};

/* The buffer grows as it is filled, since a pipe has no size. It is the caller's, also after a failure. */
static bool read_bytes(const char *path, size_t most_bytes, char **bytes, size_t *size, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    for (size_t room = FIRST_READ_BYTES; file; room *= 2) {
        *bytes = mem_resize(*bytes, room + 1, 1);
        *size += fread(*bytes + *size, 1, room + 1 - *size, file);
        if (*size <= room || room >= most_bytes)
            break;
    }
    bool failed = !file || ferror(file);
    int cause = errno;
    if (file)
        fclose(file);
    if (failed)
        return error_set(error, EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(cause));
    return *size <= most_bytes ||
           error_set(error, EXIT_BAD_INPUT,
                     "%s is larger than the limit of %d MiB; keep large data in .npy files", path,
                     (int)(most_bytes / MIB));
}

/* Unifies line ends, and mends the no-break spaces of text that was copied from a web page. */
static void tidy(char *text, const char *from)
{
    char *out = text;
    for (const char *at = from; *at && !(*at == DOS_END_OF_FILE && !at[1]); at++) {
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

bool text_decode(char *bytes, size_t size, const char *path, struct error *error)
{
    bytes[size] = '\0';
    size_t length = strlen(bytes);
    const char *fault = (const char *)u8_check((const uint8_t *)bytes, length);
    if (fault || length < size) {
        size_t line = 1;
        for (const char *at = bytes; *at && at != fault; at++)
            line += *at == '\n';
        return error_set(error, EXIT_BAD_INPUT, "%s:%zu: %s; save it as UTF-8", path, line,
                         fault ? "this is not UTF-8 text" : "there is a zero byte, which text does not have");
    }
    const char *unmarked = text_after(bytes, UTF8_MARK);
    tidy(bytes, unmarked ? unmarked : bytes);
    return true;
}

char *text_load(const char *path, size_t most_bytes, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    if (read_bytes(path, most_bytes, &text, &size, error) && text_decode(text, size, path, error))
        return text;
    free(text);
    return NULL;
}

char *text_read_file(const char *path, struct pool *pool, struct error *error)
{
    char *loaded = text_load(path, JOB_MAX_TEXT_BYTES, error),
         *text = loaded ? pool_text(pool, loaded) : NULL;
    free(loaded);
    return text;
}

size_t text_printable(const char *text)
{
    ucs4_t code;
    int length = u8_strmbtouc(&code, (const uint8_t *)text);
    if (length <= 0)
        return 0;
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0), is_noncharacter = (code | 1) == 0xffff;
    return is_control || is_noncharacter ? 0 : (size_t)length;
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
