#include "node/devices.h"

#include "base/units.h"
#include "cli/console.h"
#include "compute/worker/one_shot.h"
#include "node/budget.h"
#include "proto/record.h"

#include <inttypes.h>

struct worker_options devices_options(const struct settings *settings, const char *cache_dir)
{
    return (struct worker_options){.cache_dir = cache_dir,
                                   .threads = settings->threads ? (int)settings->threads : machine_cores(""),
                                   .cpu_share = (double)settings->cpu_limit / 100};
}

static bool is_skipped(const struct device *device)
{
    return device->lack && *device->lack;
}

/* The numbers are those that --list-devices shows. */
static bool pick_numbered(const char *text, const struct device *devices, size_t count, bool *picked,
                          struct error *error)
{
    for (const char *at = text;;) {
        char *end;
        long number = strtol(at, &end, 10);
        if (end == at || (*end && *end != ','))
            return error_set(error, EXIT_BAD_INPUT,
                             "--devices takes all, cpu, gpu, none, or numbers such as 0,2; not '%s'", text);
        size_t place = 0;
        while (place < count && devices[place].index != number)
            place++;
        if (place == count)
            return error_set(error, EXIT_BAD_INPUT,
                             "--devices: there is no device %ld. --list-devices numbers them", number);
        if (is_skipped(&devices[place]))
            return error_set(error, EXIT_BAD_INPUT, "--devices: device %ld cannot be used: %s", number,
                             devices[place].lack);
        picked[place] = true;
        if (!*end)
            return true;
        at = end + 1;
    }
}

bool devices_pick(const char *which, struct device *devices, size_t *count, struct error *error)
{
    bool all = !strcmp(which, "all"), cpu = !strcmp(which, "cpu"), gpu = !strcmp(which, "gpu"), ok = true;
    size_t found = *count;
    bool *picked = mem_zeroed(found, sizeof *picked);
    if (!all && !cpu && !gpu)
        ok = pick_numbered(which, devices, found, picked, error);
    *count = 0;
    for (size_t i = 0; ok && i < found && *count < GRID_MAX_DEVICES; i++)
        if (!is_skipped(&devices[i]) && (picked[i] || all || (devices[i].is_gpu ? gpu : cpu)))
            devices[(*count)++] = devices[i];
    free(picked);
    const char *kind = gpu ? "GPU" : cpu ? "device for its CPU" : "device";
    return ok &&
           (*count ||
            error_set(error, EXIT_BAD_INPUT,
                      "this machine has no OpenCL %s. Install a driver (pocl-opencl-icd serves any CPU), or "
                      "give --devices none to only relay and store",
                      kind));
}

/* Such a node still relays, stores and runs commands. */
static void warn_of_no_memory(const struct device *devices, size_t count)
{
    for (const struct device *device = devices; device < devices + count; device++)
        if (device->memory <= 0)
            console_say("Device %" PRId64 " gets no work: %s of memory more is needed just for its worker. "
                        "Raise --memory or the cgroup's limit, or lend fewer --threads or --devices.",
                        device->index, units_size(-device->memory * (int64_t)count).text);
}

static void log_skipped(const struct device *devices, size_t count)
{
    for (const struct device *device = devices; device < devices + count; device++)
        if (is_skipped(device))
            console_say("Device %" PRId64 " is skipped: %s.", device->index, device->lack);
}

/* The limits are then dropped, as they would travel with each of the node's reports. */
static void log_lent(struct device *devices, size_t count)
{
    for (struct device *device = devices; device < devices + count; device++) {
        console_say("Lending device %" PRId64 ", %s, with %s for jobs (%s).", device->index, device->name,
                    units_size(max64(device->memory, 0)).text, device->limits);
        device->limits = NULL;
    }
}

bool devices_choose(const struct settings *settings, const struct worker_options *options, struct pool *pool,
                    struct lending *lending, struct error *error)
{
    *lending = (struct lending){
        .budget = budget_share(settings->memory, machine_memory(""), &(struct device){0}, 0)};
    if (!strcmp(settings->devices, "none"))
        return true;
    if (!one_shot_list_devices(options, pool, &lending->devices, &lending->count, error))
        return false;
    log_skipped(lending->devices, lending->count);
    if (!devices_pick(settings->devices, lending->devices, &lending->count, error))
        return false;
    for (size_t i = 0; i < lending->count; i++)
        if (!worker_prepare_cache(options, &lending->devices[i], error))
            return false;
    lending->budget = budget_share(settings->memory, machine_memory(""), lending->devices, lending->count);
    log_lent(lending->devices, lending->count);
    warn_of_no_memory(lending->devices, lending->count);
    return true;
}

static void print_device(const struct device *device)
{
    printf("%" PRId64 "  %s  %s  ", device->index, device->is_gpu ? "gpu" : "cpu", device->name);
    if (is_skipped(device))
        printf("(skipped: %s)\n", device->lack);
    else
        printf("(%s, %s updates/s)\n", units_size(device->memory).text, units_count(device->nominal).text);
    printf("        %s\n", device->limits);
}

bool devices_print(const struct settings *settings, struct error *error)
{
    struct pool pool = {0};
    struct worker_options options = devices_options(settings, NULL);
    struct device *devices = NULL;
    size_t count = 0;
    bool ok = one_shot_list_devices(&options, &pool, &devices, &count, error);
    for (size_t i = 0; i < count; i++)
        print_device(&devices[i]);
    if (ok && !count)
        puts("There is no OpenCL device. The package pocl-opencl-icd serves any CPU.");
    pool_free(&pool);
    return ok;
}
