/* Each refusal is tried twice: first with the sandbox off, to show that the attempt would succeed. */
#include "compute/sandbox/sandbox.h"
#include "puppet.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OPEN, CONFINED, MODES };

static bool has_landlock(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
}

/* Where the kernel has no Landlock, the worker must say so instead. */
static struct worker *start_in(int mode, const char *key_path)
{
    setenv("GRID_SANDBOX", mode == OPEN ? "off" : "", 1);
    struct worker *worker = puppet_start(scratch_file("cache").path, key_path);
    const char *warning = handle_answer(worker, NULL)->text;
    if (mode == OPEN)
        ck_assert(strstr(warning, "GRID_SANDBOX"));
    else
        ck_assert_msg(has_landlock() ? !*warning : strstr(warning, "Landlock") != NULL, "%s", warning);
    return worker;
}

static int file_refusal(int mode)
{
    return mode == CONFINED && has_landlock() ? EACCES : 0;
}

static int call_refusal(int mode)
{
    return mode == CONFINED ? EPERM : 0;
}

TEST_ROUNDS(no_files_beyond_the_cache, MODES)
{
    scratch_write("diary", "private");
    struct worker *worker = start_in(_i, NULL);
    ck_assert_int_eq(puppet_act(worker, ACT_READ, scratch_file("diary").path, 0), file_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_WRITE, scratch_file("diary").path, 0), file_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_WRITE, scratch_file("cache/beside").path, 0), file_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_CHMOD, scratch_file("diary").path, 0), call_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_RUN, "cat ../../diary", 0) != 0, file_refusal(_i) != 0);
    ck_assert_int_eq(puppet_act(worker, ACT_RUN, "mkdir a && ld --version > a/b && mv a/b a/c && rm -r a", 0),
                     0);
    worker_stop(worker);
}

TEST_ROUNDS(no_key_even_among_files_that_may_be_read, MODES)
{
    ck_assert(files_make_folder(scratch_file("driver/etc").path));
    scratch_write("driver/etc/key", "secret");
    scratch_write("driver/etc/settings", "public");
    ck_assert(!symlink("etc/key", scratch_file("driver/link").path));
    setenv("GRID_SANDBOX_READ", scratch_file("driver").path, 1);
    struct worker *worker = start_in(_i, scratch_file("driver/link").path);
    ck_assert_int_eq(puppet_act(worker, ACT_READ, scratch_file("driver/etc/key").path, 0), file_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_READ, scratch_file("driver/link").path, 0), file_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_READ, scratch_file("driver/etc/settings").path, 0), 0);
    worker_stop(worker);
}

/* The last round names the driver without its folder. */
TEST_ROUNDS(a_driver_under_another_prefix_gets_its_folders_and_no_others, MODES + 1)
{
    int mode = _i == OPEN ? OPEN : CONFINED;
    const char *folders[] = {"vendors", "home/lib/x86_64-linux-gnu", "home/share/pocl", "home/share/mail"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        ck_assert(files_make_folder(scratch_file(folders[i]).path));
    const char *files[] = {"home/lib/x86_64-linux-gnu/driver.so", "home/share/pocl/kernel.h",
                           "home/share/mail/letter", "home/diary"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        scratch_write(files[i], "");
    char *line = mem_format("%s\n", _i == MODES ? "driver.so" : scratch_file(files[0]).path);
    if (_i == MODES)
        setenv("LD_LIBRARY_PATH", scratch_file(folders[1]).path, 1);
    scratch_write("vendors/driver.icd", line);
    free(line);
    setenv("OCL_ICD_VENDORS", scratch_file("vendors").path, 1);
    struct worker *worker = start_in(mode, NULL);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        ck_assert_int_eq(puppet_act(worker, ACT_READ, scratch_file(files[i]).path, 0),
                         i < 2 ? 0 : file_refusal(mode));
    worker_stop(worker);
}

TEST(nvidias_module_is_loaded_before_the_sandbox)
{
    scratch_write("nvidia-modprobe", "#!/bin/sh\necho \"$@\" >\"$0.out\"\n");
    ck_assert(!chmod(scratch_file("nvidia-modprobe").path, S_IRWXU));
    setenv("PATH", scratch_folder(), 1);
    worker_stop(start_in(CONFINED, NULL));
    char arguments[16] = "";
    int fd = open(scratch_file("nvidia-modprobe.out").path, O_RDONLY);
    files_read(fd, arguments, sizeof arguments - 1);
    files_close(fd);
    ck_assert_str_eq(arguments, "-u -c 0\n");
}

TEST_ROUNDS(no_hold_on_the_node, MODES)
{
    struct worker *worker = start_in(_i, NULL);
    char *environment = mem_format("/proc/%d/environ", getpid());
    ck_assert_int_eq(puppet_act(worker, ACT_SIGNAL_PARENT, "", 0), call_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_MAKE_PARENT_OWNER, "", 0), call_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_READ_PARENTS_LIMIT, "", 0), call_refusal(_i));
    if (_i == OPEN || has_landlock())
        ck_assert_int_eq(puppet_act(worker, ACT_READ, environment, 0), file_refusal(_i));
    free(environment);
    char *command_line = mem_format("/proc/%d/cmdline", getpid());
    ck_assert_int_eq(puppet_act(worker, ACT_READ, command_line, 0), file_refusal(_i));
    ck_assert_int_eq(puppet_act(worker, ACT_READ, "/proc/self/maps", 0), 0);
    ck_assert_int_eq(puppet_act(worker, ACT_READ, "/proc/cpuinfo", 0), 0);
    free(command_line);
    worker_stop(worker);
}

/* In a /dev of this process's own, where a plain file stands for the device. That takes root. */
TEST_ROUNDS(a_command_opens_gpus_only_if_it_has_some, 2)
{
    if (!has_landlock() || unshare(CLONE_NEWNS))
        return;
    ck_assert(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) && !mount("none", "/dev", "tmpfs", 0, NULL));
    files_close(open("/dev/nvidia0", O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR));
    pid_t command = fork();
    if (!command) {
        struct sandbox_policy policy = {.key_path = "", .state_path = ""};
        if (sandbox_enter_command((const char *[]){NULL}, _i, &policy, &(struct error){0}) < 0)
            _exit(ENOSYS);
        _exit(open("/dev/nvidia0", O_RDWR) < 0 ? errno : 0);
    }
    int status;
    ck_assert(waitpid(command, &status, 0) == command && WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), _i ? 0 : EACCES);
}

static void open_server(int family, int type, void *address, socklen_t size)
{
    int fd = socket(family, type, 0);
    ck_assert(!bind(fd, address, size) && !getsockname(fd, address, &size));
    ck_assert(type == SOCK_DGRAM || !listen(fd, 1));
}

TEST_ROUNDS(no_network_and_no_local_sockets, MODES)
{
    struct worker *worker = start_in(_i, NULL);
    for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
        const char *name = type == SOCK_STREAM ? "tcp" : "udp";
        struct sockaddr_in port = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
        struct sockaddr_un file = {AF_UNIX};
        snprintf(file.sun_path, sizeof file.sun_path, "%s", scratch_file(name).path);
        open_server(AF_INET, type, &port, sizeof port);
        open_server(AF_UNIX, type, &file, sizeof file);
        ck_assert_int_eq(puppet_act(worker, ACT_REACH_PORT, name, ntohs(port.sin_port)), call_refusal(_i));
        ck_assert_int_eq(puppet_act(worker, ACT_REACH_SOCKET_FILE, file.sun_path, type),
                         _i == CONFINED && type == SOCK_STREAM ? ENOENT : call_refusal(_i));
    }
    worker_stop(worker);
}

TEST(a_kernel_without_landlock_or_seccomp_gets_a_warning_and_a_worker)
{
    scmp_filter_ctx old_kernel = seccomp_init(SCMP_ACT_ALLOW);
    ck_assert(!seccomp_rule_add(old_kernel, SCMP_ACT_ERRNO(ENOSYS), SYS_landlock_create_ruleset, 0));
    ck_assert(!seccomp_rule_add(old_kernel, SCMP_ACT_ERRNO(ENOSYS), SYS_seccomp, 0));
    ck_assert(!seccomp_rule_add(old_kernel, SCMP_ACT_ERRNO(EINVAL), SYS_prctl, 1,
                                SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP, 0)));
    ck_assert(!seccomp_load(old_kernel));
    seccomp_release(old_kernel);
    struct worker *worker = puppet_start(scratch_folder(), NULL);
    const struct work_done *done = handle_answer(worker, NULL);
    ck_assert_msg(!done->fault && strstr(done->text, "Landlock") && strstr(done->text, "seccomp"), "%s",
                  done->text);
    worker_stop(worker);
}
