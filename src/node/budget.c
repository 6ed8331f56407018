#include "node/budget.h"

#include "job/plan.h"

#include <malloc.h>

#define DEFAULT_SHARE 0.75
/* For each thread beyond the first: its stack, and the tile that it computes. */
#define THREAD_BYTES (4 * MIB)
#define TIGHT_BYTES GIB
#define IDLE_BYTES (16 * MIB)
#define SMALL_JOB_BYTES MIB

/* Measured at the peak, on a node that is root and client at once. */
enum { SUBMITTED_POINT_BYTES = 100, SUBMITTED_TABLE_COPIES = 6 };
enum { TIGHT_KEPT_BYTES = 1 << 20, ROOMY_KEPT_BYTES = 2 * CHUNK_BYTES };
enum { HALO_SHARE_DIVISOR = 16 }; /* the ghost blocks grow with the share of a field */

static int64_t limit_of(int64_t option, struct machine_memory machine)
{
    return option ? min64(option, machine.limit) : machine.free;
}

void budget_share(int64_t option, struct machine_memory machine, struct device *devices, size_t count)
{
    int64_t limit = limit_of(option, machine);
    for (struct device *device = devices; device < devices + count; device++) {
        int64_t share =
            limit / (int64_t)count - BUDGET_RESERVE_BYTES - max64(device->threads - 1, 0) * THREAD_BYTES;
        share -= max64(share, 0) / HALO_SHARE_DIVISOR;
        if (!option)
            share = min64(share, (int64_t)(DEFAULT_SHARE * (double)limit) / (int64_t)count);
        /* Of the three generations that a job counts on, a GPU keeps only the one being saved in the host. */
        if (device->is_gpu && share > 0)
            share = min64(share, INT64_MAX / 3) * 3;
        device->memory = device->memory > 0 ? min64(device->memory, share) : share;
    }
}

bool budget_admit(int64_t option, struct machine_memory machine, const struct job *job, struct error *error)
{
    int64_t bytes = 0, limit = limit_of(option, machine);
    for (size_t p = 0; p < job->probes_count; p++)
        bytes += (int64_t)(job->probes[p].points_count / 3) * SUBMITTED_POINT_BYTES;
    for (size_t t = 0; t < job->tables_count; t++)
        bytes += (int64_t)job->tables[t].entries.size * SUBMITTED_TABLE_COPIES;
    return bytes <= max64(limit - IDLE_BYTES, SMALL_JOB_BYTES) ||
           error_set(
               error, EXIT_BAD_INPUT,
               "a node needs %s of memory just to hold this job's probe points and tables, and this one "
               "has %s; raise --memory or the cgroup's limit, or use a view in place of a probe",
               units_size(bytes + IDLE_BYTES).text, units_size(limit).text);
}

/* libzmq takes fresh memory for each halo that it encrypts. Giving that back to the kernel each time would
 * add page faults to the cipher's cost. But each thread's heap keeps its own peak, which a tight limit has no
 * room for. */
void budget_tune_heap(int64_t option, struct machine_memory machine)
{
    int kept_bytes = limit_of(option, machine) < TIGHT_BYTES ? TIGHT_KEPT_BYTES : ROOMY_KEPT_BYTES;
    mallopt(M_MMAP_THRESHOLD, kept_bytes);
    mallopt(M_TRIM_THRESHOLD, 2 * kept_bytes);
}
