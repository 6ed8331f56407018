#include "gridctl/topology/dot.h"

#include "base/units.h"
#include "cli/plain.h"
#include "gridctl/topology/wiring.h"

#include <inttypes.h>

static void print_escaped(const char *text)
{
    char *plain = plain_line(text);
    for (const char *at = plain; *at; at++)
        printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    free(plain);
}

static void print_vertex(const struct shape *shape, int64_t vertex)
{
    printf("%c%" PRId64, vertex < shape->hosts ? 'n' : 's',
           vertex < shape->hosts ? vertex : vertex - shape->hosts);
}

void dot_print_candidate(const struct candidate *candidate)
{
    const struct shape *shape = &candidate->shape;
    printf("graph network {\n  layout=%s; rankdir=BT; overlap=false;\n  label=\"",
           shape->switches ? "dot" : "neato");
    print_escaped(candidate->interconnect->name);
    printf(" %s\";\n", SHAPE_NAMES[shape->kind]);
    for (int64_t i = 0; i < shape->switches; i++)
        printf("  s%" PRId64 " [shape=box];\n", i);
    cable_list cables = wiring_of(shape);
    vec_each (cable, &cables) {
        fputs("  ", stdout);
        print_vertex(shape, cable->from);
        fputs(" -- ", stdout);
        print_vertex(shape, cable->to);
        puts(";");
    }
    vec_free(&cables);
    puts("}");
}

void dot_print_grid(const struct status *status)
{
    puts("graph grid {\n  node [shape=box];");
    for (const struct node_status *each = status->nodes; each < status->nodes + status->nodes_count; each++) {
        const struct node *node = &each->node;
        printf("  n%" PRIx64 " [label=\"", node->id);
        print_escaped(node->name);
        fputs("\\n", stdout);
        print_escaped(node->zone);
        printf("\\n%s cells/s\\nlink: %s, %s\"];\n", units_count(node->weight).text,
               units_rate(each->link_rate).text, units_delay((double)each->link_delay_us).text);
        if (node->parent)
            printf("  n%" PRIx64 " -- n%" PRIx64 ";\n", node->parent, node->id);
    }
    puts("}");
}
