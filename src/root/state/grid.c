#include "root/state/grid.h"

struct report_row {
    struct pool pool;
    const struct node_report *report;
    struct node_report *views; /* as its seat reports */
    int64_t reported_at;
};

static void drop_row(struct grid *grid, size_t index)
{
    struct report_row *row = grid->reports.at[index];
    map_remove(&grid->reports_by_node, row->report->node);
    vec_remove(&grid->reports, index);
    pool_free(&row->pool);
    free(row);
}

void grid_free(struct grid *grid)
{
    while (grid->reports.count)
        drop_row(grid, grid->reports.count - 1);
    vec_free(&grid->reports);
    map_free(&grid->reports_by_node);
    catalog_free(&grid->catalog);
    link_tests_free(&grid->link_tests);
    vec_each (allocation, &grid->allocations) {
        vec_free(&allocation->wanted);
        vec_free(&allocation->serving);
    }
    vec_free(&grid->allocations);
}

void grid_follow_tree(struct grid *grid)
{
    link_tests_follow_tree(&grid->link_tests);
    for (size_t i = grid->reports.count; i-- > 0;) {
        uint64_t node = grid->reports.at[i]->report->node;
        if (!graph_find(grid->peers->graph, node)) {
            catalog_drop_node(&grid->catalog, node, grid->out->now);
            drop_row(grid, i);
        }
    }
}

static bool is_well_formed(const struct node_report *report)
{
    for (size_t i = 0; i < report->seat_reports_count; i++)
        if (report->seat_reports[i].device_reports_count != report->devices_count)
            return false;
    return report->device_reports_count == report->devices_count && report->devices_count <= GRID_MAX_DEVICES;
}

static void make_views(struct report_row *row)
{
    const struct node_report *report = row->report;
    row->views = pool_alloc(&row->pool, report->seat_reports_count, sizeof *row->views);
    for (size_t i = 0; i < report->seat_reports_count; i++) {
        struct node_report *view = &row->views[i];
        *view = *report;
        view->device_reports = report->seat_reports[i].device_reports;
        view->devices = pool_alloc(&row->pool, report->devices_count, sizeof *view->devices);
        for (size_t d = 0; d < report->devices_count; d++)
            view->devices[d] =
                seat_device(report->seat_reports[i].seat, report->devices, report->devices_count, d);
    }
}

const struct node_report *grid_on_node_report(struct grid *grid, const struct node_report *report)
{
    const struct node *node = graph_find(grid->peers->graph, report->node);
    struct report_row *row = map_get(&grid->reports_by_node, report->node);
    if (!node || !is_well_formed(report))
        return NULL;
    if (!row) {
        row = mem_zeroed(1, sizeof *row);
        map_put(&grid->reports_by_node, report->node, row);
        vec_push(&grid->reports, row);
    }
    if (!*report->away != (!row->report || !*row->report->away))
        outbox_log(grid->out, "%s %s%s", node->name, *report->away ? "steps aside: " : "is back",
                   report->away);
    pool_free(&row->pool);
    row->reported_at = grid->out->now;
    row->report = codec_clone(&node_report_codec, report, &row->pool);
    make_views(row);
    if (report->leaving)
        membership_mark_leaving(grid->membership, report->node);
    return row->report;
}

void grid_poke(struct grid *grid)
{
    grid->has_news = true;
    outbox_wake(grid->out, grid->out->now);
}

const struct node_report *grid_node_report(const struct grid *grid, uint64_t node)
{
    const struct report_row *row = map_get(&grid->reports_by_node, node);
    return row ? row->report : NULL;
}

const struct node_report *grid_job_report(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct report_row *row = map_get(&grid->reports_by_node, node);
    for (size_t i = 0; row && i < row->report->seat_reports_count; i++)
        if (row->report->seat_reports[i].seat.job_key == job_key)
            return &row->views[i];
    return row ? row->report : NULL;
}

bool grid_job_report_is_current(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct node_report *report = grid_node_report(grid, node);
    struct seat seat = node_seat(graph_find(grid->peers->graph, node), job_key);
    for (size_t i = 0; i < report->seat_reports_count; i++)
        if (report->seat_reports[i].seat.job_key == job_key)
            return seat_equal(report->seat_reports[i].seat, seat);
    return seat.is_whole;
}

int64_t grid_leave_time(const struct grid *grid, uint64_t node)
{
    const struct report_row *row = map_get(&grid->reports_by_node, node);
    int64_t left_us = row ? row->report->leaves_in_us : 0;
    return left_us > 0 && left_us < NEVER - row->reported_at ? row->reported_at + left_us : NEVER;
}

bool grid_has_all_reports(const struct grid *grid)
{
    return grid->reports.count >= grid->peers->graph->count ||
           outbox_due(grid->out, grid->began_at + peers_timeout(grid->peers));
}

int64_t grid_time_of(const struct grid *grid, int64_t ms)
{
    return grid->out->now + (clamp64(ms, 0, LEDGER_LATEST_MS) - grid->out->wall_ms) * MILLISECOND;
}
