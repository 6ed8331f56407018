/* Puts styled lines and pictures on the ncurses screen, as well as this terminal can show them. */
#pragma once

#include "cli/table.h"
#include "output/picture.h"

struct area {
    int top, left, height, width;
};

/* Starts zeroed but for `is_unicode`. */
struct paint {
    bool is_unicode, has_colour, has_palette;
    int style_pairs[STYLE_COUNT];
};

/* Call once the screen is set up. It heeds NO_COLOR. */
void paint_start(struct paint *paint);
/* Draws in the area's top row, and takes that row off the area. Does nothing if there is none. */
void paint_line(const struct paint *paint, struct area *area, const struct span *line, bool is_selected);
/* The largest part of the area that keeps the picture's proportions. */
struct area paint_fit(const struct picture *picture, struct area area);
void paint_picture(const struct paint *paint, struct area area, const struct picture *picture);
