#include "card.h"

#include "compute/driver/gpu.h"

#include <dlfcn.h>

enum { WINDOW_ARGUMENT = 6, LARGEST_REAL_BUFFER = 1 << 20, NVIDIA_HAS_WATCHDOG = 0x4005, MOST_MARKERS = 64 };

#define REAL(name) (*(__typeof__(name) **)(void *[]){dlsym(RTLD_NEXT, #name)})

struct card card;
program_list card_programs;

static struct gn_window window;
static int64_t queued, finished; /* launches so far, and those that the host has waited for */
static struct {
    cl_event event;
    int64_t queued;
} markers[MOST_MARKERS];
static VEC(struct opencl_buffer) buffers;

void card_forget(void)
{
    card.bytes = 0;
    card.launches = card.fused_launches = card.copy_launches = card.largest_launch = 0;
    card.waits = card.drains = 0;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info property, size_t room, void *value, size_t *size)
{
    cl_ulong *wide = value;
    cl_uint *narrow = value;
    if (property == NVIDIA_HAS_WATCHDOG) {
        *narrow = card.drives_display;
        return CL_SUCCESS;
    }
    cl_int status = REAL(clGetDeviceInfo)(id, property, room, value, size);
    if (property == CL_DEVICE_TYPE)
        *wide = CL_DEVICE_TYPE_GPU;
    else if (property == CL_DEVICE_GLOBAL_MEM_SIZE && card.memory)
        *wide = (cl_ulong)card.memory;
    else if (property == CL_DEVICE_MAX_MEM_ALLOC_SIZE && card.buffer_bytes)
        *wide = (cl_ulong)card.buffer_bytes;
    else if (property == CL_DEVICE_MAX_COMPUTE_UNITS && card.units)
        *narrow = (cl_uint)card.units;
    else if (property == CL_DEVICE_DOUBLE_FP_CONFIG && card.lacks_f64)
        *wide = 0;
    else if (property == CL_DEVICE_SINGLE_FP_CONFIG && card.lacks_division)
        *wide &= ~(cl_ulong)CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *status)
{
    const char *text = card.lacks_f64 ? mem_format("#undef cl_khr_fp64\n#define double no_double\n%s", *texts)
                                      : mem_text(*texts);
    vec_push(&card_programs, (char *)text);
    return REAL(clCreateProgramWithSource)(context, count, &text, lengths, status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
    *status = CL_INVALID_BUFFER_SIZE;
    if (card.buffer_bytes && (int64_t)size > card.buffer_bytes)
        return NULL;
    size_t real_size = card.is_hollow && size > LARGEST_REAL_BUFFER ? LARGEST_REAL_BUFFER : size;
    cl_mem memory = REAL(clCreateBuffer)(context, flags, real_size, host, status);
    vec_push(&buffers, (struct opencl_buffer){.memory = memory, .bytes = (int64_t)size});
    card.held_bytes += (int64_t)size;
    card.most_held_bytes = max64(card.most_held_bytes, card.held_bytes);
    return memory;
}

cl_int clReleaseMemObject(cl_mem memory)
{
    vec_each (buffer, &buffers) {
        card.held_bytes -= buffer->memory == memory ? buffer->bytes : 0;
        buffer->memory = buffer->memory == memory ? NULL : buffer->memory;
    }
    return REAL(clReleaseMemObject)(memory);
}

static size_t real_part(size_t size)
{
    return card.is_hollow && size > LARGEST_REAL_BUFFER ? LARGEST_REAL_BUFFER : size;
}

static void wait_for(int64_t launches)
{
    if (launches > finished)
        ++*(launches == queued ? &card.drains : &card.waits);
    finished = max64(finished, launches);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem memory, const void *pattern, size_t unit,
                           size_t offset, size_t size, cl_uint count, const cl_event *after, cl_event *event)
{
    card.bytes += (double)size;
    return REAL(clEnqueueFillBuffer)(queue, memory, pattern, unit, offset, real_part(size), count, after,
                                     event);
}

static struct bytes written; /* last: before a launch of gn_copy, its records */

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool waits, size_t offset, size_t size,
                            const void *from, cl_uint count, const cl_event *after, cl_event *event)
{
    written = (struct bytes){.data = from, .size = size};
    card.bytes += (double)size;
    wait_for(waits ? queued : 0);
    return REAL(clEnqueueWriteBuffer)(queue, memory, waits, offset, real_part(size), from, count, after,
                                      event);
}

/* Into pageable memory, any read waits. */
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool waits, size_t offset, size_t size,
                           void *to, cl_uint count, const cl_event *after, cl_event *event)
{
    card.bytes += (double)size;
    wait_for(queued);
    return REAL(clEnqueueReadBuffer)(queue, memory, waits, offset, real_part(size), to, count, after, event);
}

cl_int clFinish(cl_command_queue queue)
{
    wait_for(queued);
    return REAL(clFinish)(queue);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *after,
                                   cl_event *event)
{
    cl_int status = REAL(clEnqueueMarkerWithWaitList)(queue, count, after, event);
    memmove(markers + 1, markers, sizeof markers - sizeof *markers);
    markers->event = *event;
    markers->queued = queued;
    return status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    size_t n = 0;
    while (n < MOST_MARKERS && markers[n].event != *events)
        n++;
    wait_for(n < MOST_MARKERS ? markers[n].queued : queued);
    return REAL(clWaitForEvents)(count, events);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (index == WINDOW_ARGUMENT && size == sizeof window)
        memcpy(&window, value, size);
    return REAL(clSetKernelArg)(kernel, index, size, value);
}

/* A fusion is taken to be the deepest that there can be. */
static void count_window(bool is_fused)
{
    double read = 1, cells = 1;
    for (int axis = 0; axis < 3; axis++) {
        cells *= window.count[axis];
        int64_t edges = (window.low[axis] == 0) + (window.low[axis] + window.count[axis] == card.side);
        int64_t faces = (is_fused ? 2 * (int64_t)window.parts[axis] : 2) - edges;
        read *= (double)(window.count[axis] + faces * card.radius * (is_fused ? GPU_MOST_FUSED_STEPS : 1));
    }
    card.bytes += (read + cells) * (double)card.cell_bytes;
    card.largest_launch = max64(card.largest_launch, (int64_t)cells);
    card.fused_launches += is_fused;
}

static void count_copies(void)
{
    const struct gn_copy *first = (const void *)written.data;
    for (const struct gn_copy *copy = first; copy < first + written.size / sizeof *copy; copy++)
        card.bytes +=
            2.0 * copy->count[0] * copy->count[1] * copy->count[2] * copy->components * (double)copy->bytes;
    card.copy_launches++;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                              const size_t *items, const size_t *group, cl_uint count, const cl_event *after,
                              cl_event *event)
{
    char name[64];
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    bool is_fused = !strcmp(name, "gn_fused"), is_window = is_fused || text_after(name, "gn_sweep"),
         is_copy = !strcmp(name, "gn_copy");
    queued++;
    card.launches++;
    if (is_window)
        count_window(is_fused);
    if (is_copy)
        count_copies();
    return card.is_hollow && (is_window || is_copy || !strcmp(name, "gn_fold_totals"))
               ? CL_SUCCESS
               : REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, items, group, count, after, event);
}
