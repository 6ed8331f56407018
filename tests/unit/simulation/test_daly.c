#include "predict/daly.h"

#include "unit.h"

TEST(daly_gives_the_worked_values)
{
    ck_assert_double_eq_tol(daly_interval(60, 3600), 617.88, 0.01);
    ck_assert_double_eq_tol(daly_interval(300, 86400), 7001.39, 0.01);
}

TEST(a_checkpoint_dearer_than_two_lifetimes_is_taken_once_a_lifetime)
{
    ck_assert_double_eq(daly_interval(200, 100), 100);
}
