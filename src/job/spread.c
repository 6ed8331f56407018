#include "job/spread.h"

#include <math.h>

enum { LINEAR_WIDTH = 2, SINC_WIDTH = 8, BESSEL_TERMS = 32 };
/* Hicks, "Arbitrary source and receiver positioning in finite-difference schemes using Kaiser windowed sinc
 * functions" (2002), gives this for a half-width of 4 cells and waves of at least 4 cells. */
#define KAISER_SHAPE 6.31

struct job_spread spread_make(const struct job *job, enum interpolation kind, int64_t positions,
                              struct pool *pool)
{
    struct job_spread spread = {.width = kind == INTERPOLATION_SINC ? SINC_WIDTH : LINEAR_WIDTH};
    spread.indices_count = spread.weights_count = (size_t)(positions * job->axes * spread.width);
    spread.indices = pool_alloc(pool, spread.indices_count, sizeof *spread.indices);
    spread.weights = pool_alloc(pool, spread.weights_count, sizeof *spread.weights);
    return spread;
}

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int n = 1; n < BESSEL_TERMS; n++)
        sum += term *= x * x / (4.0 * n * n);
    return sum;
}

static double weight_at(double distance, int64_t width)
{
    if (width == LINEAR_WIDTH)
        return 1 - fabs(distance);
    if (distance == round(distance))
        return distance == 0;
    double share = 2 * distance / SINC_WIDTH;
    return sin(M_PI * distance) / (M_PI * distance) * bessel_i0(KAISER_SHAPE * sqrt(1 - share * share)) /
           bessel_i0(KAISER_SHAPE);
}

/* Brings an index into the axis, and returns the factor with which that cell shows where it was. */
static double fold(const struct job_rule rules[2], int64_t length, int64_t *index)
{
    double factor = 1;
    while (*index < 0 || *index >= length) {
        int64_t kind = rules[*index >= 0].kind, edge = *index < 0 ? 0 : length - 1;
        factor *= kind == RULE_VALUE ? 0 : kind == RULE_ANTISYMMETRIC ? -1 : 1;
        if (kind == RULE_PERIODIC)
            *index = modulo(*index, length);
        else if (kind == RULE_VALUE || kind == RULE_CLAMP || (kind == RULE_REFLECT && length == 1))
            *index = edge;
        else
            *index = 2 * edge - *index + (kind == RULE_REFLECT ? 0 : *index < 0 ? -1 : 1);
    }
    return factor;
}

void spread_place(struct job_spread *spread, const struct job *job, const struct job_field *field,
                  int64_t position, int64_t axis, double at)
{
    int64_t padded = 3 - job->axes + axis, first = (position * job->axes + axis) * spread->width;
    for (int64_t n = 0; n < spread->width; n++) {
        int64_t index = (int64_t)floor(at) + 1 - spread->width / 2 + n;
        double weight = weight_at((double)index - at, spread->width);
        spread->weights[first + n] = weight * fold(&field->rules[2 * padded], job->shape[padded], &index);
        spread->indices[first + n] = index;
    }
}

bool spread_is_valid(const struct job_spread *spread, const struct job *job)
{
    if ((spread->width != LINEAR_WIDTH && spread->width != SINC_WIDTH) ||
        spread->indices_count != spread->weights_count ||
        spread->indices_count % (size_t)(job->axes * spread->width))
        return false;
    for (size_t n = 0; n < spread->indices_count; n++) {
        int64_t length = job->shape[3 - job->axes + (int64_t)n / spread->width % job->axes];
        if (spread->indices[n] < 0 || spread->indices[n] >= length || !isfinite(spread->weights[n]))
            return false;
    }
    return spread->indices_count > 0;
}

int64_t spread_positions(const struct job_spread *spread, const struct job *job)
{
    return (int64_t)spread->indices_count / (job->axes * spread->width);
}

int64_t spread_cells(const struct job_spread *spread, const struct job *job)
{
    int64_t cells = 1;
    for (int64_t axis = 0; axis < job->axes; axis++)
        cells *= spread->width;
    return cells;
}

double spread_cell(const struct job_spread *spread, const struct job *job, int64_t number, int64_t cell[3])
{
    int bits = __builtin_ctzll((uint64_t)spread->width);
    int64_t first = (number >> bits * job->axes) * job->axes * spread->width;
    double weight = 1;
    cell[0] = cell[1] = 0;
    for (int64_t axis = 0; axis < job->axes; axis++, first += spread->width) {
        int64_t n = first + (number >> bits * (job->axes - 1 - axis) & (spread->width - 1));
        cell[3 - job->axes + axis] = spread->indices[n];
        weight *= spread->weights[n];
    }
    return weight;
}

int64_t probe_positions(const struct job_probe *probe, const struct job *job)
{
    return probe->spread.width ? spread_positions(&probe->spread, job) : (int64_t)probe->points_count / 3;
}

int64_t probe_cells(const struct job_probe *probe, const struct job *job)
{
    return probe->spread.width ? spread_cells(&probe->spread, job) : 1;
}

double probe_cell(const struct job_probe *probe, const struct job *job, int64_t number, int64_t cell[3])
{
    if (probe->spread.width)
        return spread_cell(&probe->spread, job, number, cell);
    memcpy(cell, &probe->points[3 * number], 3 * sizeof *cell);
    return 1;
}
