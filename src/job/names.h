/* Which names a job may use: in its kernel, and as files in its output folder. */
#pragma once

#include "base/map.h"
#include "job/job.h"

enum { NAME_MAX_BYTES = 128 };

enum name_use {
    NAME_VARIABLE, /* a field, param, table or scalar */
    NAME_STAGE,
    NAME_VALUE, /* of the monitor */
    NAME_ARRAY, /* a view or a probe */
    NAME_JOB,
};

/* NULL if the name will do; else why not, as words that follow the name. */
const char *name_problem(const char *name, enum name_use use, int64_t axes);
/* get_global_id, barrier and the like, whose effect would depend on the driver. */
bool name_is_about_work_items(const char *word, size_t length);

/* Of OpenCL C: such as float4, and such as M_PI. */
bool name_is_type(const char *name);
bool name_is_standard_macro(const char *name);

/* A map serves as a set of names, which it points at. Returns false if the name was there. */
bool name_add(struct map *set, const char *name);
bool name_is_in(const struct map *set, const char *name);
