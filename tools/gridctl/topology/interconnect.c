#include "gridctl/topology/interconnect.h"

#include "job/reader/reader.h"
#include "job/text.h"

#include <inttypes.h>

enum { MOST_INTERCONNECTS = 64, MOST_NAME_BYTES = 40, MOST_PORTS = 1 << 16 };
#define LEAST_GIGABITS 1e-6
#define LARGEST_FIGURE 1e12

/* Ethernet hosts do not forward for each other, and parallel paths need switches that route. */
#define TREES [SHAPE_TREE] = true, [SHAPE_FAT_TREE] = true, [SHAPE_FAT_TREE3] = true
#define LATTICES                                                                               \
    [SHAPE_RING] = true, [SHAPE_MESH2D] = true, [SHAPE_TORUS2D] = true, [SHAPE_MESH3D] = true, \
    [SHAPE_TORUS3D] = true, [SHAPE_HYPERCUBE] = true

static const struct interconnect SHIPPED[] = {
    {"fast-ethernet", 0.1, 80, 10, 24, 1, 5, 3, 2, {[SHAPE_TREE] = true}},
    {"1gbe", 1, 40, 4, 48, 1, 15, 10, 3, {[SHAPE_TREE] = true}},
    {"10gbe", 10, 12, 1, 48, 1, 100, 90, 15, {TREES}},
    {"25gbe", 25, 8, 0.6, 48, 1, 200, 160, 30, {TREES}},
    {"myrinet", 2, 6, 0.5, 16, 4, 500, 300, 70, {TREES, LATTICES}},
    {"infiniband", 100, 1, 0.15, 36, 6, 600, 350, 80, {TREES, LATTICES}},
};

struct interconnects interconnects_shipped(void)
{
    return (struct interconnects){.at = SHIPPED, .count = COUNT_OF(SHIPPED), .is_illustrative = true};
}

const char *interconnect_shapes(const struct interconnect *interconnect, struct pool *pool)
{
    const char *text = "";
    for (size_t kind = 0; kind < SHAPE_KIND_COUNT; kind++)
        if (interconnect->allows[kind])
            text = pool_format(pool, "%s%s%s", text, *text ? ", " : "", SHAPE_NAMES[kind]);
    return text;
}

const char *interconnects_format(struct interconnects table, struct pool *pool)
{
    const char *text = pool_format(
        pool,
        "illustrative: %s # delete this line once the figures are from your own quotes and measurements\n"
        "interconnects:\n",
        table.is_illustrative ? "true" : "false");
    for (const struct interconnect *row = table.at; row < table.at + table.count; row++)
        text = pool_format(
            pool,
            "%s  - name: %s\n    gigabits: %.9g\n    latency_us: %.9g\n    hop_us: %.9g\n"
            "    switch_ports: %" PRId64 "\n    node_ports: %" PRId64 "\n    adapter_cost: %.9g\n"
            "    port_cost: %.9g\n    cable_cost: %.9g\n    topologies: [%s]\n",
            text, row->name, row->gigabits, row->latency_us, row->hop_us, row->switch_ports, row->node_ports,
            row->adapter_cost, row->port_cost, row->cable_cost, interconnect_shapes(row, pool));
    return text;
}

static bool read_figure(struct reader *reader, const struct entry *row, const char *key, double least,
                        double *figure)
{
    const struct entry *entry = entry_get(row, key);
    const char *text = "0";
    struct text_number number;
    if (!read_text(reader, entry, &text))
        return false;
    if (!text_to_number(text, &number) || !(number.f64 >= least && number.f64 <= LARGEST_FIGURE))
        return reader_fail(reader, entry, "expected a number from %g to %g, with no unit", least,
                           LARGEST_FIGURE);
    *figure = number.f64;
    return true;
}

static bool read_shapes(struct reader *reader, const struct entry *list, bool allows[SHAPE_KIND_COUNT])
{
    if (list && (list->kind != ENTRY_LIST || !list->count))
        return reader_fail(reader, list, "expected a list, as in [tree, fat-tree]");
    for (size_t kind = 0; kind < SHAPE_KIND_COUNT; kind++)
        allows[kind] = !list;
    for (const struct entry *entry = entry_first(list); entry; entry = entry->next) {
        int64_t kind = 0;
        if (!read_choice(reader, entry, SHAPE_NAMES, &kind))
            return false;
        allows[kind] = true;
    }
    return true;
}

static bool read_row_name(struct reader *reader, const struct entry *row, const char **name)
{
    const struct entry *entry = entry_get(row, "name");
    const char *text = "";
    if (!read_required(reader, row, "name", "10gbe") || !read_text(reader, entry, &text))
        return false;
    if (!*text || strlen(text) > MOST_NAME_BYTES)
        return reader_fail(reader, entry, "a name has 1 to %d bytes", MOST_NAME_BYTES);
    for (const struct entry *earlier = row->parent->first; earlier != row; earlier = earlier->next)
        if (strcmp(entry_get(earlier, "name")->text, text) == 0)
            return reader_fail(reader, entry, "line %d has this name already; choose another", earlier->line);
    char *plain = pool_text(reader->pool, text);
    text_make_plain(plain, '?');
    *name = plain;
    return true;
}

static bool read_row(struct reader *reader, const struct entry *row, struct interconnect *out)
{
    out->node_ports = 1;
    return read_keys(reader, row,
                     WORDS("name", "gigabits", "latency_us", "hop_us", "switch_ports", "node_ports",
                           "adapter_cost", "port_cost", "cable_cost", "topologies")) &&
           read_row_name(reader, row, &out->name) && read_required(reader, row, "gigabits", "10") &&
           read_required(reader, row, "latency_us", "12") &&
           read_required(reader, row, "switch_ports", "48") &&
           read_figure(reader, row, "gigabits", LEAST_GIGABITS, &out->gigabits) &&
           read_figure(reader, row, "latency_us", 0, &out->latency_us) &&
           read_figure(reader, row, "hop_us", 0, &out->hop_us) &&
           read_count(reader, entry_get(row, "switch_ports"), 2, MOST_PORTS, &out->switch_ports) &&
           read_count(reader, entry_get(row, "node_ports"), 1, MOST_PORTS, &out->node_ports) &&
           read_figure(reader, row, "adapter_cost", 0, &out->adapter_cost) &&
           read_figure(reader, row, "port_cost", 0, &out->port_cost) &&
           read_figure(reader, row, "cable_cost", 0, &out->cable_cost) &&
           read_shapes(reader, entry_get(row, "topologies"), out->allows);
}

static bool read_table(struct reader *reader, struct interconnects *table)
{
    const struct entry *root = reader->root, *list = entry_get(root, "interconnects");
    if (!read_keys(reader, root, WORDS("illustrative", "interconnects")) ||
        !read_bool(reader, entry_get(root, "illustrative"), &table->is_illustrative))
        return false;
    if (!list || list->kind != ENTRY_LIST || !list->count || list->count > MOST_INTERCONNECTS)
        return reader_fail(reader, list,
                           "expected a list of 1 to %d `interconnects`; `gridctl topology "
                           "--print-interconnects` prints one to start from",
                           MOST_INTERCONNECTS);
    struct interconnect *rows = pool_alloc(reader->pool, list->count, sizeof *rows);
    table->at = rows;
    for (const struct entry *row = list->first; row; row = row->next)
        if (!read_row(reader, row, &rows[table->count++]))
            return false;
    return true;
}

bool interconnects_parse(const char *text, const char *name, struct pool *pool, struct interconnects *table,
                         struct error *error)
{
    struct reader reader = {.path = name, .pool = pool, .error = error};
    *table = (struct interconnects){0};
    reader.root = document_parse(text, name, &reader.scratch, error);
    bool ok = reader.root && read_table(&reader, table);
    pool_free(&reader.scratch);
    return ok;
}
