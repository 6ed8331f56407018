#include "client/supply.h"

#include "client/chunk.h"
#include "client/console.h"

struct upload {
    struct pipeline *pipeline;
    struct job_file *file;
    const struct plan *plan;
    uint64_t run;
    struct pool *pool;
    const char *obstacle;
    int64_t wanted_blocks, stored_blocks;
};

static bool read_patch(void *file, const struct patch *patch, struct error *error)
{
    return job_file_read_box(file, patch->field, patch->box, patch->data, error);
}

static void note_landing(struct upload *upload, const struct landing *landing)
{
    const struct contact_event *answer = &landing->answer;
    const struct stored *stored = answer->type == MSG_STORED ? answer->body : NULL;
    if (stored && stored->ok) {
        upload->stored_blocks += range_length(landing->flight.blocks);
        console_progress((double)upload->stored_blocks / (double)upload->wanted_blocks, "sending the input");
        return;
    }
    const char *why =
        answer->type == MSG_REFUSAL ? ((const struct refusal *)answer->body)->text : "no answer";
    upload->obstacle = pool_format(upload->pool, "%s did not store the input: %s",
                                   landing->flight.address.text, stored ? stored->why_not : why);
}

static bool land_until(struct upload *upload, size_t flights, struct error *error)
{
    bool ok = true;
    while (ok && upload->pipeline->flights.count > flights) {
        struct pool pool = {0};
        struct landing landing = {0};
        ok = pipeline_land(upload->pipeline, &pool, &landing, error);
        if (ok)
            note_landing(upload, &landing);
        buf_unref(landing.answer.bulk);
        pool_free(&pool);
    }
    return ok;
}

static bool supply_place(struct upload *upload, const struct place *place, struct error *error)
{
    const struct plan *plan = upload->plan;
    struct range left = range_intersect(place->blocks, (struct range){0, plan->layout.blocks});
    while (range_length(left) && !upload->obstacle) {
        struct put body = {0, {upload->run, SERIES_INPUT, 0}, plan_first_chunk(&plan->input, left)};
        struct buf *chunk = chunk_pack(plan, &plan->input, body.blocks, read_patch, upload->file, error);
        if (!chunk)
            return false;
        pipeline_send(upload->pipeline, place->address, body.blocks,
                      (struct request){MSG_PUT, &body, .bulk = chunk});
        buf_unref(chunk);
        if (!land_until(upload, PIPELINE_DEPTH - 1, error))
            return false;
        left.begin = body.blocks.end;
    }
    return true;
}

bool supply_input(struct pipeline *pipeline, struct job_file *file, const struct plan *plan,
                  const struct news *news, struct pool *pool, const char **obstacle, struct error *error)
{
    struct upload upload = {pipeline, file, plan, news->job.record.run, pool};
    for (size_t i = 0; i < news->input_wanted_count; i++)
        upload.wanted_blocks += min64(range_length(news->input_wanted[i].blocks), plan->layout.blocks);
    bool ok = true;
    *obstacle = NULL;
    for (size_t i = 0; ok && i < news->input_wanted_count; i++) {
        ok = supply_place(&upload, &news->input_wanted[i], error);
        /* One member's refusal must not keep the input from the others. */
        *obstacle = upload.obstacle ? upload.obstacle : *obstacle;
        upload.obstacle = NULL;
    }
    ok = ok && land_until(&upload, 0, error);
    *obstacle = upload.obstacle ? upload.obstacle : *obstacle;
    vec_free(&pipeline->flights);
    return ok;
}
