/* What gridctl and gridtop both need as programs: the key, and a tidy end on Ctrl-C. */
#pragma once

#include "client/contact.h"

#define TOOL_KEY_HELP "your key to the grid; default $GRID_KEY_FILE, else ~/.config/gridnode/key"

/* `given` is the value of --key, or NULL. */
bool tool_read_key(const char *given, struct key *key, struct error *error);
struct contact *tool_connect(const char *grid, const char *key_file, struct error *error);

/* From now on, SIGINT ends the program at once with EXIT_INTERRUPTED. */
void tool_exit_on_interrupt(void);
/* From now on, SIGINT, SIGTERM and SIGHUP make this descriptor readable instead. Call it before any thread
 * starts. */
int tool_interrupt_fd(void);
/* The exit code of a program that has printed all that it had to. */
int tool_flush_output(void);
