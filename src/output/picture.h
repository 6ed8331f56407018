/* A picture of the middle slice of a field, and the colours that show it. */
#pragma once

#include "output/patch.h"

struct picture {
    const struct job *job;
    size_t field;
    struct slice slice; /* the cells that it shows; one axis has a count of 1 */
    int64_t width, height;
    double *values; /* by rows from the top; the length of the vector where there are components */
};

struct colour {
    uint8_t red, green, blue;
};

/* Takes every nth cell where the slice is more than `longest_side` across. */
struct picture picture_make(const struct job *job, size_t field, int64_t longest_side);
void picture_free(struct picture *picture);

/* A patch_visitor, for a picture and patches of the state. It passes over other fields. */
bool picture_take(void *picture, const struct patch *patch, struct error *error);

struct picture_scale {
    double low, high; /* of the finite values */
};

struct picture_scale picture_scale(const struct picture *picture);
/* From 0 to 1; NaN for NaN. */
double picture_level(struct picture_scale scale, double value);
/* From dark violet at 0, by way of red and orange, to pale yellow at 1, in even steps of perceived
 * lightness. NaN is a green that no number has. */
struct colour picture_colour(double level);
/* NULL if libpng fails. */
struct buf *picture_png(const struct picture *picture);
