#include "view.h"

bool view_is_folded(const struct view *view, const struct branch *branch)
{
    return branch->descendants && map_get(&view->folded, branch->status->node.id);
}

void view_follow(struct view *view, const struct model *model)
{
    view->rows.count = 0;
    for (size_t i = 0; i < model->count; i++) {
        const struct branch *branch = &model->branches[i];
        if (branch->status->node.id == view->cursor_node)
            view->cursor = view->rows.count;
        vec_push(&view->rows, branch);
        if (view_is_folded(view, branch))
            i += branch->descendants;
    }
    view_move(view, 0);
}

void view_free(struct view *view)
{
    vec_free(&view->rows);
    map_free(&view->folded);
}

void view_move(struct view *view, int64_t rows)
{
    if (!view->rows.count)
        return;
    view->cursor = (size_t)clamp64((int64_t)view->cursor + rows, 0, (int64_t)view->rows.count - 1);
    view->cursor_node = view->rows.at[view->cursor]->status->node.id;
}

void view_scroll(struct view *view, size_t height)
{
    int64_t cursor = (int64_t)view->cursor,
            top = min64((int64_t)view->top, (int64_t)view->rows.count - (int64_t)height);
    view->top = (size_t)max64(clamp64(top, cursor - max64((int64_t)height, 1) + 1, cursor), 0);
}

void view_fold(struct view *view, const struct model *model, bool folds)
{
    const struct branch *branch = view->rows.at[view->cursor];
    if (!folds)
        map_remove(&view->folded, view->cursor_node);
    else if (branch->descendants && !view_is_folded(view, branch))
        map_put(&view->folded, view->cursor_node, view);
    else if (branch->parent)
        view->cursor_node = branch->parent->status->node.id;
    view_follow(view, model);
}

void view_fold_all(struct view *view, const struct model *model)
{
    bool opens = view->rows.count < model->count;
    map_free(&view->folded);
    view->folded = (struct map){0};
    for (size_t i = 1; !opens && i < model->count; i += model->branches[i].descendants + 1)
        map_put(&view->folded, model->branches[i].status->node.id, view);
    const struct branch *kept = view->rows.at[view->cursor];
    while (!opens && kept->depth > 1)
        kept = kept->parent;
    view->cursor_node = kept->status->node.id;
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
        bool job_keys = job->record.state == JOB_RUNNING;
        if (!best || !job_state_is_active(best->record.state) ||
            (job_keys && best->record.state != JOB_RUNNING))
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
