#include "root/history_answers.h"

#include "archive/past_job.h"
#include "root/commands.h"

#include <inttypes.h>

/* One answer reads about this much, so that the root's other work does not wait for it. */
#define PART_BYTES MIB

static bool is_ready(const struct grid *grid)
{
    return grid_has_all_reports(grid) && history_is_complete(&grid->jobs->history);
}

static int by_key(const void *a, const void *b)
{
    uint64_t first = (*(struct job_entry *const *)a)->record->job_key,
             second = (*(struct job_entry *const *)b)->record->job_key;
    return (first > second) - (first < second);
}

/* A job that an older release forgot is in the table only. */
static bool is_in_pages(const struct jobs *jobs, const struct job_record *record)
{
    return record->state == JOB_FORGOTTEN &&
           map_get(&jobs->history.shelves[SHELF_JOBS].by_job, record->job_key);
}

static void list_job(struct past_job job, const char *reader, frame_buffer *frames)
{
    if (reader && job_state_hides_reason(job.state) && strcmp(job.owner, reader) != 0)
        job.reason = RECORD_HIDDEN_CAUSE;
    frames_add(frames, job.job_key, &past_job_codec, &job);
}

static void list_table(const struct jobs *jobs, const struct history_request *request, const char *reader,
                       struct history_cursor *cursor, frame_buffer *frames)
{
    job_list rest = {0};
    struct pool pool = {0};
    vec_each (entry, &jobs->all)
        if ((*entry)->record->job_key > cursor->job_key && !is_in_pages(jobs, (*entry)->record))
            vec_push(&rest, *entry);
    if (rest.count)
        qsort(rest.at, rest.count, sizeof(struct job_entry *), by_key);
    size_t listed = 0;
    for (; listed < rest.count && frames->count < PART_BYTES; listed++) {
        struct past_job job = past_job_of(rest.at[listed]->record, &pool);
        if (past_job_matches(&job, request))
            list_job(job, reader, frames);
        cursor->job_key = job.job_key;
    }
    cursor->is_in_pages = listed == rest.count;
    pool_free(&pool);
    vec_free(&rest);
}

static void list_page(const struct page *page, const struct history_request *request, const char *reader,
                      frame_buffer *frames)
{
    struct pool pool = {0};
    struct bytes rest = frames_of(&page->frames);
    bool takes_all = !reader && !*request->owner && !request->since_ms && !request->until_ms;
    for (struct frame frame; frames_next(&rest, &frame);) {
        const struct past_job *job =
            takes_all ? NULL : codec_decode(&past_job_codec, frame.record.data, frame.record.size, &pool);
        if (takes_all)
            frames_append(frames, frame.whole);
        else if (job && past_job_matches(job, request))
            list_job(*job, reader, frames);
    }
    pool_free(&pool);
}

/* Returns whether pages are left. */
static bool list_pages(const struct shelf *shelf, const struct history_request *request, const char *reader,
                       struct history_cursor *cursor, frame_buffer *frames)
{
    size_t read = frames->count;
    vec_each (page, &shelf->pages) {
        if (!page_is_older(&cursor->page, &(*page)->head))
            continue;
        if (read >= PART_BYTES)
            return true;
        list_page(*page, request, reader, frames);
        read += (*page)->frames.count;
        cursor->page = (*page)->head;
    }
    return false;
}

bool history_answer_list(const struct grid *grid, const struct history_request *request, const char *reader,
                         struct history_part *part, frame_buffer *frames)
{
    if (!is_ready(grid))
        return false;
    *part = (struct history_part){.tag = request->tag, .next = request->after};
    if (!part->next.is_in_pages)
        list_table(grid->jobs, request, reader, &part->next, frames);
    part->has_more = !part->next.is_in_pages || list_pages(&grid->jobs->history.shelves[SHELF_JOBS], request,
                                                           reader, &part->next, frames);
    return true;
}

/* The key of the newest forgotten job with that id; else 0. */
static uint64_t find_forgotten(const struct shelf *shelf, struct job_ref ref)
{
    uint64_t found = 0;
    for (size_t i = shelf->pages.count; !found && i-- > 0;) {
        struct pool pool = {0};
        struct bytes rest = frames_of(&shelf->pages.at[i]->frames);
        for (struct frame frame; frames_next(&rest, &frame);) {
            const struct past_job *job =
                codec_decode(&past_job_codec, frame.record.data, frame.record.size, &pool);
            if (job && commands_ref_names(&(struct job_record){.id = job->id, .job_key = frame.job_key}, ref))
                found = frame.job_key;
        }
        pool_free(&pool);
    }
    return found;
}

static bool has_id(const struct jobs *jobs, struct job_ref ref)
{
    vec_each (entry, &jobs->all)
        if (commands_ref_names((*entry)->record, ref))
            return true;
    return false;
}

static bool find_job(const struct grid *grid, struct job_ref ref, struct pool *pool, struct past_job *job,
                     struct error *error)
{
    const struct history *history = &grid->jobs->history;
    const struct job_entry *entry = commands_find_job(grid, ref, error);
    if (!entry && has_id(grid->jobs, ref))
        return false;
    uint64_t job_key = entry ? entry->record->job_key : find_forgotten(&history->shelves[SHELF_JOBS], ref);
    const struct past_job *past =
        !entry || entry->record->state == JOB_FORGOTTEN ? history_find_job(history, job_key, pool) : NULL;
    if (!past && !entry)
        return error_set(error, EXIT_BAD_INPUT,
                         "the history has no job %" PRId64 "; `gridctl history` lists those that it has",
                         ref.id);
    *job = past ? *past : past_job_of(entry->record, pool);
    return true;
}

static void copy_events(struct bytes rest, uint64_t job_key, frame_buffer *frames)
{
    for (struct frame frame; frames_next(&rest, &frame);)
        if (frame.job_key == job_key)
            frames_append(frames, frame.whole);
}

bool history_answer_log(const struct grid *grid, const struct log_request *request, struct pool *pool,
                        struct job_log *log, frame_buffer *frames, struct error *error)
{
    const struct history *history = &grid->jobs->history;
    *log = (struct job_log){.tag = request->tag, .job.owner = ""};
    bool is_of_job = request->job.id || request->job.job_key;
    if (!is_ready(grid) || (is_of_job && !find_job(grid, request->job, pool, &log->job, error)))
        return false;
    vec_each (page, &history->shelves[SHELF_EVENTS].pages)
        copy_events(frames_of(&(*page)->frames), log->job.job_key, frames);
    copy_events(frames_of(&history->drafts[SHELF_EVENTS].frames), log->job.job_key, frames);
    return true;
}
