#include "device.h"

#include "base/mem.h"
#include "unit.h"

#include <CL/cl.h>
#include <stdio.h>

const char *const function_names[] = {"exp", "log", "sin", "cos", "tanh", "pow"};

static cl_device_id first_cpu(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    for (cl_uint i = 0; i < count && i < COUNT_OF(platforms) && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    ck_assert_msg(device, "no OpenCL CPU device: install pocl-opencl-icd");
    return device;
}

static char *read_text(const char *path)
{
    char *text = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "r");
    ck_assert_msg(file && getdelim(&text, &room, '\0', file) > 0, "cannot read %s", path);
    fclose(file);
    return text;
}

static cl_program build(cl_context context, cl_device_id device, int width, const char *options)
{
    char *functions =
        read_text(width == 32 ? SOURCE_DIR "/kernels/math_f32.cl" : SOURCE_DIR "/kernels/math_f64.cl");
    char *row = read_text(SOURCE_DIR "/tests/unit/math/row.cl");
    const char *sources[] = {"#pragma OPENCL FP_CONTRACT OFF\n", functions, row};
    cl_program program = clCreateProgramWithSource(context, COUNT_OF(sources), sources, NULL, NULL);
    free(functions);
    free(row);
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        ck_abort_msg("%.2000s", log);
    }
    return program;
}

void device_apply(int width, enum math_function function, const char *options, const void *x, const void *y,
                  void *results, size_t count)
{
    cl_device_id device = first_cpu();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    char *all_options = mem_format("%s -DREAL=%s -DFUNCTION=gn_%s_f%d -DARGUMENTS=%d", options,
                                   width == 32 ? "float" : "double", function_names[function], width,
                                   function == MATH_POW ? 2 : 1);
    cl_program program = build(context, device, width, all_options);
    cl_kernel kernel = clCreateKernel(program, "row", NULL);
    const void *arrays[] = {x, y, results};
    cl_mem buffers[COUNT_OF(arrays)];
    size_t bytes = count * width / 8, one = 1;
    for (cl_uint i = 0; i < COUNT_OF(arrays); i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)arrays[i], NULL);
        clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]);
    }
    clSetKernelArg(kernel, COUNT_OF(arrays), sizeof(cl_int), &(cl_int){(cl_int)count});
    ck_assert_int_eq(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL), CL_SUCCESS);
    ck_assert_int_eq(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, results, 0, NULL, NULL),
                     CL_SUCCESS);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    free(all_options);
}
