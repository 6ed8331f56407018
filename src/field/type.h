/* The types that a cell, param, table or scalar can have. A double holds any of their values exactly. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Stored and sent by number. */
enum type { TYPE_F32, TYPE_F64, TYPE_I32, TYPE_I8, TYPE_U8, TYPE_COUNT };

int64_t type_bytes(int64_t type);
bool type_is_float(int64_t type);
/* As in a job file: "f32". */
const char *type_name(int64_t type);
/* Whether the type has exactly this value. Floats hold NaN. */
bool type_holds(int64_t type, double value);
/* The memory need not be aligned. A stored value must fit the type. */
double type_load(int64_t type, const void *from);
void type_store(int64_t type, double value, void *to);
