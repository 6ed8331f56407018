/* Drives one device's worker through its script. It keeps a few commands ahead of the worker, and waits
 * only for transfers, so there is no barrier between frames. */
#pragma once

#include "control/reporter.h"
#include "replica/chunk_reader.h"
#include "replica/chunk_writer.h"
#include "step/mailbox.h"
#include "step/meter.h"
#include "step/script.h"

/* What a node's steppers share. */
struct step_context {
    struct peers *peers;

    struct reporter *reporter;
    struct chunk_writer *chunk_writer;
    struct mailbox mailbox;
    uint64_t job_key;            /* the job that this node serves */
    struct spec *spec;           /* NULL if there is none, or it has not arrived */
    const struct orders *orders; /* valid while there is an attempt */
    uint64_t attempt;
    int64_t memory; /* of all devices */
    bool is_away;   /* the desktop's user is here */
    bool device_reports_changed;
};

struct stepper {
    struct step_context *context;
    size_t device;
    int64_t memory; /* of the device */
    enum { WORKER_OFF, WORKER_ON, WORKER_YIELDED } worker;
    bool is_loaded;
    int failed_loads;
    int64_t heard_at; /* from the worker, or when it was given something after a rest */
    struct device_report device_report;
    char *device_report_text;
    struct buf *survey;
    int64_t reported_at;
    struct meter meter;

    struct script script;
    bool is_halted; /* by a fault, until the next attempt */
    operation_list begun;
    struct chunk_reader *reader;
    int64_t frame_busy_us, frame_updates, halo_bytes;
    int64_t inner_began_at, frame_us; /* of the latest frames */
    double inner_share;               /* of a frame, what should cover the wait for its halos */
};

void stepper_free(struct stepper *stepper);
/* Call these once the context has its new spec, or its new attempt. */
void stepper_change_job(struct stepper *stepper);
void stepper_change_attempt(struct stepper *stepper);
/* `done` is NULL for a mere sign of life. */
void stepper_on_answer(struct stepper *stepper, const struct work_done *done, struct buf *bulk);
void stepper_on_death(struct stepper *stepper, const char *cause);
void stepper_advance(struct stepper *stepper);
