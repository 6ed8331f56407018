#include "keys.h"

#define NCURSES_NOMACROS 1
#include <curses.h>

enum { ESCAPE = 27, DELETE = 127 };

const struct key_help KEYS_IN_BRIEF[] = {{"q", "quit"},   {"?", "keys"},  {"/", "filter"},
                                         {"s", "sort"},   {"z", "zones"}, {"c", "compact"},
                                         {"e", "events"}, {"tab", "job"}, {0}};

const struct key_help KEYS_IN_FULL[] = {
    {"up, down, k, j", "move; also Page Up, Page Down, Home, End, or u d g G"},
    {"left, right, space", "fold, unfold, either; also h and l"},
    {"*", "fold or unfold all"},
    {"/", "filter; !word leaves out. Enter keeps it, Esc clears it"},
    {"s, r", "sort by state, name, weight, share, busy, or tree; reverse"},
    {"z", "group by zone"},
    {"c", "compact: several nodes a line"},
    {"e", "show or hide the events and the picture"},
    {"Tab", "choose the next job"},
    {"f, p", "show the next field; hide the picture"},
    {"q", "quit"},
    {0}};

static bool edit_filter(int key, struct view *view)
{
    char *filter = view->arrangement.filter;
    size_t length = strlen(filter);
    if (key == '\n' || key == KEY_ENTER || key == ESCAPE) {
        view->edits_filter = false;
        length = key == ESCAPE ? 0 : length;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && (filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key < ' ' || key > UINT8_MAX) {
        return false;
    } else if (length + 1 < FILTER_BYTES) {
        filter[length++] = (char)key;
    }
    filter[length] = '\0';
    return true;
}

static bool arrange(int key, struct arrangement *arrangement)
{
    if (key == 's') {
        arrangement->sort = (arrangement->sort + 1) % SORT_COUNT;
        arrangement->is_reversed = false;
    } else if (key == 'r') {
        arrangement->is_reversed = !arrangement->is_reversed;
    } else if (key == 'z') {
        arrangement->has_zones = !arrangement->has_zones;
    } else if (key == ESCAPE && *arrangement->filter) {
        *arrangement->filter = '\0';
    } else {
        return false;
    }
    return true;
}

static void navigate(int key, struct view *view, const struct model *model, struct room room)
{
    const struct {
        int key, letter;
        int64_t rows;
    } moves[] = {{KEY_UP, 'k', -1},           {KEY_DOWN, 'j', 1},          {KEY_PPAGE, 'u', -room.page},
                 {KEY_NPAGE, 'd', room.page}, {KEY_HOME, 'g', -INT32_MAX}, {KEY_END, 'G', INT32_MAX}};
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (key == moves[i].key || key == moves[i].letter)
            view_move(view, moves[i].rows);
    bool is_left = key == KEY_LEFT || key == 'h', is_right = key == KEY_RIGHT || key == 'l';
    if (room.column && (is_left || is_right))
        view_move(view, is_left ? -room.column : room.column);
    else if (is_left || key == '-' || is_right || key == '+')
        view_fold(view, model, is_left || key == '-');
    else if ((key == ' ' || key == '\n') && view_selected(view))
        view_fold(view, model, !view_is_folded(view, view_selected(view)));
    else if (key == '*')
        view_fold_all(view, model);
}

static void choose(int key, struct view *view, const struct model *model, struct room room)
{
    if (key == '\t')
        view_next_job(view, model);
    else if (key == 'f')
        view->field++;
    else if (key == 'p')
        view->hides_picture = !view->hides_picture;
    else if (key == 'c')
        view->is_compact = !view->is_compact;
    else if (key == 'e')
        view->lower = room.has_lower ? LOWER_HIDDEN : LOWER_SHOWN;
    else if (key == '/')
        view->edits_filter = true;
}

bool keys_press(int key, struct view *view, const struct model *model, struct room room)
{
    if (key != KEY_RESIZE)
        view->shows_help = key == '?' && !view->shows_help && !view->edits_filter;
    if (view->edits_filter ? edit_filter(key, view) : arrange(key, &view->arrangement)) {
        view_rearrange(view, model);
        return true;
    }
    navigate(key, view, model, room);
    choose(key, view, model, room);
    return key != 'q' && key != 'Q' && key != KEY_F(10);
}
