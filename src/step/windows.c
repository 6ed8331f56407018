#include "step/windows.h"

/* The subdomains during a window; none if it is so old that it must be finished already. */
static const struct subdomain *subdomains_of(const struct assignment *assignment, const struct window *window,
                                             size_t *count)
{
    bool is_latest = window->assignment == assignment->number;
    *count = is_latest                                      ? assignment->subdomains_count
             : window->assignment == assignment->number - 1 ? assignment->before_count
                                                            : 0;
    return is_latest ? assignment->subdomains : assignment->before;
}

/* A new parent may pass on the orders of an attempt that has ended here. The blocks that the device would
 * keep are gone then, and it must not save whatever its memory holds in their place. */
static bool has_blocks_of_before(const struct script *script, const struct assignment *assignment)
{
    struct range before =
        subdomains_find(assignment->before, assignment->before_count, script->node, script->device);
    return range_length(before) == range_length(script->blocks);
}

static void learn_assignment(struct script *script, const struct assignment *assignment,
                             const struct subdomain *subdomains, size_t count, struct range own)
{
    script->footprint = footprint_make(script->plan, assignment->survey, &script->assignment_pool);
    script->subdomains = pool_copy(&script->assignment_pool, subdomains, count, sizeof *subdomains);
    script->outline = outline_of_range(&script->plan->layout, own);
    script->company = (struct company){.devices = (int64_t)count};
    size_t self = 0;
    for (size_t i = 0; i < count; i++) {
        script->company.is_networked |= subdomains[i].node != script->node;
        if (subdomains[i].node == script->node && subdomains[i].device == script->device)
            self = i;
    }
    allreduce_find_place(&script->place, subdomains, count, self);
}

static void begin_window(struct script *script, const struct assignment *assignment,
                         const struct window *granted)
{
    size_t count;
    const struct subdomain *subdomains = subdomains_of(assignment, granted, &count);
    struct range own = subdomains_find(subdomains, count, script->node, script->device);
    own = range_length(own) ? range_intersect(own, (struct range){0, script->plan->layout.blocks}) : own;
    if (granted->assignment != script->window.assignment)
        script_forget_assignment(script);
    if (!script->footprint && (range_length(own) || range_length(script->blocks)))
        learn_assignment(script, assignment, subdomains, count, own);
    script->window = *granted;
    script->step = granted->from;
    script->next_window = granted->number + 1;
    const struct window *window = &script->window;
    if (window->number == 0 && range_length(own)) {
        script->blocks = own;
        script->reached = script->step;
        script_add_start(script, assignment->start.series == SERIES_INPUT);
    }
    if (window->saves)
        script_add_saves(script, &script->plan->state);
    if (window->moves && window->assignment == assignment->number && !range_equal(own, script->blocks) &&
        has_blocks_of_before(script, assignment))
        script_add_move(script, assignment, own);
    script->in_window = range_length(script->blocks) > 0;
    if (!window->number || window->moves)
        script->cells = layout_cells(&script->plan->layout, script->blocks);
}

static const struct window *next_window(const struct script *script, const struct orders *orders)
{
    const struct grant *grant = &orders->grant;
    for (size_t i = 0; i < grant->windows_count; i++)
        if (grant->windows[i].number >= script->next_window)
            return grant->windows[i].assignment <= orders->assignment.number ? &grant->windows[i] : NULL;
    return NULL;
}

/* The root may have ended the present window sooner. If it has moved its start too, this device has not
 * reached that, and is only waiting to be given blocks. */
static void follow_grant(struct script *script, const struct grant *grant)
{
    for (const struct window *window = grant->windows;
         window && window < grant->windows + grant->windows_count; window++) {
        if (window->number != script->window.number)
            continue;
        script->window.to = window->to;
        script->window.audit = window->audit; /* whose list lasts only as long as its grant */
        bool has_moved = script->window.from > window->to && script->step > window->to;
        for (size_t n = script->next; has_moved && n < script->operations.count; n++)
            script->operations.at[n].work.step = window->to;
        script->step = min64(script->step, window->to);
    }
}

const struct operation *windows_peek(struct script *script, const struct orders *orders)
{
    const struct grant *grant = &orders->grant;
    if (grant->attempt != orders->assignment.attempt || grant->brake ||
        (script->has_met_until && grant->next_sample <= script->reached))
        return NULL;
    follow_grant(script, grant);
    while (script->next == script->operations.count) {
        script->next = script->operations.count = 0;
        if (script->awaits_answer)
            return NULL;
        const struct window *window = script->in_window ? NULL : next_window(script, orders);
        if (window) {
            begin_window(script, &orders->assignment, window);
        } else if (!script->in_window) {
            return NULL;
        } else if (script->step < script->window.to) {
            script_add_steps(script);
        } else {
            script_add_end(script);
            script->in_window = false;
        }
    }
    return &script->operations.at[script->next];
}
