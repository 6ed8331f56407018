/* Acts on a poll of a simulation: writes the results that are due, and ends with the job.
 *
 * The results must be open. A submitter writes the results of its own job file, which must be complete; any
 * other client leaves out what the grid has lost. */
#pragma once

#include "client/follow.h"

enum follow_state follow_simulation(struct writers *writers, bool is_submitter, enum session_goal goal,
                                    struct error *error);
/* The writing alone. FOLLOW_DONE once every view and row that the grid has is written. */
enum follow_state follow_simulation_catch_up(struct writers *writers, bool is_submitter, struct error *error);
