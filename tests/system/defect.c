/* Preloaded into a node, this makes its worker's memory go bad for as long as the file DEFECT_FILE exists.
 * After every other kernel, at random, a bit flips in each block of a small job. With DEFECT_ONCE, just one
 * bit ever does, in a cell that a kernel has just written. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A CPU's blocks and its scratch memory both ask for huge pages. Only the second fills one. */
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

int munmap(void *addr, size_t len)
{
    for (size_t i = 0; i < count; i++)
        if (slabs[i].at == addr)
            memmove(&slabs[i], &slabs[i + 1], (--count - i) * sizeof *slabs);
    return (int)syscall(SYS_munmap, addr, len);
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

int clFinish(void *queue);

int clFinish(void *queue)
{
    int (*finish)(void *);
    *(void **)&finish = dlsym(RTLD_NEXT, "clFinish");
    int status = finish(queue);
    const char *trigger = getenv("DEFECT_FILE");
    if (count && trigger && !access(trigger, F_OK))
        (getenv("DEFECT_ONCE") ? flip_once : flip_many)();
    return status;
}
