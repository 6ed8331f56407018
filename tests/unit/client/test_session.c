/* Whole sessions against the mock grid. */
#include "expect.h"

#include "field/npy.h"

#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

TEST(a_session_writes_every_kind_of_result)
{
    struct mock *mock = mock_start();
    mock->laters = 3;
    run_job(mock, FULL_JOB, NULL);
    expect_full_results(23);
    ck_assert(mock->fetched);
    ck_assert_int_eq(mock->fetched_to, 24);
    ck_assert_mem_eq(load_text("out/u.png"), "\x89PNG", 4);
    ck_assert_has(load_text("out/drift.xdmf"), "Dimensions=\"10 1 14 3\">back.00000022.npy<");
    ck_assert_has(load_text("out/drift.xdmf"), "Dimensions=\"19 50 61\">u.npy<");

    json_t *summary = json_load_file("out/summary.json", 0, NULL);
    json_int_t steps, rollbacks, moved, updates;
    double seconds;
    ck_assert(json_unpack(summary, "{sI sI sf s{sI} s[{sI}]}", "steps", &steps, "rollbacks", &rollbacks,
                          "stepping_seconds", &seconds, "bytes", "moved", &moved, "nodes", "cell_updates",
                          &updates) == 0);
    ck_assert(steps == 23 && rollbacks == 2 && seconds == 1.5 && moved == 2 && updates == 3000000000);
    json_decref(summary);
    mock_stop(mock);
}

TEST(input_arrives_as_chunks_even_after_a_refusal)
{
    struct mock *mock = mock_start();
    int64_t shape[] = {70, 101, 83, 2};
    char header[NPY_HEADER_BYTES];
    npy_format_header(TYPE_F32, shape, 4, header);
    FILE *file = fopen("in.npy", "wb");
    fwrite(header, sizeof header, 1, file);
    for (int64_t n = 0; n < shape[0] * shape[1] * shape[2] * 2; n++) {
        float value =
            (float)mock_value(1, n % 2, (int64_t[]){n / 2 / 83 / 101, n / 2 / 83 % 101, n / 2 % 83}, 0);
        fwrite(&value, sizeof value, 1, file);
    }
    fclose(file);
    mock->refuses_put = true;
    run_job(mock,
            "{steps: 1, fields: {a: {}, b: {from: in.npy, components: 2, type: f64}}, source: 'STAGE(update) "
            "{}'}",
            NULL);
    ck_assert_int_gt(mock->input_blocks, 100);
    ck_assert_int_eq(mock->wrong_inputs, 0);
    expect_array("out/b.npy", 1, 1, (struct selection){{0}, {1, 1, 1}, {70, 101, 83}, 2});
    mock_stop(mock);
}

TEST(fields_of_one_and_two_axes_keep_their_shape)
{
    struct mock *mock = mock_start();
    const char *job = "{shape: [100003], steps: 2, type: i8, fields: {u: {}}, source: 'STAGE(update) {}'}";
    run_job(mock, job, NULL);
    expect_array("out/u.npy", 0, 2, (struct selection){{0}, {1, 1, 1}, {0, 0, 100003}});
    ck_assert(rename("out", "first") == 0);
    run_job(mock, job, "shape=[33, 3001]");
    expect_array("out/u.npy", 0, 2, (struct selection){{0}, {1, 1, 1}, {0, 33, 3001}});
    mock_stop(mock);
}

TEST(results_survive_the_death_of_the_root)
{
    struct mock *mock = mock_start();
    mock->root_dies_at = 12;
    run_job(mock, FULL_JOB, NULL);
    ck_assert_int_eq(mock->root, 1);
    expect_full_results(23);
    mock_stop(mock);
}

TEST_ROUNDS(another_copy_stands_in_for_a_holder_that_dies_damages_or_freezes, 3)
{
    struct mock *mock = mock_start();
    mock->dies_at_get[1] = _i == 0 ? 9 : 0;
    mock->damages[1] = _i == 1;
    if (_i == 2)
        kill(mock->pids[1], SIGSTOP);
    run_job(mock, FULL_JOB, NULL);
    expect_full_results(23);
    mock_stop(mock);
}

TEST(an_interrupt_pauses_and_the_same_command_carries_on_past_a_torn_row)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    options.is_own_node = true;
    options.interrupt_fd = mock->interrupt_fd;
    mock->hold_at = 13;
    ck_assert(!try_job(&options, FULL_JOB, NULL, &error));
    ck_assert_int_eq(error.code, EXIT_INTERRUPTED);
    ck_assert_has(error.text, "paused at step 13");
    ck_assert_int_eq(mock->state, JOB_PAUSED);
    ck_assert(!exists("out/u.npy") && !exists("out/summary.json"));

    FILE *rows = fopen("out/monitor.csv", "a");
    fputs("12,0.5", rows);
    fclose(rows);
    mock->hold_at = 0;
    mock->step = 2; /* rolled back */
    run_job(mock, FULL_JOB, NULL);
    expect_full_results(23);
    mock_stop(mock);
}

TEST(detaching_or_abandoning_pauses_nothing)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    mock->hold_at = 6;
    options.interrupt_fd = mock->interrupt_fd;
    ck_assert(!try_job(&options, FULL_JOB, NULL, &error));
    ck_assert_has(error.text, "gridctl fetch 7");
    options = options_for(mock);
    options.is_own_node = true;
    options.abandon_fd = mock->interrupt_fd;
    ck_assert(!try_job(&options, FULL_JOB, NULL, &error));
    ck_assert_int_eq(error.code, EXIT_INTERRUPTED);
    ck_assert_int_eq(mock->state, JOB_RUNNING);
    mock_stop(mock);
}

TEST(more_steps_extend_the_files_without_what_the_grid_has_dropped)
{
    struct mock *mock = mock_start();
    run_job(mock, FULL_JOB, NULL);
    mock->dropped_before = 24;
    run_job(mock, FULL_JOB, "steps=41");
    expect_full_results(41);
    mock_stop(mock);
}

TEST_ROUNDS(a_monitor_with_an_edited_value_is_set_aside_and_written_again, 2)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    options.is_own_node = true;
    options.interrupt_fd = mock->interrupt_fd;
    mock->hold_at = _i ? 13 : 0;
    ck_assert(try_job(&options, FULL_JOB, NULL, &error) == !_i);
    char *rows = mem_text(load_text("out/monitor.csv")), *digit = strstr(rows, "\n12,") - 1;
    *digit = *digit == '7' ? '8' : '7';
    save_text("out/monitor.csv", rows);
    mock->hold_at = 0;
    run_job(mock, FULL_JOB, NULL);
    expect_full_results(23);
    ck_assert_str_eq(load_text("out/monitor.csv.old"), rows);
    run_job(mock, FULL_JOB, "steps=41");
    ck_assert(!exists("out/monitor.csv.old.2"));
    free(rows);
    mock_stop(mock);
}

TEST(an_early_end_leaves_a_longer_run_as_it_is)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    run_job(mock, FULL_JOB, NULL);
    mock->ends_at = 20;
    ck_assert(!try_job(&options, FULL_JOB, "steps=40", &error));
    ck_assert_int_eq(error.code, EXIT_BAD_INPUT);
    ck_assert_has(error.text, "up to step 23, and it would now end at step 20");
    expect_full_results(23);
    mock_stop(mock);
}

TEST(a_full_disk_leaves_no_array_and_loses_nothing)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    struct rlimit usual;
    signal(SIGXFSZ, SIG_IGN);
    ck_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
    bool ok = try_job(&options, FULL_JOB, NULL, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert(!ok && mock->fetched_to <= 10 && !exists("out/f.00000010.npy"));
    ck_assert_has(error.text, "cannot write out/f.00000010.npy");
    run_job(mock, FULL_JOB, NULL);
    expect_full_results(23);
    mock_stop(mock);
}

TEST(fetching_to_a_fresh_folder_gets_what_the_grid_still_has_but_no_summary)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    run_job(mock, FULL_JOB, NULL);
    ck_assert(rename("out", "first") == 0);
    mock->dropped_before = 15;
    struct session *session = session_open(&options, &error);
    session_attach(session, (struct job_ref){.id = MOCK_JOB_ID});
    ck_assert(!session_follow(session, SESSION_UNTIL_ENDED, &error));
    session_close(session);
    ck_assert_has(error.text, "lacks outputs");
    ck_assert(exists("out/u.npy") && exists("out/u.00000020.npy") && !exists("out/u.00000010.npy"));
    ck_assert(!exists("out/summary.json"));
    ck_assert_has(load_text("out/monitor.csv"), "step,total,t\n16,");

    mock->dropped_before = 0;
    run_job(mock, FULL_JOB, NULL);
    expect_full_results(23);
    ck_assert(exists("out/monitor.csv.old") && exists("out/pair.npy.old"));
    mock_stop(mock);
}

TEST_ROUNDS(a_fetch_keeps_suspect_results_that_nothing_would_compute_again, 3)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    run_job(mock, FULL_JOB, NULL);
    mock->state = (enum job_state[]){JOB_DONE, JOB_FAILED, JOB_CANCELLED}[_i];
    mock->is_spoiled = true;
    struct session *session = session_open(&options, &error);
    session_attach(session, (struct job_ref){.id = MOCK_JOB_ID});
    ck_assert(!session_follow(session, SESSION_UNTIL_ENDED, &error));
    session_close(session);
    ck_assert_has(error.text, "may be wrong too");
    expect_full_results(23);
    mock_stop(mock);
}

TEST(so_does_one_that_is_under_way_when_the_device_is_caught)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    run_job(mock, FULL_JOB, NULL);
    ck_assert(unlink("out/u.npy") == 0);
    mock->is_spoiled_by_get = true;
    struct session *session = session_open(&options, &error);
    session_attach(session, (struct job_ref){.id = MOCK_JOB_ID});
    ck_assert(!session_follow(session, SESSION_UNTIL_ENDED, &error));
    session_close(session);
    ck_assert_has(error.text, "may be wrong too");
    ck_assert(exists("out/u.00000010.npy") && exists("out/monitor.csv"));
    mock_stop(mock);
}

TEST(a_failed_job_gives_its_reason_and_keeps_its_samples)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    mock->fail_at = 10;
    ck_assert(!try_job(&options, FULL_JOB, NULL, &error));
    ck_assert_int_eq(error.code, EXIT_JOB_FAILED);
    ck_assert_has(error.text, "u is NaN at [3, 4]");
    ck_assert_has(load_text("out/monitor.csv"), "\n8,");
    ck_assert(exists("out/pair.npy") && !exists("out/u.npy"));
    mock_stop(mock);
}

TEST(another_jobs_folder_is_refused_unless_restarted)
{
    struct mock *mock = mock_start();
    const char *other = "{shape: [9], steps: 30, fields: {v: {}}, source: 'STAGE(update) {}'}";
    struct error error;
    struct session_options options = options_for(mock);
    run_job(mock, FULL_JOB, NULL);
    save_text("out/notes.txt", "mine");
    ck_assert(!try_job(&options, other, NULL, &error));
    ck_assert_int_eq(error.code, EXIT_BAD_INPUT);
    ck_assert_has(error.text, "another job (drift");
    expect_full_results(23);
    options.restart = true;
    ck_assert_msg(try_job(&options, other, NULL, &error), "%s", error.text);
    ck_assert(exists("out/v.npy") && exists("out/notes.txt"));
    ck_assert(!exists("out/u.npy") && !exists("out/mid.00000007.npy") && !exists("out/monitor.csv"));
    mock_stop(mock);
}

TEST(a_view_that_was_changed_is_set_aside_and_written_again)
{
    struct mock *mock = mock_start();
    run_job(mock, FULL_JOB, NULL);
    run_job(mock, FULL_JOB, "output.views.mid.at=[1, 2, ':']");
    expect_array("out/mid.00000014.npy", 2, 14, (struct selection){{1, 2, 0}, {1, 1, 1}, {0, 0, 61}});
    ck_assert(exists("out/mid.00000014.npy.old") && !exists("out/u.00000010.npy.old"));
    mock_stop(mock);
}

TEST(a_restart_keeps_the_result_that_is_its_input)
{
    struct mock *mock = mock_start();
    struct error error;
    struct session_options options = options_for(mock);
    run_job(mock, FULL_JOB, NULL);
    options.restart = true;
    ck_assert_msg(try_job(&options, "{steps: 30, fields: {v: {from: out/u.npy}}, source: 'STAGE(update) {}'}",
                          NULL, &error),
                  "%s", error.text);
    ck_assert(exists("out/u.npy") && !exists("out/f.npy"));
    mock_stop(mock);
}
