/* Preloaded into a program, this takes the denormal floats from a platform's first device. That is then unfit
 * for any job with exact maths. */
#include <CL/cl.h>
#include <dlfcn.h>

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info property, size_t room, void *value, size_t *size)
{
    __typeof__(clGetDeviceInfo) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
    cl_int status = real(id, property, room, value, size);
    if (property != CL_DEVICE_SINGLE_FP_CONFIG)
        return status;
    cl_platform_id platform = NULL;
    cl_device_id first = NULL;
    real(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL);
    if (id == first)
        *(cl_device_fp_config *)value &= ~(cl_device_fp_config)CL_FP_DENORM;
    return status;
}
