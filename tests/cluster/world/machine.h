/* A machine and the gridnode process on it: what src/node/loop.c does for real. */
#pragma once

#include "world/disk.h"
#include "world/executor.h"
#include "world/network.h"
#include "world/worker.h"

enum { MACHINE_DEVICES = 4, MACHINE_WORKERS = 12 * MACHINE_DEVICES };

struct machine {
    struct host host;
    struct world *world;
    const char *zone;
    const char *seed;      /* its --join, or NULL */
    const struct key *key; /* NULL in a grid with only one */
    bool is_desktop;
    bool learns_no_habits; /* so it always expects that nothing will change */
    double price;
    struct device devices[MACHINE_DEVICES];
    struct worker workers[MACHINE_WORKERS]; /* those of a job that has the whole node come first */
    size_t devices_count;
    int64_t command_cores;
    int64_t suspend_us;
    const char *sandbox_gap;
    bool confines_all;
    VEC(struct executor *) executors;
    struct disk disk;
    int64_t wall_offset_ms;
    bool has_desktop_user;
    bool is_retired; /* it never starts again */

    struct member *member; /* NULL while no process runs */
    int64_t deadline, tick_at;
    int spins;
    bool is_paused, is_leaving;
    VEC(struct held_event) held; /* while it is paused */
    int64_t restart_us;          /* after its process has exited; 0 to stay down */
};

/* By the machine's own clock. */
int64_t machine_wall_ms(const struct machine *machine);
void machine_free(struct machine *machine);
void machine_add_device(struct machine *machine, double speed);
/* Whether the process that had this number is still there. */
bool machine_lives(const struct machine *machine, int64_t life);
void machine_tell(struct machine *machine, const struct event *event);

/* By the member's number for it. */
struct worker *machine_worker(struct machine *machine, size_t number);
/* The attempt that this worker's job is in, or 0. */
uint64_t machine_attempt(const struct machine *machine, size_t worker);
/* The job as the member knows it; NULL if it does not. */
const struct job_record *machine_record(const struct machine *machine, uint64_t job_key);
/* A crash between writing the two can leave a record without its spec, which is of no use to anybody. */
bool machine_has_job(const struct machine *machine, uint64_t job_key);
/* NULL outside a tree. */
const struct graph *machine_graph(const struct machine *machine);
bool machine_is_root(const struct machine *machine);

/* Each of these does nothing where it makes no sense, such as starting a machine that runs. */
void machine_start(struct machine *machine);
void machine_start_after(struct machine *machine, int64_t delay_us);
void machine_crash(struct machine *machine);
void machine_cut_power(struct machine *machine);
void machine_pause(struct machine *machine);
void machine_resume(struct machine *machine);
void machine_leave(struct machine *machine);
void machine_set_desktop_user(struct machine *machine, bool is_here);
