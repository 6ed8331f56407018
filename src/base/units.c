#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#define LARGEST 0x1p60 /* leaves room to add a few without overflow */

struct unit {
    const char *spellings; /* each between spaces */
    int64_t factor;
};

static const struct unit SIZES[] = {
    {"  b byte bytes ", 1},    {" k kb kib ", KIB},       {" m mb mib ", MIB}, {" g gb gib ", GIB},
    {" t tb tib ", GIB << 10}, {" p pb pib ", GIB << 20}, {NULL, 0},
};

static const struct unit DURATIONS[] = {
    {" ms ", MILLISECOND},
    {"  s sec secs second seconds ", SECOND},
    {" m min mins minute minutes ", MINUTE},
    {" h hr hrs hour hours ", HOUR},
    {" d day days ", DAY},
    {" w week weeks ", 7 * DAY},
    {NULL, 0},
};

/* Reads one number with its unit, and moves the cursor past them. Gives NaN if there is none. */
static double take_quantity(const char **cursor, const struct unit *units, bool *had_unit)
{
    const char *at = *cursor + strspn(*cursor, " ");
    if ((!isdigit((unsigned char)*at) && *at != '.') || !strncasecmp(at, "0x", 2))
        return NAN;
    char *end;
    double number = strtod(at, &end);
    if (end == at)
        return NAN;
    at = end + strspn(end, " ");
    char word[16] = " ";
    size_t length = 1;
    while (isalpha((unsigned char)*at) && length < sizeof word - 2)
        word[length++] = (char)tolower((unsigned char)*at++);
    *had_unit = length > 1;
    word[length] = ' ';
    *cursor = at + strspn(at, " ");
    for (; units->spellings; units++)
        if (strstr(units->spellings, word))
            return number * (double)units->factor;
    return NAN;
}

bool units_parse_size(const char *text, int64_t *bytes, struct error *error)
{
    const char *at = text;
    bool had_unit;
    double value = take_quantity(&at, SIZES, &had_unit);
    if (!(value <= LARGEST) || *at)
        return error_set(error, EXIT_BAD_INPUT, "'%.60s' is not a size; write one like 512M or 8G", text);
    *bytes = llround(value);
    return true;
}

bool units_parse_duration(const char *text, int64_t *us, struct error *error)
{
    const char *at = text;
    double total = 0;
    int parts = 0;
    bool had_unit = false;
    do {
        total += take_quantity(&at, DURATIONS, &had_unit);
        parts++;
    } while (total <= LARGEST && had_unit && *at);
    if (!(total <= LARGEST) || *at || (parts > 1 && !had_unit))
        return error_set(error, EXIT_BAD_INPUT,
                         "'%.60s' is not a duration; write one like 30s, 10m, 2h or 3d", text);
    *us = llround(total);
    return true;
}

static struct phrase scaled(double value, double base, const char *const *suffixes)
{
    size_t power = 0;
    for (; fabs(value) >= 999.5 && suffixes[power + 1]; power++)
        value /= base;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f%s", power && fabs(value) < 99.95, value, suffixes[power]);
    return phrase;
}

struct phrase units_size(int64_t bytes)
{
    static const char *const suffixes[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", NULL};
    return scaled((double)bytes, 1024, suffixes);
}

struct phrase units_count(double count)
{
    static const char *const suffixes[] = {"", " k", " M", " G", " T", " P", " E", NULL};
    return scaled(count, 1000, suffixes);
}

struct phrase units_duration(int64_t us)
{
    struct phrase phrase;
    long long s = us / SECOND + (us % SECOND >= SECOND / 2);
    if (s < 10)
        snprintf(phrase.text, sizeof phrase.text, "%.1fs", (double)us / SECOND);
    else if (s < 60)
        snprintf(phrase.text, sizeof phrase.text, "%llds", s);
    else if (s < 3600)
        snprintf(phrase.text, sizeof phrase.text, "%lldm %02llds", s / 60, s % 60);
    else if (s < 86400)
        snprintf(phrase.text, sizeof phrase.text, "%lldh %02lldm", s / 3600, s / 60 % 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%lldd %02lldh", s / 86400, s / 3600 % 24);
    return phrase;
}

struct phrase units_delay(double us)
{
    if (us >= 100 * SECOND)
        return units_duration((int64_t)fmin(us, LARGEST));
    int64_t unit = us >= SECOND ? SECOND : us >= MILLISECOND ? MILLISECOND : 1;
    const char *name = unit == SECOND ? "s" : unit == MILLISECOND ? "ms" : "us";
    double count = us / (double)unit;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", count < 10 ? 2 : count < 100, count, name);
    return phrase;
}

struct phrase units_rate(double bytes_a_second)
{
    struct phrase phrase = {"-"};
    if (bytes_a_second > 0)
        snprintf(phrase.text, sizeof phrase.text, "%s/s",
                 units_size((int64_t)fmin(bytes_a_second, LARGEST)).text);
    return phrase;
}
