#include "jobtable/migrate.h"

/* When any output was changed, all of its kind began anew. */
#define FIRST_STEPS_FIELDS(X) \
    X(18, INT, views_from)    \
    X(62, INT, rows_from)
CODEC_STRUCT(first_steps, FIRST_STEPS_FIELDS);
CODEC_DEFINE(first_steps, FIRST_STEPS_FIELDS);

void migrate_record(struct job_record *record)
{
    record->dataset = record->job_key;
    record->created = record->submitted; /* the only date that it has */
    record->reached = record->is_flow ? 0 : max64(record->step, record->checkpoint_step);
    record->is_proven = record->is_flow || record->step > 0 || record->checkpoint_step >= 0;
    record->last_row_is_inline = record->state == JOB_DONE;
}

void migrate_outputs(struct job_row *row)
{
    struct pool pool = {0};
    struct job_record record = row->record;
    struct outputs outputs = row->entry.spec ? row->entry.spec->outputs : (struct outputs){0};
    const struct first_steps *first =
        codec_decode(&first_steps_codec, row->format_1->data, row->format_1->size, &pool);
    record.late = pool_alloc(&pool, outputs.count, sizeof *record.late);
    record.late_count = 0;
    for (size_t i = 0; first && i < outputs.count; i++) {
        int64_t step = outputs.at[i].kind == OUTPUT_VIEW ? first->views_from : first->rows_from;
        if (step > 0)
            record.late[record.late_count++] = (struct output_mark){.output = outputs.at[i].id, .step = step};
    }
    row_take_record(row, &record);
    pool_free(&pool);
}
