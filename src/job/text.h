/* Text as users save and type it: UTF-8 files, numbers, and near misses of words. */
#pragma once

#include "base/error.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Every text file of a user passes through here. It must be UTF-8, with or without a byte-order mark, and
 * becomes a string with LF line ends and no mark, in place. `bytes` has room for one more than `size`.
 * The error names the path and the line. */
bool text_decode(char *bytes, size_t size, const char *path, struct error *error);
/* Reads and decodes a file. The limit is a power of two. The caller frees the result. */
char *text_load(const char *path, size_t most_bytes, struct error *error);
/* The same, into a pool, for a file of at most JOB_MAX_TEXT_BYTES. */
char *text_read_file(const char *path, struct pool *pool, struct error *error);

/* The bytes of the character at `text`; 0 at the end, and for a control character or broken UTF-8. */
size_t text_printable(const char *text);
/* Overwrites what is not printable, so that a terminal cannot take it for a command. */
void text_make_plain(char *text, char stand_in);
/* Cuts the blanks from both ends, in place. */
char *text_trim(char *text);

/* A number, rounded once to each width. */
struct text_number {
    float f32;
    double f64;
    long double wide; /* holds any 64-bit integer */
    bool named;       /* infinity or NaN by name, and not by overflow */
};

/* Takes YAML 1.2's spellings, with underscores between digits too. */
bool text_to_number(const char *text, struct text_number *number);

/* The candidate most like a mistyped word. Set `word`, then offer each candidate. */
struct text_nearest {
    const char *word, *best;
    int distance;
};

void text_offer(struct text_nearest *nearest, const char *candidate);
