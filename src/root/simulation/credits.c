/* Counts each node's cell updates into the job's record. */
#include "root/simulation/coordinator.h"

void credits_add(struct coordinator *coordinator, int64_t step)
{
    struct balance *balance = &coordinator->balance;
    size_t count = coordinator->assignment.subdomains_count;
    if (!count || step <= balance->credited_to)
        return;
    struct credit *credits = mem_zeroed(count, sizeof *credits);
    for (size_t i = 0; i < count; i++)
        credits[i] = (struct credit){.name = balance->shares[i].name,
                                     .cell_updates = (double)balance->shares[i].cells *
                                                     (double)(step - balance->credited_to)};
    jobs_add_credits(coordinator->entry, credits, count);
    balance->credited_to = step;
    free(credits);
}
