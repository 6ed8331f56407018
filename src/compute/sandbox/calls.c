/* Which system calls a worker or a command may not make. It is a list of refusals, as closed drivers use
 * calls that nobody can list in advance. */
#include "compute/sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define REFUSE SCMP_ACT_ERRNO(EPERM)

enum { SOCKET_TYPE_MASK = 0xf };

/* fchmodat2, setxattrat, removexattrat and file_setattr, which libseccomp 2.5 does not know by name. */
static const int TOO_NEW[] = {452, 463, 466, 469};

// clang-format off
static const char *const REFUSED[] = {
    /* The network; io_uring would make calls that this filter never sees. */
    "accept", "accept4", "io_uring_setup",
    /* Other processes. */
    "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd",
    /* Changes to files that Landlock does not govern. */
    "chown", "fchown", "lchown", "fchownat", "truncate", "open_by_handle_at",
    /* The user's keyrings, and parts of the kernel that no driver needs. */
    "add_key", "request_key", "keyctl", "bpf", "perf_event_open", "userfaultfd", "mount", "unshare", "setns",
};
// clang-format on

/* Programs that copy files make do without these, if they seem unsupported. */
static const char *const CHANGING_ATTRIBUTES[] = {"setxattr",    "lsetxattr",    "fsetxattr",
                                                  "removexattr", "lremovexattr", "fremovexattr"};
static const char *const CHANGING_MODES[] = {"chmod", "fchmod", "fchmodat"};
/* A child that left the process group would outlive the worker. An executor finds a command's anywhere. */
static const char *const LEAVING_THE_GROUP[] = {"setsid", "setpgid"};
/* Their first argument is a process, which must be this one. */
static const char *const SIGNALLING[] = {"kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"};
static const char *const SIGNALLING_BLINDLY[] = {"pidfd_send_signal", "tkill"};
/* A descriptor's owner gets SIGIO. */
static const struct {
    int call;
    scmp_datum_t request;
} NAMING_AN_OWNER[] = {{SCMP_SYS(fcntl), F_SETOWN},
                       {SCMP_SYS(fcntl), F_SETOWN_EX},
                       {SCMP_SYS(ioctl), FIOSETOWN},
                       {SCMP_SYS(ioctl), SIOCSPGRP}};

/* With these, the processes of two users could meet. */
static const char *const SHARING[] = {"shmget",     "shmat",   "shmctl",   "msgget", "msgsnd",
                                      "msgrcv",     "msgctl",  "semget",   "semop",  "semctl",
                                      "semtimedop", "mq_open", "mq_unlink"};

static int refuse_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    return seccomp_rule_add(filter, REFUSE, call, 1, condition);
}

/* NVIDIA's driver wants to make local sockets. Of those, only datagrams can reach a peer without `connect`.
 */
static int refuse_sockets(scmp_filter_ctx filter, int call)
{
    int failure = refuse_if(filter, call, SCMP_A0(SCMP_CMP_NE, AF_UNIX, 0));
    const int datagram_types[] = {SOCK_DGRAM, SOCK_RAW};
    for (size_t i = 0; !failure && i < COUNT_OF(datagram_types); i++)
        failure = refuse_if(filter, call, SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_MASK, datagram_types[i]));
    return failure;
}

/* These return 0 or a negated errno, as libseccomp does. */
static int add_each(scmp_filter_ctx filter, uint32_t action, const char *const *calls, size_t count)
{
    int failure = 0;
    for (size_t i = 0; !failure && i < count; i++)
        failure = seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(calls[i]), 0);
    return failure;
}

static int refuse_signals(scmp_filter_ctx filter)
{
    int failure = add_each(filter, REFUSE, SIGNALLING_BLINDLY, COUNT_OF(SIGNALLING_BLINDLY));
    for (size_t i = 0; !failure && i < COUNT_OF(SIGNALLING); i++)
        failure = refuse_if(filter, seccomp_syscall_resolve_name(SIGNALLING[i]),
                            SCMP_A0(SCMP_CMP_NE, (scmp_datum_t)getpid(), 0));
    for (size_t i = 0; !failure && i < COUNT_OF(NAMING_AN_OWNER); i++)
        failure = refuse_if(filter, NAMING_AN_OWNER[i].call,
                            SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, NAMING_AN_OWNER[i].request));
    return failure;
}

static int add_worker_rules(scmp_filter_ctx filter)
{
    int failure = add_each(filter, REFUSE, CHANGING_MODES, COUNT_OF(CHANGING_MODES));
    if (!failure)
        failure = add_each(filter, REFUSE, LEAVING_THE_GROUP, COUNT_OF(LEAVING_THE_GROUP));
    return failure ? failure : refuse_signals(filter);
}

static int add_command_rules(scmp_filter_ctx filter)
{
    int failure = add_each(filter, SCMP_ACT_NOTIFY, CHANGING_MODES, COUNT_OF(CHANGING_MODES));
    if (!failure)
        failure = add_each(filter, REFUSE, SHARING, COUNT_OF(SHARING));
    return failure || sandbox_scopes_signals() ? failure : refuse_signals(filter);
}

static int add_common_rules(scmp_filter_ctx filter)
{
    int failure = add_each(filter, REFUSE, REFUSED, COUNT_OF(REFUSED));
    if (!failure)
        failure =
            add_each(filter, SCMP_ACT_ERRNO(ENOTSUP), CHANGING_ATTRIBUTES, COUNT_OF(CHANGING_ATTRIBUTES));
    for (size_t i = 0; !failure && i < COUNT_OF(TOO_NEW); i++)
        failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), TOO_NEW[i], 0);
    /* NVIDIA's driver calls on a daemon that most machines lack, and is known to cope with its absence. */
    if (!failure)
        failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOENT), SCMP_SYS(connect), 0);
    if (!failure)
        failure = refuse_if(filter, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI));
    /* A limit on another process's time would end it. */
    if (!failure)
        failure = refuse_if(filter, SCMP_SYS(prlimit64), SCMP_A0(SCMP_CMP_NE, 0, 0));
    if (!failure)
        failure = refuse_sockets(filter, SCMP_SYS(socket));
    return failure ? failure : refuse_sockets(filter, SCMP_SYS(socketpair));
}

static bool confine(int (*add_own_rules)(scmp_filter_ctx), int *listener)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    errno = ENOSYS;
    if (!filter)
        return false;
    /* Before Linux 5.16 a filter also turns off store bypass, which slows every kernel. */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    int failure = add_common_rules(filter);
    if (!failure)
        failure = add_own_rules(filter);
    if (!failure)
        failure = seccomp_load(filter);
    if (!failure && listener)
        *listener = seccomp_notify_fd(filter);
    seccomp_release(filter);
    errno = -failure;
    return !failure;
}

bool sandbox_confine_calls(void)
{
    return confine(add_worker_rules, NULL);
}

int sandbox_confine_command_calls(void)
{
    int listener = -1;
    return confine(add_command_rules, &listener) ? listener : -1;
}
