#include "step/judge.h"

#include "job/cone.h"
#include "step/lifecycle.h"

/* Stands for any mistake of the kernel's, which the sample's own device has not met. Digests are odd. */
enum { DIGEST_OF_FAULT = 2 };

static void answer(struct stepper *stepper, uint64_t node, struct opinion opinion)
{
    peers_send(stepper->context->peers, node, MSG_OPINION, &opinion, NULL);
}

static void command(struct stepper *stepper, const struct held_evidence *held, struct work work,
                    struct buf *bulk)
{
    work.is_aside = true;
    lifecycle_command(
        stepper,
        &(struct operation){
            .kind = OPERATION_OPINION, .work = work, .peer = held->packet.header.from, .key = held->request},
        bulk);
}

/* `first` has the blocks, and the pieces after it their halos. */
static void compute(struct stepper *stepper, const struct held_evidence *first)
{
    struct pool pool = {0};
    const struct work import = ((const struct evidence *)packet_open(&first->packet, &pool))->work;
    if (import.op != WORK_IMPORT || import.step < 0 || import.step > JOB_MAX_STEPS || import.steps < 1 ||
        import.steps > JOB_MAX_STEPS) {
        answer(stepper, first->packet.header.from, (struct opinion){.request = first->request});
        pool_free(&pool);
        return;
    }
    struct work frame = {
        .op = WORK_INNER, .blocks = import.blocks, .step = import.step, .steps = import.steps};
    command(stepper, first, (struct work){.op = WORK_OWN, .blocks = import.blocks}, NULL);
    command(stepper, first, import, first->packet.bulk);
    const struct plan *plan = stepper->context->spec->plan;
    if (!plan->legs.count)
        command(stepper, first, frame, NULL);
    for (const struct held_evidence *held = first + 1; held <= vec_last(&stepper->evidence); held++) {
        if (held->request != first->request)
            continue;
        struct work halo = ((const struct evidence *)packet_open(&held->packet, &pool))->work;
        halo.op = WORK_HALO;
        command(stepper, held, halo, held->packet.bulk);
    }
    frame.op = plan->legs.count ? WORK_LEG : WORK_OUTER;
    frame.leg = (int64_t)course_guess((struct course){0}, plan->job, plan->legs, false);
    command(stepper, first, frame, NULL);
    command(stepper, first,
            (struct work){.op = WORK_DIGEST, .blocks = import.blocks, .step = import.step + import.steps},
            NULL);
    command(stepper, first, (struct work){.op = WORK_OWN}, NULL);
    pool_free(&pool);
}

static bool is_able(const struct stepper *stepper, const struct evidence *evidence)
{
    return evidence->attempt == stepper->context->attempt && stepper->is_loaded &&
           stepper->worker == WORKER_ON && evidence->memory <= cone_room(stepper->about->memory);
}

void judge_on_evidence(struct stepper *stepper, const struct packet *packet, const struct evidence *evidence)
{
    if (evidence->attempt == stepper->context->attempt)
        vec_push(&stepper->evidence,
                 (struct held_evidence){.request = evidence->request, .packet = packet_ref(packet)});
    if (!evidence->is_last)
        return;
    if (is_able(stepper, evidence)) {
        const struct held_evidence *first = stepper->evidence.at;
        while (first->request != evidence->request)
            first++;
        compute(stepper, first);
    } else {
        answer(stepper, packet->header.from, (struct opinion){.request = evidence->request});
    }
    for (size_t i = stepper->evidence.count; i-- > 0;) {
        if (stepper->evidence.at[i].request != evidence->request)
            continue;
        packet_unref(&stepper->evidence.at[i].packet);
        vec_remove(&stepper->evidence, i);
    }
}

/* A fault lasts until the blocks are given up, so the digest's answer has it too. */
void judge_on_answer(struct stepper *stepper, const struct operation *operation, const struct work_done *done)
{
    if (operation->work.op != WORK_DIGEST)
        return;
    uint64_t digest = !done->fault ? done->digest : done->fault == FAULT_UNFIT ? 0 : DIGEST_OF_FAULT;
    answer(stepper, operation->peer, (struct opinion){.request = operation->key, .digest = digest});
}
