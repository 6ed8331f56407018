#include "gridctl/topology/bottleneck.h"
#include "gridctl/topology/predict.h"
#include "job/parse/file.h"
#include "unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPEED 1e9
#define ALONE_US (256 * 256 * 256 / SPEED * 1e6)

static struct job_file *read_cube(int side, int radius)
{
    char path[32];
    int fd = memfd_create("job", 0);
    dprintf(fd,
            "{name: cube, shape: [%d, %d, %d], steps: 9, radius: %d, boundary: 0, fields: {u: {}}, "
            "source: 'STAGE(update) {}'}",
            side, side, side, radius);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct error error;
    struct job_file *file = job_file_read(path, NULL, 0, &error);
    close(fd);
    ck_assert_msg(file, "%s", error.text);
    return file;
}

static struct prediction predict_cube(int side, int radius, int64_t nodes, enum shape_kind kind,
                                      double gigabits, int64_t memory)
{
    struct job_file *file = read_cube(side, radius);
    struct interconnect link = {"link", gigabits, 10, 1, 8, 6};
    link.allows[kind] = true;
    struct requirements requirements = {nodes, .load = 0.01, .weights = {1}};
    struct ranking ranking = ranking_make((struct interconnects){&link, 1}, &requirements, &file->pool);
    struct planned_job job = {plan_make(&file->job, &file->pool), SPEED, memory};
    struct error error;
    const struct prediction *found = predict_candidates(&job, &requirements, ranking, &file->pool, &error);
    struct prediction prediction = found ? *found : (struct prediction){0};
    job_file_free(file);
    return prediction;
}

static struct prediction predict(int radius, int64_t nodes, enum shape_kind kind, double gigabits,
                                 int64_t memory)
{
    return predict_cube(256, radius, nodes, kind, gigabits, memory);
}

TEST(a_slow_link_costs_the_time_of_one_face)
{
    struct prediction two = predict(1, 2, SHAPE_TREE, 0.008, 100 << 20); /* so that each must hold half */
    double face_us = sizeof(float) * 256 * 256;                          /* at a byte a microsecond */
    ck_assert(two.step_us >= face_us && two.step_us < 1.2 * face_us); /* the model keeps a margin on links */
}

TEST(a_node_behind_too_slow_a_link_is_left_out)
{
    struct prediction two = predict(1, 2, SHAPE_TREE, 0.008, 0);
    ck_assert_double_eq_tol(two.efficiency, 0.5, 0.02);
    ck_assert_int_eq(two.best_nodes, 1);
    ck_assert_double_eq_tol(two.best_step_us, ALONE_US, 0.02 * ALONE_US);
}

/* Borders are computed twice on any network, which costs a small cube more than a tenth. */
TEST(with_a_fast_link_or_no_halo_every_node_helps)
{
    struct prediction fast = predict_cube(1024, 1, 8, SHAPE_TREE, 100, 0);
    struct prediction lone = predict(0, 8, SHAPE_TREE, 0.008, 0);
    ck_assert(fast.efficiency > 0.9 && fast.efficiency <= 1 && fast.best_nodes == 8);
    ck_assert(lone.efficiency > 0.9 && lone.best_nodes == 8);
}

TEST(a_narrow_middle_slows_the_job)
{
    double fat_us = predict(1, 64, SHAPE_FAT_TREE, 0.1, 0).step_us;
    ck_assert_double_gt(predict(1, 64, SHAPE_TREE, 0.1, 0).step_us, 1.5 * fat_us);
    ck_assert_double_gt(predict(1, 64, SHAPE_RING, 0.1, 0).step_us,
                        predict(1, 64, SHAPE_TORUS3D, 0.1, 0).step_us);
}

TEST(the_best_count_holds_the_job)
{
    ck_assert_int_ge(predict(1, 8, SHAPE_TREE, 0.008, 64 << 20).best_nodes, 4);
    ck_assert_int_eq(predict(1, 2, SHAPE_TREE, 1, 64 << 20).best_nodes, 0);
}

static struct node_status node(const char *name, const char *zone, double link_rate)
{
    return (struct node_status){{.name = name, .zone = zone, .weight = SPEED}, .link_rate = link_rate};
}

TEST(the_analysis_finds_the_slow_link_and_what_would_help)
{
    struct job_file *file = read_cube(256, 1);
    const struct plan *plan = plan_make(&file->job, &file->pool);
    struct node_status nodes[] = {node("a", "rack", 1e9), node("b", "shed", 2e7), node("c", "rack", 1e9)};
    struct status status = {.nodes = nodes, .nodes_count = COUNT_OF(nodes)};
    struct analysis analysis = bottleneck_analyse(&status, plan, 0, &file->pool);
    ck_assert(analysis.zones_count == 2 && analysis.zones[0].nodes == 2 &&
              analysis.zones[1].slowest_rate == 2e7);
    ck_assert_ptr_eq(analysis.bottleneck, &nodes[1]);
    struct status without_b = {.nodes = (struct node_status[]){nodes[0], nodes[2]}, .nodes_count = 2};
    ck_assert_double_le(analysis.step_us,
                        1.02 * bottleneck_analyse(&without_b, plan, 0, &file->pool).step_us);
    ck_assert_uint_eq(analysis.upgrades_count, 2);
    ck_assert_str_eq(analysis.upgrades[1].text, "a link 10 times as fast to b");

    nodes[1].link_rate = 5e8;
    analysis = bottleneck_analyse(&status, plan, 0, &file->pool);
    ck_assert(!analysis.bottleneck && analysis.upgrades_count == 1);
    struct job_file *large = read_cube(1024, 1);
    plan = plan_make(&large->job, &large->pool);
    ck_assert_double_gt(bottleneck_analyse(&status, plan, 0, &large->pool).efficiency, 0.9);
    job_file_free(large);
    ck_assert_ptr_eq(bottleneck_analyse(&status, NULL, 0, &file->pool).bottleneck, &nodes[1]);
    job_file_free(file);
}
