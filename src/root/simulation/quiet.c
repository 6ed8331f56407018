#include "root/simulation/quiet.h"

#include "base/units.h"
#include "job/cadence.h"

static void add(struct quiet_writer *writer, uint64_t id, struct range steps)
{
    if (!range_length(steps))
        return;
    vec_each (known, &writer->pending) {
        if (known->id == id && known->steps.begin <= steps.begin && steps.begin <= known->steps.end) {
            known->steps.end = max64(known->steps.end, steps.end);
            return;
        }
    }
    vec_push(&writer->pending, (struct quiet_steps){.id = id, .steps = steps});
}

void quiet_add_window(struct quiet_writer *writer, const struct job *job, struct range steps,
                      const struct output_mark *marks, size_t count)
{
    for (size_t v = 0; v < job->views_count; v++) {
        if (!job->views[v].clock)
            continue;
        uint64_t id = cadence_quiet_id(&job->views[v]);
        struct range rest = {steps.begin + 1, steps.end + 1};
        for (size_t n = 0; n < count; n++) {
            if (marks[n].output != id || !range_has(rest, marks[n].step))
                continue;
            add(writer, id, (struct range){rest.begin, marks[n].step});
            rest.begin = marks[n].step + 1;
        }
        add(writer, id, rest);
    }
}

int64_t quiet_unwritten_from(const struct quiet_writer *writer)
{
    int64_t from = NEVER;
    vec_each (quiet, &writer->pending)
        from = min64(from, quiet->steps.begin);
    return from;
}

void quiet_write(struct quiet_writer *writer, struct chunk_writer *chunk_writer,
                 const struct job_record *record, const struct job *job)
{
    vec_each (quiet, &writer->pending) {
        struct buf *chunk = codec_encode(&journal_codec, &(struct journal){0});
        chunk_writer_add(chunk_writer, record->job_key,
                         (struct array_key){.dataset = record->dataset, .series = quiet->id}, quiet->steps,
                         chunk, job->checkpoint_copies);
        buf_unref(chunk);
    }
    vec_free(&writer->pending);
}
