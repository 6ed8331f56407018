#include "screen.h"

#include "client/tool.h"
#include "draw.h"

#include <poll.h>
#include <unistd.h>

#define NCURSES_NOMACROS 1
#include <curses.h>

/* Bounds the wait to notice a resize whose signal another thread took, or that the grid has gone quiet. */
enum { REDRAW_MS = 250, ESCAPE_WAIT_MS = 50 };

/* Returns false if it was interrupted, or lost its terminal. */
static bool interact(struct scan *scan, const struct paint *paint, struct arrangement arrangement,
                     int interrupt_fd)
{
    struct sight sight = {0};
    struct view view = {.arrangement = arrangement};
    bool goes_on = true, is_interrupted = false;
    while (goes_on && !is_interrupted) {
        scan_take(scan, &sight);
        view_follow(&view, sight.model);
        erase();
        struct room room = draw_all(paint, (struct area){.top = 0, .left = 0, .height = LINES, .width = COLS},
                                    &sight, &view);
        refresh();
        const struct job_status *job = view_job(&view, sight.model);
        scan_want_picture(scan, job && room.has_lower && !view.hides_picture ? job->record.job_key : 0,
                          view.field);
        struct pollfd waits[] = {{interrupt_fd, POLLIN}, {STDIN_FILENO, POLLIN}, {scan_fd(scan), POLLIN}};
        poll(waits, COUNT_OF(waits), REDRAW_MS);
        is_interrupted = waits[0].revents || (waits[1].revents & ~POLLIN);
        for (int key; goes_on && (key = getch()) != ERR;)
            goes_on = keys_press(key, &view, sight.model, room);
    }
    view_free(&view);
    sight_free(&sight);
    return !is_interrupted;
}

bool screen_run(const char *grid, const char *key_file, struct arrangement arrangement, bool is_unicode,
                struct error *error)
{
    int interrupt_fd = tool_interrupt_fd();
    struct scan *scan = scan_start(grid, key_file, interrupt_fd, error);
    if (!scan)
        return false;
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal) {
        scan_stop(scan);
        return error_set(error, EXIT_BAD_INPUT, "this terminal's type is unknown; set TERM, or use --once");
    }
    cbreak();
    noecho();
    curs_set(0);
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_WAIT_MS);
    struct paint paint = {.is_unicode = is_unicode};
    paint_start(&paint);
    bool has_quit = interact(scan, &paint, arrangement, interrupt_fd);
    endwin();
    delscreen(terminal);
    scan_stop(scan);
    return has_quit || error_set(error, EXIT_INTERRUPTED, "interrupted");
}
