/* An open OpenCL device, and the few calls that the engine makes on it, with their errors turned into faults.
 */
#pragma once

#include "compute/opencl/fault.h"
#include "compute/opencl/options.h"

#include <CL/cl.h>

struct opencl {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    char name[256], version[256], platform[256];
    const char *lack;    /* why it can run no job, as words that follow its name; else NULL */
    bool is_cpu;         /* and nothing else: a simulator that claims every type counts as a GPU */
    bool is_integrated;  /* a GPU whose memory is the host's */
    int64_t cache_bytes; /* as the options give it */
    bool has_f64, has_denormals, rounds_correctly, has_wide_atomics;
    int64_t threads;              /* of a CPU */
    int64_t memory, buffer_bytes; /* the most in all, and in one buffer */
    int64_t vector_bytes;
    int64_t units;       /* that each run groups of work items */
    int64_t group_items; /* the most in a group */
    int64_t local_bytes; /* and that it can share */
    bool may_drive_display;
    bool always_fuses; /* as the options give it */
};

typedef VEC(cl_device_id) opencl_list;

/* Every device of every platform, in the order that numbers them. */
opencl_list opencl_find(const struct device_options *options);
/* Names the nth of those by its platform, its name, and how many with both the same come before it. */
uint64_t opencl_identify(const opencl_list *found, size_t n);
/* Reads what the device is, without opening it. */
struct opencl opencl_describe(cl_device_id id, const struct device_options *options);
bool opencl_open(struct opencl *cl, struct fault *fault);
void opencl_close(struct opencl *cl);

/* `what` follows "could not". */
bool opencl_check(const struct opencl *cl, cl_int status, const char *what, struct fault *fault);
/* Sets `log` whether or not it compiles; FAULT_COMPILE if it does not. */
cl_program opencl_build(const struct opencl *cl, const char *source, const char *flags, struct pool *pool,
                        const char **log, struct fault *fault);

/* A buffer that is made again, without its contents, when it has to grow. It starts zeroed, and a
 * failure leaves it so. */
struct opencl_buffer {
    cl_mem memory;
    int64_t bytes;
};

bool opencl_reserve(const struct opencl *cl, struct opencl_buffer *buffer, int64_t bytes,
                    struct fault *fault);
/* The same without waiting, so a lack of memory may show only at a later call. */
bool opencl_queue_reserve(const struct opencl *cl, struct opencl_buffer *buffer, int64_t bytes,
                          struct fault *fault);
void opencl_release(struct opencl_buffer *buffer);
bool opencl_zero(const struct opencl *cl, cl_mem memory, int64_t bytes, struct fault *fault);
/* Both wait for all that was queued, and for the copy. */
bool opencl_write(const struct opencl *cl, cl_mem memory, const void *from, int64_t bytes,
                  struct fault *fault);
bool opencl_read(const struct opencl *cl, cl_mem memory, void *to, int64_t bytes, struct fault *fault);
/* The bytes must stay until the queue has come to it. */
bool opencl_queue_write(const struct opencl *cl, cl_mem memory, const void *from, int64_t bytes,
                        struct fault *fault);
/* For a queue that is known to be empty. */
bool opencl_read_now(const struct opencl *cl, cl_mem memory, void *to, int64_t bytes, struct fault *fault);

/* A kernel, with the one group size that it is ever launched with: PoCL compiles again for each. */
struct opencl_kernel {
    cl_kernel handle;
    size_t group;
};

struct opencl_argument {
    const void *value;
    size_t size;
};

bool opencl_kernel(const struct opencl *cl, cl_program program, const char *name, int64_t group,
                   struct opencl_kernel *kernel, struct fault *fault);
void opencl_kernel_free(struct opencl_kernel *kernel);
/* Queues so many work items, in whole groups. The arguments end with {NULL}. */
bool opencl_launch(const struct opencl *cl, const struct opencl_kernel *kernel, int64_t items,
                   const struct opencl_argument *arguments, struct fault *fault);
#define OPENCL_ARGUMENT(variable)     \
    {                                 \
        &(variable), sizeof(variable) \
    }

/* Waits for all that was queued, without keeping a core busy. */
bool opencl_wait(const struct opencl *cl, struct fault *fault);
/* Sends what was queued to the device, with a marker after it. The caller releases that. */
bool opencl_mark(const struct opencl *cl, cl_event *marker, struct fault *fault);
bool opencl_wait_for(const struct opencl *cl, cl_event marker, struct fault *fault);
