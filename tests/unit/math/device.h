/* Runs all the engine's maths functions on the first OpenCL CPU device, in a row loop like a stage's. */
#pragma once

#include "compute/codegen/functions.h"

enum { DEVICE_SAMPLES = 20000 };

/* Floats or doubles. */
union device_row {
    uint32_t single[DEVICE_SAMPLES];
    uint64_t wide[DEVICE_SAMPLES];
};

struct device_work {
    union device_row x, y, z;
    int32_t n[DEVICE_SAMPLES];
    union {
        uint32_t single[MATH_FIRST_ROUGH][DEVICE_SAMPLES];
        uint64_t wide[MATH_FIRST_ROUGH][DEVICE_SAMPLES];
    } results;
};

void device_apply(bool is_f64, struct device_work *work);
