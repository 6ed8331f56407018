/* Starts threads and programs, each with the signals that it should have. The functions return an errno.
 * A node blocks the signals that its loop reads and ignores SIGPIPE, and a child would inherit both. */
#pragma once

#include <pthread.h>
#include <spawn.h>

/* The thread blocks every signal, so that all of them reach the event loop. */
int start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* The program starts with no signal blocked or ignored. A path without a slash is looked up in PATH.
 * `flags` are further POSIX_SPAWN_ flags. It destroys the actions, whatever the outcome. */
int start_program(pid_t *pid, const char *path, const char *const *arguments, char *const *environment,
                  posix_spawn_file_actions_t *actions, short flags);
/* The same, but with the signals blocked that ask a node to leave. */
int start_sheltered(pid_t *pid, const char *path, const char *const *arguments, char *const *environment,
                    posix_spawn_file_actions_t *actions, short flags);
