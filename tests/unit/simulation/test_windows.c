/* What a device makes of a grant that ends its window sooner. */
#include "step/windows.h"
#include "unit.h"

/* The step of the view that the device had planned for step 5, in a window from `from` to 6. */
static int64_t step_of_planned_view(int64_t from, int64_t new_end)
{
    struct window granted = {.number = 2, .from = min64(from, new_end), .to = new_end};
    struct orders orders = {.grant = {.windows = &granted, .windows_count = 1}};
    struct script script = {.window = {.number = 2, .from = from, .to = 6}, .in_window = true, .step = 5};
    vec_push(&script.operations,
             (struct operation){.kind = OPERATION_SAVE, .work = {.op = WORK_EXPORT, .step = 5}});
    int64_t step = windows_peek(&script, &orders)->work.step;
    vec_free(&script.operations);
    return step;
}

TEST(a_view_beyond_the_new_end_does_not_become_one_of_that_step)
{
    ck_assert_int_eq(step_of_planned_view(3, 4), 5);
}

TEST(what_was_planned_for_a_windows_start_moves_with_it)
{
    ck_assert_int_eq(step_of_planned_view(5, 4), 4);
}
