/* Prints networks for Graphviz. */
#pragma once

#include "gridctl/topology/ranking.h"
#include "proto/client.h"

void dot_print_candidate(const struct candidate *candidate);
void dot_print_grid(const struct status *status);
