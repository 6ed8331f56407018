#include "step/script.h"

#include "base/random.h"
#include "job/cadence.h"
#include "job/cone.h"
#include "job/forcing.h"

enum { SPARE_HALOS = 8 }; /* that are kept beside those of a thin frame's stages */

void script_forget_assignment(struct script *script)
{
    halo_cache_clear(&script->halos);
    script->has_thin_constants = false;
    memset(script->has_leg_constants, 0, sizeof script->has_leg_constants);
    allreduce_place_free(&script->place);
    pool_free(&script->assignment_pool);
    script->footprint = NULL;
    script->subdomains = NULL;
    script->constant_steps = 0;
}

void script_free(struct script *script)
{
    vec_free(&script->operations);
    vec_free(&script->marks);
    script_forget_assignment(script);
    halo_free(&script->sample.halo);
    *script = (struct script){0};
}

static void add(struct script *script, struct operation operation)
{
    operation.work.step = script->step;
    operation.window = script->window.number;
    vec_push(&script->operations, operation);
}

static const struct halo *halo_for(struct script *script, struct halo_request request)
{
    return halo_cache_plan(&script->halos, script->footprint, script->subdomains,
                           (size_t)script->company.devices, script->blocks, request);
}

/* `exchange` tells apart those that begin at one step: 0 for the monitor's, and from 1 on for the frame's. */
static void add_halo_operations(struct script *script, const halo_transfers *transfers, bool sends,
                                int64_t exchange)
{
    uint64_t frame = hash_pair((uint64_t)script->step, (uint64_t)exchange);
    vec_each (transfer, transfers) {
        struct work work = {.op = sends ? WORK_PACK : WORK_HALO,
                            .parts = transfer->parts,
                            .parts_count = transfer->parts_count,
                            .answer_bytes = sends ? transfer->bytes : 0};
        add(script, (struct operation){.kind = sends ? OPERATION_SEND : OPERATION_RECEIVE,
                                       .work = work,
                                       .peer = transfer->peer.node,
                                       .key = hash_pair(frame, transfer->key)});
    }
}

static struct work export_work(const struct script *script, const struct series *series, struct range chunk)
{
    return (struct work){.op = WORK_EXPORT,
                         .blocks = chunk,
                         .series = series->id,
                         .answer_bytes = plan_chunk_bytes(script->plan, series, chunk)};
}

void script_add_saves(struct script *script, const struct series *series)
{
    for (struct range left = script->blocks; range_length(left);) {
        struct range chunk = plan_first_chunk(series, left);
        add(script, (struct operation){.kind = OPERATION_SAVE, .work = export_work(script, series, chunk)});
        left.begin = chunk.end;
    }
}

static void add_sample(struct script *script)
{
    if (!plan_sample_due(script->plan, script->step))
        return;
    if (plan_monitor_due(script->plan, script->step)) {
        const struct halo *halo = halo_for(script, (struct halo_request){.has_constants = true});
        add_halo_operations(script, &halo->out, true, 0);
        add_halo_operations(script, &halo->in, false, 0);
    }
    add(script,
        (struct operation){.kind = OPERATION_SAMPLE, .work = {.op = WORK_SAMPLE, .blocks = script->blocks}});
    script->owes_total = plan_total_due(script->plan, script->step);
}

/* This comes as late as it can, so that the next frame's halos travel together with the total. */
static void add_total(struct script *script)
{
    if (script->owes_total)
        add(script, (struct operation){.kind = OPERATION_TOTAL, .work = {.op = WORK_FEED}});
    script->owes_total = false;
}

/* `struck` is the answer to a frame that has just ended, or NULL. Views of the same cells share their series.
 */
static void add_due_views(struct script *script, const struct work_done *struck)
{
    const struct plan *plan = script->plan;
    const struct job *job = plan->job;
    id_list saved = {0};
    for (size_t v = 0; v < job->views_count; v++) {
        const struct job_view *view = &job->views[v];
        bool strikes = struck && cadence_strikes(view, struck->time_before, struck->time);
        if (strikes && !script->blocks.begin)
            vec_push(&script->marks,
                     (struct output_mark){.output = cadence_quiet_id(view), .step = script->step});
        if (!(strikes || cadence_is_due(job, view, script->step)) || id_list_has(&saved, plan->views[v].id))
            continue;
        vec_push(&saved, plan->views[v].id);
        script_add_saves(script, &plan->views[v]);
    }
    vec_free(&saved);
}

/* Those that are due after that step and up to the present one. */
static void add_views(struct script *script, int64_t after, const struct work_done *struck)
{
    const int64_t present = script->step;
    for (script->step = after; script->step < present;) {
        script->step = min64(plan_next_view(script->plan, script->step), present);
        add_due_views(script, script->step == present ? struck : NULL);
    }
}

static void add_forcings(struct script *script)
{
    const struct plan *plan = script->plan;
    for (size_t n = 0; n < plan->job->forcings_count; n++) {
        struct range frame = forcing_blocks(plan, n, (struct range){script->step - 1, script->step});
        if (range_length(frame))
            add(script, (struct operation){.kind = OPERATION_FORCE,
                                           .work = {.op = WORK_FORCING,
                                                    .series = plan->forcings[n].id,
                                                    .blocks = {frame.begin + script->blocks.begin,
                                                               frame.begin + script->blocks.end}}});
    }
}

static void add_command(struct script *script, enum work_op op, int64_t steps)
{
    add(script, (struct operation){.kind = OPERATION_PLAIN,
                                   .work = {.op = op, .blocks = script->blocks, .steps = steps}});
}

static bool is_audited(const struct script *script)
{
    return script->window.audit.tag && script->step == script->window.from;
}

/* The devices that follow this one, so that each judges one other, and mostly one nearby. */
static void choose_judges(struct script *script)
{
    const struct audit_order *audit = &script->window.audit;
    size_t count = (size_t)script->company.devices, chosen = 0;
    for (; chosen < AUDIT_JUDGES && chosen + 1 < count; chosen++)
        script->sample.judges[chosen] = script->subdomains[(script->place.self + chosen + 1) % count];
    for (size_t i = 0; chosen < AUDIT_JUDGES && i < audit->spares_count; i++)
        script->sample.judges[chosen++] = audit->spares[i];
}

static void add_evidence(struct script *script, const halo_transfers *transfers, enum work_op op)
{
    vec_each (transfer, transfers)
        add(script, (struct operation){.kind = OPERATION_EVIDENCE,
                                       .work = {.op = op,
                                                .parts = transfer->parts,
                                                .parts_count = transfer->parts_count,
                                                .answer_bytes = transfer->bytes}});
}

/* All of a sample's cells come from this device's own worker, so no other is to blame for its result. */
static void begin_audit(struct script *script, struct halo_request request)
{
    const int64_t steps = request.steps;
    const struct audit_order *audit = &script->window.audit;
    struct audit_sample *sample = &script->sample;
    int64_t owned = max64(range_length(script->blocks), 1);
    int64_t length = clamp64(audit->blocks, 1, min64(owned, script->plan->state.chunk_blocks));
    uint64_t draw = hash_pair(audit->tag, (uint64_t)script->blocks.begin);
    /* It may overhang either end, so that the first and the last block are as likely as any. */
    int64_t end = script->blocks.begin + 1 + (int64_t)(draw % (uint64_t)(owned + length - 1));
    halo_free(&sample->halo);
    *sample =
        (struct audit_sample){.tag = audit->tag,
                              .blocks = range_intersect((struct range){end - length, end}, script->blocks),
                              .steps = {script->step, script->step + steps}};
    sample->memory = cone_memory(script->footprint, sample->blocks, steps);
    halo_plan_within(&sample->halo, script->footprint, script->blocks, sample->blocks, request);
    choose_judges(script);
    add(script, (struct operation){.kind = OPERATION_EVIDENCE,
                                   .work = export_work(script, &script->plan->state, sample->blocks)});
    add_evidence(script, &sample->halo.out, WORK_PACK);
}

/* After the frame, or after the first leg. */
static void end_audit(struct script *script)
{
    add(script, (struct operation){.kind = OPERATION_EVIDENCE,
                                   .work = {.op = WORK_DIGEST, .blocks = script->sample.blocks}});
}

static void add_deep_exchange(struct script *script, int64_t steps)
{
    const struct halo *halo = halo_for(
        script, (struct halo_request){.steps = steps, .has_constants = steps > script->constant_steps});
    script->constant_steps = max64(script->constant_steps, steps);
    add_halo_operations(script, &halo->out, true, 1);
    add_total(script);
    if (is_audited(script))
        begin_audit(script, (struct halo_request){.steps = steps});
    add_command(script, WORK_INNER, steps);
    add_halo_operations(script, &halo->in, false, 1);
    if (is_audited(script))
        add_evidence(script, &script->sample.halo.in, WORK_PACK_HALO);
}

static void add_thin_exchanges(struct script *script, int64_t steps)
{
    size_t stages = script->plan->job->stages_count;
    for (size_t run = 0; run < (size_t)steps * stages; run++) {
        struct halo_request request = {.is_thin = true,
                                       .stage = run % stages,
                                       .has_constants = run < stages && !script->has_thin_constants};
        const struct halo *halo = halo_for(script, request);
        add_halo_operations(script, &halo->out, true, (int64_t)run + 1);
        if (!run) {
            add_total(script);
            add_command(script, WORK_BEGIN_THIN, steps);
        }
        if (halo->in.count)
            add_command(script, WORK_INTERIOR, steps);
        add_halo_operations(script, &halo->in, false, (int64_t)run + 1);
        add_command(script, WORK_SKIN, steps);
    }
    script->has_thin_constants = true;
}

static int64_t frame_limit(const struct script *script)
{
    const struct window *window = &script->window;
    int64_t limit = min64(window->to, script->step + max64(window->frame_steps, 1));
    if (is_audited(script))
        limit = min64(limit, script->step + clamp64(window->audit.steps, 1, JOB_MAX_STEPS));
    bool ends_at_stop = window->is_thin || window->is_careful || is_audited(script);
    return ends_at_stop ? min64(limit, plan_next_stop(script->plan, script->step)) : limit;
}

/* With the script at the end of a frame or a run, which began at `first`. */
static void add_outputs(struct script *script, enum work_op op, int64_t first, const struct work_done *struck)
{
    if (op == WORK_OUTER) {
        add_forcings(script);
        add_sample(script);
    } else if (script->plan->job->monitor.has_until) {
        add(script, (struct operation){.kind = OPERATION_BARRIER});
    }
    add_views(script, first, struck);
}

static void add_ending(struct script *script, enum work_op op, int64_t steps, bool has_audit)
{
    int64_t first = script->step;
    script->awaits_answer = cadence_has_clock(script->plan->job);
    add(script, (struct operation){.kind = OPERATION_SAMPLE,
                                   .is_awaited = script->awaits_answer,
                                   .work = {.op = op, .blocks = script->blocks, .steps = steps}});
    script->reached = first + steps;
    script->step = script->awaits_answer ? first : first + steps;
    if (has_audit)
        end_audit(script);
    if (!script->awaits_answer)
        add_outputs(script, op, first, NULL);
}

/* The halos are those of the likeliest leg, and travel together with the totals that decide it. */
static void add_leg(struct script *script)
{
    struct step_in_legs *legs = &script->legs;
    bool exists = legs->next < script->plan->legs.count, has_audit = !legs->turn && is_audited(script);
    struct halo_request request = {.steps = exists,
                                   .is_leg = exists,
                                   .stage = legs->next,
                                   .has_constants = exists && !script->has_leg_constants[legs->next]};
    const struct halo *halo = exists ? halo_for(script, request) : &(struct halo){0};
    if (exists)
        script->has_leg_constants[legs->next] = true;
    add_halo_operations(script, &halo->out, true, (int64_t)++legs->turn);
    add_total(script);
    if (has_audit && exists)
        begin_audit(script, request);
    add_halo_operations(script, &halo->in, false, (int64_t)legs->turn);
    if (has_audit && exists)
        add_evidence(script, &script->sample.halo.in, WORK_PACK_HALO);
    bool runs_all = script->company.devices == 1 && !has_audit;
    add(script, (struct operation){.kind = OPERATION_LEG,
                                   .key = legs->turn,
                                   .is_awaited = true,
                                   .work = {.op = WORK_LEG,
                                            .blocks = script->blocks,
                                            .steps = 1,
                                            .leg = runs_all ? WORK_ALL_LEGS : (int64_t)legs->next}});
    if (has_audit && exists)
        end_audit(script);
    script->awaits_answer = true;
}

static void go_on_by_legs(struct script *script)
{
    const struct plan *plan = script->plan;
    struct step_in_legs *legs = &script->legs;
    if (!legs->is_begun)
        *legs = (struct step_in_legs){.is_begun = true,
                                      .next = course_guess((struct course){0}, plan->job, plan->legs, false)};
    script->reached = script->step + 1;
    if (!legs->turn || legs->owes_totals || legs->next < plan->legs.count) {
        add_leg(script);
        return;
    }
    legs->is_begun = false;
    add_ending(script, WORK_OUTER, 1, false);
}

static void add_frame(struct script *script)
{
    int64_t steps = max64(plan_next_break(script->plan, script->step, frame_limit(script)) - script->step, 1);
    if (script->halos.count > SPARE_HALOS + 2 * script->plan->job->stages_count)
        halo_cache_clear(&script->halos);
    bool has_audit = is_audited(script);
    (script->window.is_thin && !has_audit ? add_thin_exchanges : add_deep_exchange)(script, steps);
    add_ending(script, WORK_OUTER, steps, has_audit);
}

/* A device that is alone goes from frame to frame by itself, and may meet `until` on the way. It keeps only
 * the last frame's views. A sample must wait for a series' new frame, and so comes after a frame of its own.
 * Returns the step that it can run to, which may be the present one. */
static int64_t end_of_run(const struct script *script)
{
    const struct plan *plan = script->plan;
    int64_t first = script->step, limit = frame_limit(script), view = plan_next_view(plan, first);
    int64_t end = plan_next_break(plan, first, limit), forcing = forcing_next(plan->job, first);
    if (script->company.devices > 1 || end == forcing ||
        (plan->legs.count && (script->legs.is_begun || is_audited(script))))
        return first;
    for (int64_t next; end < min64(limit, view) && (next = plan_next_break(plan, end, limit + 1)) <= limit &&
                       next > end && next < forcing;)
        end = next;
    return end;
}

void script_add_steps(struct script *script)
{
    int64_t first = script->step, end = end_of_run(script);
    if (end == first) {
        (script->plan->legs.count ? go_on_by_legs : add_frame)(script);
        return;
    }
    add_total(script);
    if (is_audited(script))
        begin_audit(script, (struct halo_request){.steps = end - first});
    add_ending(script, WORK_RUN, end - first, is_audited(script));
}

void script_add_start(struct script *script, bool is_from_input)
{
    add_command(script, WORK_OWN, 0);
    add(script, (struct operation){.kind = OPERATION_RESTORE, .work = {.blocks = script->blocks}});
    add_sample(script);
    if (is_from_input)
        add_due_views(script, NULL);
}

/* Chunk by chunk, the part of `ours` that each of the others has, or will have. */
static void add_handovers(struct script *script, const struct subdomain *others, size_t count,
                          struct range ours, bool gives)
{
    const struct series *state = &script->plan->state;
    for (size_t i = 0; i < count; i++) {
        if (others[i].node == script->node && others[i].device == script->device)
            continue;
        for (struct range left = range_intersect(subdomains_range(others, i), ours); range_length(left);) {
            struct range chunk = plan_first_chunk(state, left);
            uint64_t key = hash_pair((uint64_t)script->window.number, (uint64_t)chunk.begin);
            if (gives)
                add(script, (struct operation){.kind = OPERATION_SEND,
                                               .work = export_work(script, state, chunk),
                                               .peer = others[i].node,
                                               .key = key});
            else
                add(script, (struct operation){.kind = OPERATION_RECEIVE,
                                               .work = {.op = WORK_IMPORT, .blocks = chunk, .chunk = chunk},
                                               .peer = others[i].node,
                                               .key = key});
            left.begin = chunk.end;
        }
    }
}

void script_add_move(struct script *script, const struct assignment *assignment, struct range after)
{
    add_handovers(script, assignment->subdomains, assignment->subdomains_count, script->blocks, true);
    script->blocks = after;
    add_command(script, WORK_OWN, 0);
    add_handovers(script, assignment->before, assignment->before_count, after, false);
}

void script_add_end(struct script *script)
{
    add_total(script);
    add(script, (struct operation){.kind = OPERATION_END_WINDOW, .work = {.blocks = script->blocks}});
}

void script_hear(struct script *script, const struct operation *operation, const struct work_done *done)
{
    const struct work *work = &operation->work;
    if (!script->awaits_answer || !operation->is_awaited)
        return;
    script->awaits_answer = false;
    if (work->op == WORK_LEG) {
        script->legs.next = (size_t)clamp64(done->next_leg, 0, (int64_t)script->plan->legs.count);
        script->legs.owes_totals = done->samples_count > 0;
        return;
    }
    script->reached = script->step = clamp64(done->reached, work->step + 1, work->step + work->steps);
    add_outputs(script, (enum work_op)work->op, work->step, done);
}

void script_stop_at(struct script *script, int64_t step)
{
    /* Only the views and digests that are due by then remain. */
    size_t kept = script->next;
    for (size_t n = script->next; n < script->operations.count; n++) {
        const struct operation *operation = &script->operations.at[n];
        if ((operation->kind == OPERATION_SAVE || operation->work.op == WORK_DIGEST) &&
            operation->work.step <= step)
            script->operations.at[kept++] = *operation;
    }
    script->operations.count = kept;
    script->reached = script->step = step;
    script->owes_total = script->awaits_answer = script->legs.is_begun = false;
    script->in_window = script->has_met_until = true;
}
