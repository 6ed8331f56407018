/* usage: PEER NI NJ NK STEPS RESULT SHARE
 * Prints the seconds spent stepping, and writes raw floats to RESULT. The last rank works for only SHARE of
 * the time, as a node does under --cpu-limit. */
#include "slabs.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Arrays that start at the same place in their pages would compete for the same cache sets. */
enum { STAGGER_FLOATS = 48, MOST_ARRAYS = 38, ARGUMENTS = 7 };

static double exchange_s;

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static void pass_on(const float *from, int to_rank, float *into, int from_rank, long count)
{
    MPI_Sendrecv(from, (int)count, MPI_FLOAT, to_rank, 0, into, (int)count, MPI_FLOAT, from_rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void slab_exchange(const struct slab *slab, float *array, int side)
{
    double began = MPI_Wtime();
    long count = kernel.radius * slab->plane;
    float *first = array - kernel.radius * (slab->row + 1), *end = first + slab->planes * slab->plane;
    if (side <= 0)
        pass_on(end - count, slab->above, first - count, slab->below, count);
    if (side >= 0)
        pass_on(first, slab->below, end, slab->above, count);
    exchange_s += MPI_Wtime() - began;
}

static float *make_array(const struct slab *slab, int number)
{
    long border = kernel.radius, stagger = (long)number * STAGGER_FLOATS;
    float *memory = calloc((size_t)((slab->planes + 2 * border) * slab->plane + stagger), sizeof *memory);
    if (!memory)
        fail("out of memory");
    float *array = memory + stagger + border * (slab->plane + slab->row + 1);
    for (long i = 0; i < slab->planes; i++)
        for (long j = 0; j < slab->rows; j++)
            for (long k = 0; k < slab->columns; k++)
                array[i * slab->plane + j * slab->row + k] =
                    kernel.initial(number, slab->first_plane + i, j, k);
    return array;
}

static double time_steps(const struct slab *slab, float **arrays, long steps, double share)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        double step_began = MPI_Wtime();
        exchange_s = 0;
        kernel.step(slab, arrays);
        double whole_s, part_s = modf((MPI_Wtime() - step_began - exchange_s) * (1 / share - 1), &whole_s);
        if (share < 1)
            nanosleep(&(struct timespec){(time_t)whole_s, (long)(part_s * 1e9)}, NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime() - began;
}

/* The file exists already, and each rank writes its own part. */
static void write_result(const struct slab *slab, const float *array, const char *path)
{
    FILE *file = fopen(path, "r+b");
    if (!file || fseek(file, slab->first_plane * slab->rows * slab->columns * (long)sizeof *array, SEEK_SET))
        fail("cannot open the result's file");
    for (long i = 0; i < slab->planes; i++)
        for (long j = 0; j < slab->rows; j++)
            if (fwrite(array + i * slab->plane + j * slab->row, sizeof *array * (size_t)slab->columns, 1,
                       file) != 1)
                fail("cannot write the result");
    if (fclose(file))
        fail("cannot write the result");
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != ARGUMENTS)
        fail("usage: PEER NI NJ NK STEPS RESULT SHARE");
    long planes = strtol(argv[1], NULL, 10);
    struct slab slab = {
        .first_plane = planes * rank / ranks,
        .rows = strtol(argv[2], NULL, 10),
        .columns = strtol(argv[3], NULL, 10),
        .below = rank > 0 ? rank - 1 : MPI_PROC_NULL,
        .above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL,
    };
    slab.planes = planes * (rank + 1) / ranks - slab.first_plane;
    slab.row = slab.columns + 2L * kernel.radius;
    slab.plane = slab.row * (slab.rows + 2L * kernel.radius);

    static float *arrays[MOST_ARRAYS];
    for (int n = 0; n < kernel.arrays; n++)
        arrays[n] = make_array(&slab, n);
    double share = rank == ranks - 1 ? strtod(argv[6], NULL) : 1;
    double seconds = time_steps(&slab, arrays, strtol(argv[4], NULL, 10), share);
    write_result(&slab, arrays[0], argv[5]);
    if (rank == 0)
        printf("%.6f\n", seconds);
    MPI_Finalize();
    return 0;
}
