/* What the engine asks of a driver: memory for blocks, copies in and out of them, and passes over tiles.
 *
 * A pass takes some steps over a tile at once. It reads the tile and a border as deep as those steps reach
 * from one generation of the blocks, and writes the tile alone to the other. So tiles do not depend on each
 * other. */
#pragma once

#include "compute/driver/blocks.h"
#include "compute/driver/pace.h"
#include "compute/driver/watch.h"
#include "compute/opencl/program.h"

/* In the skin, each field has generations of its own. */
struct skin_pass {
    uint8_t from[JOB_MAX_COMPONENTS], to[JOB_MAX_COMPONENTS];
};

struct pass {
    int64_t first_stage, stages, steps;
    int64_t step;           /* the first */
    int64_t steps_in;       /* how far into the frame that is */
    struct border growth;   /* how much further out a step runs than the next */
    struct border computed; /* around a tile, where any stage runs */
    struct border border;   /* and where any reads */
    int64_t depth[3];       /* the deeper side of that */
    int64_t from_generation, to_generation;
    const struct skin_pass *skin; /* NULL unless it is one stage of a step, on just its tiles */
    const struct leg *leg;        /* NULL unless it is one */
    bool is_in_place;             /* it overwrites the generation that it reads */
    struct watch *watch;          /* NULL unless it takes samples on its way */
    struct reduction *totals;     /* its last stage adds to these */
};

/* How a pass is tiled, and what it costs besides the stages' own work. */
struct tile_shape {
    int64_t side[3];  /* the most */
    double move_ns;   /* for each byte to or from the blocks */
    double launch_ns; /* for each pass */
};

/* How far a pass has come. Starts zeroed. */
struct pass_cursor {
    size_t tiles_done;
    bool is_begun;
};

/* Each is a power of two, by which measurement has corrected the driver's own guess. */
struct knobs {
    int tile;  /* the memory that a tile may take; on a GPU, the width of a group */
    int piece; /* that of a piece of it; on a GPU, a group's planes */
    int move;  /* what the blocks cost to move, which makes passes deeper; on a GPU, so many more fused steps
                */
};

struct driver {
    const struct driver_class *class;
    const struct opencl *cl;
    struct model *model;
    struct pace *pace;
    struct program program;
    struct blocks blocks;
    int64_t threads;  /* tiles that run at once */
    double update_ns; /* what the stages cost one thread for one cell and step: a guess, then measured */
    struct knobs knobs;
    int64_t exact_steps; /* unless this is 0, a pass has so many steps, or one */
    bool lags;           /* runs and transfers are only queued, until driver_finish */
    bool is_measured;
    bool is_restored; /* the state has come from a chunk, and taken no step since */
};

struct driver_class {
    size_t size;        /* of a record that starts with a `struct driver` */
    bool observes;      /* its passes can take samples on their way */
    bool has_wavefront; /* through its planes */
    /* Builds the program, starts the blocks, and has every kernel compiled. */
    bool (*load)(struct driver *driver, struct pool *pool, struct fault *fault);
    void (*unload)(struct driver *driver);
    /* Whether it would rather run a leg that reads no neighbours on the blocks themselves. May be NULL. */
    bool (*prefers_in_place)(const struct driver *driver);
    /* The knobs have changed. May be NULL. */
    void (*retune)(struct driver *driver);
    /* The portions' bytes follow each other. All their blocks must be held. */
    bool (*transfer)(struct driver *driver, const portion_list *portions, uint8_t *bytes, bool into_blocks,
                     struct fault *fault);
    /* A pass of one step always has a shape; a deep one may have none. */
    bool (*shape)(const struct driver *driver, const struct pass *pass, struct tile_shape *shape);
    bool (*run)(struct driver *driver, const struct pass *pass, const box_list *tiles,
                struct gn_findings *findings, struct fault *fault);
    /* The same, but it goes on from where it was, for about so many cell updates. Other passes may run in
     * between. May be NULL. */
    bool (*resume)(struct driver *driver, const struct pass *pass, const box_list *tiles, double updates,
                   struct pass_cursor *cursor, struct gn_findings *findings, struct fault *fault);
    /* With this, `run` only queues its work. It waits for that, and gives its findings and totals. May be
     * NULL. */
    bool (*finish)(struct driver *driver, struct gn_findings *findings, struct fault *fault);
};

enum { DRIVER_DEEPEST_PASS = 256 };

extern const struct driver_class cpu_driver, gpu_driver;

/* These keep to --cpu-limit. They return the microseconds of work, or -1 after a fault, and set the
 * pace's `lasted_us`. */
int64_t driver_run(struct driver *driver, const struct pass *pass, const box_list *tiles,
                   struct gn_findings *findings, struct fault *fault);
int64_t driver_resume(struct driver *driver, const struct pass *pass, const box_list *tiles, double updates,
                      struct pass_cursor *cursor, struct gn_findings *findings, struct fault *fault);
/* Ends a lag. */
int64_t driver_finish(struct driver *driver, struct gn_findings *findings, struct fault *fault);
void driver_set_knobs(struct driver *driver, struct knobs knobs);

struct pass pass_make(const struct model *model, int64_t first_stage, int64_t stages, int64_t steps);
struct pass pass_of_skin(const struct model *model, int64_t stage, const struct skin_pass *skin);
/* From that generation to the other. */
struct pass pass_of_leg(const struct model *model, size_t leg, int64_t generation);
/* The stage whose reductions it gathers: its last, or the monitor that it runs on its way. */
const struct model_stage *pass_reducer(const struct model *model, const struct pass *pass);
/* How often the pass writes the field. */
int64_t pass_versions(const struct model *model, const struct pass *pass, size_t field);
int64_t pass_from(const struct pass *pass, size_t field);
int64_t pass_to(const struct pass *pass, size_t field);
/* Around a tile, where the pass needs the field's values from the blocks. */
struct reads pass_needs(const struct model *model, const struct pass *pass, size_t field);
/* Of so many steps, those that one pass of a driver with `exact_steps` takes. Any other may take all. */
int64_t driver_pass_steps(const struct driver *driver, int64_t steps);
/* Whether a tile that spans this axis, if that is periodic, needs no border on it. */
bool driver_can_wrap(const struct driver *driver, int axis);
/* The tile with a border. Coordinates run on past a periodic edge. */
struct box tile_area(const struct driver *driver, struct box tile, struct border border);
/* Keeps the one that comes first. */
void findings_merge(struct gn_findings *into, struct gn_findings other);
/* All of the stage's. */
void totals_merge(struct reduction *into, const struct job *job, const struct model_stage *stage,
                  const struct gn_total *totals);
