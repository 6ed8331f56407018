#include "predict/daly.h"

#include <math.h>

double daly_interval(double cost_s, double mean_time_between_failures_s)
{
    if (cost_s >= 2 * mean_time_between_failures_s)
        return mean_time_between_failures_s;
    double young_s = sqrt(2 * cost_s * mean_time_between_failures_s);
    double ratio = cost_s / (2 * mean_time_between_failures_s);
    return young_s * (1 + sqrt(ratio) / 3 + ratio / 9) - cost_s;
}
