#include "output/picture.h"

#include <math.h>
#include <png.h>

enum {
    PALETTE_LEVELS = 255, /* and one more entry, for NaN */
    LEAST_PNG_SIDE = 256, /* smaller slices are magnified */
    LEAST_PNG_STRIP = 32, /* a line of cells is drawn as a band */
};

struct picture picture_make(const struct job *job, size_t field, int64_t longest_side)
{
    const int64_t *shape = job->shape;
    /* A field that is flat already is shown whole. */
    int cut = shape[0] == 1 ? 0 : shape[1] == 1 ? 1 : shape[2] == 1 ? 2 : 0;
    int down = cut == 0 ? 1 : 0, across = cut == 2 ? 1 : 2;
    int64_t stride = divide_up(max64(shape[down], shape[across]), longest_side);
    struct picture picture = {.job = job, .field = field};
    for (int axis = 0; axis < 3; axis++) {
        int64_t count = axis == cut ? 1 : divide_up(shape[axis], stride);
        picture.slice.start[axis] = (shape[axis] - (count - 1) * stride) / 2;
        picture.slice.stride[axis] = stride;
        picture.slice.count[axis] = count;
    }
    picture.width = picture.slice.count[across];
    picture.height = picture.slice.count[down];
    picture.values = mem_zeroed((size_t)(picture.width * picture.height), sizeof(double));
    return picture;
}

void picture_free(struct picture *picture)
{
    free(picture->values);
    picture->values = NULL;
}

static double cell_value(const struct job_field *field, const struct patch *patch, int64_t cell)
{
    int64_t bytes = type_bytes(field->type);
    if (field->components == 1)
        return type_load(field->type, patch->data + cell * bytes);
    double length = 0;
    for (int64_t c = 0; c < field->components; c++)
        length =
            hypot(length, type_load(field->type, patch->data + (c * box_cells(patch->box) + cell) * bytes));
    return length;
}

bool picture_take(void *picture, const struct patch *patch, struct error *error)
{
    (void)error;
    struct picture *into = picture;
    const int64_t *start = into->slice.start, *stride = into->slice.stride, *count = into->slice.count;
    struct box shown = slice_within(&into->slice, patch->box), all = {.high = {count[0], count[1], count[2]}};
    if (patch->field != into->field)
        return true;
    for (int64_t i = shown.low[0]; i < shown.high[0]; i++) {
        for (int64_t j = shown.low[1]; j < shown.high[1]; j++) {
            for (int64_t k = shown.low[2]; k < shown.high[2]; k++) {
                int64_t cell = box_offset(patch->box, start[0] + i * stride[0], start[1] + j * stride[1],
                                          start[2] + k * stride[2]);
                into->values[box_offset(all, i, j, k)] =
                    cell_value(&into->job->fields[into->field], patch, cell);
            }
        }
    }
    return true;
}

struct picture_scale picture_scale(const struct picture *picture)
{
    struct picture_scale scale = {.low = INFINITY, .high = -INFINITY};
    for (int64_t n = 0; n < picture->width * picture->height; n++) {
        if (isfinite(picture->values[n])) {
            scale.low = fmin(scale.low, picture->values[n]);
            scale.high = fmax(scale.high, picture->values[n]);
        }
    }
    return scale.low <= scale.high ? scale : (struct picture_scale){0};
}

double picture_level(struct picture_scale scale, double value)
{
    if (isnan(value))
        return NAN;
    /* Halved, so that the widest range of doubles does not overflow. */
    double span = scale.high / 2 - scale.low / 2;
    return span > 0 ? fmin(fmax((value / 2 - scale.low / 2) / span, 0), 1) : 0.5;
}

static uint8_t srgb(double linear)
{
    double x = fmin(fmax(linear, 0), 1);
    return (uint8_t)lround(255 * (x <= 0.0031308 ? 12.92 * x : 1.055 * pow(x, 1 / 2.4) - 0.055));
}

/* A spiral through Oklab, with that space's published matrices. The chroma stays within sRGB. */
struct colour picture_colour(double level)
{
    if (isnan(level))
        return (struct colour){.red = 0, .green = 200, .blue = 80};
    double lightness = 0.18 + 0.79 * level, chroma = 0.06 + 0.095 * sin(M_PI * level);
    double hue = (275 + 190 * level) * M_PI / 180, a = chroma * cos(hue), b = chroma * sin(hue);
    double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
    double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
    double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
    return (struct colour){.red = srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
                           .green = srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
                           .blue = srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

static uint8_t *palette_indices(const struct picture *picture, int64_t width, int64_t height)
{
    struct picture_scale scale = picture_scale(picture);
    uint8_t *pixels = mem_zeroed((size_t)(width * height), 1);
    for (int64_t y = 0; y < height; y++) {
        const double *row = picture->values + y * picture->height / height * picture->width;
        for (int64_t x = 0; x < width; x++) {
            double level = picture_level(scale, row[x * picture->width / width]);
            pixels[y * width + x] =
                isnan(level) ? PALETTE_LEVELS : (uint8_t)lround(level * (PALETTE_LEVELS - 1));
        }
    }
    return pixels;
}

struct buf *picture_png(const struct picture *picture)
{
    int64_t zoom = divide_up(LEAST_PNG_SIDE, max64(picture->width, picture->height));
    int64_t width = max64(picture->width * zoom, LEAST_PNG_STRIP);
    int64_t height = max64(picture->height * zoom, LEAST_PNG_STRIP);
    struct colour palette[PALETTE_LEVELS + 1];
    for (int n = 0; n <= PALETTE_LEVELS; n++)
        palette[n] = picture_colour(n < PALETTE_LEVELS ? n / (PALETTE_LEVELS - 1.0) : NAN);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .flags = PNG_IMAGE_FLAG_FAST,
                       .colormap_entries = COUNT_OF(palette)};
    uint8_t *pixels = palette_indices(picture, width, height);
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = mem_zeroed(size, 1);
    struct buf *png =
        png_image_write_to_memory(&image, bytes, &size, 0, pixels, 0, palette) ? buf_copy(bytes, size) : NULL;
    free(bytes);
    free(pixels);
    return png;
}
