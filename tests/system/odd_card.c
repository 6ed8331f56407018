/* Preloaded into a program, this gives the first OpenCL device the fault that $ODD_CARD names. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool is_asked(const char *fault)
{
    const char *asked = getenv("ODD_CARD");
    return asked && !strcmp(asked, fault);
}

static bool is_first(cl_device_id device)
{
    cl_platform_id platform = NULL;
    cl_device_id first = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL);
    return device == first;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size)
{
    cl_int status = REAL(clGetDeviceInfo)(device, name, room, value, size);
    if (value && name == CL_DEVICE_SINGLE_FP_CONFIG && is_asked("flushes") && is_first(device))
        *(cl_device_fp_config *)value &= ~(cl_device_fp_config)CL_FP_DENORM;
    /* The others then need no compiler, which would not keep to a short timeout on a busy machine. */
    if (value && name == CL_DEVICE_COMPILER_AVAILABLE && is_asked("hangs") && !is_first(device))
        *(cl_bool *)value = CL_FALSE;
    return status;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *status)
{
    if (is_asked("crashes") && is_first(device))
        abort();
    while (is_asked("hangs") && is_first(device))
        pause();
    return REAL(clCreateCommandQueue)(context, device, properties, status);
}
