/* The mock grid as a program, for tests in Python. It prints its folder and each member's address and process
 * id, and then obeys lines of "NAME NUMBER" until its input ends. It is a test only because the mock asserts
 * with Check. */
#include "mock.h"
#include "unit.h"

static void set(struct mock *mock, const char *name, int64_t value)
{
    if (strcmp(name, "nodes") == 0)
        mock->extra_nodes = (size_t)value - MOCK_MEMBERS;
    else if (strcmp(name, "root") == 0)
        mock->root = (int)value;
    else if (strcmp(name, "step") == 0)
        mock->step = value;
    else if (strcmp(name, "expected_steps") == 0)
        mock->expected_steps = value;
    else if (strcmp(name, "dropped_before") == 0)
        mock->dropped_before = value;
    else
        ck_abort_msg("the mock has no setting '%s'", name);
}

TEST(serves)
{
    struct mock *mock = mock_start();
    mock->stride = 0;
    mock->is_varied = true;
    printf("mock %s", mock->folder);
    for (int i = 0; i < MOCK_MEMBERS; i++)
        printf(" %s %d", mock->addresses[i].text, (int)mock->pids[i]);
    putchar('\n');
    for (char line[64]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("done")) {
        char *value = line;
        const char *name = strsep(&value, " ");
        set(mock, name, value ? strtoll(value, NULL, 10) : 0);
    }
    mock_stop(mock);
}
