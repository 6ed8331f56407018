/* What a reader needs besides the files to label a simulation's results. The manifest keeps it as "contents":
 *
 *   {"axes": N, "names": [TEXT], "origin": [X], "spacing": [X],
 *    "first_step": N, "step_time": X, "clock": TEXT,
 *    "fields": [ARRAY], "views": [ARRAY], "probes": [ARRAY], "bins": [{"name": TEXT, "file": STEM}]}
 *
 * An ARRAY is {"name": TEXT, "file": STEM, "components": N}. A probe adds "every". A field or a view adds
 * "cells", with {"axis", "first", "stride", "count"} for each axis that its files have. What the job lacks is
 * left out. */
#pragma once

#include "output/folder.h"

json_t *contents_describe(const struct job *job);
