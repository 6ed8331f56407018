#include "lines.h"

#include "base/units.h"
#include "cli/wall_time.h"
#include "proto/packet.h"

#include <inttypes.h>

enum {
    STATE_WIDTH = 8,
    WEIGHT_WIDTH = 7,
    SHARE_WIDTH = 6,
    BUSY_WIDTH = 4,
    AGE_WIDTH = 7,
    METER_WIDTH = 12,
    WIDE_LINE = 120, /* has room for addresses and meters */
    NAME_SHARE = 3,  /* of the line, at most */
    INDENT_WIDTH = 3,
    DEEPEST_INDENT = 8,  /* a chain of nodes must not push the names off the screen */
    FOLD_MARK_WIDTH = 5, /* " +999" */
    ZONE_INDENT = 2,
    CELL_NAME_WIDTH = 14, /* at most */
    LEAST_CELL_NAME_WIDTH = 4,
    CUT_NAMES_SHARE = 20, /* of all names, at most */
};

/* A few long names must not cost all cells their room. */
static int cell_name_width(const struct model *model)
{
    size_t of_width[CELL_NAME_WIDTH + 1] = {0};
    for (size_t i = 0; i < model->count; i++)
        of_width[min64(table_width(model->branches[i].status->node.name), CELL_NAME_WIDTH)]++;
    int width = CELL_NAME_WIDTH;
    for (size_t cut = 0;
         width > LEAST_CELL_NAME_WIDTH && (cut += of_width[width]) <= model->count / CUT_NAMES_SHARE;)
        width--;
    return width;
}

struct node_columns lines_node_columns(const struct model *model, const struct arrangement *arrangement,
                                       int line_width, bool draws_boxes)
{
    bool is_tree = arrangement_is_tree(arrangement);
    int64_t name = table_width("NODE"), address = table_width("ADDRESS");
    for (size_t i = 0; i < model->count; i++) {
        const struct branch *branch = &model->branches[i];
        int64_t own = table_width(branch->status->node.name);
        int64_t indent =
            INDENT_WIDTH * min64(branch->depth, DEEPEST_INDENT) + (branch->descendants ? FOLD_MARK_WIDTH : 0);
        name = max64(name, own + (is_tree ? indent : 0));
        if (arrangement->has_zones)
            name = max64(name, ZONE_INDENT + max64(own, table_width(branch->status->node.zone)));
        address = max64(address, table_width(branch->status->node.address));
    }
    for (size_t i = 0; i < model->status->down_count; i++)
        name = max64(name, table_width(model->status->down[i].name));
    bool is_wide = line_width >= WIDE_LINE;
    return (struct node_columns){.name = (int)clamp64(line_width / NAME_SHARE, 1, name),
                                 .address = is_wide ? (int)address : 0,
                                 .meter = is_wide ? METER_WIDTH : 0,
                                 .cell_name = cell_name_width(model),
                                 .is_tree = is_tree,
                                 .has_zones = arrangement->has_zones,
                                 .draws_boxes = draws_boxes};
}

const struct span *lines_title(struct table *table, const struct model *model)
{
    const struct branch *root = model->branches;
    table_add(table, STYLE_PLAIN, 0, "root %s, term %" PRId64 ": %zu node%s, %zu working, %s cells/s",
              root->status->node.name, model->status->term, model->count, model->count == 1 ? "" : "s",
              model->working, units_count(root->subtree_weight).text);
    if (model->troubled)
        table_add(table, STYLE_BAD, 0, "(%zu in trouble)", model->troubled);
    if (model->status->down_count)
        table_add(table, STYLE_BAD, 0, "(%zu down)", model->status->down_count);
    if (!model->status->from_root)
        table_add(table, STYLE_BAD, 0, "(cached: the root is silent)");
    return table_end_line(table);
}

const struct span *lines_node_heading(struct table *table, struct node_columns columns)
{
    table_add(table, STYLE_HEADING, columns.name, "NODE");
    table_add(table, STYLE_HEADING, STATE_WIDTH, "STATE");
    table_add(table, STYLE_HEADING, -WEIGHT_WIDTH, "WEIGHT");
    if (columns.is_tree)
        table_add(table, STYLE_HEADING, -WEIGHT_WIDTH, "SUBTREE");
    table_add(table, STYLE_HEADING, -SHARE_WIDTH, "SHARE");
    table_add(table, STYLE_HEADING, -BUSY_WIDTH, "BUSY");
    if (columns.meter)
        table_add(table, STYLE_HEADING, columns.meter, " ");
    if (columns.address)
        table_add(table, STYLE_HEADING, columns.address, "ADDRESS");
    table_add(table, STYLE_HEADING, 0, "DEVICES");
    return table_end_line(table);
}

static const char *indent_of(const struct branch *branch, bool draws_boxes, struct pool *pool)
{
    static const char *const pieces[2][2][2] = {{{"|  ", "   "}, {"|- ", "`- "}},
                                                {{"\u2502  ", "   "}, {"\u251c\u2500 ", "\u2514\u2500 "}}};
    const char *indent = "";
    for (int level = 0; level < DEEPEST_INDENT && branch->parent; level++, branch = branch->parent)
        indent = pool_format(pool, "%s%s", pieces[draws_boxes][level == 0][branch->is_last_child], indent);
    return indent;
}

static const char *devices_of(const struct node_status *status, bool in_full, struct pool *pool)
{
    const char *text = status->devices_count ? "" : "none";
    for (size_t i = 0; i < status->devices_count; i++) {
        const struct device *device = &status->devices[i];
        const char *name = device->is_gpu || in_full ? device->name : "CPU";
        text = pool_format(pool, "%s%s%s", text, i ? ", " : "", name);
        if (device->threads)
            text = pool_format(pool, "%s x%" PRId64, text, device->threads);
    }
    return text;
}

static enum style state_style(const char *state)
{
    if (strcmp(state, "working") == 0)
        return STYLE_GOOD;
    if (strcmp(state, "idle") == 0)
        return STYLE_FAINT;
    return model_is_troubled(state) ? STYLE_BAD : STYLE_NOTABLE;
}

const struct span *lines_node(struct table *table, struct node_columns columns, const struct branch *branch,
                              bool is_folded)
{
    const struct node_status *status = branch->status;
    struct pool *pool = table->pool;
    enum style style = state_style(status->state);
    bool computes = status->cells > 0;
    const char *indent = columns.is_tree     ? indent_of(branch, columns.draws_boxes, pool)
                         : columns.has_zones ? "  "
                                             : "";
    table_add(table, STYLE_PLAIN, columns.name, "%s%s%s", indent, status->node.name,
              is_folded ? pool_format(pool, " +%zu", branch->descendants) : "");
    table_add(table, style, STATE_WIDTH, "%s", status->state);
    table_add(table, STYLE_PLAIN, -WEIGHT_WIDTH, "%s", units_count(status->node.weight).text);
    if (columns.is_tree)
        table_add(table, branch->descendants ? STYLE_PLAIN : STYLE_FAINT, -WEIGHT_WIDTH, "%s",
                  units_count(branch->subtree_weight).text);
    table_add(table, STYLE_PLAIN, -SHARE_WIDTH, "%s",
              computes ? pool_format(pool, "%.1f%%", 100 * branch->share) : "-");
    table_add(table, STYLE_PLAIN, -BUSY_WIDTH, "%s",
              computes ? pool_format(pool, "%.0f%%", 100 * status->busy) : "-");
    if (columns.meter)
        table_add_meter(table, style, columns.meter, computes ? status->busy : 0);
    if (columns.address)
        table_add(table, STYLE_FAINT, columns.address, "%s", status->node.address);
    if (*status->reason)
        table_add(table, style, 0, "%s;", status->reason);
    for (size_t t = 0; status->tenancies_count > 1 && t < status->tenancies_count; t++)
        table_add(table, STYLE_PLAIN, 0, "job %" PRId64 " x%" PRId64 ";", status->tenancies[t].id,
                  status->tenancies[t].cores);
    if (branch->has_other_build)
        table_add(table, STYLE_NOTABLE, 0, "version %s, build %s;", status->node.version, status->node.build);
    if (status->changes_in_us)
        table_add(table, STYLE_FAINT, 0, "its user should %s in %s;",
                  strcmp(status->state, "away") ? "come" : "go", units_duration(status->changes_in_us).text);
    table_add(table, STYLE_FAINT, 0, "%s", devices_of(status, false, pool));
    return table_end_line(table);
}

static const struct span *zone_line(struct table *table, struct node_columns columns, const struct zone *zone,
                                    bool is_folded)
{
    struct pool *pool = table->pool;
    bool has_share = zone->computing && !zone->serves_several_jobs;
    table_add(table, STYLE_HEADING, columns.name, "%c %s", is_folded ? '+' : '-', zone->name);
    table_add(table, STYLE_HEADING, STATE_WIDTH, "zone");
    table_add(table, STYLE_HEADING, -WEIGHT_WIDTH, "%s", units_count(zone->weight).text);
    table_add(table, STYLE_HEADING, -SHARE_WIDTH, "%s",
              has_share ? pool_format(pool, "%.1f%%", 100 * zone->share) : "-");
    table_add(table, STYLE_HEADING, -BUSY_WIDTH, "%s",
              zone->computing ? pool_format(pool, "%.0f%%", 100 * zone->busy) : "-");
    table_add(table, STYLE_PLAIN, 0, "%zu of %zu working", zone->working, zone->count);
    if (zone->troubled)
        table_add(table, STYLE_BAD, 0, "(%zu in trouble)", zone->troubled);
    return table_end_line(table);
}

const struct span *lines_entry(struct table *table, struct node_columns columns, const struct entry *entry,
                               bool is_folded)
{
    return entry->branch ? lines_node(table, columns, entry->branch, is_folded)
                         : zone_line(table, columns, &entry->zone, is_folded);
}

int lines_cell_width(struct node_columns columns)
{
    return columns.cell_name + 1 + BUSY_WIDTH + 1;
}

const struct span *lines_cell(struct table *table, struct node_columns columns, const struct entry *entry,
                              bool is_folded)
{
    if (!entry->branch) {
        table_add(table, STYLE_HEADING, lines_cell_width(columns) - 1, "%c%s", is_folded ? '+' : '-',
                  entry->zone.name);
        return table_end_line(table);
    }
    const struct node_status *status = entry->branch->status;
    /* Machines are told apart by the ends of their names. */
    const char *name = status->node.name;
    int excess = table_width(name) - columns.cell_name;
    table_add(table, STYLE_PLAIN, columns.cell_name, "%s%s", excess > 0 ? "~" : "",
              excess > 0 ? name + table_fit(name, excess + 1) : name);
    if (is_folded)
        table_add(table, STYLE_HEADING, -BUSY_WIDTH, "+%zu", entry->branch->descendants);
    else if (status->cells > 0 && strcmp(status->state, "working") == 0)
        table_add(table, STYLE_GOOD, -BUSY_WIDTH, "%.0f%%", 100 * status->busy);
    else
        table_add(table, state_style(status->state), -BUSY_WIDTH, "%.*s", BUSY_WIDTH, status->state);
    return table_end_line(table);
}

const struct span *lines_node_detail(struct table *table, const struct node_status *status)
{
    const struct node *node = &status->node;
    table_add(table, STYLE_PLAIN, 0, "%s:", node->name);
    if (*status->reason)
        table_add(table, state_style(status->state), 0, "%s;", status->reason);
    table_add(table, STYLE_FAINT, 0, "%s, zone %s, version %s (protocol %d, build %s), %s", node->address,
              node->zone, node->version, PROTOCOL_VERSION, node->build,
              devices_of(status, true, table->pool));
    return table_end_line(table);
}

const struct span *lines_down(struct table *table, struct node_columns columns, const struct status *status,
                              size_t index)
{
    const struct down_node *node = &status->down[index];
    table_add(table, STYLE_PLAIN, columns.name, "%s", node->name);
    table_add(table, STYLE_BAD, STATE_WIDTH, "down");
    table_add(table, STYLE_PLAIN, 0, "for %s: %s", units_duration(model_down_us(status, node)).text,
              node->reason);
    table_add(table, STYLE_FAINT, 0, "(since %s)", wall_time_local(node->since_ms).text);
    return table_end_line(table);
}

const struct span *lines_event(struct table *table, const struct logged_event *event)
{
    table_add(table, STYLE_FAINT, -AGE_WIDTH, "%s", units_duration(max64(event->age_us, 0)).text);
    table_add(table, STYLE_FAINT, 0, "ago");
    table_add(table, STYLE_PLAIN, 0, "%s", event->text);
    return table_end_line(table);
}
