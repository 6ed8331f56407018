#include "history/office.h"

#include "node/member/internal.h"

enum {
    DAYS_A_WEEK = 7,
    WORKING_DAYS = 5,
    FIRST_MONDAY = 4, /* in days since 1970 */
    DAYS_PER_DAY_OFF = 10,
    USUAL_ARRIVALS = 3, /* an hour apart; each user keeps to one of them */
    RECALLED_WEEKS = 3,
};
#define WEEK (DAYS_A_WEEK * DAY)
#define EARLIEST_ARSECOND_JOB_US (7 * HOUR)
#define SHORTEST_DAY_US (8 * HOUR)
#define WATCH_GAP_US (5 * MINUTE)

void office_begin_week(struct world *world)
{
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        machine->wall_offset_ms -=
            (machine_wall_ms(machine) - FIRST_MONDAY * DAY / MILLISECOND) % (WEEK / MILLISECOND);
}

bool office_is_occupied(const struct machine *machine, int64_t wall_ms)
{
    int64_t index = machine - machine->world->machines;
    int64_t day = wall_ms * MILLISECOND / DAY, time_of_day = wall_ms * MILLISECOND % DAY;
    struct random random = {hash_pair(machine->world->seed, hash_pair((uint64_t)index, (uint64_t)day))};
    if ((day - FIRST_MONDAY) % DAYS_A_WEEK >= WORKING_DAYS || !random_below(&random, DAYS_PER_DAY_OFF))
        return false;
    int64_t comes = EARLIEST_ARSECOND_JOB_US + index % USUAL_ARRIVALS * HOUR + random_below(&random, HOUR);
    return comes <= time_of_day && time_of_day < comes + SHORTEST_DAY_US + random_below(&random, HOUR);
}

void office_recall_weeks(struct machine *machine)
{
    int64_t now = machine_wall_ms(machine) * MILLISECOND;
    for (int64_t at = now - RECALLED_WEEKS * WEEK; at < now; at += WATCH_GAP_US)
        habits_observe(&machine->member->runtime.availability_model.habits, at,
                       office_is_occupied(machine, at / MILLISECOND));
}
