#include "os/start.h"

#include "os/signals.h"

int start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static int start(pid_t *pid, const char *path, const char *const *arguments, char *const *environment,
                 posix_spawn_file_actions_t *actions, short flags, const sigset_t *blocked)
{
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, blocked);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, (short)(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
    int failure = posix_spawnp(pid, path, actions, &attributes, (char *const *)arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(actions);
    return failure;
}

int start_program(pid_t *pid, const char *path, const char *const *arguments, char *const *environment,
                  posix_spawn_file_actions_t *actions, short flags)
{
    sigset_t none;
    sigemptyset(&none);
    return start(pid, path, arguments, environment, actions, flags, &none);
}

int start_sheltered(pid_t *pid, const char *path, const char *const *arguments, char *const *environment,
                    posix_spawn_file_actions_t *actions, short flags)
{
    sigset_t blocked = signals_to_leave();
    return start(pid, path, arguments, environment, actions, flags, &blocked);
}
