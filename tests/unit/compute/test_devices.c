/* Lists the devices of an imagined platform. Its four functions take the place of the OpenCL loader's. */
#include "unit.h"

#include "compute/engine/engine.h"
#include "compute/opencl/opencl.h"

#include <stdio.h>

static struct imagined {
    const char *language;
    cl_bool is_available, has_compiler, is_little_endian;
    const char *name;
    char *platform;
    cl_bool is_gpu, shares_memory;
} devices[] = {
    {"OpenCL C 1.1 Mesa", true, true, true, "Abacus"}, {"OpenCL C 1.2 ", false, true, true, "Abacus"},
    {"OpenCL C 1.2 ", true, false, true, "Abacus"},    {"OpenCL C 1.2 ", true, true, false, "Abacus"},
    {"OpenCL C 2.0 ", true, true, true, "Abacus"},
};
static cl_uint offered = COUNT_OF(devices);

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info property, size_t room, void *value,
                         size_t *size)
{
    ck_assert(property == CL_PLATFORM_NAME && !size);
    snprintf(value, room, "%s", platform ? (const char *)platform : "Desk");
    return CL_SUCCESS;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    ck_assert(room);
    platforms[0] = NULL;
    *count = 1;
    return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                      cl_uint *count)
{
    ck_assert(!platform && type == CL_DEVICE_TYPE_ALL && room >= offered);
    for (*count = 0; *count < offered; ++*count)
        ids[*count] = (cl_device_id)&devices[*count];
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info property, size_t room, void *value, size_t *size)
{
    const struct imagined *device = (const struct imagined *)id;
    const struct {
        cl_device_info property;
        const void *value;
        size_t size;
    } answers[] = {
        {CL_DEVICE_TYPE, &(cl_device_type){device->is_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU},
         sizeof(cl_device_type)},
        {CL_DEVICE_NAME, device->name, strlen(device->name) + 1},
        {CL_DEVICE_PLATFORM, &device->platform, sizeof(cl_platform_id)},
        {CL_DEVICE_HOST_UNIFIED_MEMORY, &device->shares_memory, sizeof(cl_bool)},
        {CL_DEVICE_OPENCL_C_VERSION, device->language, strlen(device->language) + 1},
        {CL_DEVICE_AVAILABLE, &device->is_available, sizeof(cl_bool)},
        {CL_DEVICE_COMPILER_AVAILABLE, &device->has_compiler, sizeof(cl_bool)},
        {CL_DEVICE_ENDIAN_LITTLE, &device->is_little_endian, sizeof(cl_bool)},
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        if (answers[i].property != property || answers[i].size > room)
            continue;
        memcpy(value, answers[i].value, answers[i].size);
        if (size)
            *size = answers[i].size;
        return CL_SUCCESS;
    }
    return CL_INVALID_VALUE;
}

TEST(a_device_that_cannot_run_any_kernel_says_why_and_the_others_keep_their_numbers)
{
    struct pool pool = {0};
    struct error error;
    struct device *listed;
    size_t count;
    ck_assert(engine_list_devices(&(struct device_options){.threads = 1}, &pool, &listed, &count, &error));
    const char *lacks[] = {"Abacus lacks OpenCL C 1.2", "Abacus is not available", "Abacus has no compiler",
                           "Abacus is big-endian", ""};
    ck_assert_uint_eq(count, COUNT_OF(lacks));
    for (size_t n = 0; n < count; n++) {
        ck_assert_str_eq(listed[n].lack, lacks[n]);
        ck_assert(listed[n].index == (int64_t)n && (listed[n].nominal > 0) == !*lacks[n]);
    }
    ck_assert_msg(text_after(listed[4].limits, "Desk") && strstr(listed[4].limits, "no f64"), "%s",
                  listed[4].limits);
    pool_free(&pool);
}

TEST(with_only_such_devices_the_error_says_what_is_lacking)
{
    struct pool pool = {0};
    struct error error;
    struct device *listed;
    size_t count;
    offered = 1;
    ck_assert(!engine_list_devices(&(struct device_options){.threads = 1}, &pool, &listed, &count, &error));
    ck_assert_msg(strstr(error.text, "Abacus") && strstr(error.text, "OpenCL C 1.2"), "%s", error.text);
    pool_free(&pool);
}

static uint64_t identity_of(size_t n)
{
    opencl_list found = opencl_find(&(struct device_options){0});
    uint64_t identity = opencl_identify(&found, n);
    vec_free(&found);
    return identity;
}

TEST(a_device_keeps_its_identity_when_another_comes_before_it)
{
    uint64_t first = identity_of(0), second = identity_of(1);
    ck_assert(first != second);
    devices[0].name = "Slide rule";
    ck_assert(identity_of(0) != first && identity_of(1) == first && identity_of(2) == second);
    devices[1].platform = (char[]){"Shelf"};
    ck_assert(identity_of(1) != first && identity_of(2) == first);
}

TEST(a_cpu_is_the_same_whichever_of_pocls_modules_drives_it)
{
    devices[0].name = "pthread-Abacus";
    uint64_t listed = identity_of(0);
    const char *names[] = {"basic-Abacus", "cpu-Abacus", "cpu-minimal-Abacus"};
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        devices[0].name = names[n];
        ck_assert(identity_of(0) == listed);
    }
}

/* None of these can be opened, so the error tells which one was tried. */
TEST(an_engine_opens_the_device_that_was_listed_or_none)
{
    struct error error;
    struct device_options options = {.device_identity = identity_of(0)};
    devices[0].name = "Slide rule";
    ck_assert(!engine_create(&options, &error));
    ck_assert_str_eq(error.text, "Abacus is not available");
    offered = 1;
    ck_assert(!engine_create(&options, &error));
    ck_assert_msg(strstr(error.text, "is gone"), "%s", error.text);
}

TEST(only_a_gpu_that_shares_the_hosts_memory_is_integrated)
{
    devices[0].is_gpu = devices[1].is_gpu = devices[1].shares_memory = devices[2].shares_memory = true;
    for (size_t n = 0; n < 3; n++)
        ck_assert(opencl_describe((cl_device_id)&devices[n], &(struct device_options){0}).is_integrated ==
                  (n == 1));
}
