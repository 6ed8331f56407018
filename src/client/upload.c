#include "client/upload.h"

#include "cli/console.h"
#include "job/forcing.h"
#include "os/clock.h"
#include "output/patch.h"

#include <stdio.h>

/* Blocks that the root still wants this long after they were stored have been lost. */
#define REPORT_DELAY_US (2 * SECOND)

struct upload_batch {
    struct upload *upload;
    const struct plan *plan;
    uint64_t dataset;
    int64_t wanted_blocks, stored_blocks;
    struct address refuser; /* the latest member that did not store a chunk */
};

static bool read_patch(void *file, const struct patch *patch, struct error *error)
{
    return job_file_read_box(file, patch->field, patch->box, patch->data, error);
}

struct frame_of_file {
    struct job_file *file;
    int64_t frame;
};

static bool read_frame_patch(void *context, const struct patch *patch, struct error *error)
{
    const struct frame_of_file *of = context;
    return job_file_read_frame(of->file, patch->field, of->frame, patch->box, patch->data, error);
}

static struct buf *pack_frames(struct job_file *file, const struct plan *plan, const struct series *series,
                               struct range blocks, struct error *error)
{
    struct buf *chunk = buf_new((size_t)forcing_chunk_bytes(plan, series, blocks));
    uint8_t *next = chunk->data;
    for (int64_t each = plan->layout.blocks, frame = blocks.begin / each; frame * each < blocks.end;
         frame++) {
        struct range part =
            range_intersect((struct range){blocks.begin - frame * each, blocks.end - frame * each},
                            layout_all(&plan->layout));
        struct buf *packed = patch_pack_chunk(plan, series, part, read_frame_patch,
                                              &(struct frame_of_file){file, frame}, error);
        if (!packed) {
            buf_unref(chunk);
            return NULL;
        }
        next = mempcpy(next, packed->data, packed->size);
        buf_unref(packed);
    }
    return chunk;
}

static void note_reply(struct upload_batch *batch, const struct pipeline_reply *reply)
{
    struct upload *upload = batch->upload;
    const struct contact_event *answer = &reply->answer;
    const struct stored *stored = answer->type == MSG_STORED ? answer->body : NULL;
    if (stored && stored->ok) {
        range_set_add(&upload->stored, reply->sent.blocks);
        upload->stored_us = clock_now();
        batch->stored_blocks += range_length(reply->sent.blocks);
        console_progress((double)batch->stored_blocks / (double)batch->wanted_blocks, "sending the input");
        return;
    }
    const char *why =
        answer->type == MSG_REFUSAL ? ((const struct refusal *)answer->body)->text : "no answer";
    batch->refuser = reply->sent.address;
    snprintf(upload->obstacle, sizeof upload->obstacle, "%s did not store the input: %s", batch->refuser.text,
             stored ? stored->why_not : why);
}

static bool receive_until(struct upload_batch *batch, size_t most_pending, struct error *error)
{
    struct pipeline *pipeline = batch->upload->pipeline;
    bool ok = true;
    while (ok && pipeline->pending.count > most_pending) {
        struct pool pool = {0};
        struct pipeline_reply reply = {0};
        ok = pipeline_receive(pipeline, &pool, &reply, error);
        if (ok)
            note_reply(batch, &reply);
        buf_unref(reply.answer.bulk);
        pool_free(&pool);
    }
    return ok;
}

static bool upload_place(struct upload_batch *batch, const struct place *place, struct error *error)
{
    struct upload *upload = batch->upload;
    const struct plan *plan = batch->plan;
    const struct job_forcing *forcing = forcing_find(plan, upload->series);
    const struct series *series = forcing ? &plan->forcings[forcing - plan->job->forcings] : &plan->input;
    struct range left = range_intersect(
        place->blocks, (struct range){0, plan->layout.blocks * (forcing ? forcing->frames : 1)});
    for (;;) {
        left.begin = range_set_reach(&upload->stored, left.begin);
        if (!range_length(left) || strcmp(batch->refuser.text, place->address) == 0)
            return true;
        struct put body = {.tag = 0,
                           .array = {.dataset = batch->dataset, .series = series->id, .step = 0},
                           .blocks = forcing_first_chunk(plan, series, left)};
        struct buf *chunk =
            forcing ? pack_frames(upload->file, plan, series, body.blocks, error)
                    : patch_pack_chunk(plan, series, body.blocks, read_patch, upload->file, error);
        if (!chunk)
            return false;
        pipeline_send(upload->pipeline, place->address, body.blocks,
                      (struct request){.type = MSG_PUT, .body = &body, .bulk = chunk});
        buf_unref(chunk);
        if (!receive_until(batch, PIPELINE_DEPTH - 1, error))
            return false;
        left.begin = body.blocks.end;
    }
}

bool upload_input(struct upload *upload, const struct plan *plan, const struct news *news,
                  struct error *error)
{
    struct upload_batch batch = {
        .upload = upload, .plan = plan, .dataset = record_input_dataset(&news->job.record)};
    if (clock_now() > upload->stored_us + REPORT_DELAY_US || upload->series != news->input_series)
        vec_free(&upload->stored);
    upload->series = news->input_series;
    *upload->obstacle = '\0';
    for (size_t i = 0; i < news->input_wanted_count; i++)
        batch.wanted_blocks += min64(range_length(news->input_wanted[i].blocks), JOB_MAX_CELLS);
    bool ok = true;
    for (size_t i = 0; ok && i < news->input_wanted_count; i++)
        ok = upload_place(&batch, &news->input_wanted[i], error);
    ok = ok && receive_until(&batch, 0, error);
    vec_free(&upload->pipeline->pending);
    return ok;
}

void upload_free(struct upload *upload)
{
    vec_free(&upload->stored);
}
