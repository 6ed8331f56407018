/* What the keys of the full screen do, and the lines that say so. */
#pragma once

#include "view.h"

/* What the latest drawing had room for. */
struct room {
    int page;       /* entries */
    int column;     /* entries in one of several columns; 0 if there is only one */
    bool has_lower; /* events and the picture */
};

struct key_help {
    const char *keys, *action;
};

/* Both end with a zeroed one. */
extern const struct key_help KEYS_IN_BRIEF[], KEYS_IN_FULL[];

/* Returns false to quit. */
bool keys_press(int key, struct view *view, const struct model *model, struct room room);
