/* The engine's maths functions, compiled as plain C: a second compiler and no vector unit. */
#pragma once

#include "math_answers.h"

/* Numbers are given as bits, of a float or a double as `width` is 32 or 64. */
uint64_t host_apply(int width, enum math_function function, uint64_t x, uint64_t y);
