/* What the self-test asks about devices apart from any job. As for engine_create, call these before starting
 * any thread. */
#pragma once

#include "base/codec.h"
#include "compute/opencl/options.h"

// clang-format off
#define DEVICE_FACTS_FIELDS(X) \
    X(1, INT, index) \
    X(2, TEXT, name) \
    X(3, TEXT, version) /* of its OpenCL driver */ \
    X(4, TEXT, lack)    /* why it can run no job, as words that follow its name */ \
    X(5, BOOL, is_cpu) \
    X(15, BOOL, is_integrated) \
    X(6, BOOL, has_f64) \
    X(7, BOOL, has_denormals) \
    X(8, BOOL, rounds_correctly) \
    X(9, BOOL, may_drive_display) \
    X(10, INT, memory) \
    X(11, INT, buffer_bytes) \
    X(12, INT, units) \
    X(13, INT, group_items) \
    X(14, INT, local_bytes)
CODEC_STRUCT(device_facts, DEVICE_FACTS_FIELDS);

#define INSPECTION_FIELDS(X) \
    X(1, LIST, devices, device_facts) \
    X(2, TEXT, sandbox_gaps) \
    X(3, REAL, copy_rate)  /* bytes read plus bytes written, each second */ \
    X(4, INT, copy_bytes)  /* of each of the two buffers */ \
    X(5, TEXT, failure)
CODEC_STRUCT(inspection, INSPECTION_FIELDS);
// clang-format on

/* Sets `devices`. It opens none of them, so one that is broken is listed too, and harms no other. */
void inspect_devices(const struct device_options *options, struct pool *pool, struct inspection *inspection);
/* Sets `copy_rate` and `copy_bytes`, or `failure`, for the options' device. */
void inspect_bandwidth(const struct device_options *options, struct pool *pool,
                       struct inspection *inspection);
