#include "paint.h"

#include <math.h>

/* The macros would take over words such as box and erase. */
#define NCURSES_NOMACROS 1
#include <curses.h>

enum {
    PALETTE_COLOURS = 256,
    DIRECT_COLOURS = 1 << 24,
    CUBE_START = 16, /* of the palette's 6 x 6 x 6 colours */
    CUBE_SIDE = 6,
    LEAST_PAIRS = 1024, /* for the pairs of shades that a picture has */
    CELL_ASPECT = 2,    /* a character is about twice as high as it is wide */
};

#define UPPER_HALF "\u2580"
#define SHADES " .:-=+*#%@"

void paint_start(struct paint *paint)
{
    static const short colours[STYLE_COUNT] = {[STYLE_HEADING] = COLOR_CYAN,
                                               [STYLE_GOOD] = COLOR_GREEN,
                                               [STYLE_NOTABLE] = COLOR_YELLOW,
                                               [STYLE_BAD] = COLOR_RED};
    const char *no_colour = getenv("NO_COLOR");
    paint->has_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK;
    if (!paint->has_colour)
        return;
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    paint->has_palette = COLORS >= PALETTE_COLOURS && COLOR_PAIRS >= LEAST_PAIRS;
    for (int style = 0; style < STYLE_COUNT; style++)
        if (colours[style] && init_pair((short)style, colours[style], background) == OK)
            paint->style_pairs[style] = style;
}

static void set_style(const struct paint *paint, enum style style, bool is_selected)
{
    static const attr_t looks[STYLE_COUNT] = {
        [STYLE_HEADING] = A_BOLD, [STYLE_FAINT] = A_DIM, [STYLE_BAD] = A_BOLD};
    int pair = is_selected ? 0 : paint->style_pairs[style];
    attr_set(is_selected ? A_REVERSE : looks[style], 0, &pair);
}

void paint_line(const struct paint *paint, struct area *area, const struct span *line, bool is_selected)
{
    if (area->height <= 0)
        return;
    int room = area->width;
    move(area->top, area->left);
    for (; line && room > 0; line = line->next) {
        set_style(paint, line->style, is_selected);
        addnstr(line->text, (int)table_fit(line->text, room));
        room -= table_width(line->text);
    }
    for (; is_selected && room > 0; room--)
        addch(' ');
    set_style(paint, STYLE_PLAIN, false);
    area->top++;
    area->height--;
}

static int cube_level(int value)
{
    /* The levels are 0, then 95 to 255 in steps of 40. */
    return value < 48 ? 0 : (int)clamp64((value - 35) / 40, 1, CUBE_SIDE - 1);
}

static int terminal_colour(double level)
{
    struct colour colour = picture_colour(level);
    if (COLORS >= DIRECT_COLOURS)
        return colour.red << 16 | colour.green << 8 | colour.blue;
    return CUBE_START + (cube_level(colour.red) * CUBE_SIDE + cube_level(colour.green)) * CUBE_SIDE +
           cube_level(colour.blue);
}

struct area paint_fit(const struct picture *picture, struct area area)
{
    int64_t width =
        min64(area.width, divide_up((int64_t)area.height * CELL_ASPECT * picture->width, picture->height));
    area.height = (int)min64(area.height, divide_up(width * picture->height, picture->width * CELL_ASPECT));
    area.width = (int)width;
    return area;
}

/* `half_row` counts half characters from the top. */
static double level_at(const struct picture *picture, struct picture_scale scale, struct area area,
                       int half_row, int column)
{
    int64_t y = (2 * half_row + 1) * picture->height / ((int64_t)2 * CELL_ASPECT * area.height);
    int64_t x = (2 * column + 1) * picture->width / ((int64_t)2 * area.width);
    /* Few shades keep the number of colour pairs within what terminals have. */
    double shades = sqrt(LEAST_PAIRS) - 2;
    return round(picture_level(scale, picture->values[y * picture->width + x]) * shades) / shades;
}

void paint_picture(const struct paint *paint, struct area area, const struct picture *picture)
{
    struct picture_scale scale = picture_scale(picture);
    for (int row = 0; row < area.height; row++) {
        move(area.top + row, area.left);
        for (int column = 0; column < area.width; column++) {
            double upper = level_at(picture, scale, area, CELL_ASPECT * row, column);
            double lower = level_at(picture, scale, area, CELL_ASPECT * row + 1, column);
            if (paint->has_palette) {
                int pair = alloc_pair(terminal_colour(upper), terminal_colour(lower));
                attr_set(A_NORMAL, 0, &pair);
                addstr(paint->is_unicode ? UPPER_HALF : " ");
            } else {
                double level = (upper + lower) / 2;
                addch(isnan(level) ? '?' : (chtype)SHADES[lround(level * (sizeof SHADES - 2))]);
            }
        }
    }
    set_style(paint, STYLE_PLAIN, false);
}
