/* Counts each node's cell updates into the job's record. */
#include "run/root/coordinator.h"

void credits_bill(struct coordinator *coordinator, int64_t step)
{
    struct balance *balance = &coordinator->balance;
    struct record *record = &coordinator->entry->record;
    size_t count = coordinator->assignment.owners_count;
    if (!count || step <= balance->billed_to)
        return;
    struct credit *credits = mem_zeroed(record->credits_count + count, sizeof *credits);
    struct map by_name = {0};
    for (size_t i = 0; i < record->credits_count; i++) {
        credits[i] = record->credits[i];
        map_put(&by_name, hash_text(credits[i].name), &credits[i]);
    }
    for (const struct share *share = balance->shares; share < balance->shares + count; share++) {
        struct credit *credit = map_get(&by_name, hash_text(share->name));
        if (!credit) {
            credit = &credits[record->credits_count++];
            credit->name = share->name;
            map_put(&by_name, hash_text(share->name), credit);
        }
        credit->cell_updates += (double)share->cells * (double)(step - balance->billed_to);
    }
    record->credits = credits;
    jobs_own_record(coordinator->entry);
    balance->billed_to = step;
    map_free(&by_name);
    free(credits);
}
