#include "device.h"

#include "base/mem.h"
#include "kernel_texts.h"
#include "unit.h"

#include <CL/cl.h>
#include <stdio.h>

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

static char *write_source(bool is_f64)
{
    struct functions functions = {0};
    char *text = NULL, *row = read_text(SOURCE_DIR "/tests/unit/math/row.cl");
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(
        out,
        "#pragma OPENCL FP_CONTRACT OFF\n#define GN_INLINE static inline __attribute__((always_inline))\n");
    fprintf(out, "#define GN_HAS_F64 %d\n#define REAL %s\n#define ANSWER gn_answer_f%d\n#define COUNT %d\n",
            is_f64, is_f64 ? "double" : "float", is_f64 ? 64 : 32, DEVICE_SAMPLES);
    fputs("#define ROW_FUNCTIONS(X)", out);
    for (int n = 0; n < MATH_FIRST_ROUGH; n++) {
        functions.used[n] = true;
        fprintf(out, " X(%d)", n);
    }
    fprintf(out, "\n%s", kernel_launch);
    functions_write(&functions, is_f64, out);
    functions_write_test(&functions, out);
    fputs(row, out);
    fclose(out);
    free(row);
    return text;
}

static cl_program build(cl_context context, cl_device_id device, bool is_f64)
{
    char *source = write_source(is_f64);
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){source}, NULL, NULL);
    free(source);
    if (clBuildProgram(program, 1, &device, "-cl-std=CL1.2 -Werror -cl-fp32-correctly-rounded-divide-sqrt",
                       NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        ck_abort_msg("%.2000s", log);
    }
    return program;
}

void device_apply(bool is_f64, struct device_work *work)
{
    cl_device_id device = first_cpu();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = build(context, device, is_f64);
    cl_kernel kernel = clCreateKernel(program, "row", NULL);
    void *arrays[] = {&work->x, &work->y, &work->z, work->n, &work->results};
    const size_t bytes[] = {sizeof work->x, sizeof work->y, sizeof work->z, sizeof work->n,
                            sizeof work->results};
    cl_mem buffers[COUNT_OF(arrays)];
    size_t one = 1, last = COUNT_OF(arrays) - 1;
    for (cl_uint i = 0; i < COUNT_OF(arrays); i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes[i], arrays[i], NULL);
        clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]);
    }
    ck_assert_int_eq(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL), CL_SUCCESS);
    ck_assert_int_eq(
        clEnqueueReadBuffer(queue, buffers[last], CL_TRUE, 0, bytes[last], arrays[last], 0, NULL, NULL),
        CL_SUCCESS);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
