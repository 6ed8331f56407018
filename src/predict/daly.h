/* How often to checkpoint, after Daly's higher-order estimate. It assumes that failures have no memory. */
#pragma once

/* The seconds of work between two checkpoints that waste the least time. The mean time between failures
 * is that of the whole job: the inverse of the sum of its nodes' failure rates. */
double daly_interval(double cost_s, double mean_time_between_failures_s);
