/* Commands that are suspended while their desktop's user is there. The root moves one only when another node
 * has room for it, and it has waited for as long as it had run: so at most that much time is lost either way.
 */
#pragma once

#include "root/flow/slots.h"

/* After all ready tasks have had their turn at the slots. */
void suspended_move(const struct task_table *table, attempt_list *attempts, struct slots *slots);
/* Why the flow waits, if all of its attempts are suspended; else NULL. */
const char *suspended_describe(const struct task_table *table, struct pool *pool);
/* Whether the attempt is a command whose node is away. */
bool suspended_holds(const struct grid *grid, const struct task_attempt *attempt);
