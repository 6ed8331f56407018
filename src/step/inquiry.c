#include "step/inquiry.h"

struct evidence_piece {
    const struct work *work;
    struct buf *cells;
};

void inquiry_free(struct inquiry *inquiry)
{
    vec_each (piece, &inquiry->pieces)
        buf_unref(piece->cells);
    vec_free(&inquiry->pieces);
    pool_free(&inquiry->pool);
    *inquiry = (struct inquiry){0};
}

static void begin(struct inquiry *inquiry, const struct script *script)
{
    const struct audit_sample *sample = &script->sample;
    inquiry_free(inquiry);
    *inquiry = (struct inquiry){.tag = sample->tag, .steps = sample->steps, .memory = sample->memory};
    for (size_t i = 0; i < AUDIT_JUDGES; i++)
        inquiry->judges[i] = inquiry->judges[AUDIT_JUDGES + 1 + i] = sample->judges[i];
    inquiry->judges[AUDIT_JUDGES] = (struct subdomain){.node = script->node, .device = script->device};
}

void inquiry_add(struct inquiry *inquiry, const struct script *script, const struct work *work,
                 const struct work_done *done, struct buf *bulk)
{
    if (work->op == WORK_EXPORT)
        begin(inquiry, script);
    if (work->op == WORK_DIGEST) {
        inquiry->testimonies[0] =
            (struct testimony){.by = inquiry->judges[AUDIT_JUDGES], .digest = done->digest};
        inquiry->testimonies_count = 1;
        return;
    }
    struct work giving = {.op = work->op == WORK_EXPORT ? WORK_IMPORT : WORK_HALO,
                          .blocks = work->blocks,
                          .chunk = work->blocks,
                          .parts = work->parts,
                          .parts_count = work->parts_count,
                          .step = inquiry->steps.begin,
                          .steps = range_length(inquiry->steps)};
    vec_push(&inquiry->pieces,
             (struct evidence_piece){.work = codec_clone(&work_codec, &giving, &inquiry->pool),
                                     .cells = buf_ref(bulk)});
}

void inquiry_on_opinion(struct inquiry *inquiry, const struct opinion *opinion)
{
    if (!inquiry->request || opinion->request != inquiry->request)
        return;
    inquiry->request = 0;
    if (opinion->digest)
        inquiry->testimonies[inquiry->testimonies_count++] =
            (struct testimony){.by = inquiry->judges[inquiry->judges_asked - 1], .digest = opinion->digest};
}

static bool is_same_device(struct subdomain a, struct subdomain b)
{
    return a.node == b.node && a.device == b.device;
}

/* A device is wrong if it contradicts itself, or two others that agree. */
static bool is_refuted(const struct inquiry *inquiry, const struct testimony *testimony)
{
    const struct testimony *all = inquiry->testimonies, *end = all + inquiry->testimonies_count;
    for (const struct testimony *a = all; a < end; a++) {
        if (a->digest == testimony->digest)
            continue;
        if (is_same_device(a->by, testimony->by))
            return true;
        for (const struct testimony *b = all; b < a; b++)
            if (b->digest == a->digest && !is_same_device(b->by, a->by))
                return true;
    }
    return false;
}

static struct finding weigh(const struct inquiry *inquiry)
{
    const struct testimony *all = inquiry->testimonies;
    size_t count = inquiry->testimonies_count;
    for (size_t i = 0; i < count; i++)
        if (is_refuted(inquiry, &all[i]))
            return (struct finding){.kind = FINDING_WRONG, .accused = all[i].by};
    if (count > 1 && all[1].digest == all[0].digest)
        return (struct finding){.kind = FINDING_NO_FAULT};
    if (inquiry->judges_asked < INQUIRY_HEARINGS)
        return (struct finding){.kind = FINDING_OPEN};
    return count > 1 ? (struct finding){.kind = FINDING_DISPUTE, .accused = all[1].by}
                     : (struct finding){.kind = FINDING_NO_FAULT, .is_unheard = true};
}

static void ask_next(struct inquiry *inquiry, struct peers *peers, uint64_t attempt)
{
    struct subdomain judge = inquiry->judges[inquiry->judges_asked++];
    if (!graph_find(peers->graph, judge.node))
        return;
    inquiry->request = outbox_new_id(peers->out);
    inquiry->asked_at = peers->out->now;
    vec_each (piece, &inquiry->pieces)
        peers_send(peers, judge.node, MSG_EVIDENCE,
                   &(struct evidence){.attempt = attempt,
                                      .request = inquiry->request,
                                      .device = judge.device,
                                      .work = *piece->work,
                                      .memory = inquiry->memory,
                                      .is_last = piece == vec_last(&inquiry->pieces)},
                   piece->cells);
}

struct finding inquiry_advance(struct inquiry *inquiry, struct peers *peers, uint64_t attempt)
{
    while (inquiry->testimonies_count) {
        if (inquiry->request && graph_find(peers->graph, inquiry->judges[inquiry->judges_asked - 1].node) &&
            !outbox_due(peers->out, inquiry->asked_at + peers_timeout(peers)))
            break;
        inquiry->request = 0;
        struct finding finding = weigh(inquiry);
        if (finding.kind != FINDING_OPEN)
            return finding;
        ask_next(inquiry, peers, attempt);
    }
    return (struct finding){.kind = FINDING_OPEN};
}
