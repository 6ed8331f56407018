/* What the user has chosen on the full screen: the arrangement, the entry under the cursor, the folds, the
 * job and the field. Choices name nodes and jobs, not rows, so they stay put as the grid changes. */
#pragma once

#include "roster.h"

/* Whether the events and the picture get rows that the nodes could use. */
enum lower_pane { LOWER_IF_ROOM, LOWER_SHOWN, LOWER_HIDDEN };

/* Starts zeroed. */
struct view {
    struct arrangement arrangement;
    uint64_t cursor_id;
    size_t cursor, top;  /* among `rows` */
    struct map folded;   /* a set of the ids of entries */
    struct roster rows;  /* those that no fold hides; they point into the latest model */
    uint64_t chosen_job; /* 0: the most active one */
    size_t field;
    enum lower_pane lower;
    bool hides_picture, is_compact, edits_filter, shows_help;
};

/* Call whenever the model is replaced, before anything else. */
void view_follow(struct view *view, const struct model *model);
/* Call after a change to the arrangement. The cursor goes to the top. */
void view_rearrange(struct view *view, const struct model *model);
void view_free(struct view *view);

/* NULL if no node passes the filter. */
const struct entry *view_selected(const struct view *view);
void view_move(struct view *view, int64_t rows);
/* Scrolls just enough to keep the cursor among so many rows. */
void view_scroll(struct view *view, size_t height);
bool view_is_folded(const struct view *view, const struct entry *entry);
/* Folding a leaf, or a node that is folded already, moves to its parent or its zone. */
void view_fold(struct view *view, const struct model *model, bool folds);
/* Folds every zone, or every child of the root; or opens everything if anything is folded. */
void view_fold_all(struct view *view, const struct model *model);

/* NULL if there are no jobs. */
const struct job_status *view_job(const struct view *view, const struct model *model);
void view_next_job(struct view *view, const struct model *model);
