#include "step/allreduce.h"

#include "control/progress.h"
#include "job/outputs.h"
#include "partition/cost.h"

void allreduce_place_free(struct allreduce_place *place)
{
    vec_free(&place->below);
    vec_free(&place->across);
}

/* At each level, the subdomains that are left stand `stride` apart. */
void allreduce_find_place(struct allreduce_place *place, const struct subdomain *subdomains, size_t count,
                          size_t self)
{
    *place = (struct allreduce_place){.self = self};
    size_t stride = 1;
    for (; count > REDUCTION_EQUALS * stride; stride *= REDUCTION_FANOUT) {
        size_t leader = self - self % (REDUCTION_FANOUT * stride);
        if (leader != self) {
            vec_push(&place->across,
                     (struct allreduce_peer){.position = leader, .node = subdomains[leader].node});
            return;
        }
        for (size_t other = self + stride; other < count && other < self + REDUCTION_FANOUT * stride;
             other += stride)
            vec_push(&place->below,
                     (struct allreduce_peer){.position = other, .node = subdomains[other].node});
    }
    place->is_at_top = true;
    for (size_t other = 0; other < count; other += stride)
        if (other != self)
            vec_push(&place->across,
                     (struct allreduce_peer){.position = other, .node = subdomains[other].node});
}

void allreduce_free(struct allreduce *allreduce)
{
    buf_unref(allreduce->sum);
    free(allreduce->columns);
    *allreduce = (struct allreduce){0};
}

void allreduce_begin(struct allreduce *allreduce, const struct job *job, const struct allreduce_place *place,
                     uint64_t attempt, uint64_t turn, const struct sample *part)
{
    bool has_stage = part->stage_end > 0 && part->stage_end <= (int64_t)job->stages_count;
    const struct job_stage *stage = has_stage ? &job->stages[part->stage_end - 1] : NULL;
    size_t values = stage ? stage->totals_count : job->monitor.values_count;
    double *columns = mem_zeroed(job_column_count(job) + job->totals_count, sizeof(double));
    if (!stage)
        sample_read_monitor(part, job, columns);
    allreduce_free(allreduce);
    *allreduce =
        (struct allreduce){.phase = part->values_count >= values ? ALLREDUCE_WHOLE : ALLREDUCE_GATHERS,
                           .turn = turn,
                           .stage = stage,
                           .job = job,
                           .place = place,
                           .attempt = attempt,
                           .step = part->step,
                           .sum = buf_new(values * sizeof(struct reduction)),
                           .columns = columns};
    memset(allreduce->sum->data, 0, allreduce->sum->size);
    if (values && part->words_count >= values * REDUCE_WORDS)
        memcpy(allreduce->sum->data, part->words, allreduce->sum->size);
}

static struct transfer transfer_of(const struct allreduce *allreduce, size_t from, size_t to)
{
    return (struct transfer){
        .attempt = allreduce->attempt,
        .key = hash_pair(hash_pair(hash_pair(~(uint64_t)allreduce->step, allreduce->turn), from), to)};
}

static void tell(const struct allreduce *allreduce, struct peers *peers, const struct allreduce_peer *peer)
{
    struct transfer transfer = transfer_of(allreduce, allreduce->place->self, peer->position);
    struct buf *copy = buf_copy(allreduce->sum->data, allreduce->sum->size);
    peers_send(peers, peer->node, MSG_TRANSFER, &transfer, copy);
    buf_unref(copy);
}

/* Returns whether all of these peers have been heard. */
static bool hear(struct allreduce *allreduce, struct mailbox *mailbox, const struct allreduce_peer *peers,
                 size_t count, bool replaces)
{
    for (struct buf *data; allreduce->heard < count; allreduce->heard++) {
        struct transfer transfer =
            transfer_of(allreduce, peers[allreduce->heard].position, allreduce->place->self);
        if (!mailbox_take(mailbox, &transfer, &data))
            return false;
        if (replaces)
            memset(allreduce->sum->data, 0, allreduce->sum->size);
        for (size_t v = 0; v < allreduce_count(allreduce) && buf_size(data) == allreduce->sum->size; v++)
            reduce_merge((struct reduction *)allreduce->sum->data + v,
                         job_reduction_op(allreduce->job, allreduce->stage, v),
                         (const struct reduction *)data->data + v);
        buf_unref(data);
    }
    allreduce->heard = 0;
    return true;
}

void allreduce_advance(struct allreduce *allreduce, struct peers *peers, struct mailbox *mailbox)
{
    const struct allreduce_place *place = allreduce->place;
    if (allreduce->phase == ALLREDUCE_GATHERS &&
        hear(allreduce, mailbox, place->below.at, place->below.count, false)) {
        vec_each (peer, &place->across)
            tell(allreduce, peers, peer);
        allreduce->phase = ALLREDUCE_WAITS;
    }
    if (allreduce->phase != ALLREDUCE_WAITS ||
        !hear(allreduce, mailbox, place->across.at, place->across.count, !place->is_at_top))
        return;
    vec_each (peer, &place->below)
        tell(allreduce, peers, peer);
    for (size_t v = 0; v < allreduce_count(allreduce); v++)
        allreduce->columns[v] = reduce_result((const struct reduction *)allreduce->sum->data + v,
                                              job_reduction_op(allreduce->job, allreduce->stage, v));
    allreduce->phase = ALLREDUCE_WHOLE;
}
