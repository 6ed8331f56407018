#include "cli/console.h"

#include "base/units.h"
#include "cli/plain.h"
#include "os/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 20, BAR_LINE_BYTES = 256, DEFAULT_COLUMNS = 80 };

#define REDRAW_GAP_US (100 * MILLISECOND)
/* Plain lines thin out, so that the log of a run of weeks stays readable. */
#define FIRST_LINE_GAP_US (2 * SECOND)
#define LONGEST_LINE_GAP_US (5 * MINUTE)
#define ERASE_LINE "\r\033[K"

static struct {
    pthread_mutex_t lock;
    char bar[BAR_LINE_BYTES]; /* what the terminal's last line shows */
    int64_t next_us;
    int64_t line_gap_us;
} console = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* 0 unless standard error is a terminal that can redraw a line. */
static int terminal_columns(void)
{
    const char *kind = getenv("TERM");
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || (kind && strcmp(kind, "dumb") == 0))
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
}

void console_say(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    char *plain = plain_lines(text);
    pthread_mutex_lock(&console.lock);
    fprintf(stderr, "%s%s\n%s", *console.bar ? ERASE_LINE : "", plain, console.bar);
    pthread_mutex_unlock(&console.lock);
    free(plain);
    free(text);
}

int console_fail(const struct error *error)
{
    console_progress_end();
    console_say("%s: %s", program_invocation_short_name, error->text);
    return (int)error->code;
}

static void draw_bar(double fraction, const char *text, int columns)
{
    char cells[BAR_CELLS + 1] = {0};
    for (int i = 0; i < BAR_CELLS; i++)
        cells[i] = i < (int)(fraction * BAR_CELLS) ? '#' : '-';
    /* A line that wraps cannot be erased, so it is cut, and between two characters. */
    char line[2 * BAR_LINE_BYTES];
    snprintf(line, sizeof line, "[%s] %3d%% %s", cells, (int)(fraction * 100), text);
    size_t kept = strnlen(line, (size_t)min64(columns, BAR_LINE_BYTES) - 1);
    while (kept && (line[kept] & 0xc0) == 0x80)
        kept--;
    snprintf(console.bar, sizeof console.bar, "%.*s", (int)kept, line);
    fprintf(stderr, ERASE_LINE "%s", console.bar);
}

static void show_progress(double fraction, const char *text)
{
    int columns = terminal_columns();
    if (columns) {
        draw_bar(fraction, text, columns);
        console.next_us = clock_now() + REDRAW_GAP_US;
        return;
    }
    if (console.line_gap_us)
        fprintf(stderr, "%3d%% %s\n", (int)(fraction * 100), text);
    console.line_gap_us = clamp64(console.line_gap_us * 5 / 4, FIRST_LINE_GAP_US, LONGEST_LINE_GAP_US);
    console.next_us = clock_now() + console.line_gap_us;
}

void console_progress(double fraction, const char *text)
{
    pthread_mutex_lock(&console.lock);
    if (clock_now() >= console.next_us) {
        char *plain = plain_line(text);
        show_progress(fraction > 1 ? 1 : fraction > 0 ? fraction : 0, plain);
        free(plain);
    }
    pthread_mutex_unlock(&console.lock);
}

void console_progress_end(void)
{
    pthread_mutex_lock(&console.lock);
    if (*console.bar)
        fputs(ERASE_LINE, stderr);
    *console.bar = '\0';
    console.next_us = console.line_gap_us = 0;
    pthread_mutex_unlock(&console.lock);
}
