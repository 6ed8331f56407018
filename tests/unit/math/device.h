/* Runs the engine's maths functions on the first OpenCL CPU device, in a row loop like a stage's. */
#pragma once

#include "math_answers.h"

#include <stddef.h>

extern const char *const function_names[MATH_FUNCTION_COUNT];

/* The arrays hold floats or doubles, as `width` is 32 or 64. `options` go to the compiler. */
void device_apply(int width, enum math_function function, const char *options, const void *x, const void *y,
                  void *results, size_t count);
