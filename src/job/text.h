/* Text as users save and type it: files in any common encoding, numbers, and near misses of words. */
#pragma once

#include "base/error.h"

/* Reads a file of at most JOB_MAX_TEXT_BYTES as UTF-8 with LF line ends and no byte-order mark.
 * Errors name the file. */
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
