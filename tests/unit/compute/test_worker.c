#include "puppet.h"

#include "base/random.h"
#include "base/units.h"
#include "compute/worker/shared.h"
#include "os/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((constructor)) static void use_private_caches(void)
{
    unsetenv("GRID_KERNEL_CACHE");
}

static struct worker *loaded_worker(void)
{
    struct worker *worker = puppet_start(scratch_folder(), NULL);
    ck_assert_int_eq(handle_answer(worker, NULL)->fault, FAULT_NONE);
    return worker;
}

static struct error await_death(struct worker *worker)
{
    struct error error;
    ck_assert(!handle_next(worker, &error).body);
    worker_stop(worker);
    return error;
}

TEST(queued_bulk_comes_back_in_order_and_outlives_the_worker)
{
    enum { COMMANDS = 400 };
    struct worker *worker = loaded_worker();
    struct random random = {1};
    struct buf *answers[COMMANDS];
    size_t sizes[COMMANDS];
    for (int i = 0; i < COMMANDS; i++) {
        sizes[i] = (size_t)random_below(&random, i % 40 ? 100 * KIB : 12 * MIB) * (i != 5);
        struct buf *bulk = buf_new(sizes[i]);
        memset(bulk->data, i, sizes[i]);
        handle_send(worker,
                    (struct work){.op = WORK_PACK, .step = ACT_INVERT, .answer_bytes = (int64_t)sizes[i]},
                    bulk);
    }
    for (int i = 0; i < COMMANDS; i++)
        handle_answer(worker, &answers[i]);
    worker_stop(worker);
    for (int i = 0; i < COMMANDS; i++) {
        ck_assert_uint_eq(buf_size(answers[i]), sizes[i]);
        ck_assert(!sizes[i] || (answers[i]->data[0] == (uint8_t)~i &&
                                !memcmp(answers[i]->data, answers[i]->data + 1, sizes[i] - 1)));
        buf_unref(answers[i]);
    }
}

TEST(a_command_larger_than_the_socket_gets_through)
{
    static double values[200000];
    struct worker *worker = loaded_worker();
    handle_send(worker, (struct work){.op = WORK_FEED, .values = values, .values_count = COUNT_OF(values)},
                NULL);
    ck_assert_int_eq(handle_answer(worker, NULL)->best_steps, COUNT_OF(values));
    worker_stop(worker);
}

static int64_t resident_bytes(int fd)
{
    struct stat status;
    ck_assert(!fstat(fd, &status));
    return status.st_blocks * 512;
}

TEST(shared_memory_is_reused_and_given_back)
{
    struct shared *shared = shared_create(0);
    int fd = dup(shared_fd(shared));
    struct buf *bufs[12];
    for (size_t i = 0; i < COUNT_OF(bufs); i++) {
        bufs[i] = shared_take(shared, 8 * MIB);
        memset(bufs[i]->data, 1, 8 * MIB);
    }
    int64_t peak = resident_bytes(fd), last_offset = shared_span(bufs[COUNT_OF(bufs) - 1]).offset;
    for (size_t i = 0; i < COUNT_OF(bufs); i++)
        buf_unref(bufs[i]);
    ck_assert_int_lt(resident_bytes(fd), peak);
    struct buf *again = shared_take(shared, 7 * MIB);
    ck_assert_int_eq(shared_span(again).offset, last_offset);
    ck_assert(ftruncate(fd, 0));
    shared_close(shared);
    ck_assert_int_le(resident_bytes(fd), 8 * MIB);
    buf_unref(again);
    ck_assert_int_eq(resident_bytes(fd), 0);
}

TEST(a_fault_has_no_bulk)
{
    struct worker *worker = loaded_worker();
    struct buf *bulk;
    handle_send(
        worker,
        (struct work){.op = WORK_EXPORT, .step = ACT_FAULT, .steps = FAULT_NOT_FINITE, .answer_bytes = 9},
        NULL);
    ck_assert(handle_answer(worker, &bulk)->fault == FAULT_NOT_FINITE && !bulk);
    worker_stop(worker);
}

TEST(a_crash_names_the_signal_and_the_last_of_much_output)
{
    struct worker *worker = loaded_worker();
    char *text = mem_format("%300000s\x1b[2J last words\n", "");
    handle_send(worker, (struct work){.op = WORK_INNER, .step = ACT_PRINT_AND_RAISE, .steps = SIGSEGV},
                buf_copy(text, strlen(text) + 1));
    struct error error = await_death(worker);
    ck_assert_msg(strstr(error.text, "SIGSEGV") && strstr(error.text, "last words"), "%s", error.text);
    ck_assert(!strchr(error.text, '\x1b'));
    free(text);
}

TEST(a_garbled_answer_ends_the_worker)
{
    struct worker *worker = loaded_worker();
    handle_send(worker, (struct work){.op = WORK_INNER, .step = ACT_GARBLE}, NULL);
    ck_assert(strstr(await_death(worker).text, "no answer"));
}

TEST(an_answer_too_large_to_share_ends_the_worker)
{
    struct worker *worker = loaded_worker();
    handle_send(worker, (struct work){.op = WORK_EXPORT, .answer_bytes = INT64_MAX}, NULL);
    ck_assert(strstr(await_death(worker).text, "no memory"));
}

TEST(a_long_command_shows_life_and_can_be_stopped)
{
    struct worker *worker = loaded_worker();
    pid_t pid = (pid_t)puppet_act(worker, ACT_PID, "", 0);
    handle_send(worker, (struct work){.op = WORK_INNER, .step = ACT_GET_ON}, NULL);
    struct error error;
    struct packet packet = handle_next(worker, &error);
    ck_assert_int_eq(packet.header.type, MSG_WORK_ALIVE);
    packet_unref(&packet);
    worker_stop(worker);
    while (!kill(pid, 0))
        usleep(1000);
}

TEST(a_busy_worker_dies_with_its_node)
{
    int ends[2];
    pid_t pid = 0;
    const char *cache = scratch_folder();
    ck_assert(!pipe(ends) && !prctl(PR_SET_CHILD_SUBREAPER, 1));
    pid_t node = fork();
    if (!node) {
        struct worker *worker = puppet_start(cache, NULL);
        struct error error;
        handle_answer(worker, NULL);
        pid = (pid_t)puppet_act(worker, ACT_PID, "", 0);
        handle_send(worker, (struct work){.op = WORK_INNER, .step = ACT_GET_ON}, NULL);
        handle_next(worker, &error);
        _exit(!files_write(ends[1], &pid, sizeof pid));
    }
    int status;
    ck_assert(files_read(ends[0], &pid, sizeof pid) == sizeof pid && waitpid(node, NULL, 0) == node);
    ck_assert(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

TEST(a_worker_inherits_no_descriptors_group_or_blocked_signals)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGVTALRM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    int stray = fcntl(STDERR_FILENO, F_DUPFD, 100);
    struct worker *worker = loaded_worker();
    pid_t pid = (pid_t)puppet_act(worker, ACT_PID, "", 0);
    ck_assert_int_eq(puppet_act(worker, ACT_USE_DESCRIPTOR, "", stray), EBADF);
    ck_assert_int_eq(getpgid(pid), pid);
    ck_assert_int_ge(getpriority(PRIO_PROCESS, (id_t)pid), min64(getpriority(PRIO_PROCESS, 0) + 1, 19));
    ck_assert(!kill(pid, SIGTERM) && puppet_act(worker, ACT_PID, "", 0) == pid);
    ck_assert(!kill(pid, SIGVTALRM) && strstr(await_death(worker).text, "SIGVTALRM"));
}

TEST(a_worker_outlasts_warnings_and_passes_its_time_limit_on)
{
    sigset_t warnings = signals_warnings();
    sigprocmask(SIG_BLOCK, &warnings, NULL);
    struct worker *worker = loaded_worker();
    pid_t pid = (pid_t)puppet_act(worker, ACT_PID, "", 0);
    ck_assert(!kill(pid, SIGUSR1) && !kill(pid, SIGUSR2) && !kill(pid, SIGXCPU));
    while (!signals_take(&warnings, MILLISECOND))
        ck_assert_int_eq(puppet_act(worker, ACT_PID, "", 0), pid);
    worker_stop(worker);
}

/* Runs a test of this program from a descriptor, after the program's file has been replaced. */
TEST(a_worker_starts_after_an_upgrade_has_replaced_the_program)
{
    char *script = mem_format("cd '%s' && cp /proc/%d/exe program && exec 9< program && "
                              "echo upgrade > new && mv new program && "
                              "CK_RUN_CASE=a_fault_has_no_bulk CK_VERBOSITY=normal /proc/self/fd/9 > log && "
                              "grep -q 'Checks: 1, Failures: 0' log",
                              scratch_folder(), getpid());
    ck_assert_int_eq(system(script), 0);
    free(script);
}

TEST(yielding_lowers_every_thread)
{
    struct worker *worker = loaded_worker();
    ck_assert_int_eq(puppet_act(worker, ACT_START_THREAD, "", 0), 0);
    char *pattern = mem_format("/proc/%d/task/*", (int)puppet_act(worker, ACT_PID, "", 0));
    glob_t threads;
    worker_yield(worker);
    ck_assert(!glob(pattern, 0, NULL, &threads) && threads.gl_pathc >= 2);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        ck_assert_int_eq(sched_getscheduler((pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10)),
                         SCHED_IDLE);
    globfree(&threads);
    free(pattern);
    worker_stop(worker);
}

TEST(a_device_that_cannot_be_opened_is_unfit)
{
    struct error error;
    struct worker *worker = worker_start(&(struct worker_options){.cache_dir = scratch_folder()},
                                         &(struct device){.index = 1}, &error);
    for (int op = WORK_LOAD; op <= WORK_OWN; op++) {
        handle_send(worker, (struct work){.op = op}, NULL);
        const struct work_done *done = handle_answer(worker, NULL);
        ck_assert(done->fault == FAULT_UNFIT && !strcmp(done->text, "no such device"));
    }
    worker_stop(worker);
}

TEST(listing_gives_the_devices_or_the_engines_error)
{
    struct worker_options options = {.cache_dir = scratch_folder(), .threads = 3};
    struct pool pool = {0};
    struct device *devices;
    size_t count;
    struct error error;
    ck_assert(one_shot_list_devices(&options, &pool, &devices, &count, &error));
    ck_assert(count == 1 && devices[0].threads == 3 && !strcmp(devices[0].name, PUPPET_DEVICE_NAME));
    options.threads = -1;
    ck_assert(!one_shot_list_devices(&options, &pool, &devices, &count, &error));
    ck_assert(error.code == EXIT_BAD_INPUT && !strcmp(error.text, "no threads"));
    pool_free(&pool);
}

TEST(checking_gives_the_report_or_the_compilers_error)
{
    struct worker_options options = {.cache_dir = scratch_folder()};
    struct buf *bad = buf_copy("bad kernel", sizeof "bad kernel");
    struct pool pool = {0};
    struct check_result result;
    struct error error;
    ck_assert(one_shot_check(&options, NULL, -1, &pool, &result, &error) &&
              strstr(result.warnings, PUPPET_REPORT));
    ck_assert(!one_shot_check(&options, bad, -1, &pool, &result, &error));
    ck_assert(error.code == EXIT_BAD_INPUT && !strcmp(error.text, "bad kernel"));
    buf_unref(bad);
    pool_free(&pool);
}

static void load_again(struct worker *worker)
{
    handle_send(worker, (struct work){.op = WORK_LOAD}, NULL);
    handle_answer(worker, NULL);
}

static void compile(struct worker *worker, const char *command)
{
    handle_send(worker, (struct work){.op = WORK_LOAD, .step = ACT_RUN},
                buf_copy(command, strlen(command) + 1));
    ck_assert_int_eq(handle_answer(worker, NULL)->updates, 0);
}

static bool is_cached(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "device-0/%s", name);
    return !access(scratch_file(path).path, F_OK);
}

TEST(damaged_code_is_deleted_from_the_cache_and_sound_code_stays)
{
    struct worker *worker = loaded_worker();
    compile(worker, "echo a > sound.so; echo b > flipped.so; echo c > tuning");
    scratch_write("device-0/flipped.so", "B\n");
    scratch_write("device-0/torn.bc", "");
    load_again(worker);
    ck_assert(is_cached("sound.so") && is_cached("tuning") && !is_cached("flipped.so") &&
              !is_cached("torn.bc"));
    compile(worker, "echo d > flipped.so");
    load_again(worker);
    ck_assert(is_cached("flipped.so"));
    ck_assert(!truncate(scratch_file("device-0/tuning").path, GIB));
    load_again(worker);
    ck_assert(!is_cached("tuning") && !is_cached("sound.so"));
    worker_stop(worker);
}

TEST(a_shared_cache_is_used_by_one_load_at_a_time)
{
    setenv("GRID_KERNEL_CACHE", scratch_folder(), 1);
    int lock = open(scratch_file("lock").path, O_RDWR | O_CREAT, 0600);
    ck_assert(!flock(lock, LOCK_EX));
    struct worker *worker = puppet_start(NULL, NULL);
    struct error error;
    struct packet packet = handle_next(worker, &error);
    ck_assert_int_eq(packet.header.type, MSG_WORK_ALIVE);
    packet_unref(&packet);
    close(lock);
    ck_assert_int_eq(handle_answer(worker, NULL)->fault, FAULT_NONE);
    worker_stop(worker);
}
