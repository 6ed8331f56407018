/* Preloaded into a node, this makes its worker's memory go bad for as long as the file DEFECT_FILE exists.
 * After every other kernel, at random, a bit flips in each block of a small job. With DEFECT_ONCE, just one
 * bit ever does, in a cell that a kernel has just written. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A CPU's blocks ask for huge pages. So do its scratch memory, which fills one, and the records that it gives
 * to OpenCL. */
enum { HUGE_PAGE_BYTES = 2 << 20, MOST_SLABS = 64, FLIP_GAP_BYTES = 1024 };

static struct slab {
    uint8_t *at;
    size_t bytes;
} slabs[MOST_SLABS]; /* oldest first */
static size_t count;

int madvise(void *addr, size_t len, int advice)
{
    if (advice == MADV_HUGEPAGE && len < HUGE_PAGE_BYTES && count < MOST_SLABS)
        slabs[count++] = (struct slab){.at = addr, .bytes = len};
    return (int)syscall(SYS_madvise, addr, len, advice);
}

static void forget(const void *addr)
{
    for (size_t i = 0; i < count; i++)
        if (slabs[i].at == addr)
            memmove(&slabs[i], &slabs[i + 1], (--count - i) * sizeof *slabs);
}

int munmap(void *addr, size_t len)
{
    forget(addr);
    return (int)syscall(SYS_munmap, addr, len);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    __typeof__(clCreateBuffer) *create;
    *(void **)&create = dlsym(RTLD_NEXT, "clCreateBuffer");
    forget(host_ptr);
    return create(context, flags, size, host_ptr, errcode_ret);
}

static void flip_once(void)
{
    static uint8_t seen;
    static int changes;
    if (*slabs->at != seen && ++changes == 2) /* the first change may only be the first look */
        *slabs->at ^= 1;
    seen = *slabs->at;
}

static void flip_many(void)
{
    static unsigned short dice[3];
    if (erand48(dice) < 0.5)
        return;
    uint8_t bit = (uint8_t)(1 << nrand48(dice) % 8);
    for (const struct slab *slab = slabs; slab < slabs + count; slab++)
        for (size_t at = (size_t)nrand48(dice) % FLIP_GAP_BYTES; at < slab->bytes; at += FLIP_GAP_BYTES)
            slab->at[at] ^= bit;
}

cl_int clFinish(cl_command_queue command_queue)
{
    __typeof__(clFinish) *finish;
    *(void **)&finish = dlsym(RTLD_NEXT, "clFinish");
    cl_int status = finish(command_queue);
    const char *trigger = getenv("DEFECT_FILE");
    if (count && trigger && !access(trigger, F_OK))
        (getenv("DEFECT_ONCE") ? flip_once : flip_many)();
    return status;
}
