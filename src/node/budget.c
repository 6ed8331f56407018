#include "node/budget.h"

#include "job/plan.h"

#include <malloc.h>

#define TIGHT_BYTES GIB
#define IDLE_BYTES (16 * MIB)
#define SMALL_JOB_BYTES MIB

/* Measured at the peak, on a node that is root and client at once. */
enum { SUBMITTED_POINT_BYTES = 100, SUBMITTED_TABLE_COPIES = 6 };
enum { TIGHT_KEPT_BYTES = 1 << 20, ROOMY_KEPT_BYTES = 2 * CHUNK_BYTES };

static int64_t limit_of(int64_t option, struct machine_memory machine)
{
    return option ? min64(option, machine.limit) : machine.free;
}

struct budget budget_share(int64_t option, struct machine_memory machine, struct device *devices,
                           size_t count)
{
    struct budget budget = {.bytes = limit_of(option, machine), .is_default = !option};
    for (struct device *device = devices; device < devices + count; device++) {
        device->own_memory = device->memory;
        device->memory = memory_share(budget, device, (int64_t)count);
    }
    return budget;
}

bool budget_admit(int64_t option, struct machine_memory machine, const struct job *job, struct error *error)
{
    int64_t bytes = 0, limit = limit_of(option, machine);
    for (size_t p = 0; p < job->probes_count; p++)
        bytes += (int64_t)(job->probes[p].points_count / 3 + job->probes[p].spread.indices_count) *
                 SUBMITTED_POINT_BYTES;
    for (size_t n = 0; n < job->sources_count; n++)
        bytes += (int64_t)(job->sources[n].spread.indices_count * SUBMITTED_POINT_BYTES +
                           job->sources[n].signal.size * SUBMITTED_TABLE_COPIES);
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
