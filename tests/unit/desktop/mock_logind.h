/* A logind with at most one session, on a private bus. Tests change it while it is being asked. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mock_logind {
    atomic_bool logged_in, locked, idle, on_battery, suspending;
    _Atomic int64_t idle_since_us;
    atomic_bool frozen;        /* it answers nothing */
    atomic_bool refuses_locks; /* as polkit may */
    atomic_int lock_fd;        /* its end of the latest delay lock; hangs up when that is dropped */
    atomic_int block_fd;       /* the same for the latest lock that blocks a suspend */
    pid_t bus_pid;
};

extern struct mock_logind mock;

/* Points this process's system bus at a private address, where nothing listens yet. */
void mock_prepare(void);
/* Starts the bus there, and the mock on it. */
void mock_start(void);
void mock_stop(void);
