#include "output/xdmf.h"

#include "cli/plain.h"
#include "field/npy.h"
#include "output/array_file.h"

#include <inttypes.h>
#include <stdio.h>

#define TIME_ELEMENT "<Time Value=\"%.15g\"/>\n"

/* One file. Those that have the same mesh and step make one grid. */
struct entry {
    size_t mesh; /* the first view that selects the same cells */
    int64_t step;
    double time;
    size_t view;
    bool is_result;
};

struct index {
    const struct job *job;
    const struct times *times;
    VEC(struct job_view) views; /* each field whole, then the job's own */
    VEC(struct entry) entries;
    FILE *out;
};

static void add_entry(struct index *index, size_t view, int64_t step, bool is_result)
{
    const struct job_view *views = index->views.at;
    size_t mesh = 0;
    while (memcmp(&views[mesh].slice, &views[view].slice, sizeof views->slice) != 0 ||
           memcmp(views[mesh].reversed, views[view].reversed, sizeof views->reversed) != 0)
        mesh++;
    const int64_t *count = views[view].slice.count;
    double time;
    if (count[0] && count[1] && count[2] && times_find(index->times, step, &time))
        vec_push(
            &index->entries,
            (struct entry){.mesh = mesh, .step = step, .time = time, .view = view, .is_result = is_result});
}

static void find_files(struct index *index, const struct folder *folder, int64_t last_step)
{
    json_t *by_pattern = json_object();
    for (size_t v = index->views.count; v-- > 0;)
        json_object_set_new(by_pattern, folder_name(index->views.at[v].name, ".*.npy").text,
                            json_integer((json_int_t)v));
    name_list names = {0};
    folder_list(folder, &names);
    vec_each (name, &names) {
        struct file_name pattern;
        int64_t step = folder_parse_name(name->text, &pattern);
        const json_t *view = json_object_get(by_pattern, pattern.text);
        if (view && step >= 0 && step <= last_step)
            add_entry(index, (size_t)json_integer_value(view), step, false);
    }
    vec_free(&names);
    json_decref(by_pattern);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    if (a->mesh != b->mesh)
        return a->mesh < b->mesh ? -1 : 1;
    if (a->view != b->view)
        return a->view < b->view ? -1 : 1;
    return b->is_result - a->is_result;
}

static void print_text(FILE *out, const char *text)
{
    char *plain = plain_line(text);
    for (const char *at = plain; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
    free(plain);
}

/* Each value belongs to a point of the mesh, at its cell's coordinates. */
static void print_mesh(FILE *out, const struct job *job, const struct job_view *view)
{
    const struct slice *slice = &view->slice;
    double origin[3], spacing[3];
    for (int axis = 0; axis < 3; axis++) {
        struct array_axis along = array_axis_of(view, axis);
        int64_t own = axis - (3 - job->axes);
        double apart = own < 0 ? 1 : job_spacing(job, own);
        origin[axis] = (own < 0 ? 0 : job_origin(job, own)) + apart * (double)along.first;
        spacing[axis] = apart * (double)along.stride;
    }
    fprintf(out,
            "    <Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"%" PRId64 " %" PRId64 " %" PRId64
            "\"/>\n"
            "    <Geometry GeometryType=\"ORIGIN_DXDYDZ\">\n",
            slice->count[0], slice->count[1], slice->count[2]);
    const double *const triples[] = {origin, spacing};
    for (size_t t = 0; t < COUNT_OF(triples); t++)
        fprintf(
            out,
            "     <DataItem Format=\"XML\" Precision=\"8\" Dimensions=\"3\">%.15g %.15g %.15g</DataItem>\n",
            triples[t][0], triples[t][1], triples[t][2]);
    fputs("    </Geometry>\n", out);
}

static void print_file(const struct index *index, const struct entry *entry, const char *dimensions)
{
    static const char *const number_types[TYPE_COUNT] = {[TYPE_F32] = "Float",
                                                         [TYPE_F64] = "Float",
                                                         [TYPE_I32] = "Int",
                                                         [TYPE_I8] = "Char",
                                                         [TYPE_U8] = "UChar"};
    const struct job_view *view = &index->views.at[entry->view];
    int64_t type = index->job->fields[view->field].type;
    fprintf(index->out,
            "     <DataItem Format=\"Binary\" Endian=\"Little\" Seek=\"%d\" NumberType=\"%s\" "
            "Precision=\"%" PRId64 "\" Dimensions=\"%s\">",
            NPY_HEADER_BYTES, number_types[type], type_bytes(type), dimensions);
    struct file_name file =
        entry->is_result ? folder_name(view->name, ".npy") : folder_step_name(view->name, entry->step);
    print_text(index->out, file.text);
    fputs("</DataItem>\n", index->out);
}

static void begin_attribute(FILE *out, const char *name, const char *kind)
{
    fputs("    <Attribute Name=\"", out);
    print_text(out, name);
    fprintf(out, "\" AttributeType=\"%s\" Center=\"Node\">\n", kind);
}

/* "f_0", or "f__0" and so on if a field or a view has such a name. */
static const char *component_name(const struct index *index, const char *name, int64_t component,
                                  struct pool *pool)
{
    const char *stem = pool_format(pool, "%s_", name);
    const char *wanted = pool_format(pool, "%s%" PRId64, stem, component);
    vec_each (view, &index->views)
        if (!strcmp(view->name, wanted))
            return component_name(index, stem, component, pool);
    return wanted;
}

/* The function makes VTK read the file at once. Without it, the hyperslab costs a seek for each cell. */
static void print_component(const struct index *index, const struct entry *entry, int64_t component,
                            const char *mesh, struct pool *pool)
{
    const struct job_view *view = &index->views.at[entry->view];
    int64_t cells = view->slice.count[0] * view->slice.count[1] * view->slice.count[2];
    const char *table =
        pool_format(pool, "%" PRId64 " %" PRId64, cells, index->job->fields[view->field].components);
    begin_attribute(index->out, component_name(index, view->name, component, pool), "Scalar");
    fprintf(index->out,
            "     <DataItem ItemType=\"HyperSlab\" Dimensions=\"%s\">\n"
            "     <DataItem Format=\"XML\" NumberType=\"Int\" Precision=\"8\" Dimensions=\"3 2\">"
            "0 %" PRId64 " 1 1 %" PRId64 " 1</DataItem>\n"
            "     <DataItem ItemType=\"Function\" Function=\"$0\" Dimensions=\"%s\">\n",
            mesh, component, cells, table);
    print_file(index, entry, table);
    fputs("     </DataItem></DataItem>\n    </Attribute>\n", index->out);
}

/* More than three components become a scalar each. No attribute type serves for them: VTK 9.3 scrambles such
 * a Vector, and VTK 9.7 a Matrix. */
static void print_attribute(const struct index *index, const struct entry *entry)
{
    const struct job_view *view = &index->views.at[entry->view];
    const int64_t *count = view->slice.count, components = index->job->fields[view->field].components;
    struct pool pool = {0};
    const char *mesh = pool_format(&pool, "%" PRId64 " %" PRId64 " %" PRId64, count[0], count[1], count[2]);
    if (components > 3) {
        for (int64_t component = 0; component < components; component++)
            print_component(index, entry, component, mesh, &pool);
    } else {
        begin_attribute(index->out, view->name, components == 1 ? "Scalar" : "Vector");
        print_file(index, entry,
                   components == 1 ? mesh : pool_format(&pool, "%s %" PRId64, mesh, components));
        fputs("    </Attribute>\n", index->out);
    }
    pool_free(&pool);
}

/* Prints the entries that share the first one's step and mesh, and returns the next. */
static const struct entry *print_grid(const struct index *index, const struct entry *first,
                                      const struct entry *end)
{
    const struct job_view *mesh = &index->views.at[first->mesh];
    const struct entry *entry = first;
    fputs("   <Grid Name=\"", index->out);
    print_text(index->out, first->mesh ? mesh->name : index->job->name);
    fprintf(index->out, "\" GridType=\"Uniform\">\n    " TIME_ELEMENT, first->time);
    print_mesh(index->out, index->job, mesh);
    for (; entry < end && entry->step == first->step && entry->mesh == first->mesh; entry++)
        if (entry == first || entry->view != entry[-1].view)
            print_attribute(index, entry);
    fputs("   </Grid>\n", index->out);
    return entry;
}

/* One time series for all meshes: with one for each, VTK lists the times out of order. */
static void print_series(const struct index *index)
{
    const struct entry *entry = index->entries.at, *end = entry + index->entries.count;
    bool is_mixed = false;
    vec_each (other, &index->entries)
        is_mixed |= other->mesh != entry->mesh;
    fputs("  <Grid Name=\"steps\" GridType=\"Collection\" CollectionType=\"Temporal\">\n", index->out);
    while (entry < end) {
        int64_t step = entry->step;
        if (is_mixed)
            fprintf(index->out,
                    "   <Grid GridType=\"Collection\" CollectionType=\"Spatial\">\n   " TIME_ELEMENT,
                    entry->time);
        while (entry < end && entry->step == step)
            entry = print_grid(index, entry, end);
        if (is_mixed)
            fputs("   </Grid>\n", index->out);
    }
    fputs("  </Grid>\n", index->out);
}

static bool write_index(struct index *index, const struct folder *folder, struct error *error)
{
    struct file_name name = folder_name(index->job->name, ".xdmf");
    char *text = NULL;
    size_t size = 0;
    index->out = mem_stream(&text, &size);
    qsort(index->entries.at, index->entries.count, sizeof(struct entry), compare_entries);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n <Domain>\n", index->out);
    print_series(index);
    fputs(" </Domain>\n</Xdmf>\n", index->out);
    bool ok = fclose(index->out) == 0 ? partial_write_whole(folder, name.text, text, size, error)
                                      : folder_fail(folder, name.text, error);
    free(text);
    return ok;
}

bool xdmf_write(const struct times *times, int64_t step, bool is_final, struct error *error)
{
    const struct folder *folder = times->folder;
    const struct job *job = times->job;
    struct index index = {.job = job, .times = times};
    for (size_t f = 0; f < job->fields_count; f++)
        vec_push(&index.views, array_whole_view(job, (int64_t)f));
    for (size_t v = 0; v < job->views_count; v++)
        vec_push(&index.views, job->views[v]);
    if (!index.views.at)
        return true;
    find_files(&index, folder, step);
    for (size_t r = 0; is_final && r < job->results_count; r++)
        add_entry(&index, (size_t)job->results[r], step, true);
    bool ok = !index.entries.at || write_index(&index, folder, error);
    vec_free(&index.views);
    vec_free(&index.entries);
    return ok;
}
