#include "folder.h"

/* Checks that the identity agrees with the answer. */
static const char *difference(const struct job *a, const struct job *b)
{
    const char *label = job_difference(a, b, folder_pool());
    ck_assert((job_identity(a) == job_identity(b)) == !label);
    ck_assert(!job_difference(b, a, folder_pool()) == !label);
    return label;
}

TEST(only_what_decides_the_numbers_makes_a_new_job)
{
    static const char *const cases[][2] = {
        {"steps=7;name=other;output=;checkpoint=;needs=;allow_nan=yes;verify=full", NULL},
        {"monitor.every=9;monitor.until=;monitor.values.low=min", NULL},
        {"params={rounds: {value: 4, type: i32}, alpha: 1e-1}", NULL},
        {"fields.u.from=wide.npy", NULL},
        {"fields.u.from=other.npy", "the input files"},
        {"params.alpha=0.2", "params.alpha"},
        {"params={alpha: 0.1}", "params.rounds"},
        {"fields.k.value=3", "fields.k"},
        {"fields.k.boundary=[wrap, 0]", "the boundary of k"},
        {"scalars.t=1", "scalars.t"},
        {"tables.w.type=i32", "tables.w"},
        {"stages.1.reads=[u]", "the stages or their radius"},
        {"type=f64", "the type"},
        {"seed=1", "the seed"},
        {"math=fast", "math"},
    };
    folder_put_full_inputs();
    folder_put_npy("wide.npy", "<f8", false, "6, 8", (double[48]){1, 2, 3}, sizeof(double[48]));
    folder_put_npy("other.npy", "<f4", false, "6, 8", (float[48]){1, 2, 4}, sizeof(float[48]));
    const struct job *job = &accepted(FULL_JOB, NULL)->job;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_pstr_eq(difference(job, &accepted(FULL_JOB, cases[i][0])->job), cases[i][1]);
}

TEST(the_shape_counts_and_the_order_of_fields_does_not)
{
    const struct job *job = &accepted(SMALL_JOB, "fields={u: , v: }")->job;
    ck_assert_pstr_eq(difference(job, &accepted(SMALL_JOB, "fields={v: , u: }")->job), NULL);
    ck_assert_pstr_eq(difference(job, &accepted(SMALL_JOB, "shape=[1, 6, 8]")->job), "the shape");
}

TEST(the_shape_of_a_table_counts_and_the_order_of_its_file_does_not)
{
    folder_put_npy("c.npy", "|i1", false, "2, 3, 2", "abcdefghijkl", 12);
    folder_put_npy("fortran.npy", "|i1", true, "2, 3, 2", "agciekbhdjfl", 12);
    folder_put_npy("other.npy", "|i1", false, "2, 2, 3", "abcdefghijkl", 12);
    folder_put_npy("flat.npy", "|i1", false, "12,", "abcdefghijkl", 12);
    const struct job *job = &accepted(SMALL_JOB, "tables.w.from=c.npy")->job;
    ck_assert_pstr_eq(difference(job, &accepted(SMALL_JOB, "tables.w.from=fortran.npy")->job), NULL);
    ck_assert_pstr_eq(difference(job, &accepted(SMALL_JOB, "tables.w.from=other.npy")->job), "tables.w");
    ck_assert_pstr_eq(difference(job, &accepted(SMALL_JOB, "tables.w.from=flat.npy")->job), "tables.w");
}

TEST(a_monitor_counts_once_the_kernel_reads_it)
{
    struct job a = {.source = "", .monitor = {.every = 2, .feeds_kernel = true}}, b = a;
    b.monitor.has_until = true;
    ck_assert_pstr_eq(difference(&a, &b), NULL);
    b.monitor.every = 3;
    ck_assert_pstr_eq(difference(&a, &b), "the monitor");
}

TEST(comments_and_spacing_are_no_part_of_a_kernel)
{
    static const struct {
        const char *a, *b;
        bool same;
    } cases[] = {
        {"a=b+1;", "  a = b /* one */ + 1; // more\n", true},
        {"#define A 1 + 2\nx", " # define A 1 \\\n+ /*\n*/ 2 // sum\n\nx", true},
        {"#if A (1)", "#if A(1)", true},
        {"a + +b", "a++b", false},
        {"a b", "ab", false},
        {"a/**/b", "ab", false},
        {"1e+2", "1e + 2", false},
        {"\"a // b\"", "\"a // c\"", false},
        {"'\"' + 1 // \"", "'\"' + 2 // \"", false},
        {"#define F(x) x", "#define F (x) x", false},
        {"#define A 1\n+ 2", "#define A 1 + 2", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct job a = {.source = cases[i].a}, b = {.source = cases[i].b};
        ck_assert_msg(!difference(&a, &b) == cases[i].same, "%s", cases[i].b);
    }
}

/* Checkpoints on users' disks are named by it. */
TEST(the_identity_does_not_drift)
{
    folder_put_full_inputs();
    ck_assert_uint_eq(job_identity(&accepted(FULL_JOB, NULL)->job), 9130039212663918850U);
}
