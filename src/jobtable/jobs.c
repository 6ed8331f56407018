#include "jobtable/jobs.h"

struct job_entry *jobs_find(const struct jobs *jobs, uint64_t job_key)
{
    return map_get(&jobs->by_key, job_key);
}

job_list jobs_of_dataset(const struct jobs *jobs, uint64_t dataset)
{
    const job_list *sharers = map_get(&jobs->by_dataset, dataset);
    return sharers ? *sharers : (job_list){0};
}

bool jobs_spoil(const struct jobs *jobs, uint64_t identity, uint64_t dataset)
{
    vec_each (entry, &jobs->all)
        if ((*entry)->record->identity == identity && record_spoils((*entry)->record, dataset))
            return true;
    return false;
}

bool jobs_any_active(const struct jobs *jobs)
{
    vec_each (entry, &jobs->all)
        if (job_state_is_active((*entry)->record->state))
            return true;
    return false;
}

int64_t jobs_known_reach(const struct jobs *jobs, uint64_t dataset, const struct job *job,
                         int64_t until_unmet_to)
{
    int64_t reach = 0;
    job_list sharers = jobs_of_dataset(jobs, dataset);
    vec_each (other, &sharers) {
        const struct spec *spec = (*other)->spec;
        if (!spec || (spec->job->allow_nan && !job->allow_nan))
            continue;
        int64_t reached = (*other)->record->reached;
        reach =
            max64(reach, job_until_is_no_sooner(job, spec->job) ? reached : min64(reached, until_unmet_to));
    }
    return reach;
}

int64_t jobs_first_step(const struct job_entry *entry)
{
    return entry->spec ? entry->spec->job->start.step : 0;
}

double jobs_mean_step_us(const struct job_entry *entry)
{
    const struct job_record *record = entry->record;
    int64_t steps = max64(record->step - jobs_first_step(entry), 0) + record->steps_redone;
    return (double)record->stepping_us / (double)max64(steps, 1);
}
