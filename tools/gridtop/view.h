/* What the user has chosen on the full screen: the node under the cursor, the folds, the job and the field.
 * Choices name nodes and jobs, not rows, so they stay put as the grid changes. */
#pragma once

#include "base/map.h"
#include "model.h"

/* Starts zeroed. */
struct view {
    uint64_t cursor_node;
    size_t cursor, top;              /* among `rows` */
    struct map folded;               /* a set of node ids */
    VEC(const struct branch *) rows; /* those that no fold hides; they point into the latest model */
    uint64_t chosen_job;             /* 0: the most active one */
    size_t field;
    bool hides_picture;
};

/* Call whenever the model is replaced, before anything else. */
void view_follow(struct view *view, const struct model *model);
void view_free(struct view *view);

void view_move(struct view *view, int64_t rows);
/* Scrolls just enough to keep the cursor among so many rows. */
void view_scroll(struct view *view, size_t height);
bool view_is_folded(const struct view *view, const struct branch *branch);
/* Folding a leaf, or a node that is folded already, moves to its parent. */
void view_fold(struct view *view, const struct model *model, bool folds);
/* Folds every child of the root, or opens everything if anything is folded. */
void view_fold_all(struct view *view, const struct model *model);

/* NULL if there are no jobs. */
const struct job_status *view_job(const struct view *view, const struct model *model);
void view_next_job(struct view *view, const struct model *model);
