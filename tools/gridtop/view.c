#include "view.h"

static bool can_fold(const struct view *view, const struct entry *entry)
{
    return !entry->branch || (entry->branch->descendants && arrangement_is_tree(&view->arrangement));
}

bool view_is_folded(const struct view *view, const struct entry *entry)
{
    return can_fold(view, entry) && map_get(&view->folded, entry->id);
}

void view_follow(struct view *view, const struct model *model)
{
    free(view->rows.at);
    view->rows = roster_make(model, &view->arrangement, &view->folded);
    /* A cursor that rests at the top of a sorted list stays there, or the list would scroll away with one
     * node. */
    bool stays = !view->cursor && view->arrangement.sort != SORT_TREE;
    for (size_t row = 0; !stays && row < view->rows.count; row++)
        if (view->rows.at[row].id == view->cursor_id)
            view->cursor = row;
    view_move(view, 0);
}

void view_rearrange(struct view *view, const struct model *model)
{
    view->cursor = view->top = view->cursor_id = 0;
    view_follow(view, model);
}

void view_free(struct view *view)
{
    free(view->rows.at);
    map_free(&view->folded);
}

const struct entry *view_selected(const struct view *view)
{
    return view->rows.count ? &view->rows.at[view->cursor] : NULL;
}

void view_move(struct view *view, int64_t rows)
{
    view->cursor = (size_t)clamp64((int64_t)view->cursor + rows, 0, (int64_t)view->rows.count - 1);
    view->cursor_id = view->rows.count ? view->rows.at[view->cursor].id : 0;
}

void view_scroll(struct view *view, size_t height)
{
    int64_t cursor = (int64_t)view->cursor,
            top = min64((int64_t)view->top, (int64_t)view->rows.count - (int64_t)height);
    view->top = (size_t)max64(clamp64(top, cursor - max64((int64_t)height, 1) + 1, cursor), 0);
}

static void move_to_heading(struct view *view)
{
    while (view->cursor && view_selected(view)->branch)
        view_move(view, -1);
}

void view_fold(struct view *view, const struct model *model, bool folds)
{
    const struct entry *entry = view_selected(view);
    if (!entry)
        return;
    if (!folds)
        map_remove(&view->folded, entry->id);
    else if (can_fold(view, entry) && !view_is_folded(view, entry))
        map_put(&view->folded, entry->id, view);
    else if (view->arrangement.has_zones)
        move_to_heading(view);
    else if (arrangement_is_tree(&view->arrangement) && entry->branch->parent)
        view->cursor_id = entry->branch->parent->status->node.id;
    view_follow(view, model);
}

static void fold_zones(struct view *view)
{
    vec_each (entry, &view->rows)
        if (!entry->branch)
            map_put(&view->folded, entry->id, view);
    move_to_heading(view);
}

static void fold_subtrees(struct view *view, const struct model *model)
{
    for (size_t i = 1; i < model->count; i += model->branches[i].descendants + 1)
        map_put(&view->folded, model->branches[i].status->node.id, view);
    const struct branch *kept = view->rows.at[view->cursor].branch;
    while (kept->depth > 1)
        kept = kept->parent;
    view->cursor_id = kept->status->node.id;
}

void view_fold_all(struct view *view, const struct model *model)
{
    bool opens = false;
    vec_each (entry, &view->rows)
        opens |= view_is_folded(view, entry);
    map_free(&view->folded);
    view->folded = (struct map){0};
    if (!opens && view->arrangement.has_zones)
        fold_zones(view);
    else if (!opens && arrangement_is_tree(&view->arrangement))
        fold_subtrees(view, model);
    view_follow(view, model);
}

const struct job_status *view_job(const struct view *view, const struct model *model)
{
    const struct job_status *best = NULL;
    for (size_t i = 0; i < model->status->jobs_count; i++) {
        const struct job_status *job = &model->status->jobs[i];
        if (job->record.state == JOB_FORGOTTEN)
            continue;
        if (job->record.job_key == view->chosen_job)
            return job;
        /* The first that runs; else the first that will; else the newest. */
        bool runs = job->record.state == JOB_RUNNING;
        if (!best || !job_state_is_active(best->record.state) || (runs && best->record.state != JOB_RUNNING))
            best = job;
    }
    return best;
}

void view_next_job(struct view *view, const struct model *model)
{
    const struct status *status = model->status;
    const struct job_status *job = view_job(view, model);
    if (!job)
        return;
    do
        job = job + 1 < status->jobs + status->jobs_count ? job + 1 : status->jobs;
    while (job->record.state == JOB_FORGOTTEN);
    view->chosen_job = job->record.job_key;
    view->field = 0;
}
