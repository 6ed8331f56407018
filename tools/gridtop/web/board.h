/* Keeps fresh, on a thread of its own, the panels that readers have asked for lately. So no request waits for
 * the grid, and further readers of a panel cost the grid nothing. */
#pragma once

#include "panel.h"

struct board;

struct board *board_start(const char *grid, const char *key_file, struct error *error);
void board_stop(struct board *board);

/* Names a member that is known to live. */
void board_learn(struct board *board, struct address member);
/* The panel's latest JSON, for the caller to free; NULL until it has been fetched. */
char *board_read(struct board *board, struct topic topic);
