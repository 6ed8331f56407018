/* What the parts of the CPU driver share. Planes, rows and columns are the model's axes. */
#pragma once

#include "compute/driver/driver.h"

enum { PAGE_BYTES = 4096, LINE_BYTES = 64 };

/* What is fixed when the program is compiled. */
struct cpu_geometry {
    int64_t lanes, pitch, row_shift, most_group; /* GN_LANES and so on */
    int64_t widest_row;
};

struct workspace {
    struct gn_pass *pass;
    cl_mem pass_buffer;
    uint8_t *scratch;
    int64_t scratch_bytes;
    VEC(struct gn_tile) tiles, owned;
    VEC(struct gn_tap) taps;
    VEC(uint64_t) samples;
};

struct cpu {
    struct driver base;
    struct cpu_geometry geometry;
    int64_t cache_bytes, shared_bytes; /* a core's own cache, and its part of the one that cores share */
    struct opencl_kernel kernel;
    struct workspace whole, paused; /* for passes that run at once, and for the one that is resumed */
};

static inline int64_t round_up(int64_t number, int64_t unit)
{
    return divide_up(number, unit) * unit;
}

/* cpu_source.c: chooses the geometry, and gives the driver's share of the program. */
struct driver_source cpu_source(struct cpu *cpu, struct pool *pool);

/* cpu_rings.c: the driver's `shape`; and the launch's pieces and its scratch memory, from `offset` on. */
bool cpu_shape(const struct driver *driver, const struct pass *pass, struct tile_shape *shape);
void cpu_plan_rings(const struct cpu *cpu, const struct pass *pass, const box_list *tiles, int64_t offset,
                    struct gn_pass *launch);

/* cpu_watch.c: tells the launch what to sample, and returns the bytes of a thread's totals. Then adds up
 * those. */
int64_t cpu_plan_samples(const struct cpu *cpu, const struct pass *pass, struct workspace *space);
void cpu_gather_totals(const struct cpu *cpu, const struct pass *pass, const struct workspace *space);

/* cpu_transfer.c: the driver's `transfer`. */
bool cpu_transfer(struct driver *driver, const portion_list *portions, uint8_t *bytes, bool into_blocks,
                  struct fault *fault);
