#include "unit.h"

#include "node/address_watch.h"

#define HOME "192.0.2.1:7470"
#define OTHER "192.0.2.2:7470"
#define BRIDGE "172.17.0.1:7470"

struct machine {
    struct pool pool;
    struct address_watch address_watch;
    struct node self;
};

/* The machine has up to two addresses now. The node takes up what is found, as the tree would. */
static struct address_change check(struct machine *machine, const char *first, const char *second,
                                   const char *routed)
{
    struct interfaces present = {0};
    if (first)
        present.at[present.count++] = address_of(first);
    if (second)
        present.at[present.count++] = address_of(second);
    struct address_change found = address_watch_decide(&machine->address_watch, &machine->self, &present,
                                                       address_of(routed), &machine->pool);
    if (found.listing)
        node_relist(&machine->self, found.listing);
    return found;
}

static struct machine with_defaults(const char *address)
{
    struct machine machine = {.address_watch.bound = address_of("0.0.0.0:7470")};
    struct listing listing = address_listing(address, &(struct interfaces){0}, &machine.pool);
    node_relist(&machine.self, &listing);
    return machine;
}

static bool is_quiet(struct address_change found)
{
    return !found.listing && !found.warning && !found.breaks_connections;
}

TEST(a_new_lease_moves_the_node_and_the_first_address_is_preferred_when_it_returns)
{
    struct machine machine = with_defaults(HOME);
    ck_assert(is_quiet(check(&machine, HOME, NULL, HOME)));
    ck_assert(check(&machine, OTHER, NULL, OTHER).breaks_connections);
    ck_assert_str_eq(machine.self.address, OTHER);
    ck_assert(is_quiet(check(&machine, OTHER, NULL, OTHER)));
    ck_assert(!check(&machine, OTHER, HOME, OTHER).breaks_connections);
    ck_assert_str_eq(machine.self.address, HOME);
    pool_free(&machine.pool);
}

TEST(a_further_interface_is_listed_and_changes_nothing_else)
{
    struct machine machine = with_defaults(HOME);
    check(&machine, HOME, NULL, HOME);
    ck_assert(!check(&machine, BRIDGE, HOME, HOME).breaks_connections);
    ck_assert_str_eq(machine.self.address, HOME);
    ck_assert_uint_eq(machine.self.interfaces_count, 2);
    ck_assert_str_eq(machine.self.interfaces[1], BRIDGE);
    pool_free(&machine.pool);
}

TEST(a_moment_offline_is_told_once_and_keeps_the_address_and_the_connections)
{
    struct machine machine = with_defaults(HOME);
    check(&machine, HOME, BRIDGE, HOME);
    struct address_change found = check(&machine, BRIDGE, NULL, "");
    ck_assert(!found.listing && !found.breaks_connections && strstr(found.warning, HOME));
    ck_assert(is_quiet(check(&machine, BRIDGE, NULL, "")));
    ck_assert(is_quiet(check(&machine, HOME, BRIDGE, HOME)));
    pool_free(&machine.pool);
}

TEST(a_node_that_started_with_no_network_takes_the_first_address_that_comes)
{
    struct machine machine = with_defaults("127.0.0.1:7470");
    ck_assert(is_quiet(check(&machine, NULL, NULL, "")));
    check(&machine, HOME, NULL, HOME);
    ck_assert_str_eq(machine.self.address, HOME);
    pool_free(&machine.pool);
}

TEST(a_mapped_address_that_the_root_has_learnt_stays)
{
    struct machine machine = with_defaults(HOME);
    check(&machine, HOME, NULL, HOME);
    machine.self.address = "198.51.100.1:8000";
    check(&machine, HOME, NULL, HOME);
    ck_assert(check(&machine, OTHER, NULL, OTHER).breaks_connections);
    ck_assert_str_eq(machine.self.address, "198.51.100.1:8000");
    pool_free(&machine.pool);
}

TEST(an_address_that_the_user_gave_stays_and_its_loss_is_told)
{
    struct machine machine = {.address_watch.bound = address_of(HOME), .self.address = HOME};
    ck_assert(is_quiet(check(&machine, HOME, BRIDGE, HOME)));
    struct address_change found = check(&machine, OTHER, BRIDGE, OTHER);
    ck_assert(!found.listing && strstr(found.warning, HOME) && strstr(found.warning, "--listen"));
    pool_free(&machine.pool);
}
