#include "audit/seat_audit.h"

#include "node/member/internal.h"

void seat_audit_on_step(const struct machine *machine)
{
    const struct tenants *tenants = &machine->member->runtime.tenants;
    for (size_t d = 0; tenants->all.count > 1 && d < machine->devices_count; d++) {
        int64_t threads = 0, memory = -WORKER_RESERVE_BYTES;
        vec_each (tenant, &tenants->all) {
            if ((*tenant)->steppers[d].worker == WORKER_OFF)
                continue;
            threads += max64((*tenant)->devices[d].threads, 1);
            memory += (*tenant)->devices[d].memory + WORKER_RESERVE_BYTES;
        }
        /* Each thread's memory is rounded up to a byte. */
        const struct device *device = &machine->devices[d];
        if (threads > max64(device->threads, 1) || memory > device->memory + device->threads)
            world_fail(machine->world, "%s gives out more of device %zu than it has", machine->host.name, d);
    }
}
