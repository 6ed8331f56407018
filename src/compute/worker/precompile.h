/* A compiler keeps its memory for as long as its process lives: about 115 MiB under PoCL 3.1. Where that is
 * worth the time, a process of its own fills the kernel cache, and the worker only loads from there. */
#pragma once

#include "compute/engine/engine.h"

/* Call it before this process has used OpenCL or started a thread. It blocks, while the other process gives
 * the signs of life. It tells of no failure, as the worker's own load then meets the same. */
void precompile(const struct device_options *options, const struct work *load, struct bytes spec);
