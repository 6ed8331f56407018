#include "step/script.h"

#include "base/random.h"

void script_free(struct script *script)
{
    vec_free(&script->tasks);
    pool_free(&script->pool);
    for (size_t i = 0; i < SCRIPT_HALOS; i++)
        halo_free(&script->halos[i].halo);
    *script = (struct script){0};
}

static void add(struct script *script, struct task task)
{
    task.work.step = script->step;
    task.leg = script->leg.number;
    vec_push(&script->tasks, task);
}

/* The owners during a leg; none if it is so old that it must be finished already. */
static const struct owner *owners_of(const struct assignment *assignment, const struct leg *leg,
                                     size_t *count)
{
    bool is_latest = leg->assignment == assignment->number;
    *count = is_latest                                   ? assignment->owners_count
             : leg->assignment == assignment->number - 1 ? assignment->before_count
                                                         : 0;
    return is_latest ? assignment->owners : assignment->before;
}

/* A frame and its sample use two, and they are the last to be replaced. */
static const struct halo *halo_for(struct script *script, const struct assignment *assignment, int64_t steps)
{
    struct cached_halo *slot = script->halos;
    for (struct cached_halo *other = script->halos; other < script->halos + SCRIPT_HALOS; other++) {
        if (other->is_set && other->assignment == script->leg.assignment && other->steps == steps) {
            other->used_at = script->step;
            return &other->halo;
        }
        if (slot->is_set && (!other->is_set || other->used_at < slot->used_at))
            slot = other;
    }
    size_t count;
    const struct owner *owners = owners_of(assignment, &script->leg, &count);
    halo_free(&slot->halo);
    *slot = (struct cached_halo){
        .is_set = true, .assignment = script->leg.assignment, .steps = steps, .used_at = script->step};
    halo_plan(&slot->halo, script->plan, owners, count, script->blocks, steps);
    return &slot->halo;
}

static void add_halo_tasks(struct script *script, const halo_parcels *parcels, bool sends, int64_t steps)
{
    uint64_t frame = hash_pair((uint64_t)script->step, (uint64_t)steps);
    vec_each (parcel, parcels) {
        struct work work = {.op = sends ? WORK_PACK : WORK_HALO,
                            .boxes = parcel->boxes,
                            .boxes_count = parcel->boxes_count,
                            .steps = steps,
                            .answer_bytes = sends ? parcel->bytes : 0};
        add(script, (struct task){.kind = sends ? TASK_SEND : TASK_RECEIVE,
                                  .work = work,
                                  .peer = parcel->peer.node,
                                  .key = hash_pair(frame, parcel->key)});
    }
}

static struct work export_work(const struct script *script, const struct series *series, struct range chunk)
{
    return (struct work){.op = WORK_EXPORT,
                         .blocks = chunk,
                         .series = series->id,
                         .answer_bytes = plan_chunk_bytes(script->plan, series, chunk)};
}

static void add_saves(struct script *script, const struct series *series)
{
    for (struct range left = script->blocks; range_length(left);) {
        struct range chunk = plan_first_chunk(series, left);
        add(script, (struct task){.kind = TASK_SAVE, .work = export_work(script, series, chunk)});
        left.begin = chunk.end;
    }
}

static void add_sample(struct script *script, const struct assignment *assignment)
{
    if (!plan_sample_due(script->plan, script->step))
        return;
    if (plan_monitor_due(script->plan, script->step)) {
        const struct halo *halo = halo_for(script, assignment, 0);
        add_halo_tasks(script, &halo->out, true, 0);
        add_halo_tasks(script, &halo->in, false, 0);
    }
    add(script, (struct task){.kind = TASK_SAMPLE, .work = {.op = WORK_SAMPLE, .blocks = script->blocks}});
}

static void add_views(struct script *script)
{
    const struct job *job = script->plan->job;
    for (size_t v = 0; v < job->views_count; v++) {
        bool is_due = script->step % job->views[v].every == 0;
        for (size_t twin = 0; twin < v; twin++)
            is_due &= script->plan->views[twin].id != script->plan->views[v].id ||
                      script->step % job->views[twin].every;
        if (is_due)
            add_saves(script, &script->plan->views[v]);
    }
}

static void add_frame(struct script *script, const struct assignment *assignment)
{
    int64_t end = min64(script->leg.to, plan_next_stop(script->plan, script->step));
    int64_t steps = clamp64(end - script->step, 1, max64(script->leg.frame_steps, 1));
    const struct halo *halo = halo_for(script, assignment, steps);
    add_halo_tasks(script, &halo->out, true, steps);
    add(script, (struct task){.kind = TASK_PLAIN,
                              .work = {.op = WORK_INNER, .blocks = script->blocks, .steps = steps}});
    add_halo_tasks(script, &halo->in, false, steps);
    add(script, (struct task){.kind = TASK_PLAIN,
                              .work = {.op = WORK_OUTER, .blocks = script->blocks, .steps = steps}});
    script->step += steps;
    add_sample(script, assignment);
    add_views(script);
}

/* Chunk by chunk, the part of `ours` that each of the others has, or will have. */
static void add_handovers(struct script *script, const struct owner *others, size_t count, struct range ours,
                          bool gives)
{
    const struct series *state = &script->plan->state;
    for (size_t i = 0; i < count; i++) {
        if (others[i].node == script->node && others[i].device == script->device)
            continue;
        for (struct range left = range_intersect(owners_range(others, i), ours); range_length(left);) {
            struct range chunk = plan_first_chunk(state, left);
            uint64_t key = hash_pair((uint64_t)script->leg.number, (uint64_t)chunk.begin);
            if (gives)
                add(script, (struct task){.kind = TASK_SEND,
                                          .work = export_work(script, state, chunk),
                                          .peer = others[i].node,
                                          .key = key});
            else
                add(script, (struct task){.kind = TASK_RECEIVE,
                                          .work = {.op = WORK_IMPORT, .blocks = chunk, .chunk = chunk},
                                          .peer = others[i].node,
                                          .key = key});
            left.begin = chunk.end;
        }
    }
}

static void add_move(struct script *script, const struct assignment *assignment, struct range after)
{
    /* A new parent may pass on the orders of an attempt that has ended here. The blocks that the device would
     * keep are gone then, and it must not save whatever its memory holds in their place. */
    struct range before =
        owners_find(assignment->before, assignment->before_count, script->node, script->device);
    if (range_equal(after, script->blocks) || range_length(before) != range_length(script->blocks))
        return;
    add_handovers(script, assignment->owners, assignment->owners_count, script->blocks, true);
    add(script, (struct task){.kind = TASK_PLAIN, .work = {.op = WORK_OWN, .blocks = after}});
    add_handovers(script, assignment->before, assignment->before_count, after, false);
    script->blocks = after;
}

static void begin_leg(struct script *script, const struct assignment *assignment, const struct leg *granted)
{
    size_t count;
    const struct owner *owners = owners_of(assignment, granted, &count);
    struct range own = owners_find(owners, count, script->node, script->device);
    own = range_length(own) ? range_intersect(own, (struct range){0, script->plan->layout.blocks}) : own;
    pool_free(&script->pool);
    script->leg = *(struct leg *)codec_clone(&leg_codec, granted, &script->pool);
    script->step = granted->from;
    script->next_leg = granted->number + 1;
    const struct leg *leg = &script->leg;
    if (leg->number == 0 && range_length(own)) {
        script->blocks = own;
        add(script, (struct task){.kind = TASK_PLAIN, .work = {.op = WORK_OWN, .blocks = own}});
        add(script, (struct task){.kind = TASK_RESTORE, .work = {.blocks = own}});
        add_sample(script, assignment);
    }
    if (leg->feed_count && range_length(script->blocks))
        add(script,
            (struct task){.kind = TASK_PLAIN,
                          .work = {.op = WORK_FEED, .values = leg->feed, .values_count = leg->feed_count}});
    if (leg->saves)
        add_saves(script, &script->plan->state);
    if (leg->moves && leg->assignment == assignment->number)
        add_move(script, assignment, own);
    script->in_leg = range_length(script->blocks) > 0;
    if (!leg->number || leg->moves)
        script->cells = layout_cells(&script->plan->layout, script->blocks);
}

static const struct leg *next_leg(const struct script *script, const struct orders *orders)
{
    const struct grant *grant = &orders->grant;
    for (size_t i = 0; i < grant->legs_count; i++)
        if (grant->legs[i].number >= script->next_leg)
            return grant->legs[i].assignment <= orders->assignment.number ? &grant->legs[i] : NULL;
    return NULL;
}

const struct task *script_peek(struct script *script, const struct orders *orders)
{
    if (orders->grant.attempt != orders->assignment.attempt)
        return NULL;
    while (script->next == script->tasks.count) {
        script->next = script->tasks.count = 0;
        const struct leg *leg = script->in_leg ? NULL : next_leg(script, orders);
        if (leg) {
            begin_leg(script, &orders->assignment, leg);
        } else if (!script->in_leg) {
            return NULL;
        } else if (script->step < script->leg.to) {
            add_frame(script, &orders->assignment);
        } else {
            add(script, (struct task){.kind = TASK_END_LEG, .work = {.blocks = script->blocks}});
            script->in_leg = false;
        }
    }
    return &script->tasks.at[script->next];
}
