#include "scratch.h"

#include "base/units.h"
#include "os/machine.h"

static void put(const char *folder, const char *name, const char *text)
{
    ck_assert(files_make_folder(scratch_file(folder).path));
    char *path = mem_format("%s/%s", folder, name);
    scratch_write(path, text);
    free(path);
}

static void put_machine(const char *cgroups)
{
    put("proc", "meminfo", "MemTotal:  16777216 kB\nMemAvailable:  8388608 kB\nBuffers:  5 kB\n");
    put("proc/self", "cgroup", cgroups);
}

TEST(a_cgroup_without_limits_changes_nothing)
{
    int cores = machine_cores(scratch_folder());
    put_machine("4:memory:/a\n1:cpu,cpuacct:/a\n0::/a\n");
    put("sys/fs/cgroup/a", "memory.max", "max\n");
    put("sys/fs/cgroup/a", "cpu.max", "max 100000\n");
    put("sys/fs/cgroup/memory/a", "memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/cpu,cpuacct/a", "cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu,cpuacct/a", "cpu.cfs_period_us", "100000\n");
    ck_assert_int_eq(machine_free_memory(scratch_folder()), 8 * GIB);
    ck_assert_int_eq(machine_cores(scratch_folder()), cores);
}

TEST(the_tightest_limit_of_a_cgroup_and_its_ancestors_holds)
{
    put_machine("0::/slice/service\n");
    put("sys/fs/cgroup/slice/service", "memory.max", "4294967296\n");
    put("sys/fs/cgroup/slice", "memory.max", "1073741824\n");
    put("sys/fs/cgroup", "cpu.max", "50000 100000\n");
    ck_assert_int_eq(machine_free_memory(scratch_folder()), GIB);
    ck_assert_int_eq(machine_cores(scratch_folder()), 1);
}

TEST(a_batch_job_under_the_first_version_of_cgroups_keeps_its_limits)
{
    put_machine("4:memory:/slurm/job_7/step_batch\n1:cpu,cpuacct:/slurm/job_7\n0::/\n");
    put("sys/fs/cgroup/memory/slurm/job_7", "memory.limit_in_bytes", "2147483648\n");
    put("sys/fs/cgroup/cpu,cpuacct/slurm/job_7", "cpu.cfs_quota_us", "100000\n");
    put("sys/fs/cgroup/cpu,cpuacct/slurm/job_7", "cpu.cfs_period_us", "100000\n");
    ck_assert_int_eq(machine_free_memory(scratch_folder()), 2 * GIB);
    ck_assert_int_eq(machine_cores(scratch_folder()), 1);
}
