/* A line to one worker, on which the self-test asks one thing at a time and waits for the answer. */
#pragma once

#include "compute/worker/channel.h"
#include "compute/worker/worker.h"
#include "gridctl/selftest/report.h"

struct line {
    struct worker_options options;
    int64_t timeout_us; /* for each answer */
    int interrupt_fd;

    struct worker *worker;
    /* After a failure. */
    enum grade grade;
    struct error error;
    bool has_hung, is_interrupted;
};

bool line_open(struct line *line, struct worker_setup setup);
/* Stops the worker, if there is one. The line may be opened again. */
void line_close(struct line *line);
/* NULL after a fault too. `answer` may be NULL; else the caller unrefs it, and it has work.answer_bytes. */
const struct work_done *line_ask(struct line *line, struct work work, struct buf *bulk, struct buf **answer,
                                 struct pool *pool);
/* Opens the line for a task that answers with an inspection, and closes it. */
const struct inspection *line_inspect(struct line *line, struct worker_setup setup, struct pool *pool);
