#include "scratch.h"

#include "base/units.h"
#include "os/host.h"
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
    ck_assert_int_eq(machine_memory(scratch_folder()).free, 8 * GIB);
    ck_assert_int_eq(machine_cores(scratch_folder()), cores);
}

TEST(the_tightest_limit_of_a_cgroup_and_its_ancestors_holds)
{
    put_machine("0::/slice/service\n");
    put("sys/fs/cgroup/slice/service", "memory.max", "4294967296\n");
    put("sys/fs/cgroup/slice", "memory.max", "1073741824\n");
    put("sys/fs/cgroup", "cpu.max", "50000 100000\n");
    ck_assert_int_eq(machine_memory(scratch_folder()).free, GIB);
    ck_assert_int_eq(machine_cores(scratch_folder()), 1);
}

TEST(a_batch_job_under_the_first_version_of_cgroups_keeps_its_limits)
{
    put_machine("4:memory:/slurm/job_7/step_batch\n1:cpu,cpuacct:/slurm/job_7\n0::/\n");
    put("sys/fs/cgroup/memory/slurm/job_7", "memory.limit_in_bytes", "2147483648\n");
    put("sys/fs/cgroup/cpu,cpuacct/slurm/job_7", "cpu.cfs_quota_us", "100000\n");
    put("sys/fs/cgroup/cpu,cpuacct/slurm/job_7", "cpu.cfs_period_us", "100000\n");
    ck_assert_int_eq(machine_memory(scratch_folder()).free, 2 * GIB);
    ck_assert_int_eq(machine_cores(scratch_folder()), 1);
}

TEST(memory_high_is_a_limit_too_and_what_others_use_of_it_is_not_free)
{
    put_machine("0::/service\n");
    put("sys/fs/cgroup/service", "memory.max", "4294967296\n");
    put("sys/fs/cgroup/service", "memory.high", "1073741824\n");
    put("sys/fs/cgroup/service", "memory.stat", "anon 1048576\nfile 900000000\nshmem 2097152\nanon_thp 7\n");
    struct machine_memory memory = machine_memory(scratch_folder());
    ck_assert_int_eq(memory.limit, GIB);
    ck_assert_int_eq(memory.free, GIB - 3 * MIB);
}

static void put_link(const char *folder, const char *address, const char *kind, bool is_card)
{
    put(folder, "address", address);
    put(folder, "addr_assign_type", kind);
    if (is_card)
        put(folder, "device", "");
}

TEST(a_host_is_known_by_its_id_and_its_built_in_card)
{
    struct pool pool = {0};
    struct host bare = host_identify(scratch_folder(), &pool);
    ck_assert(!*bare.machine_id && !*bare.card);
    put("etc", "machine-id", "abc\n");
    put_link("sys/class/net/bridge", "01\n", "0\n", false);
    put_link("sys/class/net/eth0", "04\n", "0\n", true);
    put_link("sys/class/net/eth1", "03\n", "0\n", true);
    put_link("sys/class/net/wlan0", "02\n", "3\n", true);
    struct host host = host_identify(scratch_folder(), &pool);
    ck_assert_str_eq(host.machine_id, "abc");
    ck_assert_str_eq(host.card, "03");
    ck_assert_int_eq(host_differences(&host, &bare), 2);
    pool_free(&pool);
}
