/* Lists the devices of an imagined platform. Its three functions take the place of the OpenCL loader's. */
#include "unit.h"

#include "compute/engine/engine.h"
#include "compute/opencl/opencl.h"

static struct imagined {
    const char *language;
    cl_bool is_available, has_compiler, is_little_endian;
} devices[] = {
    {"OpenCL C 1.1 Mesa", true, true, true}, {"OpenCL C 1.2 ", false, true, true},
    {"OpenCL C 1.2 ", true, false, true},    {"OpenCL C 1.2 ", true, true, false},
    {"OpenCL C 2.0 ", true, true, true},
};
static cl_uint offered = COUNT_OF(devices);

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
        {CL_DEVICE_TYPE, &(cl_device_type){CL_DEVICE_TYPE_CPU}, sizeof(cl_device_type)},
        {CL_DEVICE_NAME, "Abacus", sizeof "Abacus"},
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

TEST(a_device_that_cannot_run_any_kernel_is_left_out_and_the_others_keep_their_numbers)
{
    struct pool pool = {0};
    struct error error;
    struct device *listed;
    size_t count;
    ck_assert(engine_list_devices(&(struct device_options){.threads = 1}, &pool, &listed, &count, &error));
    ck_assert(count == 1 && listed[0].index == COUNT_OF(devices) - 1);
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
