#include "base/shell_word.h"

#include <unictype.h>
#include <unistr.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

const char *shell_quote(const char *text, struct pool *pool)
{
    static const char quote[] = "'\\''";
    char *word = pool_alloc(pool, strlen(text) + 1, sizeof quote), *end = word;
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, quote) : mempcpy(end, text, 1);
    *end = '\'';
    return word;
}

static bool is_printable(const char *text)
{
    ucs4_t character;
    for (const uint8_t *at = (const uint8_t *)text; *at;)
        if (!(at = u8_next(&character, at)) || !uc_is_print(character))
            return false;
    return true;
}

static const char *escaped(const char *text, struct pool *pool)
{
    char *word = pool_alloc(pool, strlen(text) + 1, sizeof "\\000"), *end = stpcpy(word, "$'");
    for (; *text; text++)
        end += strchr(PLAIN, *text) ? sprintf(end, "%c", *text) : sprintf(end, "\\%03o", (uint8_t)*text);
    *end = '\'';
    return word;
}

const char *shell_word(const char *text, struct pool *pool)
{
    /* zsh expands a leading '='. */
    if (*text && *text != '=' && !text[strspn(text, PLAIN)])
        return text;
    return is_printable(text) ? shell_quote(text, pool) : escaped(text, pool);
}

const char *shell_option(const char *name, const char *value, struct pool *pool)
{
    return value ? pool_format(pool, " %s %s", name, shell_word(value, pool)) : "";
}
