/* A row of the job table, as only src/jobtable may see it. */
#pragma once

#include "jobtable/jobs.h"

struct job_row {
    struct job_entry entry; /* first, so that a pointer to one is a pointer to the other */
    struct job_record record;
    struct pool pool; /* of the record */
    uint64_t spec_asked_of;
    int64_t confirmed_intent; /* the root has been told that this node has it */
    int64_t kept_intent;      /* on the root: a second machine has this one */
    bool is_unpublished;      /* it has a change that can wait */
    int64_t published_at, stored_at;
    uint64_t stored_gist;
    bool is_due_to_go;                      /* as the last sweep found */
    int64_t events_paid_at, omitted_events; /* of its log */
    struct buf *format_1;                   /* its note, until the specs are recalled */
};

static inline struct job_row *row_of(struct job_entry *entry)
{
    return (struct job_row *)entry;
}

/* Copies the record and whatever it points at. */
struct job_row *row_add(struct jobs *jobs, const struct job_record *record);
/* From the maps and the disk too. The caller takes it off `jobs->all`. */
void row_delete(struct jobs *jobs, struct job_row *row);
void row_take_record(struct job_row *row, const struct job_record *record);
void row_set_spec(struct jobs *jobs, struct job_row *row, struct spec *spec);
void row_list_in_dataset(struct jobs *jobs, struct job_row *row);
void row_unlist_from_dataset(struct jobs *jobs, const struct job_row *row);
bool row_is_complete(const struct job_row *row);
void row_spread(struct jobs *jobs, struct job_row *row, uint64_t except);
void row_publish(struct jobs *jobs, struct job_row *row);
