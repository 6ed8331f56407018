/* Turns whole samples into rows, in the order of their steps, and stores them as chunks of the journal. */
#pragma once

#include "control/progress.h"
#include "jobtable/spec.h"
#include "predict/approach.h"
#include "replica/chunk_writer.h"

struct journal_writer {
    const struct plan *plan;
    int64_t next_sample; /* the step of the first that is not in yet */
    int64_t written_to, written_at;
    struct pool pool;
    VEC(struct row) rows;
    size_t numbers;
    struct approach approach; /* of a scalar to the limit of `until` */
    bool until_is_met;
    int64_t until_step;
};

void journal_begin(struct journal_writer *journal, const struct plan *plan, int64_t step, int64_t now);
void journal_free(struct journal_writer *journal);
/* Takes the samples that are whole and next in order. */
void journal_collect(struct journal_writer *journal, const progress_set *counts, uint64_t attempt);
bool journal_is_large(const struct journal_writer *journal);
/* How many samples one window may bring: the root, and each node on the way, holds those of a few windows. */
int64_t journal_samples_per_window(const struct journal_writer *journal);
/* Whether the job must wait for the disks to take the rows that it has. */
bool journal_is_behind(const struct journal_writer *journal, const struct chunk_writer *chunk_writer);
/* Stores all that is known, up to and including this step. */
void journal_write(struct journal_writer *journal, struct chunk_writer *chunk_writer,
                   const struct job_record *record, int64_t step);
