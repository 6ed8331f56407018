#include "predict/approach.h"

#include <math.h>

void approach_observe(struct approach *approach, int64_t step, double distance)
{
    struct approach_point point = {.step = step, .distance = distance};
    if (!approach->count++)
        *approach = (struct approach){
            .count = 1, .first_step = step, .older = point, .newer = point, .latest = point};
    approach->has_receded |= !(distance <= approach->latest.distance);
    approach->latest = point;
    if (step - approach->newer.step >= approach->newer.step - approach->first_step) {
        approach->older = approach->newer;
        approach->newer = point;
    }
}

int64_t approach_expected_step(const struct approach *approach, int64_t last_step)
{
    const struct approach_point *older = &approach->older, *latest = &approach->latest;
    if (approach->has_receded || !(latest->distance < older->distance))
        return 0;
    double left = fmax(latest->distance, 0) * (double)(latest->step - older->step) /
                  (older->distance - latest->distance);
    return (int64_t)fmin(ceil((double)latest->step + left), (double)last_step);
}
