#include "model/fake_data.h"

#include "model/workload.h"

struct fake_data {
    struct buf buf;
    struct data_label label;
};

static void release(struct buf *buf)
{
    free(buf);
}

struct buf *fake_data_new(struct data_label label, int64_t bytes)
{
    struct fake_data *fake = mem_resize(NULL, 1, sizeof *fake);
    *fake = (struct fake_data){
        .buf = {.references = 1, .size = (size_t)bytes, .data = NULL, .release = release}, .label = label};
    return &fake->buf;
}

const struct data_label *fake_data_read(const struct buf *buf)
{
    return buf && buf->release == release ? &((const struct fake_data *)buf)->label : NULL;
}

static bool names(const struct data_label *label, struct array_key array, struct range blocks)
{
    return label && label->series == array.series && label->step == array.step &&
           range_equal(label->blocks, blocks);
}

bool fake_data_is_piece(const struct buf *buf, struct array_key array, struct range blocks)
{
    const struct data_label *label = fake_data_read(buf);
    return names(label, array, blocks) && !label->job;
}

bool fake_data_is_chunk(const struct buf *buf, const struct workload *job, struct array_key array,
                        struct range blocks)
{
    const struct data_label *label = fake_data_read(buf);
    return names(label, array, blocks) && label->job && label->job->identity == job->identity;
}
