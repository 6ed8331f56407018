/* What a stepper knows, which stepper.c, lifecycle.c, loader.c and judge.c share. */
#pragma once

#include "control/reporter.h"
#include "replica/chunk_reader.h"
#include "replica/chunk_writer.h"
#include "step/inquiry.h"

/* What one job's steppers on a node share. */
struct step_context {
    struct peers *peers;

    struct reporter *reporter;
    struct chunk_writer *chunk_writer;
    struct mailbox *mailbox;
    size_t first_worker;         /* the number of the first device's worker */
    uint64_t job_key;            /* 0 if there is no job */
    struct spec *spec;           /* NULL if there is none, or it has not arrived */
    const struct orders *orders; /* valid while there is an attempt */
    const char *sandbox_gap;     /* why that job cannot be confined as it must; else NULL */
    uint64_t attempt;
    int64_t memory; /* of all devices */
    bool is_shared; /* the grid has more than one device or node */
    bool is_away;   /* the desktop's user is here */
    bool device_reports_changed;
};

/* A piece of a sample that is not whole yet. */
struct held_evidence {
    uint64_t request;
    struct packet packet;
};

struct stepper {
    struct step_context *context;
    size_t device;
    const struct device *about;
    enum { WORKER_OFF, WORKER_ON, WORKER_YIELDED } worker;
    bool is_loaded;
    int failed_loads;
    bool has_failed_trial;
    int64_t heard_at;      /* from the worker, or when it was given something after a rest */
    int64_t running_since; /* its oldest command */
    struct device_report device_report;
    char *device_report_text;
    struct buf *survey;
    int64_t reported_at;

    struct meter meter;
    struct frame_size frame_size; /* of the latest frame that was begun */
    int64_t inner_began_at;

    struct script script;
    bool is_halted; /* by a fault, until the next attempt */
    operation_list begun;
    struct chunk_reader *reader;
    int64_t reader_serial;                 /* of the grant that it has its sources from */
    VEC(struct chunk_piece) shared_chunks; /* for each series, the latest that has more frames */
    struct allreduce allreduce;
    int64_t halo_bytes;

    struct inquiry inquiry;
    VEC(struct held_evidence) evidence;
    int64_t audit_us; /* that its worker has spent on audits, and the root has not heard of */
};
