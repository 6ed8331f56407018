#include "history/users.h"

enum { MOST_ACTS = 8, SECOND_JOB = 1 };

static int64_t redraw(struct world *world, int64_t value, int64_t low, int64_t high)
{
    if (!world_chance(world, 0.25))
        return value;
    return world_chance(world, 0.3) ? 0 : world_between(world, low, max64(low, high));
}

/* Mostly the same numbers, with other steps, outputs or `until`. */
static struct workload *vary(struct world *world, const struct workload *model)
{
    struct recipe recipe = model->recipe;
    const struct recipe *first = &world->workloads.all.at[0]->recipe;
    int64_t start = recipe.start_step, most = start + (first->steps - first->start_step) * 3 / 2;
    if (recipe.series->every)
        most = min64(most, recipe.series_steps);
    if (world_chance(world, 0.2))
        return workloads_add(&world->workloads, &recipe);
    recipe.steps = world_chance(world, 0.6) ? world_between(world, start + 1, most) : recipe.steps;
    recipe.until_step = redraw(world, recipe.until_step, start + 1, most);
    recipe.probe_every = redraw(world, recipe.probe_every, 1, 6);
    recipe.view_every = redraw(world, recipe.view_every, 3, recipe.steps - start);
    recipe.snapshot_every =
        redraw(world, recipe.snapshot_every, (recipe.steps - start) / 3 + 1, recipe.steps - start);
    recipe.views_by_time ^= world_chance(world, 0.1);
    recipe.monitor_every = redraw(world, recipe.monitor_every, 2, 8);
    recipe.seed += world_chance(world, 0.1);
    return workloads_add(&world->workloads, &recipe);
}

static struct client *any_user(struct world *world)
{
    struct client *client = &world->clients[world_between(world, 0, (int64_t)world->clients_count - 1)];
    return client->workload ? client : world->clients;
}

static struct client *newcomer(struct world *world)
{
    for (size_t i = SECOND_JOB + 1; i < world->clients_count; i++)
        if (!world->clients[i].workload || world->clients[i].is_finished)
            return &world->clients[i];
    return NULL;
}

static void start_colleague(struct world *world, struct client *client)
{
    client->workload = vary(world, any_user(world)->workload);
    client->prelude = NULL; /* of the job that it has finished */
    client->owner = OWNERS[world_between(world, 0, OWNERS_COUNT - 1)];
    client_start(client);
    if (world_chance(world, 0.25))
        client_submit_again(client, true);
}

static void edit(struct world *world, struct client *client)
{
    client->workload = vary(world, client->workload);
    if (world_chance(world, 0.2))
        client->folder = (struct folder){0};
    client_submit_again(client, world_chance(world, 0.2));
}

static void act(void *subject, int64_t detail)
{
    (void)detail;
    struct world *world = subject;
    struct client *user = any_user(world), *other = newcomer(world);
    world->injected.edits = true;
    if (!other || world_chance(world, 0.4))
        edit(world, user);
    else if (user != other && user->is_submitted && world_chance(world, 0.3))
        client_fetch(other, user);
    else
        start_colleague(world, other);
}

void users_schedule(struct world *world, int64_t within_us)
{
    int64_t at = 0;
    for (int64_t acts = world_spread(world, 1, MOST_ACTS); acts > 0; acts--) {
        at = world_chance(world, 0.3) ? at + world_spread(world, 100, SECOND)
                                      : world_between(world, 0, within_us);
        agenda_after(&world->agenda, at, act, world, 0);
        world->users_rest_at = max64(world->users_rest_at, world->agenda.now + at);
    }
}

void users_isolate_loner(struct world *world)
{
    struct machine *loner = &world->machines[world->count - 1];
    struct client *client = newcomer(world);
    world->injected.edits = world->injected.any = true;
    loner->seed = NULL;
    client->root = loner->host.address;
    start_colleague(world, client);
}

void users_join_loner(void *subject, int64_t detail)
{
    (void)detail;
    struct world *world = subject;
    struct machine *loner = &world->machines[world->count - 1];
    if (loner->seed)
        return;
    world_trace(world, loner->host.name, "== is brought to the grid");
    loner->seed = world->machines->host.address;
    machine_crash(loner);
    machine_start(loner);
}
