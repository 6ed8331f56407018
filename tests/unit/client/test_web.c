/* The parts of gridtop --web that need no socket of their own. */
#include "expect.h"

#include "client/tool.h"
#include "gridtop/web/gate.h"
#include "gridtop/web/panel.h"

#include <math.h>

TEST(loopback_admits_only_its_own_names)
{
    static const char *const own[] = {"localhost",   "LocalHost:8470", "127.0.0.1",
                                      "127.9.9.9:1", "[::1]",          "[::1]:80"};
    static const char *const other[] = {
        NULL, "", "lab1:8470", "localhost.example", "127.0.0.1.example:80", "192.0.2.1", "local"};
    struct gate gate = gate_make("[::1]:8470");
    for (size_t i = 0; i < COUNT_OF(own); i++)
        ck_assert_pstr_eq(gate_admit(&gate, own[i], "/a"), "/a");
    for (size_t i = 0; i < COUNT_OF(other); i++)
        ck_assert_ptr_null(gate_admit(&gate, other[i], "/a"));
}

TEST(any_other_address_needs_a_fresh_token)
{
    static const char *const addresses[] = {"0.0.0.0:8470", "[::]:8470", "192.0.2.1:8470"};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct gate gate = gate_make(addresses[i]), earlier = gate_make(addresses[i]);
        char path[64];
        snprintf(path, sizeof path, "%s/a", gate.prefix);
        ck_assert_pstr_eq(gate_admit(&gate, "lab1", path), "/a");
        ck_assert(!gate_admit(&earlier, "lab1", path) && !gate_admit(&gate, "localhost", "/a"));
        path[strlen(gate.prefix) - 1] = '\0';
        ck_assert_ptr_null(gate_admit(&gate, "lab1", path));
    }
}

TEST(a_long_curve_keeps_its_ends_and_its_spikes_in_few_points)
{
    struct curves curves = {0};
    for (int64_t step = 0; step < 100000; step++) {
        double columns[] = {step == 777     ? 1e9
                            : step == 54321 ? -5
                                            : 1,
                            step % 1000 == 3 ? INFINITY : (double)step};
        curves_add(&curves, &(struct row){step, true, columns, COUNT_OF(columns)});
    }
    ck_assert(curves.points.count > CURVES_MOST_POINTS / 2 && curves.points.count <= CURVES_MOST_POINTS);
    ck_assert(curves.points.at[0].step == 0 && vec_last(&curves.points)->values[1].last == 99999);
    int64_t before = -1;
    vec_each (point, &curves.points) {
        ck_assert(point->rows == point->step - before && isfinite(point->values[1].high));
        ck_assert(point->values[0].high == (before < 777 && 777 <= point->step ? 1e9 : 1));
        ck_assert(point->values[0].low == (before < 54321 && 54321 <= point->step ? -5 : 1));
        before = point->step;
    }
    curves_free(&curves);
}

struct watcher {
    struct mock *mock;
    struct pipeline pipeline;
    struct panel panel;
};

static struct watcher watch_full_job(int64_t field)
{
    struct mock *mock = mock_start();
    struct error error;
    run_job(mock, FULL_JOB, NULL);
    struct contact *contact = tool_connect(mock->addresses[1].text, NULL, &error);
    ck_assert_msg(contact, "%s", error.text);
    return (struct watcher){
        mock, {.contact = contact}, panel_make((struct topic){MOCK_JOB_ID, field}, contact)};
}

static void refresh(struct watcher *watcher)
{
    json_decref(panel_refresh(&watcher->panel, &watcher->pipeline));
}

static void watcher_free(struct watcher *watcher)
{
    struct contact *contact = watcher->pipeline.contact;
    panel_free(&watcher->panel);
    pipeline_free(&watcher->pipeline);
    contact_close(contact);
    mock_stop(watcher->mock);
}

TEST(the_curves_have_each_monitor_row_once_and_pass_over_rows_that_are_gone)
{
    static const int64_t steps[] = {12, 16, 20, 23};
    struct watcher watcher = watch_full_job(PANEL_CURVES);
    watcher.mock->dropped_before = 9;
    for (int round = 0; round < 8; round++)
        refresh(&watcher);
    const struct curves *curves = &watcher.panel.curves;
    ck_assert_uint_eq(curves->points.count, COUNT_OF(steps));
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        ck_assert(curves->points.at[i].step == steps[i] && curves->points.at[i].follows_gap == !i);
        ck_assert(curves->points.at[i].values[1].last == mock_column(1, steps[i]));
    }
    watcher_free(&watcher);
}

TEST(the_slice_is_of_a_snapshot_if_that_is_newer_than_the_checkpoint)
{
    struct watcher watcher = watch_full_job(2);
    const struct still *still = &watcher.panel.still;
    for (int64_t checkpoint = 18; checkpoint <= 22; checkpoint += 4) {
        watcher.mock->checkpoint_lag = 23 - checkpoint;
        refresh(&watcher);
        ck_assert_str_eq(still->field, "u");
        ck_assert_int_eq(still->step, max64(checkpoint, 20));
        for (int64_t n = 0; n < still->picture.width * still->picture.height; n++)
            ck_assert(still->picture.values[n] ==
                      mock_value(2, 0, (int64_t[]){9, n / 61, n % 61}, still->step));
    }
    watcher_free(&watcher);
}
