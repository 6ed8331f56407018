/* Which state folder a command gets, on machines that share one home folder. */
#include "scratch.h"

#include "base/random.h"
#include "store/file_header.h"
#include "store/state_folder.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct host PC1 = {.name = "pc1", .machine_id = "1", .card = "a", .boot_id = ""};
static const struct host PC2 = {.name = "pc2", .machine_id = "2", .card = "b", .boot_id = ""};
static const struct host CLONE = {.name = "pc2", .machine_id = "1", .card = "b", .boot_id = ""};
static const struct host RENAMED = {.name = "pc1-wifi", .machine_id = "1", .card = "a", .boot_id = ""};

static struct pool pool;
static struct error error;

static struct folder_request request_of(struct host host, const uint64_t *labels, size_t count,
                                        size_t job_labels)
{
    setenv("XDG_STATE_HOME", scratch_folder(), 1);
    return (struct folder_request){
        .host = host,
        .labels = {.at = pool_copy(&pool, labels, count, sizeof *labels), .count = count},
        .job_labels = job_labels};
}

static struct folder_request server(struct host host, uint64_t grid)
{
    uint64_t labels[] = {label_of(LABEL_JOIN, grid), label_of(LABEL_OLD_SERVER, 0),
                         label_of(LABEL_OLD_FOLDER, 0)};
    return request_of(host, labels, COUNT_OF(labels), 0);
}

static struct folder_request job(struct host host, uint64_t identity, const char *file)
{
    uint64_t labels[] = {label_of(LABEL_JOB, identity), label_of(LABEL_JOB_FILE, hash_text(file)),
                         label_of(LABEL_OLD_JOB_NAME, hash_text(file))};
    return request_of(host, labels, COUNT_OF(labels), 1);
}

static struct folder_request named(struct host host)
{
    return (struct folder_request){.path = pool_text(&pool, scratch_file("state").path), .host = host};
}

/* Without the lock's file, the next claim locks another, as on a machine that this lock does not reach. */
static struct state_folder hold(struct folder_request request)
{
    struct state_folder folder;
    ck_assert_msg(state_folder_claim(&folder, &request, &error), "%s", error.text);
    if (host_differences(&request.host, &PC1))
        ck_assert(!unlink(pool_format(&pool, "%s/lock", folder.path)));
    return folder;
}

/* The N of the node-N that it gets. */
static int64_t visit(struct folder_request request)
{
    struct state_folder folder = hold(request);
    int64_t number = files_number_after(basename(folder.path), "node-");
    state_folder_release(&folder);
    return number;
}

TEST(a_command_finds_its_folder_whichever_others_are_free)
{
    for (int round = 0; round < 2; round++) {
        ck_assert_int_eq(visit(server(PC1, 1)), 1);
        ck_assert_int_eq(visit(job(PC1, 1, "heat")), 2);
        ck_assert_int_eq(visit(server(PC1, 2)), 3);
        ck_assert_int_eq(visit(job(PC1, 2, "wave")), 4);
    }
    ck_assert_int_eq(visit(job(PC1, 3, "wave")), 4);
    ck_assert_int_eq(visit(job(PC1, 2, "moved")), 4);
}

TEST(each_run_of_a_sweep_finds_its_own_folder)
{
    struct state_folder first = hold(job(PC1, 1, "heat"));
    ck_assert_int_eq(visit(job(PC1, 2, "heat")), 2);
    struct state_folder twin = hold(job(PC1, 1, "other"));
    ck_assert_pstr_eq(twin.passed_over, first.path);
    state_folder_release(&twin);
    state_folder_release(&first);
    ck_assert_int_eq(visit(job(PC1, 2, "heat")), 2);
}

TEST(each_machine_keeps_its_own_folder_even_under_a_new_name)
{
    ck_assert_int_eq(visit(server(PC1, 1)), 1);
    ck_assert_int_eq(visit(server(CLONE, 1)), 2);
    ck_assert_int_eq(
        visit(server((struct host){.name = "pc3", .machine_id = "", .card = "c", .boot_id = ""}, 1)), 3);
    ck_assert_int_eq(
        visit(server((struct host){.name = "pc4", .machine_id = "", .card = "d", .boot_id = ""}, 1)), 4);
    ck_assert_int_eq(visit(server(RENAMED, 1)), 1);
    ck_assert_int_eq(visit(server(CLONE, 1)), 2);
}

TEST(machines_that_differ_only_in_name_never_share_a_folder)
{
    struct state_folder held = hold(server(RENAMED, 1));
    ck_assert_int_eq(visit(server(PC1, 1)), 2);
    state_folder_release(&held);
    ck_assert_int_eq(visit(server(PC1, 1)), 2);
    ck_assert_int_eq(visit(server(RENAMED, 1)), 1);
}

TEST(a_job_follows_its_user_to_another_machine_but_an_edited_one_stays)
{
    ck_assert_int_eq(visit(job(PC1, 1, "heat")), 1);
    ck_assert_int_eq(visit(job(PC2, 2, "heat")), 2);
    ck_assert_int_eq(visit(job(PC2, 1, "heat")), 1);
}

TEST(many_jobs_share_a_few_folders_and_each_finds_its_own)
{
    int64_t numbers[20];
    for (uint64_t n = 0; n < COUNT_OF(numbers); n++) {
        numbers[n] = visit(job(PC1, n, pool_format(&pool, "%d", (int)n)));
        ck_assert_int_le(numbers[n], 8);
    }
    for (uint64_t n = 0; n < COUNT_OF(numbers); n++)
        ck_assert_int_eq(visit(job(PC1, n, "moved")), numbers[n]);
}

TEST(a_named_folder_is_refused_while_another_machine_uses_it)
{
    struct state_folder held = hold(named(PC2)), second;
    struct folder_request request = named(PC1);
    ck_assert(!state_folder_claim(&second, &request, &error));
    ck_assert(error.code == EXIT_BAD_INPUT && strstr(error.text, "in use") && strstr(error.text, "on pc2"));
    ck_assert(!lease_is_lost(held.lease));
    uint64_t identity = held.identity;
    state_folder_release(&held);
    second = hold(request);
    ck_assert(second.identity == identity);
    state_folder_release(&second);
}

TEST(a_twin_that_differs_only_in_its_boot_is_refused_too)
{
    struct folder_request request = named(PC2);
    struct state_folder held = hold(request);
    request.host.boot_id = "other";
    ck_assert(!state_folder_claim(&(struct state_folder){0}, &request, &error) &&
              strstr(error.text, "in use"));
    state_folder_release(&held);
}

TEST(a_crash_on_another_machine_locks_nobody_out)
{
    int status;
    struct folder_request request = named(PC2);
    if (!fork())
        _exit(!state_folder_claim(&(struct state_folder){0}, &request, &error));
    ck_assert(wait(&status) > 0 && !status);
    ck_assert(lease_look(request.path, &pool).terms->pid);
    struct state_folder folder = hold(named(PC1));
    ck_assert_str_eq(lease_look(request.path, &pool).terms->host.name, "pc1");
    state_folder_release(&folder);
}

TEST(of_the_takers_of_a_lease_only_the_first_gets_it)
{
    const struct lease_terms terms = {.pid = 1};
    struct lease_view stale = lease_look(scratch_folder(), &pool);
    struct lease *first = lease_take(scratch_folder(), &stale, &terms);
    ck_assert(first && !lease_take(scratch_folder(), &stale, &terms));
    lease_give_up(first);
    ck_assert(!lease_take(scratch_folder(), &stale, &terms));
}

#define NOTED_FIELDS(X) \
    X(2, ID, identity)  \
    X(7, TEXT, name)    \
    X(60, ID, origin)
CODEC_STRUCT(noted, NOTED_FIELDS);
CODEC_DEFINE(noted, NOTED_FIELDS);

/* As a release without leases left it. Its identity is its number, and it knows the job of folder 1. */
static void make_old_folder(int number)
{
    const char *path = pool_format(&pool, "%s/gridnode/node-%d/store", scratch_folder(), number);
    ck_assert(files_make_folder(path));
    int files = open(path, O_RDONLY), note = openat(files, "note-job-1", O_WRONLY | O_CREAT, 0600);
    struct buf *record =
        codec_encode(&noted_codec, &(struct noted){.identity = 5, .name = "heat", .origin = 1});
    ck_assert(identity_write(files, (uint64_t)number));
    ck_assert(file_header_write(note, "note-job-1", (struct bytes){record->data, record->size}));
    buf_unref(record);
    ck_assert(!close(note) && !close(files));
}

TEST(old_folders_go_to_the_commands_that_left_them_and_to_one_machine_each)
{
    make_old_folder(1);
    make_old_folder(2);
    ck_assert_int_eq(visit(job(PC1, 6, "wave")), 3);
    ck_assert_int_eq(visit(server(PC2, 1)), 2);
    ck_assert_int_eq(visit(job(PC1, 5, "moved")), 1);
    ck_assert_int_eq(visit(job(PC1, 7, "heat")), 1);
    ck_assert_int_eq(
        visit(server((struct host){.name = "pc3", .machine_id = "3", .card = "c", .boot_id = ""}, 1)), 4);
    ck_assert_int_eq(visit(server(PC1, 1)), 1);
    ck_assert_int_eq(visit(server(PC1, 2)), 5);
}
