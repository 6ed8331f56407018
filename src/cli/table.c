#include "cli/table.h"

#include "cli/describe.h"
#include "cli/plain.h"
#include "job/text.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <wchar.h>

enum {
    STATE_WIDTH = 10,
    METER_WIDTH = 12,
    PERCENT_WIDTH = 4,
    WIDE_LINE = 120, /* has room for owners and meters */
    NAME_SHARE = 8,  /* of the line, at most */
};

/* Measures the character at `text`. Names are UTF-8 even where the user's locale is not. */
static int character_width(const char *text, size_t *bytes)
{
    static _Thread_local locale_t unicode;
    *bytes = (size_t)max64((int64_t)text_printable(text), 1);
    if (*bytes > 1 && !unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (*bytes == 1 || !unicode)
        return 1;
    locale_t before = uselocale(unicode);
    wchar_t wide = L'?';
    mbrtowc(&wide, text, *bytes, &(mbstate_t){0});
    int width = wcwidth(wide);
    uselocale(before);
    return width < 0 ? 1 : width;
}

int table_width(const char *text)
{
    int width = 0;
    for (size_t bytes; *text; text += bytes)
        width += character_width(text, &bytes);
    return width;
}

size_t table_fit(const char *text, int width)
{
    size_t length = 0;
    for (size_t bytes; text[length] && (width -= character_width(text + length, &bytes)) >= 0;)
        length += bytes;
    return length;
}

static void make_ascii(char *text)
{
    char *to = text;
    for (; *text; text++)
        if ((*text & 0xc0) != 0x80)
            *to++ = (char)(*text & 0x80 ? '?' : *text);
    *to = '\0';
}

void table_add(struct table *table, enum style style, int width, const char *format, ...)
{
    char raw[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    for (char *newline = raw; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    char *text = plain_line(raw);
    if (!table->is_unicode)
        make_ascii(text);
    bool is_cut = width && table_width(text) > abs(width);
    if (is_cut)
        text[table_fit(text, abs(width) - 1)] = '\0';
    int room = (int)max64(abs(width) - table_width(text) - is_cut, 0);
    struct span *span = pool_alloc(table->pool, 1, sizeof *span);
    span->style = style;
    span->text = pool_format(table->pool, "%*s%s%s%*s ", width < 0 ? room : 0, "", text, is_cut ? "~" : "",
                             width > 0 ? room : 0, "");
    *(table->last ? &table->last->next : &table->first) = span;
    table->last = span;
    free(text);
}

void table_add_meter(struct table *table, enum style style, int width, double fraction)
{
    char *bar = pool_alloc(table->pool, (size_t)width, 1);
    for (int i = 0; i < width - 2; i++)
        bar[i] = i + 0.5 < fraction * (width - 2) ? '|' : ' ';
    table_add(table, style, width, "[%s]", bar);
}

int table_line_width(const struct table *table)
{
    int width = 0;
    for (const struct span *span = table->first; span; span = span->next)
        width += table_width(span->text);
    return width;
}

const struct span *table_end_line(struct table *table)
{
    const struct span *line = table->first;
    table->first = table->last = NULL;
    return line;
}

void table_print(const struct span *line, FILE *to)
{
    int owed_spaces = 0; /* so that none trail */
    for (; line; line = line->next) {
        for (const char *at = line->text; *at; at++) {
            if (*at != ' ')
                fprintf(to, "%*s%c", owed_spaces, "", *at);
            owed_spaces = *at == ' ' ? owed_spaces + 1 : 0;
        }
    }
    fputc('\n', to);
}

struct job_columns table_job_columns(const struct status *status, int line_width)
{
    struct job_columns columns = {.id = table_width("ID"),
                                  .name = table_width("JOB"),
                                  .owner = table_width("OWNER"),
                                  .meter = METER_WIDTH};
    for (size_t i = 0; i < status->jobs_count; i++) {
        const struct job_record *record = &status->jobs[i].record;
        if (record->state == JOB_FORGOTTEN)
            continue;
        columns.id = (int)max64(columns.id, snprintf(NULL, 0, "%" PRId64, record->id));
        columns.name = (int)max64(columns.name, min64(table_width(record->name), line_width / NAME_SHARE));
        columns.owner = (int)max64(columns.owner, min64(table_width(record->owner), line_width / NAME_SHARE));
    }
    if (line_width < WIDE_LINE)
        columns.owner = columns.meter = 0;
    const int widths[] = {columns.id, columns.name, columns.owner, STATE_WIDTH, columns.meter, PERCENT_WIDTH};
    columns.progress = line_width;
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        columns.progress -= widths[i] ? widths[i] + 1 : 0;
    return columns;
}

bool table_job_lacks_pace(struct job_columns columns, const struct job_status *job)
{
    struct pool pool = {0};
    int reason = *job->record.reason ? table_width(job->record.reason) + table_width("; ") : 0;
    bool lacks = describe_time_left(job, &pool) &&
                 reason + table_width(describe_progress(job, &pool)) > columns.progress;
    pool_free(&pool);
    return lacks;
}

const struct span *table_job_heading(struct table *table, struct job_columns columns)
{
    table_add(table, STYLE_HEADING, -columns.id, "ID");
    table_add(table, STYLE_HEADING, columns.name, "JOB");
    if (columns.owner)
        table_add(table, STYLE_HEADING, columns.owner, "OWNER");
    table_add(table, STYLE_HEADING, STATE_WIDTH, "STATE");
    table_add(table, STYLE_HEADING, 0, "PROGRESS");
    return table_end_line(table);
}

const struct span *table_job(struct table *table, struct job_columns columns, const struct job_status *job)
{
    const struct job_record *record = &job->record;
    enum style style = record->state == JOB_RUNNING  ? STYLE_GOOD
                       : record->state <= JOB_PAUSED ? STYLE_NOTABLE
                                                     : STYLE_FAINT;
    style = record->state == JOB_FAILED ? STYLE_BAD : style;
    table_add(table, STYLE_PLAIN, -columns.id, "%" PRId64, record->id);
    table_add(table, STYLE_PLAIN, columns.name, "%s", record->name);
    if (columns.owner)
        table_add(table, STYLE_PLAIN, columns.owner, "%s", record->owner);
    table_add(table, style, STATE_WIDTH, "%s", job_state_name(record->state));
    if (columns.meter)
        table_add_meter(table, style, columns.meter, describe_fraction(job));
    table_add(table, STYLE_PLAIN, 0, "%*s", PERCENT_WIDTH, describe_percent(job, table->pool));
    /* On a narrow screen the reason matters more than the step. */
    if (*record->reason)
        table_add(table, style, 0, "%s;", record->reason);
    table_add(
        table, STYLE_PLAIN, 0, "%s",
        (table_job_lacks_pace(columns, job) ? describe_time_left : describe_progress)(job, table->pool));
    return table_end_line(table);
}
