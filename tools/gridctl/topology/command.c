/* `gridctl topology`: reads the command line, and plans a cluster or hands over to grid.c. */
#include "cli/console.h"
#include "gridctl/commands.h"
#include "gridctl/topology/dot.h"
#include "gridctl/topology/grid.h"
#include "gridctl/topology/report.h"
#include "job/text.h"

#define USUAL_SPEED 2e9 /* cell updates a second: a simple stencil on a few cores */
#define LARGEST_NUMBER 1e18

enum { DEFAULT_ARITY = 4, DEFAULT_LOAD_PERCENT = 50, LARGEST_LISTED_SWITCH = 64 };

struct topology_options {
    struct common common;
    struct requirements requirements;
    int64_t arity, load_percent, memory;
    const char *job, *table, *weights, *speed;
    text_list settings, shapes;
    bool draws, explains, prints_table;
};

static bool parse_number(const char *text, double least, double *value)
{
    struct text_number number;
    if (!text_to_number(text, &number))
        return false;
    *value = number.f64;
    return *value >= least && *value <= LARGEST_NUMBER;
}

static bool parse_weights(const char *text, double weights[CRITERION_COUNT], struct pool *pool,
                          struct error *error)
{
    char *rest = pool_text(pool, text);
    bool ok = true;
    for (size_t i = 0; ok && i < CRITERION_COUNT; i++)
        ok = rest && parse_number(text_trim(strsep(&rest, ",")), 0, &weights[i]);
    return (ok && !rest && weights[BY_DELAY] + weights[BY_THROUGHPUT] + weights[BY_COST] > 0) ||
           error_set(
               error, EXIT_BAD_INPUT,
               "--weights takes three numbers, for delay, throughput and cost, as in 1,1,2; none may be "
               "negative, and one must be above 0");
}

static bool parse_shapes(const text_list *names, bool excluded[SHAPE_KIND_COUNT], struct error *error)
{
    for (size_t kind = 0; kind < SHAPE_KIND_COUNT; kind++)
        excluded[kind] = names->count > 0;
    vec_each (name, names) {
        struct text_nearest nearest = {.word = *name};
        size_t kind = 0;
        while (kind < SHAPE_KIND_COUNT && strcmp(SHAPE_NAMES[kind], *name) != 0)
            text_offer(&nearest, SHAPE_NAMES[kind++]);
        if (kind == SHAPE_KIND_COUNT)
            return error_set(error, EXIT_BAD_INPUT, "--shape: there is no '%s'; the nearest is %s", *name,
                             nearest.best);
        excluded[kind] = false;
    }
    return true;
}

static bool read_table(const char *path, struct pool *pool, struct interconnects *table, struct error *error)
{
    *table = interconnects_shipped();
    const char *text = path ? text_read_file(path, pool, error) : NULL;
    return !path || (text && interconnects_parse(text, path, pool, table, error));
}

static void list_designs(struct cluster_report *report, int64_t arity)
{
    const struct requirements *requirements = &report->requirements;
    for (enum shape_kind kind = 0; kind < SHAPE_KIND_COUNT; kind++)
        if (!requirements->excluded[kind])
            report->shapes[report->shapes_count++] = shape_make(kind, requirements->nodes, arity);
    int64_t largest = min64(requirements->switch_ports ? requirements->switch_ports : LARGEST_LISTED_SWITCH,
                            requirements->nodes);
    for (int64_t size = 2; size < largest && size <= LARGEST_LISTED_SWITCH; size *= 2)
        report->trees[report->trees_count++] =
            switching_tree_make(requirements->nodes, size, requirements->load);
    report->trees[report->trees_count++] =
        switching_tree_make(requirements->nodes, largest, requirements->load);
    for (enum fabric_kind kind = 0; kind < FABRIC_KIND_COUNT; kind++)
        report->fabrics[kind] = fabric_make(kind, requirements->nodes);
}

static void print_text(const struct cluster_report *report, bool explains, struct pool *pool)
{
    report_print_answer(report, pool);
    if (explains)
        report_print_working(report, pool);
    else
        puts("Add --explain for the topologies, switches and candidates that were compared.");
}

static bool plan_cluster(const struct topology_options *options, struct planned_job job, struct pool *pool,
                         struct error *error)
{
    struct cluster_report report = {.requirements = options->requirements, .job = job};
    report.requirements.load =
        (double)(options->load_percent ? options->load_percent : DEFAULT_LOAD_PERCENT) / 100;
    if (!parse_weights(options->weights ? options->weights : "1,1,1", report.requirements.weights, pool,
                       error) ||
        !parse_shapes(&options->shapes, report.requirements.excluded, error) ||
        !read_table(options->table, pool, &report.table, error))
        return false;
    list_designs(&report, options->arity ? options->arity : DEFAULT_ARITY);
    report.ranking = ranking_make(report.table, &report.requirements, pool);
    if (options->draws && !report.ranking.ranked)
        return error_set(error, EXIT_BAD_INPUT,
                         "no candidate is within the limits; run this without --dot to see why");
    if (job.plan) {
        report.predictions = predict_candidates(&job, &report.requirements, report.ranking, pool, error);
        if (!report.predictions)
            return false;
    }
    if (options->draws)
        dot_print_candidate(report.ranking.at);
    else if (options->common.json)
        report_print_json(&report, pool);
    else
        print_text(&report, options->explains || options->arity, pool);
    return true;
}

static bool check_combination(const struct topology_options *options, struct error *error)
{
    const struct requirements *requirements = &options->requirements;
    bool plans = requirements->switch_ports || requirements->node_ports || requirements->budget ||
                 options->arity || options->load_percent || options->memory || options->table ||
                 options->weights || options->shapes.count;
    if (plans && !requirements->nodes)
        return error_set(error, EXIT_BAD_INPUT, "to plan a cluster, give its size with --nodes");
    if (!options->job &&
        (options->settings.count || options->memory || (options->speed && requirements->nodes)))
        return error_set(error, EXIT_BAD_INPUT, "--set, --speed and --memory need --job");
    return !options->draws || !options->common.json ||
           error_set(error, EXIT_BAD_INPUT, "give --dot or --json, not both");
}

static bool answer(const struct topology_options *options, const struct plan *plan, struct pool *pool,
                   struct error *error)
{
    double speed = options->requirements.nodes ? USUAL_SPEED : 0;
    if (options->speed && !parse_number(options->speed, 1, &speed))
        return error_set(error, EXIT_BAD_INPUT, "--speed takes cell updates a second, as in 2e9, not '%s'",
                         options->speed);
    return options->requirements.nodes
               ? plan_cluster(options,
                              (struct planned_job){.plan = plan, .speed = speed, .memory = options->memory},
                              pool, error)
               : topology_report_grid(&options->common,
                                      (struct grid_query){.plan = plan,
                                                          .speed = speed,
                                                          .draws = options->draws,
                                                          .explains = options->explains},
                                      error);
}

static bool run(const struct topology_options *options, struct pool *pool, struct error *error)
{
    if (options->prints_table) {
        fputs(interconnects_format(interconnects_shipped(), pool), stdout);
        return true;
    }
    if (!check_combination(options, error))
        return false;
    if (!options->job)
        return answer(options, NULL, pool, error);
    struct job_file *file = job_file_read(options->job, options->settings.at, options->settings.count, error);
    bool ok = file &&
              (!file->flow || error_set(error, EXIT_BAD_INPUT,
                                        "%s is a flow; give --job one of its simulations", options->job)) &&
              answer(options, plan_make(&file->job, pool), pool, error);
    job_file_free(file);
    return ok;
}

static const char ABOUT[] =
    "With --nodes, recommends an interconnect and a topology for a cluster of that size, and needs "
    "no grid. Without, names the running grid's bottleneck, and what would help most.";

int topology_main(int argc, char **argv)
{
    struct topology_options o = {0};
    // clang-format off
    const struct option_row rows[] = {
        {"--nodes", "N", "plan a cluster of so many", .integer = &o.requirements.nodes, .low = 2, .high = SHAPE_MOST_NODES},
        {"--job", "JOB", "predict this job's time for a step; on a grid, default the one that runs", .text = &o.job},
        SET_ROW(o.settings),
        {"--speed", "RATE", "a node's cell updates a second; default 2e9, or on a grid its weight", .text = &o.speed},
        {"--memory", "SIZE", "a node's memory for the job; default enough", .size = &o.memory, .low = 1},
        {"--ports", "N", "the most ports of a switch", .integer = &o.requirements.switch_ports, .low = 2},
        {"--node-ports", "N", "the most ports of a node", .integer = &o.requirements.node_ports, .low = 1},
        {"--budget", "COST", "the most that the network may cost", .integer = &o.requirements.budget, .low = 1},
        {"--weights", "D,T,C", "how much delay, throughput and cost count; default 1,1,1", .text = &o.weights},
        {"--shape", "NAME", "consider only this topology; repeatable", .texts = &o.shapes},
        {"--arity", "N", "of the regular trees; implies --explain; default 4", .integer = &o.arity, .low = 2,
         .high = SHAPE_MOST_NODES},
        {"--load", "PERCENT", "of the switches, for their contention; default 50", .integer = &o.load_percent,
         .low = 1, .high = 99},
        {"--interconnects", "FILE", "your own table of interconnects", .text = &o.table},
        {"--print-interconnects", NULL, "print the shipped table, to edit", .flag = &o.prints_table},
        {"--explain", NULL, "after the answer, print the tables that lead to it", .flag = &o.explains},
        {"--dot", NULL, "print the best candidate, or the grid's tree, for Graphviz", .flag = &o.draws},
        COMMON_ROWS(o.common),
    };
    // clang-format on
    int exit_code;
    if (options_read(&(struct usage){.program = "gridctl topology",
                                     .operands = "",
                                     .about = ABOUT,
                                     .least_operands = 0,
                                     .most_operands = 0,
                                     .rows = rows,
                                     .rows_count = COUNT_OF(rows)},
                     argc, argv, NULL, &exit_code)) {
        struct pool pool = {0};
        struct error error;
        exit_code = run(&o, &pool, &error) ? tool_flush_output() : console_fail(&error);
        pool_free(&pool);
    }
    vec_free(&o.settings);
    vec_free(&o.shapes);
    return exit_code;
}
