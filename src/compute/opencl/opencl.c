#include "compute/opencl/opencl.h"

#include "base/random.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/machine.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MOST_PLATFORMS = 16,
    MOST_DEVICES = 64,
    MOST_GROUP_AXES = 16,
    NVIDIA_HAS_WATCHDOG = 0x4005, /* CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV */
    POLL_DIVISOR = 16,            /* a wait runs over by at most this share */
    FIRST_POLL_US = 20,
    LONGEST_POLL_US = 500
};

static int64_t lent_threads(const struct device_options *options)
{
    return options->threads > 0 ? options->threads : machine_cores("");
}

/* Only once, as the runtime's threads may read the environment from then on. */
static void set_environment(const struct device_options *options)
{
    static bool is_set;
    if (is_set)
        return;
    is_set = true;
    char threads[24];
    snprintf(threads, sizeof threads, "%lld", (long long)lent_threads(options));
    setenv("POCL_MAX_PTHREAD_COUNT", threads, 1);
    setenv("POCL_CPU_MAX_CU_COUNT", threads, 1);
    /* PoCL would skip an integer division by zero, and leave a number that depends on the machine. */
    setenv("POCL_SIGFPE_HANDLER", "0", 1);
    /* One build of a kernel serves every launch. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    if (options->cache_dir) {
        setenv("POCL_CACHE_DIR", options->cache_dir, 1);
        setenv("CUDA_CACHE_PATH", options->cache_dir, 1);
    }
}

opencl_list opencl_find(const struct device_options *options)
{
    set_environment(options);
    opencl_list found = {0};
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return found;
    for (cl_uint p = 0; p < platform_count && p < MOST_PLATFORMS; p++) {
        cl_device_id devices[MOST_DEVICES];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count) != CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < count && d < MOST_DEVICES; d++)
            vec_push(&found, devices[d]);
    }
    return found;
}

/* For properties of 32 or 64 bits; 0 if the device does not say. */
static uint64_t number_of(cl_device_id id, cl_device_info property)
{
    union {
        cl_uint narrow;
        cl_ulong wide;
    } value = {.wide = 0};
    size_t size = 0;
    clGetDeviceInfo(id, property, sizeof value, &value, &size);
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

/* Compiling for such a device would fail, and the user's kernel would get the blame. */
static const char *find_lack(cl_device_id id)
{
    char language[256] = "";
    clGetDeviceInfo(id, CL_DEVICE_OPENCL_C_VERSION, sizeof language - 1, language, NULL);
    if (!number_of(id, CL_DEVICE_AVAILABLE))
        return "is not available";
    if (!number_of(id, CL_DEVICE_COMPILER_AVAILABLE))
        return "has no compiler";
    if (text_after(language, "OpenCL C 1.0") || text_after(language, "OpenCL C 1.1"))
        return "lacks OpenCL C 1.2";
    return number_of(id, CL_DEVICE_ENDIAN_LITTLE) ? NULL : "is big-endian";
}

enum { MOST_EXTENSIONS_BYTES = 16 << 10 };

static cl_platform_id platform_of(cl_device_id id)
{
    cl_platform_id platform = NULL;
    clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    return platform;
}

static void read_names(struct opencl *cl)
{
    clGetPlatformInfo(platform_of(cl->id), CL_PLATFORM_NAME, sizeof cl->platform - 1, cl->platform, NULL);
    clGetDeviceInfo(cl->id, CL_DEVICE_NAME, sizeof cl->name - 1, cl->name, NULL);
    clGetDeviceInfo(cl->id, CL_DRIVER_VERSION, sizeof cl->version - 1, cl->version, NULL);
}

/* PoCL names a CPU after the module that drives it, and a worker with one thread uses another module than the
 * one that was listed. */
static uint64_t hash_names(cl_device_id id)
{
    static const char *const modules[] = {"pthread-", "basic-", "cpu-minimal-", "cpu-"};
    struct opencl cl = {.id = id};
    read_names(&cl);
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(modules); i++)
        name = text_after(cl.name, modules[i]);
    return hash_pair(hash_text(cl.platform), hash_text(name ? name : cl.name));
}

uint64_t opencl_identify(const opencl_list *found, size_t n)
{
    uint64_t names = hash_names(found->at[n]), ordinal = 0;
    for (size_t earlier = 0; earlier < n; earlier++)
        ordinal += hash_names(found->at[earlier]) == names;
    return hash_pair(names, ordinal) | 1;
}

struct opencl opencl_describe(cl_device_id id, const struct device_options *options)
{
    uint64_t type = number_of(id, CL_DEVICE_TYPE), singles = number_of(id, CL_DEVICE_SINGLE_FP_CONFIG);
    struct opencl cl = {
        .id = id,
        .lack = find_lack(id),
        .cache_bytes = options->cache_bytes,
        .is_cpu = (type & ~(uint64_t)CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU,
        .has_f64 = number_of(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
        .has_denormals = singles & CL_FP_DENORM,
        .rounds_correctly = singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        .memory = (int64_t)number_of(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .buffer_bytes = (int64_t)number_of(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .vector_bytes = 4 * clamp64((int64_t)number_of(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 4, 16),
        .units = max64((int64_t)number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1),
        .local_bytes = (int64_t)number_of(id, CL_DEVICE_LOCAL_MEM_SIZE),
        .always_fuses = options->always_fuses,
    };
    size_t sides[MOST_GROUP_AXES] = {1};
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
    cl.group_items = min64((int64_t)sides[0], (int64_t)number_of(id, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    /* Only NVIDIA tells. */
    cl_bool has_watchdog = !cl.is_cpu;
    clGetDeviceInfo(id, NVIDIA_HAS_WATCHDOG, sizeof has_watchdog, &has_watchdog, NULL);
    cl.may_drive_display = has_watchdog;
    cl.is_integrated = !cl.is_cpu && number_of(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    char extensions[MOST_EXTENSIONS_BYTES] = "";
    clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, sizeof extensions - 1, extensions, NULL);
    cl.has_wide_atomics = strstr(extensions, "cl_khr_int64_extended_atomics");
    read_names(&cl);
    if (cl.is_cpu) {
        cl.threads = clamp64((int64_t)number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1, lent_threads(options));
        cl.memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    }
    if (options->memory > 0)
        cl.memory = min64(cl.memory, options->memory);
    return cl;
}

bool opencl_check(const struct opencl *cl, cl_int status, const char *what, struct fault *fault)
{
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
        status == CL_INVALID_BUFFER_SIZE)
        return fault_set(fault, FAULT_UNFIT, "%s has too little memory to %s; lend less of it with --memory",
                         cl->name, what);
    return status == CL_SUCCESS ||
           fault_set(fault, FAULT_CRASH, "%s could not %s (OpenCL error %d)", cl->name, what, status);
}

bool opencl_open(struct opencl *cl, struct fault *fault)
{
    if (cl->lack)
        return fault_set(fault, FAULT_UNFIT, "%s %s", cl->name, cl->lack);
    /* Unless it is named, the loader may choose any of the installed platforms. */
    cl_platform_id platform = platform_of(cl->id);
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int status;
    cl->context = clCreateContext(properties, 1, &cl->id, NULL, NULL, &status);
    if (cl->context)
        cl->queue = clCreateCommandQueue(cl->context, cl->id, 0, &status);
    return opencl_check(cl, status, "be opened", fault);
}

void opencl_close(struct opencl *cl)
{
    if (cl->queue)
        clReleaseCommandQueue(cl->queue);
    if (cl->context)
        clReleaseContext(cl->context);
}

cl_program opencl_build(const struct opencl *cl, const char *source, const char *flags, struct pool *pool,
                        const char **log, struct fault *fault)
{
    cl_int status;
    *log = "";
    cl_program program = clCreateProgramWithSource(cl->context, 1, &source, NULL, &status);
    if (!opencl_check(cl, status, "take the kernel", fault))
        return NULL;
    status = clBuildProgram(program, 1, &cl->id, flags, NULL, NULL);
    size_t size = 0;
    clGetProgramBuildInfo(program, cl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = pool_alloc(pool, size + 1, 1);
    clGetProgramBuildInfo(program, cl->id, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    *log = text;
    if (status == CL_BUILD_PROGRAM_FAILURE ? fault_set(fault, FAULT_COMPILE, "%s", text)
                                           : opencl_check(cl, status, "compile the kernel", fault))
        return program;
    clReleaseProgram(program);
    return NULL;
}

bool opencl_queue_reserve(const struct opencl *cl, struct opencl_buffer *buffer, int64_t bytes,
                          struct fault *fault)
{
    if (buffer->memory && bytes <= buffer->bytes)
        return true;
    opencl_release(buffer);
    cl_int status;
    bytes = max64(bytes, sizeof(cl_ulong));
    buffer->memory = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, (size_t)bytes, NULL, &status);
    buffer->bytes = bytes;
    bool ok =
        opencl_check(cl, status, "make a buffer", fault) && opencl_zero(cl, buffer->memory, bytes, fault);
    if (!ok)
        opencl_release(buffer);
    return ok;
}

/* Runtimes grant any buffer, and find out at its first use. */
bool opencl_reserve(const struct opencl *cl, struct opencl_buffer *buffer, int64_t bytes, struct fault *fault)
{
    if ((buffer->memory && bytes <= buffer->bytes) ||
        (opencl_queue_reserve(cl, buffer, bytes, fault) && opencl_wait(cl, fault)))
        return true;
    opencl_release(buffer);
    return false;
}

void opencl_release(struct opencl_buffer *buffer)
{
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    *buffer = (struct opencl_buffer){0};
}

bool opencl_zero(const struct opencl *cl, cl_mem memory, int64_t bytes, struct fault *fault)
{
    static const cl_uint zero = 0;
    size_t unit = bytes % (int64_t)sizeof zero ? 1 : sizeof zero;
    return opencl_check(cl,
                        clEnqueueFillBuffer(cl->queue, memory, &zero, unit, 0, (size_t)bytes, 0, NULL, NULL),
                        "fill a buffer", fault);
}

bool opencl_queue_write(const struct opencl *cl, cl_mem memory, const void *from, int64_t bytes,
                        struct fault *fault)
{
    cl_int status =
        bytes ? clEnqueueWriteBuffer(cl->queue, memory, CL_FALSE, 0, (size_t)bytes, from, 0, NULL, NULL)
              : CL_SUCCESS;
    return opencl_check(cl, status, "write a buffer", fault);
}

bool opencl_write(const struct opencl *cl, cl_mem memory, const void *from, int64_t bytes,
                  struct fault *fault)
{
    return opencl_queue_write(cl, memory, from, bytes, fault) && opencl_wait(cl, fault);
}

bool opencl_read_now(const struct opencl *cl, cl_mem memory, void *to, int64_t bytes, struct fault *fault)
{
    return opencl_check(cl,
                        clEnqueueReadBuffer(cl->queue, memory, CL_TRUE, 0, (size_t)bytes, to, 0, NULL, NULL),
                        "read a buffer", fault);
}

/* A read into pageable memory would spin until the kernels before it are done. */
bool opencl_read(const struct opencl *cl, cl_mem memory, void *to, int64_t bytes, struct fault *fault)
{
    return opencl_wait(cl, fault) && opencl_read_now(cl, memory, to, bytes, fault);
}

bool opencl_kernel(const struct opencl *cl, cl_program program, const char *name, int64_t group,
                   struct opencl_kernel *kernel, struct fault *fault)
{
    cl_int status;
    *kernel =
        (struct opencl_kernel){.handle = clCreateKernel(program, name, &status), .group = (size_t)group};
    return opencl_check(cl, status, "find a kernel", fault);
}

void opencl_kernel_free(struct opencl_kernel *kernel)
{
    if (kernel->handle)
        clReleaseKernel(kernel->handle);
}

bool opencl_launch(const struct opencl *cl, const struct opencl_kernel *kernel, int64_t items,
                   const struct opencl_argument *arguments, struct fault *fault)
{
    cl_int status = CL_SUCCESS;
    for (cl_uint n = 0; arguments[n].value && status == CL_SUCCESS; n++)
        status = clSetKernelArg(kernel->handle, n, arguments[n].size, arguments[n].value);
    size_t global = (size_t)items;
    if (status == CL_SUCCESS)
        status = clEnqueueNDRangeKernel(cl->queue, kernel->handle, 1, NULL, &global, &kernel->group, 0, NULL,
                                        NULL);
    return opencl_check(cl, status, "launch a kernel", fault);
}

bool opencl_mark(const struct opencl *cl, cl_event *marker, struct fault *fault)
{
    cl_int status = clEnqueueMarkerWithWaitList(cl->queue, 0, NULL, marker);
    return opencl_check(cl, status ? status : clFlush(cl->queue), "mark its queue", fault);
}

/* GPU runtimes spin in clWaitForEvents, so it comes last. Reading the status is no synchronisation point. */
bool opencl_wait_for(const struct opencl *cl, cl_event marker, struct fault *fault)
{
    cl_int state = CL_COMPLETE, status = CL_SUCCESS;
    for (int64_t began_us = clock_awake(); !cl->is_cpu;) {
        status = clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (status != CL_SUCCESS || state <= CL_COMPLETE)
            break;
        clock_pause(clamp64((clock_awake() - began_us) / POLL_DIVISOR, FIRST_POLL_US, LONGEST_POLL_US));
    }
    if (status == CL_SUCCESS && state == CL_COMPLETE)
        status = clWaitForEvents(1, &marker);
    return opencl_check(cl, status == CL_SUCCESS ? state : status, "finish its work", fault);
}

bool opencl_wait(const struct opencl *cl, struct fault *fault)
{
    if (cl->is_cpu)
        return opencl_check(cl, clFinish(cl->queue), "finish its work", fault);
    cl_event marker = NULL;
    bool ok = opencl_mark(cl, &marker, fault) && opencl_wait_for(cl, marker, fault);
    if (marker)
        clReleaseEvent(marker);
    return ok;
}
