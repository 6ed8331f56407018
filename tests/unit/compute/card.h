/* A layer over the OpenCL calls that makes the device pass for a graphics card, and counts what it is asked
 * to do. Linking it in is all that it takes. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

struct card {
    /* What it claims. 0 leaves a number as it is. */
    int64_t memory, buffer_bytes, units;
    bool lacks_f64, lacks_division, drives_display;
    /* It takes any buffer, and computes no cell. */
    bool is_hollow;

    /* To count bytes: the field's side, how far a step reads, and the bytes of a cell, all of which each
     * launch reads and writes. Nothing is fetched from beyond the field. */
    int64_t side, radius, cell_bytes;
    /* Each launch fetches its box and border once. Each group of a fused launch fetches its own border too.
     */
    double bytes;
    int64_t launches, fused_launches, copy_launches;
    int64_t largest_launch; /* cells */
    int64_t waits;          /* for a launch that had others behind it */
    int64_t drains;         /* waits for the last launch, which leave the queue empty */
    int64_t held_bytes, most_held_bytes;
};

extern struct card card;

typedef VEC(char *) program_list;
extern program_list card_programs; /* the source of each */

/* Sets the counts back to 0. */
void card_forget(void);
