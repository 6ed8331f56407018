#include "gridctl/replay/swf.h"

#include <math.h>
#include <strings.h>

enum { SUBMIT = 1, RUN = 3, ALLOCATED = 4, REQUESTED = 7, ESTIMATE = 8, USER = 11, FIELDS = 18 };

/* With numbers up to this, no sum of times overflows. */
#define LARGEST 1e11
#define BLANKS " \t\r\n"

static void drop(struct swf *log, int64_t line, const char *why)
{
    int64_t at = min64(log->dropped++, SWF_NAMED_ROWS);
    for (; at > 0 && log->first_dropped[at - 1].line > line; at--)
        if (at < SWF_NAMED_ROWS)
            log->first_dropped[at] = log->first_dropped[at - 1];
    if (at < SWF_NAMED_ROWS)
        log->first_dropped[at] = (struct swf_dropped){.line = line, .why = why};
}

static void read_header(const char *text, const char *key, int64_t *value)
{
    text += strspn(text, ";" BLANKS);
    if (!*value && strncasecmp(text, key, strlen(key)) == 0)
        *value = clamp64(strtoll(text + strlen(key), NULL, 10), 0, INT32_MAX);
}

/* Returns what is wrong, or NULL. Fields that a replay does not use may hold anything. */
static const char *read_fields(const char *text, int64_t fields[FIELDS])
{
    const unsigned used = 1 << SUBMIT | 1 << RUN | 1 << ALLOCATED | 1 << REQUESTED | 1 << ESTIMATE;
    for (int i = 0; i < FIELDS; i++) {
        text += strspn(text, BLANKS);
        if (!*text)
            return "it has fewer than 18 fields";
        char *end;
        double value = strtod(text, &end);
        text += strcspn(text, BLANKS);
        bool is_sound = end == text && fabs(value) <= LARGEST;
        if (!is_sound && (used >> i & 1))
            return "a time or a processor count is no number, or is too large";
        fields[i] = is_sound ? (int64_t)value : -1;
    }
    return fields[SUBMIT] < 0                                 ? "it has no submit time"
           : fields[RUN] <= 0                                 ? "it has no run time"
           : max64(fields[REQUESTED], fields[ALLOCATED]) <= 0 ? "it has no processors"
                                                              : NULL;
}

void swf_add_line(struct swf *log, const char *line)
{
    log->lines++;
    line += strspn(line, BLANKS);
    if (*line == ';') {
        read_header(line, "MaxProcs:", &log->cores);
        read_header(line, "MaxNodes:", &log->header_nodes);
    }
    if (!*line || *line == ';')
        return;
    int64_t fields[FIELDS];
    const char *fault = read_fields(line, fields);
    if (fault) {
        drop(log, log->lines, fault);
        return;
    }
    int64_t estimate = fields[ESTIMATE] > 0 ? fields[ESTIMATE] : fields[RUN];
    int64_t cores = fields[REQUESTED] > 0 ? fields[REQUESTED] : fields[ALLOCATED];
    vec_push(&log->jobs, (struct swf_job){.submit = fields[SUBMIT],
                                          .run = min64(fields[RUN], estimate),
                                          .estimate = estimate,
                                          .cores = cores,
                                          .user = fields[USER],
                                          .line = log->lines});
}

static int by_submission(const void *left, const void *right)
{
    const struct swf_job *a = left, *b = right;
    int64_t order = a->submit != b->submit ? a->submit - b->submit : a->line - b->line;
    return (order > 0) - (order < 0);
}

bool swf_finish(struct swf *log)
{
    log->cores = log->cores ? log->cores : log->header_nodes;
    if (!log->cores)
        return false;
    size_t kept = 0;
    vec_each (job, &log->jobs) {
        if (job->cores > log->cores)
            drop(log, job->line, "it needs more processors than the machine has");
        else
            log->jobs.at[kept++] = *job;
    }
    log->jobs.count = kept;
    if (kept)
        qsort(log->jobs.at, kept, sizeof *log->jobs.at, by_submission);
    return true;
}

void swf_free(struct swf *log)
{
    vec_free(&log->jobs);
}
