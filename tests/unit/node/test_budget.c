#include "node/budget.h"

#include "unit.h"

static const struct machine_memory ROOMY = {.limit = INT64_MAX, .free = 16 * GIB};

static int64_t share_of(int64_t option, struct machine_memory machine, struct device device)
{
    budget_share(option, machine, &device, 1);
    return device.memory;
}

TEST(jobs_get_three_quarters_of_a_roomy_machine)
{
    ck_assert_int_eq(share_of(0, ROOMY, (struct device){.threads = 8}), 12 * GIB);
}

TEST(the_reserve_comes_out_of_the_option_and_of_a_cgroups_limit_alike)
{
    struct machine_memory small = {.limit = 256 * MIB, .free = 256 * MIB};
    struct device cpu = {.threads = 1};
    int64_t share = share_of(256 * MIB, ROOMY, cpu);
    ck_assert(share > 0 && share < 256 * MIB - WORKER_RESERVE_BYTES);
    ck_assert_int_eq(share_of(0, small, cpu), share);
    ck_assert_int_eq(share_of(4 * GIB, small, cpu), share);
    ck_assert_int_lt(share_of(256 * MIB, ROOMY, (struct device){.threads = 8}), share);
}

TEST(each_device_has_a_reserve_and_none_gets_more_than_it_has)
{
    struct device devices[] = {{.threads = 1}, {.is_gpu = true, .memory = GIB}};
    budget_share(4 * GIB, ROOMY, devices, COUNT_OF(devices));
    ck_assert_int_le(devices[0].memory, 2 * GIB - WORKER_RESERVE_BYTES);
    ck_assert_int_eq(devices[1].memory, GIB);
}

TEST(an_integrated_gpu_holds_all_of_its_fields_in_the_hosts_memory)
{
    int64_t host = share_of(4 * GIB, ROOMY, (struct device){.threads = 1});
    ck_assert_int_eq(share_of(4 * GIB, ROOMY, (struct device){.is_gpu = true, .is_integrated = true}), host);
    ck_assert_int_eq(share_of(4 * GIB, ROOMY, (struct device){.is_gpu = true}), 3 * host);
}

TEST(a_limit_below_the_reserve_gives_what_is_missing)
{
    ck_assert_int_eq(share_of(WORKER_RESERVE_BYTES - MIB, ROOMY, (struct device){.threads = 1}), -MIB);
}
