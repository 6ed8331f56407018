#include "os/machine.h"

#include "base/units.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

/* Reads a limit from one cgroup's folder. Returns 0 or less if there is none. */
typedef int64_t limit_reader(const char *folder);

/* The number that follows `label` at the start of a line, after skipping so many numbers; else 0. */
static int64_t read_number(const char *folder, const char *name, const char *label, int skipped)
{
    char *path = mem_format("%s/%s", folder, name), line[LINE_MAX];
    FILE *file = fopen(path, "re");
    int64_t number = 0;
    while (file && fgets(line, sizeof line, file)) {
        char *rest = (char *)text_after(line, label);
        for (int i = 0; rest && i <= skipped; i++)
            number = strtoll(rest, &rest, 10);
    }
    if (file)
        fclose(file);
    free(path);
    return number;
}

/* Above memory.high a process is not killed, but held up until it all but stands still. */
static int64_t read_memory_limit(const char *folder)
{
    static const char *const names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    int64_t least = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int64_t limit = read_number(folder, names[i], "", 0);
        least = limit > 0 && (!least || limit < least) ? limit : least;
    }
    return least;
}

/* Cached files give way, so they count as free. The labels are of version 2, and then of version 1. */
static int64_t read_memory_left(const char *folder)
{
    int64_t limit = read_memory_limit(folder);
    int64_t anonymous = max64(read_number(folder, "memory.stat", "anon ", 0),
                              read_number(folder, "memory.stat", "total_rss ", 0));
    int64_t shared = max64(read_number(folder, "memory.stat", "shmem ", 0),
                           read_number(folder, "memory.stat", "total_shmem ", 0));
    return limit ? max64(limit - anonymous - shared, 1) : 0;
}

static int64_t read_core_limit(const char *folder)
{
    int64_t quota_us =
        max64(read_number(folder, "cpu.max", "", 0), read_number(folder, "cpu.cfs_quota_us", "", 0));
    int64_t period_us =
        max64(read_number(folder, "cpu.max", "", 1), read_number(folder, "cpu.cfs_period_us", "", 0));
    return quota_us > 0 && period_us > 0 ? divide_up(quota_us, period_us) : 0;
}

/* A limit on any ancestor holds too. It cuts `group` short on its way up. */
static int64_t least_up_from(const char *mount, char *group, limit_reader *read_limit, int64_t least)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *folder = mem_format("%s%s", mount, group);
        int64_t limit = read_limit(folder);
        least = limit > 0 ? min64(least, limit) : least;
        free(folder);
    }
    return least;
}

/* Each line is "ID:CONTROLLERS:GROUP". Version 2 names no controller. Version 1 mounts each line's
 * hierarchy in a folder that is named after its controllers. */
static int64_t within_cgroups(const char *root, limit_reader *read_limit, int64_t least)
{
    char *path = mem_format("%s/proc/self/cgroup", root), line[PATH_MAX];
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        char *mount = mem_format("%s/sys/fs/cgroup/%s", root, controllers);
        least = least_up_from(mount, group, read_limit, least);
        free(mount);
    }
    if (file)
        fclose(file);
    free(path);
    return least;
}

int machine_cores(const char *root)
{
    cpu_set_t allowed;
    int64_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    return (int)within_cgroups(root, read_core_limit, cores);
}

struct machine_memory machine_memory(const char *root)
{
    int64_t bytes = read_number(root, "proc/meminfo", "MemAvailable:", 0) * KIB;
    if (!bytes)
        bytes = (int64_t)sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return (struct machine_memory){.limit = within_cgroups(root, read_memory_limit, INT64_MAX),
                                   .free = within_cgroups(root, read_memory_left, bytes)};
}
