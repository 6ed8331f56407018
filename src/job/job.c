#include "job/job.h"

CODEC_DEFINE(job_rule, JOB_RULE_FIELDS);
CODEC_DEFINE(job_field, JOB_FIELD_FIELDS);
CODEC_DEFINE(job_number, JOB_NUMBER_FIELDS);
CODEC_DEFINE(job_table, JOB_TABLE_FIELDS);
CODEC_DEFINE(job_stage, JOB_STAGE_FIELDS);
CODEC_DEFINE(job_loop, JOB_LOOP_FIELDS);
CODEC_DEFINE(job_forcing, JOB_FORCING_FIELDS);
CODEC_DEFINE(job_spread, JOB_SPREAD_FIELDS);
CODEC_DEFINE(job_source, JOB_SOURCE_FIELDS);
CODEC_DEFINE(job_space, JOB_SPACE_FIELDS);
CODEC_DEFINE(job_sequel, JOB_SEQUEL_FIELDS);
CODEC_DEFINE(job_value, JOB_VALUE_FIELDS);
CODEC_DEFINE(job_monitor, JOB_MONITOR_FIELDS);
CODEC_DEFINE(job_view, JOB_VIEW_FIELDS);
CODEC_DEFINE(job_probe, JOB_PROBE_FIELDS);
CODEC_DEFINE(job_needs, JOB_NEEDS_FIELDS);
CODEC_DEFINE(job, JOB_FIELDS);

bool job_goes_by_legs(const struct job *job)
{
    bool has_once = false;
    for (size_t s = 0; s < job->stages_count; s++)
        has_once |= job->stages[s].is_once;
    return has_once || job->totals_count || job->loops_count;
}

static bool lists(const int64_t *fields, size_t count, int64_t field)
{
    for (size_t n = 0; n < count; n++)
        if (fields[n] == field)
            return true;
    return false;
}

bool job_stage_reads(const struct job_stage *stage, int64_t field)
{
    return lists(stage->reads, stage->reads_count, field);
}

bool job_stage_writes(const struct job_stage *stage, int64_t field)
{
    return lists(stage->writes, stage->writes_count, field);
}

size_t job_number_count(const struct job *job)
{
    return job->scalars_count + job->totals_count + job->monitor.values_count;
}

const char *job_number_name(const struct job *job, size_t number)
{
    if (number < job->scalars_count)
        return job->scalars[number].name;
    number -= job->scalars_count;
    return number < job->totals_count ? job->totals[number].name
                                      : job->monitor.values[number - job->totals_count].name;
}

int64_t job_number_type(const struct job *job, size_t number)
{
    return number < job->scalars_count ? job->scalars[number].type : job_real_type(job);
}

size_t job_reduction_count(const struct job *job, const struct job_stage *stage)
{
    if (stage)
        return stage->totals_count;
    size_t count = job->monitor.values_count;
    for (size_t a = 0; a < job->monitor.arrays_count; a++)
        count += (size_t)job->monitor.arrays[a].bins;
    return count;
}

enum reduce_op job_reduction_op(const struct job *job, const struct job_stage *stage, size_t reduction)
{
    const struct job_monitor *monitor = &job->monitor;
    if (stage)
        return (enum reduce_op)job->totals[stage->totals[reduction]].op;
    if (reduction < monitor->values_count)
        return (enum reduce_op)monitor->values[reduction].op;
    const struct job_value *array = monitor->arrays;
    for (reduction -= monitor->values_count; reduction >= (size_t)array->bins; array++)
        reduction -= (size_t)array->bins;
    return (enum reduce_op)array->op;
}
