/* gridtop without its terminal. */
#include "expect.h"

#include "gridtop/lines.h"
#include "gridtop/scan.h"
#include "gridtop/view.h"

#include <poll.h>
#include <signal.h>

/* a has children b and c; b has d and e. They are listed level by level. */
static struct model *five_nodes(struct pool *pool)
{
    static const uint64_t parents[] = {0, 1, 1, 2, 2};
    struct status *status = pool_alloc(pool, 1, sizeof *status);
    *status = (struct status){.nodes = pool_alloc(pool, 5, sizeof *status->nodes), .nodes_count = 5};
    for (size_t i = 0; i < 5; i++) {
        struct node node = {i + 1,
                            parents[i],
                            pool_format(pool, "%c", 'a' + (int)i),
                            "",
                            i % 2 ? "rack10" : "rack2",
                            .job_key = 1,
                            .weight = 1 << i,
                            .version = "1.2.3",
                            .build = "abc"};
        status->nodes[i] = (struct node_status){node, "working", "", .cells = 10, .busy = 0.9};
    }
    return model_make(status, pool);
}

TEST(the_tree_is_drawn_depth_first_with_its_sums)
{
    static const char *const names[] = {"a ", "|- b ", "|  |- d ", "|  `- e ", "`- c "};
    static const double weights[] = {31, 26, 8, 16, 4};
    struct pool pool = {0};
    struct model *model = five_nodes(&pool);
    for (size_t i = 0; i < 5; i++) {
        const struct span *line =
            lines_node(&(struct table){&pool}, lines_node_columns(model, &(struct arrangement){0}, 80, false),
                       &model->branches[i], false);
        ck_assert_mem_eq(line->text, names[i], strlen(names[i]));
        ck_assert(model->branches[i].subtree_weight == weights[i] && model->branches[i].share == 0.2);
    }
    pool_free(&pool);
}

TEST(the_node_or_the_links_that_hold_a_job_back_are_named)
{
    struct pool pool = {0};
    struct model *model = five_nodes(&pool);
    struct node_status *nodes = model->status->nodes;
    struct job_record job = {.job_key = 1, .name = "heat", .state = JOB_RUNNING};
    ck_assert(!model_hold_up(model, &job, &pool).text);
    nodes[0].busy = nodes[1].busy = nodes[2].busy = nodes[4].busy = 0.4;
    ck_assert_has(model_hold_up(model, &job, &pool).text, "d holds heat back");
    nodes[3].busy = 0.1;
    ck_assert_has(model_hold_up(model, &job, &pool).text, "every node waits, d longest");
    nodes[2].link_load = 0.8;
    nodes[2].link_rate = 2 * MIB;
    nodes[2].link_delay_us = 12 * MILLISECOND;
    ck_assert_has(model_hold_up(model, &job, &pool).text,
                  "to c holds heat back: it carries 2.0 MiB/s, with 12.0 ms");
    nodes[4].state = "suspect";
    ck_assert_has(model_hold_up(model, &job, &pool).text, "e holds heat back: it does not answer");
    pool_free(&pool);
}

TEST(a_suspect_node_holds_back_each_job_that_has_cells_on_it)
{
    struct pool pool = {0};
    const struct status *status = five_nodes(&pool)->status;
    struct tenancy tenancies[] = {{.job_key = 1, .cells = 7}, {.job_key = 2, .cells = 3}, {.job_key = 3}};
    status->nodes[4].state = "suspect";
    status->nodes[4].node.seats_count = status->nodes[4].tenancies_count = COUNT_OF(tenancies);
    status->nodes[4].tenancies = tenancies;
    for (size_t t = 0; t < COUNT_OF(tenancies); t++) {
        struct job_record job = {.job_key = tenancies[t].job_key, .name = "heat", .state = JOB_RUNNING};
        ck_assert_ptr_eq(model_hold_up(model_make(status, &pool), &job, &pool).node,
                         tenancies[t].cells ? &status->nodes[4] : NULL);
    }
    pool_free(&pool);
}

TEST(a_node_that_runs_only_commands_counts_as_working)
{
    struct pool pool = {0};
    const struct status *status = five_nodes(&pool)->status;
    status->nodes[0].cells = status->nodes[1].cells = 0;
    status->nodes[1].state = "idle";
    ck_assert_uint_eq(model_make(status, &pool)->working, 4);
    pool_free(&pool);
}

static const char *joined(const struct span *line, struct pool *pool)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    table_print(line, stream);
    fclose(stream);
    const char *copy = pool_text(pool, text);
    free(text);
    return copy;
}

TEST(a_node_of_another_build_than_the_root_is_marked)
{
    struct pool pool = {0};
    struct table table = {.pool = &pool};
    const struct status *status = five_nodes(&pool)->status;
    status->nodes[1].node.build = "def";
    status->nodes[1].node.zone = "lab";
    struct model *model = model_make(status, &pool);
    struct node_columns columns = lines_node_columns(model, &(struct arrangement){0}, 80, false);
    ck_assert_has(joined(lines_node(&table, columns, &model->branches[1], false), &pool),
                  "version 1.2.3, build def;");
    ck_assert(!strstr(joined(lines_node(&table, columns, &model->branches[2], false), &pool), "build"));
    ck_assert_has(joined(lines_node_detail(&table, &status->nodes[1]), &pool),
                  pool_format(&pool, "version 1.2.3 (protocol %d, build def)", PROTOCOL_VERSION));
    pool_free(&pool);
}

TEST(folds_hide_subtrees_and_the_cursor_keeps_its_node)
{
    struct pool pool = {0};
    struct model *model = five_nodes(&pool);
    struct view view = {0};
    view_follow(&view, model);
    view_move(&view, 3);
    view_scroll(&view, 2);
    ck_assert(view.top == 2);
    view_fold(&view, model, true);
    ck_assert(view.cursor == 1 && view.rows.count == 5);
    view_fold(&view, model, true);
    view_move(&view, 100);
    ck_assert(view.cursor == 2 && view.rows.count == 3);
    view_fold_all(&view, model);
    ck_assert(view.cursor == 4 && view.rows.count == 5);
    view_free(&view);
    pool_free(&pool);
}

/* The names of the entries, those of zones in brackets. */
static const char *listed(const struct view *view, struct pool *pool)
{
    const char *text = "";
    vec_each (entry, &view->rows)
        text = entry->branch ? pool_format(pool, "%s%s", text, entry->branch->status->node.name)
                             : pool_format(pool, "%s[%s]", text, entry->zone.name);
    return text;
}

TEST(nodes_are_sorted_filtered_and_grouped)
{
    static const struct {
        const char *sort, *filter;
        bool has_zones;
        const char *expected;
    } cases[] = {{"name", "", false, "abcde"},
                 {"weight", "", false, "edcba"},
                 {"-weight", "", false, "abcde"},
                 {"state", "", false, "dcabe"},
                 {"busy", "", false, "eabdc"},
                 {"tree", "RACK10", false, "bd"},
                 {"tree", " rack2  !idle ! ", false, "ae"},
                 {"tree", "nowhere", true, ""},
                 {"weight", "", true, "[rack2]eca[rack10]db"},
                 {"-weight", "!susp", true, "[rack2]ace[rack10]b"}};
    struct pool pool = {0};
    const struct status *status = five_nodes(&pool)->status;
    status->nodes[2].state = "idle";
    status->nodes[2].cells = 0;
    status->nodes[3].state = "suspect";
    status->nodes[4].busy = 1;
    struct model *model = model_make(status, &pool);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct view view = {.arrangement.has_zones = cases[i].has_zones};
        struct error error;
        ck_assert(arrangement_parse(&view.arrangement, cases[i].sort, cases[i].filter, &error));
        view_follow(&view, model);
        ck_assert_str_eq(listed(&view, &pool), cases[i].expected);
        view_move(&view, 9);
        view_fold(&view, model, true);
        view_fold_all(&view, model);
        ck_assert(!view_selected(&view) == !*cases[i].expected);
        view_free(&view);
    }
    pool_free(&pool);
}

TEST(a_zone_sums_its_nodes_and_folds)
{
    struct pool pool = {0};
    struct model *model = five_nodes(&pool);
    struct view view = {.arrangement.has_zones = true};
    view_follow(&view, model);
    view_move(&view, 9);
    view_fold_all(&view, model);
    ck_assert_str_eq(listed(&view, &pool), "[rack2][rack10]");
    struct node_columns columns = lines_node_columns(model, &view.arrangement, 80, false);
    ck_assert_str_eq(joined(lines_entry(&(struct table){&pool}, columns, view_selected(&view), true), &pool),
                     "+ rack10 zone          10  40.0%  90% 2 of 2 working\n");
    view_fold(&view, model, false);
    ck_assert_str_eq(listed(&view, &pool), "[rack2][rack10]bd");
    view_free(&view);
    pool_free(&pool);
}

static const char *job_line(struct job_status *job, int width, struct pool *pool)
{
    struct job_columns columns = table_job_columns(&(struct status){.jobs = job, .jobs_count = 1}, width);
    const char *line = joined(table_job(&(struct table){pool}, columns, job), pool);
    ck_assert_int_le(strlen(line), (size_t)width + 1);
    return line;
}

TEST(the_time_left_fits_80_columns_and_says_what_until_leaves_open)
{
    struct pool pool = {0};
    struct job_status job = {{.id = 123456789,
                              .name = "a-rather-long-name",
                              .owner = "ada",
                              .reason = "",
                              .state = JOB_RUNNING,
                              .step = 2500,
                              .steps = 50000},
                             1.6e9,
                             .has_eta = true,
                             .eta_s = 40000,
                             .eta_low_s = 39000,
                             .eta_high_s = 42000};
    ck_assert_has(job_line(&job, 80, &pool), " 5% 11h 06m left (10h 50m to 11h 40m)\n");
    ck_assert_has(job_line(&job, 160, &pool), " 5% step 2500 of 50000, 1.6 G cells/s, 11h 06m left (");
    job.may_end_sooner = true;
    ck_assert_has(job_line(&job, 80, &pool), ">5% at most 11h 40m left\n");
    ck_assert_has(job_line(&job, 160, &pool), "step 2500 of at most 50000");
    job.expected_steps = 10000;
    ck_assert_has(job_line(&job, 160, &pool), "~25% step 2500 of about 10000, 1.6 G cells/s, 11h 06m left (");
    job.expected_steps = job.has_eta = 0;
    job.record.steps = JOB_MAX_STEPS;
    ck_assert_has(job_line(&job, 80, &pool), " - step 2500, 1.6 G cells/s\n");
    job.record.state = JOB_DONE;
    ck_assert_has(job_line(&job, 80, &pool), "100% step 2500, where until was met\n");
    pool_free(&pool);
}

TEST(columns_are_cut_by_their_width_on_screen)
{
    struct pool pool = {0};
    struct table table = {&pool, true};
    table_add(&table, STYLE_PLAIN, 4, "\u65e5\u672c\u8a9e");
    ck_assert_str_eq(table_end_line(&table)->text, "\u65e5~  ");
    table.is_unicode = false;
    table_add(&table, STYLE_PLAIN, -9, "caf\u00e9\a");
    ck_assert_str_eq(table_end_line(&table)->text, " caf?\\x07 ");
    pool_free(&pool);
}

static void await_news(struct scan *scan, struct sight *sight)
{
    poll(&(struct pollfd){scan_fd(scan), POLLIN}, 1, -1);
    scan_take(scan, sight);
}

TEST(the_scan_fetches_only_the_middle_slice_and_outlives_its_member)
{
    struct mock *mock = mock_start();
    struct error error;
    run_job(mock, "{shape: [150, 100, 32], steps: 3, type: u8, fields: {u: {}}, source: 'STAGE(update) {}'}",
            NULL);
    int64_t whole_gets = atomic_exchange(&mock->gets, 0);
    struct scan *scan = scan_start(mock->addresses[2].text, NULL, -1, &error);
    ck_assert_msg(scan, "%s", error.text);
    scan_want_picture(scan, MOCK_JOB_ID, 0);
    struct sight sight = {0};
    while (!sight.still.picture.values)
        await_news(scan, &sight);
    for (int64_t n = 0; n < 3200; n++)
        ck_assert(sight.still.picture.values[n] == mock_value(0, 0, (int64_t[]){75, n / 32, n % 32}, 3));
    ck_assert_int_lt(mock->gets, whole_gets);
    kill(mock->pids[2], SIGKILL);
    while (strcmp(sight.member.text, mock->addresses[2].text) == 0)
        await_news(scan, &sight);
    ck_assert(sight.model->count == MOCK_MEMBERS);
    scan_stop(scan);
    sight_free(&sight);
    mock_stop(mock);
}
