/* What OpenCL's maths functions should give, from the C library's long double ones. */
#pragma once

#include "math_list.h"

#include <stdbool.h>

/* The arguments are used as kernels/math_answer.cl uses them. Returns false if there is no reference. */
bool reference_of(enum math_function function, const long double arguments[3], int n, long double *result);
