/* Runs every registered test. Each is a Check case of its own: CK_RUN_CASE=name picks one.
 * UNIT_MOST_ROUNDS=n runs the first n rounds of each. */
#include "unit.h"

#include "base/mem.h"

#include <stdlib.h>

enum { TIMEOUT_S = 240 }; /* only ends a hang; sanitizers and a cold kernel cache are slow */

static Suite *suite;

void unit_register(const char *file, const TTest *test, int rounds, const char *tags)
{
    if (!suite)
        suite = suite_create(file);
    TCase *tcase = tcase_create(test->name);
    tcase_set_tags(tcase, tags);
    tcase_set_timeout(tcase, TIMEOUT_S);
    const char *most = getenv("UNIT_MOST_ROUNDS");
    tcase_add_loop_test(tcase, test, 0, most ? (int)min64(rounds, strtol(most, NULL, 10)) : rounds);
    suite_add_tcase(suite, tcase);
}

int main(void)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
