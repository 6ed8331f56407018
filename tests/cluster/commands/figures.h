/* Measurements of speed and balance. Each prints what it finds, and returns whether that meets its target. */
#pragma once

#include "audit/audit.h"

struct figure_options {
    uint64_t seed;
    size_t nodes; /* this and the days are 0 for the figure's own choice */
    int64_t days;
    enum detail detail;
};

/* Weeks on 100 nodes, with a crash an hour and 60 desktops that leave each morning. */
bool figure_weeks(const struct figure_options *options);
/* Grids of up to 1,000 very unequal nodes: their speed, and the root's traffic. */
bool figure_scale(const struct figure_options *options);
/* Noisy weights must move nothing; a halved one must be made up for quickly. */
bool figure_balance(const struct figure_options *options);
bool figure_switches(const struct figure_options *options);
/* office_study.c: in a lab with office hours, forecasts must make planned starts truer and move less. */
bool figure_office(const struct figure_options *options);
/* long_queue.c: the time of the root's pass over 10,000 queued jobs. */
bool figure_long_queue(const struct figure_options *options);
/* long_history.c: what a history of 100,000 jobs costs. */
bool figure_long_history(const struct figure_options *options);

/* Prints the violation, if there is one, and frees the world. */
bool figure_conclude(struct world *world, bool meets_target);
/* Starts all machines and the job, and runs for so long after its first step. */
void figure_launch(struct world *world, int64_t warm_up_us);
