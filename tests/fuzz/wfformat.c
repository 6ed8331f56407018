/* A workflow record is read and planned, or refused with a cause. */
#include "fuzz.h"

#include "gridctl/replay/wfformat.h"

static void plan(struct dag *dag, enum planner planner, struct pool *pool)
{
    static const struct dag_site sites[] = {{4, 1, 0, 1e8}, {16, 2, MINUTE, 1e7, .shared_link = true}};
    struct dag_plan plan;
    struct error error = {0};
    dag->sites = sites;
    dag->sites_count = COUNT_OF(sites);
    if (!planner_plan(dag, (struct planner_options){planner, .effort = 100}, pool, &plan, &error)) {
        assert(*error.text);
        return;
    }
    for (size_t t = 0; t < dag->tasks_count; t++)
        assert(plan.slots[t].start_us >= 0 && plan.slots[t].end_us <= plan.makespan_us);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file input = fuzz_file_make(data, size);
    struct pool pool = {0};
    struct dag dag = {0};
    struct error error = {0};
    bool is_record = wfformat_recognises(input.path);
    if (is_record && wfformat_read(input.path, &pool, &dag, &error))
        plan(&dag, (enum planner)(size % (PLANNER_SPEAR + 1)), &pool);
    else
        assert(!is_record || (error.code == EXIT_BAD_INPUT && *error.text));
    close(input.fd);
    pool_free(&pool);
    return 0;
}
