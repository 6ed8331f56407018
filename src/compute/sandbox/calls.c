/* Which system calls a worker may not make. It is a list of refusals, as closed drivers use calls that nobody
 * can list in advance. */
#include "compute/sandbox/sandbox.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define REFUSE SCMP_ACT_ERRNO(EPERM)

enum { SOCKET_TYPE_MASK = 0xf, FCHMODAT2_NUMBER = 452 }; /* too new for libseccomp 2.5 to know by name */

// clang-format off
static const char *const REFUSED[] = {
    /* The network; io_uring would make calls that this filter never sees. */
    "accept", "accept4", "io_uring_setup",
    /* Other processes. A child that left the process group would outlive the worker. */
    "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "pidfd_send_signal", "tkill",
    "setsid", "setpgid",
    /* Changes to files that Landlock does not govern. */
    "chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat", "truncate", "setxattr",
    "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr", "open_by_handle_at",
    /* The user's keyrings, and parts of the kernel that no driver needs. */
    "add_key", "request_key", "keyctl", "bpf", "perf_event_open", "userfaultfd", "mount", "unshare", "setns",
};
// clang-format on

/* Their first argument is a process, which must be this one. */
static const char *const SIGNALLING[] = {"kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"};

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

/* Returns 0 or a negated errno, as libseccomp does. */
static int add_rules(scmp_filter_ctx filter)
{
    int failure = 0;
    for (size_t i = 0; !failure && i < COUNT_OF(REFUSED); i++)
        failure = seccomp_rule_add(filter, REFUSE, seccomp_syscall_resolve_name(REFUSED[i]), 0);
    for (size_t i = 0; !failure && i < COUNT_OF(SIGNALLING); i++)
        failure = refuse_if(filter, seccomp_syscall_resolve_name(SIGNALLING[i]),
                            SCMP_A0(SCMP_CMP_NE, (scmp_datum_t)getpid(), 0));
    /* NVIDIA's driver calls on a daemon that most machines lack, and is known to cope with its absence. */
    if (!failure)
        failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOENT), SCMP_SYS(connect), 0);
    if (!failure)
        failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), FCHMODAT2_NUMBER, 0);
    if (!failure)
        failure = refuse_if(filter, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI));
    if (!failure)
        failure = refuse_sockets(filter, SCMP_SYS(socket));
    return failure ? failure : refuse_sockets(filter, SCMP_SYS(socketpair));
}

bool sandbox_confine_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    errno = ENOSYS;
    if (!filter)
        return false;
    /* Before Linux 5.16 a filter also turns off store bypass, which slows every kernel. */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    int failure = add_rules(filter);
    if (!failure)
        failure = seccomp_load(filter);
    seccomp_release(filter);
    errno = -failure;
    return !failure;
}
