#include "roster.h"

#include "base/random.h"

static const char *const SORT_NAMES[SORT_COUNT] = {"tree", "state", "name", "weight", "share", "busy"};

const char *sort_key_name(enum sort_key key)
{
    return SORT_NAMES[key];
}

bool arrangement_parse(struct arrangement *arrangement, const char *sort, const char *filter,
                       struct error *error)
{
    if (filter && snprintf(arrangement->filter, FILTER_BYTES, "%s", filter) >= FILTER_BYTES)
        return error_set(error, EXIT_BAD_INPUT, "--filter: it may have at most %d bytes", FILTER_BYTES - 1);
    if (!sort)
        return true;
    arrangement->is_reversed = *sort == '-';
    for (arrangement->sort = 0; arrangement->sort < SORT_COUNT; arrangement->sort++)
        if (strcmp(sort + arrangement->is_reversed, SORT_NAMES[arrangement->sort]) == 0)
            return true;
    return error_set(error, EXIT_BAD_INPUT, "--sort: '%.60s' is not tree, state, name, weight, share or busy",
                     sort);
}

bool arrangement_is_tree(const struct arrangement *arrangement)
{
    return arrangement->sort == SORT_TREE && !arrangement->is_reversed && !arrangement->has_zones &&
           !*arrangement->filter;
}

static bool mentions(const struct node_status *status, const char *word)
{
    const char *texts[] = {status->node.name, status->node.zone, status->node.address, status->state,
                           status->reason};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcasestr(texts[i], word))
            return true;
    for (size_t i = 0; i < status->devices_count; i++)
        if (strcasestr(status->devices[i].name, word))
            return true;
    return false;
}

static bool passes(const struct node_status *status, const char *filter)
{
    char words[FILTER_BYTES], *rest = words;
    snprintf(words, sizeof words, "%s", filter);
    for (const char *word; (word = strsep(&rest, " "));) {
        bool excludes = *word == '!';
        if (word[excludes] && mentions(status, word + excludes) == excludes)
            return false;
    }
    return true;
}

/* The highest comes first. */
static double rank_of(const struct branch *branch, enum sort_key key)
{
    const struct node_status *status = branch->status;
    if (key == SORT_STATE)
        return (double)model_urgency(status->state);
    if (key == SORT_WEIGHT)
        return status->node.weight;
    if (key == SORT_SHARE)
        return branch->share;
    if (key == SORT_BUSY)
        return status->cells > 0 ? status->busy : -1;
    return 0;
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct arrangement *arrangement = context;
    const struct branch *a = ((const struct entry *)left)->branch, *b = ((const struct entry *)right)->branch;
    int order = arrangement->has_zones ? strverscmp(a->status->node.zone, b->status->node.zone) : 0;
    if (order)
        return order;
    double rank_a = rank_of(a, arrangement->sort), rank_b = rank_of(b, arrangement->sort);
    order = (rank_a < rank_b) - (rank_a > rank_b);
    if (!order && arrangement->sort != SORT_TREE)
        order = strverscmp(a->status->node.name, b->status->node.name);
    if (!order)
        order = (a > b) - (a < b);
    return arrangement->is_reversed ? -order : order;
}

static void add_to_zone(struct zone *zone, const struct branch *branch)
{
    const struct node_status *status = branch->status;
    zone->count++;
    zone->working += model_is_working(status);
    zone->troubled += model_is_troubled(status->state);
    zone->weight += status->node.weight;
    if (status->cells <= 0)
        return;
    zone->serves_several_jobs |= zone->computing && zone->job_key != branch->job_key;
    zone->job_key = branch->job_key;
    zone->share += branch->share;
    zone->busy += (status->busy - zone->busy) / (double)++zone->computing;
}

static struct roster group_by_zone(struct roster nodes, const struct map *folded)
{
    struct roster roster = {.at = mem_zeroed(2 * nodes.count + 1, sizeof *roster.at),
                            .matches = nodes.matches};
    struct entry *heading = NULL;
    for (size_t i = 0; i < nodes.count; i++) {
        const char *name = nodes.at[i].branch->status->node.zone;
        if (!heading || strcmp(heading->zone.name, name) != 0) {
            heading = &roster.at[roster.count++];
            *heading = (struct entry){.id = hash_text(name), .zone.name = name};
        }
        add_to_zone(&heading->zone, nodes.at[i].branch);
        if (!map_get(folded, heading->id))
            roster.at[roster.count++] = nodes.at[i];
    }
    free(nodes.at);
    return roster;
}

struct roster roster_make(const struct model *model, const struct arrangement *arrangement,
                          const struct map *folded)
{
    struct roster roster = {.at = mem_zeroed(model->count, sizeof *roster.at)};
    bool is_tree = arrangement_is_tree(arrangement);
    for (size_t i = 0; i < model->count; i++) {
        const struct branch *branch = &model->branches[i];
        if (passes(branch->status, arrangement->filter))
            roster.at[roster.count++] = (struct entry){.id = branch->status->node.id, .branch = branch};
        if (is_tree && map_get(folded, branch->status->node.id))
            i += branch->descendants;
    }
    roster.matches = is_tree ? model->count : roster.count;
    qsort_r(roster.at, roster.count, sizeof *roster.at, compare_entries, (void *)arrangement);
    return arrangement->has_zones ? group_by_zone(roster, folded) : roster;
}
