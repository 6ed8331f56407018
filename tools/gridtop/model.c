#include "model.h"

#include "base/map.h"
#include "base/units.h"

#include <math.h>

/* Smaller differences in the share of time spent computing are noise. */
#define NOTABLE_LEAD 0.15
/* If even the busiest node computes less than this, all of them wait for halos. */
#define MOSTLY_BUSY 0.7

struct shape {
    size_t parent, size, next_place;
    double weight;
};

static struct shape *measure(const struct status *status)
{
    struct shape *shapes = mem_zeroed(status->nodes_count, sizeof *shapes);
    struct map by_id = {0};
    for (size_t i = 0; i < status->nodes_count; i++) {
        const struct node *node = &status->nodes[i].node;
        const struct shape *parent = map_get(&by_id, node->parent);
        shapes[i] = (struct shape){.parent = parent ? (size_t)(parent - shapes) : 0,
                                   .size = 1,
                                   .weight = isfinite(node->weight) ? node->weight : 0};
        map_put(&by_id, node->id, &shapes[i]);
    }
    map_free(&by_id);
    for (size_t i = status->nodes_count; i-- > 1;) {
        shapes[shapes[i].parent].size += shapes[i].size;
        shapes[shapes[i].parent].weight += shapes[i].weight;
    }
    return shapes;
}

int model_urgency(const char *state)
{
    static const char *const states[] = {"working", "idle", "away", "draining", "barred", "suspect"};
    size_t urgency = 0;
    while (urgency < COUNT_OF(states) && strcmp(state, states[urgency]) != 0)
        urgency++;
    return (int)urgency;
}

bool model_is_troubled(const char *state)
{
    return strcmp(state, "suspect") == 0 || strcmp(state, "barred") == 0;
}

bool model_is_working(const struct node_status *status)
{
    /* A node that runs the commands of a flow has no cells. */
    return status->cells > 0 || strcmp(status->state, "working") == 0;
}

int64_t model_down_us(const struct status *status, const struct down_node *node)
{
    int64_t now_ms = clamp64(status->now_ms, 0, LEDGER_LATEST_MS);
    return (now_ms - clamp64(node->since_ms, 0, now_ms)) * MILLISECOND;
}

/* Where several jobs have cells on a node, it is shown with the one that has most. */
static struct tenancy main_job(const struct node_status *status)
{
    struct tenancy main = {.job_key = status->node.job_key,
                           .cells = status->node.seats_count ? 0 : status->cells};
    for (size_t t = 0; t < status->tenancies_count; t++)
        main = status->tenancies[t].cells > main.cells ? status->tenancies[t] : main;
    return main;
}

static void add_cells(struct map *cells_by_run, struct tenancy tenancy, struct pool *pool)
{
    double *cells = map_get(cells_by_run, tenancy.job_key);
    if (!cells)
        map_put(cells_by_run, tenancy.job_key, cells = pool_alloc(pool, 1, sizeof *cells));
    *cells += (double)tenancy.cells;
}

static void find_shares(struct model *model, struct pool *pool)
{
    struct map cells_by_run = {0};
    for (size_t i = 0; i < model->count; i++) {
        const struct node_status *status = model->branches[i].status;
        struct tenancy main = main_job(status);
        add_cells(&cells_by_run, main, pool);
        for (size_t t = 0; t < status->tenancies_count; t++)
            if (status->tenancies[t].job_key != main.job_key)
                add_cells(&cells_by_run, status->tenancies[t], pool);
        model->working += model_is_working(status);
        model->troubled += model_is_troubled(status->state);
    }
    for (size_t i = 0; i < model->count; i++) {
        struct tenancy main = main_job(model->branches[i].status);
        const double *cells = map_get(&cells_by_run, main.job_key);
        model->branches[i].job_key = main.job_key;
        model->branches[i].share = *cells > 0 ? (double)main.cells / *cells : 0;
    }
    map_free(&cells_by_run);
}

static bool builds_differ(const struct node *a, const struct node *b)
{
    return strcmp(a->version, b->version) != 0 || strcmp(a->build, b->build) != 0;
}

struct model *model_make(const struct status *status, struct pool *pool)
{
    struct model *model = pool_alloc(pool, 1, sizeof *model);
    *model = (struct model){.status = status,
                            .branches = pool_alloc(pool, status->nodes_count, sizeof(struct branch)),
                            .count = status->nodes_count};
    struct shape *shapes = measure(status);
    size_t *places = mem_zeroed(model->count, sizeof *places);
    for (size_t i = 0; i < model->count; i++) {
        struct branch branch = {.status = &status->nodes[i],
                                .parent = NULL,
                                .descendants = shapes[i].size - 1,
                                .subtree_weight = shapes[i].weight};
        branch.has_other_build = builds_differ(&status->nodes[i].node, &status->nodes[0].node);
        if (i) {
            struct shape *parent = &shapes[shapes[i].parent];
            places[i] = parent->next_place;
            parent->next_place += shapes[i].size;
            branch.parent = &model->branches[places[shapes[i].parent]];
            branch.depth = branch.parent->depth + 1;
            branch.is_last_child = parent->next_place == places[shapes[i].parent] + parent->size;
        }
        shapes[i].next_place = places[i] + 1;
        model->branches[places[i]] = branch;
    }
    free(places);
    free(shapes);
    find_shares(model, pool);
    return model;
}

static bool has_cells_of(const struct node_status *status, uint64_t job_key)
{
    for (size_t t = 0; t < status->tenancies_count; t++)
        if (status->tenancies[t].job_key == job_key && status->tenancies[t].cells > 0)
            return true;
    return false;
}

struct hold_up model_hold_up(const struct model *model, const struct job_record *job, struct pool *pool)
{
    const struct node_status *busiest = NULL, *idlest = NULL, *farthest = NULL;
    double total = 0, workers = 0;
    for (size_t i = 0; job->state == JOB_RUNNING && i < model->count; i++) {
        const struct node_status *status = model->branches[i].status;
        bool is_main = model->branches[i].job_key == job->job_key && status->cells > 0;
        if (strcmp(status->state, "suspect") == 0 && (is_main || has_cells_of(status, job->job_key)))
            return (struct hold_up){
                pool_format(pool, "%s holds %s back: it does not answer", status->node.name, job->name),
                status};
        /* How busy a shared node is says little about its smaller jobs. */
        if (!is_main)
            continue;
        busiest = !busiest || status->busy > busiest->busy ? status : busiest;
        idlest = !idlest || status->busy < idlest->busy ? status : idlest;
        farthest = !farthest || status->link_load > farthest->link_load ? status : farthest;
        total += status->busy;
        workers++;
    }
    /* A node that has not reported yet says nothing about its pace. */
    if (!busiest || !idlest || workers < 2 || idlest->busy <= 0)
        return (struct hold_up){0};
    double others = (total - busiest->busy) / (workers - 1);
    if (busiest->busy < MOSTLY_BUSY && farthest->link_load > 1 - MOSTLY_BUSY)
        return (struct hold_up){
            pool_format(pool, "the link to %s holds %s back: it carries %s, with %s of delay",
                        farthest->node.name, job->name, units_rate(farthest->link_rate).text,
                        units_delay((double)farthest->link_delay_us).text),
            farthest};
    if (busiest->busy < MOSTLY_BUSY)
        return (struct hold_up){
            pool_format(pool, "the links hold %s back: every node waits, %s longest (%.0f%% of the time)",
                        job->name, idlest->node.name, 100 * (1 - idlest->busy)),
            NULL};
    if (busiest->busy < others + NOTABLE_LEAD)
        return (struct hold_up){0};
    return (struct hold_up){pool_format(pool,
                                        "%s holds %s back: it computes %.0f%% of the time, the others %.0f%%",
                                        busiest->node.name, job->name, 100 * busiest->busy, 100 * others),
                            busiest};
}
