/* Leads one job on the root, for as long as that job has nodes.
 *
 *   startup.c       finds a state to start from and devices to start on
 *   coordinator.c  starts an attempt, rolls it back, and stops it at a checkpoint
 *   windows.c         grants windows, and counts them in
 *   balance.c      decides who owns which blocks, and when they move
 *   checkpoints.c  decides when to save, and commits
 *   faults.c        turns a worker's fault into a rollback or a failure */
#pragma once

#include "jobtable/transitions.h"
#include "predict/forecast.h"
#include "root/root.h"
#include "root/simulation/journal.h"

struct suspect_device {
    uint64_t node;
    int64_t device;
    int crashes;
    bool is_quarantined;
};

/* It has given its blocks up, but may still be saving what it had at that step. */
struct former_subdomain {
    uint64_t node;
    int64_t step, window;
};

/* A device's part of the field, for the credits. */
struct share {
    const char *name;
    int64_t cells;
};

struct coordinator {
    struct root *root;
    struct job_entry *entry;
    struct spec *spec;
    uint64_t dataset;
    int64_t began_at;
    int64_t clocked_at; /* the time before this has been added to the record's active_us */
    bool is_over;
    bool is_rolling_back;
    int64_t stepped_at; /* when the first step began, or the latest ended */
    int64_t startup_at, first_ready_at;

    uint64_t attempt; /* 0 while mustering */
    struct pool pool; /* of the assignment */
    struct assignment assignment;
    VEC(struct window) windows; /* granted and not done; each owns its feed */
    int64_t windows_done;
    int64_t step, granted; /* where the windows that are done end, and all of them */
    bool has_new_windows;
    bool is_stopping;
    progress_set progress;
    struct journal_writer journal;
    int64_t window_done_at;
    double step_us; /* smoothed */
    int64_t window_steps;
    struct forecast forecast;

    struct balance {
        int64_t move_window; /* it is in flight until that window is done */
        double move_us_per_byte;
        int64_t move_bytes;
        uint64_t participants; /* a hash of who could work at the last cut */
        double loss_us;
        int64_t weighed_at;
        double capacity;
        int64_t frame_steps;
        double overlap; /* the share that each further step of a frame adds to a device's work */
        struct range overlap_of;
        int64_t overlap_cells;
        part_list discounted;
        int64_t links_at;
        int64_t tested_at, link_test_rounds; /* of the discounted links */
        size_t next_tested;
        struct share *shares; /* one for each device, in the assignment's pool */
        int64_t credited_to;
        VEC(struct former_subdomain) former;
    } balance;

    struct checkpoints {
        int64_t saving; /* the step of the one under way, or -1 */
        int64_t save_window;
        int64_t began_at, began_step;
        double step_us_before;
        int64_t moved_at;  /* when the save last got on */
        int64_t behind_at; /* when a node was last known to be still saving */
        double cost_s;
        int64_t reach;              /* of the outputs */
        int64_t ready_to, ready_at; /* for clients, and since when */
        int64_t look_at;
    } checkpoints;

    struct faults {
        VEC(struct suspect_device) suspects;
        struct range crash_steps; /* of the latest */
        int crashes;              /* 0 once the job has passed those */
    } faults;

    /* A fault that ends the job. The attempt after it stops just short, to keep all that came before. */
    struct failure {
        char *cause; /* NULL if there is none */
        int64_t step;
    } failure;
};

struct coordinator *coordinator_create(struct root *root, struct job_entry *entry);
void coordinator_free(struct coordinator *coordinator);
/* Ends its attempt on every node, and frees it. */
void coordinator_dismiss(struct coordinator *coordinator);
void coordinator_follow_tree(struct coordinator *coordinator, bool new_generation);
void coordinator_on_progress(struct coordinator *coordinator, const struct progress *progress);
/* Returns false once the job has ended, or stands still. */
bool coordinator_advance(struct coordinator *coordinator);
/* Whether the job would lose something if this node went now. */
bool coordinator_needs(const struct coordinator *coordinator, uint64_t node);
/* Whether the node holds blocks, or is still saving those that it held. */
bool coordinator_has_subdomain(const struct coordinator *coordinator, uint64_t node);
bool coordinator_predict(const struct coordinator *coordinator, struct eta *eta);

/* Among the files above. */
void coordinator_start(struct coordinator *coordinator, part_list *parts, struct array_key start,
                       const char *warnings);
void coordinator_roll_back(struct coordinator *coordinator, const char *cause);
void coordinator_fail(struct coordinator *coordinator, enum exit_code code, const char *cause);
/* Fails once the state and the outputs up to this step are stored. */
void coordinator_fail_at(struct coordinator *coordinator, int64_t step, const char *cause);
int64_t coordinator_last_step(const struct coordinator *coordinator);

/* Whether the windows granted so far are to be the attempt's last. */
bool coordinator_must_stop(const struct coordinator *coordinator);

/* Adds a window from where the last one ends up to this step. It is valid until the next is added. */
struct window *windows_add(struct coordinator *coordinator, int64_t to);
/* Adds as many as may be ahead. */
void windows_grant(struct coordinator *coordinator);
/* Sends the grant down the tree: the windows that are not done, or that the attempt has ended. */
void windows_send(struct coordinator *coordinator);
void windows_count_in(struct coordinator *coordinator);

void startup_advance(struct coordinator *coordinator);

/* Every device, with weight 0 unless it can work on this job now. */
part_list balance_parts(const struct coordinator *coordinator);
/* Cuts, and sends the assignment. */
void balance_start(struct coordinator *coordinator, part_list *parts, struct array_key start);
enum balance_verdict { BALANCE_STAYS, BALANCE_MOVES, BALANCE_NO_ROOM };
enum balance_verdict balance_review(struct coordinator *coordinator);
void balance_on_window_done(struct coordinator *coordinator, const struct window *window);

/* Gives the parts their links and discounts, and now and then works those out again. */
void discount_slow_links(struct coordinator *coordinator, part_list *parts);
/* Credits the devices with the steps up to this one. */
void credits_add(struct coordinator *coordinator, int64_t step);

void checkpoints_start(struct coordinator *coordinator);
bool checkpoints_are_due(const struct coordinator *coordinator);
void checkpoints_on_save(struct coordinator *coordinator, struct window *window);
void checkpoints_advance(struct coordinator *coordinator);
/* Why some node finds no disk for what it saves; NULL if all do. */
const char *checkpoints_obstacle(const struct coordinator *coordinator);

void coordinator_on_node_report(struct coordinator *coordinator, const struct node *node,
                                const struct node_report *node_report);
bool faults_quarantines(const struct coordinator *coordinator, uint64_t node, int64_t device);
/* Returns whether any device was quarantined. */
bool faults_end_quarantines(struct coordinator *coordinator);
void faults_on_progress(struct coordinator *coordinator);
