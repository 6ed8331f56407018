#include "token.h"

#include "workload.h"

struct token {
    struct buf buf;
    struct meaning meaning;
};

static void release(struct buf *buf)
{
    free(buf);
}

struct buf *token_new(struct meaning meaning, int64_t bytes)
{
    struct token *token = mem_resize(NULL, 1, sizeof *token);
    *token = (struct token){.buf = {.references = 1, .size = (size_t)bytes, .data = NULL, .release = release},
                            .meaning = meaning};
    return &token->buf;
}

const struct meaning *token_read(const struct buf *buf)
{
    return buf && buf->release == release ? &((const struct token *)buf)->meaning : NULL;
}

bool token_is_chunk(const struct buf *buf, const struct workload *job, struct array_key array,
                    struct range blocks)
{
    const struct meaning *meaning = token_read(buf);
    return meaning && meaning->job->identity == job->identity && meaning->series == array.series &&
           meaning->step == array.step && range_equal(meaning->blocks, blocks);
}
