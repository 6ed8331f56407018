#include "root/flow/flows.h"

#include "replica/buddy.h"
#include "root/flow/manager.h"

enum { MOST_ENDS_TOLD = 512, MOST_FILES_WANTED = 256 };
/* An ended flow's director is dismissed once no client has asked for this long. */
#define LINGER_US MINUTE

struct flows {
    struct root *root;
    VEC(struct director *) directors;
    attempt_list attempts;
    struct clusters clusters;
    uint64_t members; /* the sum of their ids */
};

struct flows *flows_create(struct root *root)
{
    struct flows *flows = mem_zeroed(1, sizeof *flows);
    flows->root = root;
    return flows;
}

void flows_free(struct flows *flows)
{
    vec_each (director, &flows->directors)
        director_free(*director);
    vec_free(&flows->directors);
    vec_free(&flows->attempts);
    clusters_free(&flows->clusters);
    free(flows);
}

static struct director *find_director(const struct flows *flows, uint64_t run)
{
    vec_each (director, &flows->directors)
        if ((*director)->logbook.run == run)
            return *director;
    return NULL;
}

/* NULL unless the run is a flow's. */
static struct director *appoint(struct flows *flows, uint64_t run)
{
    struct director *director = find_director(flows, run);
    struct job_entry *entry = director ? NULL : jobs_find(flows->root->jobs, run);
    if (entry && entry->spec && entry->spec->flow) {
        director = director_create(flows->root, entry, &flows->attempts, &flows->clusters);
        vec_push(&flows->directors, director);
        root_poke(flows->root);
    }
    if (director)
        director->needed_at = flows->root->out->now;
    return director;
}

void flows_follow_tree(struct flows *flows)
{
    const struct chart *chart = flows->root->tree->chart;
    uint64_t members = 0;
    for (size_t i = 0; i < chart->count; i++)
        members += chart->nodes[i].id;
    if (members == flows->members)
        return;
    flows->members = members;
    for (size_t i = flows->attempts.count; i-- > 0;)
        if (!chart_find(chart, flows->attempts.at[i].node))
            vec_remove(&flows->attempts, i);
    vec_each (director, &flows->directors)
        (*director)->must_review = true;
}

static struct attempt *find_attempt(const struct flows *flows, uint64_t node, const struct task_mark *mark)
{
    vec_each (attempt, &flows->attempts)
        if (attempt->node == node && attempt->mark.key == mark->key && attempt->mark.run == mark->run)
            return attempt;
    return NULL;
}

void flows_on_running(struct flows *flows, uint64_t from, const struct task_mark *mark)
{
    if (find_attempt(flows, from, mark) || !chart_find(flows->root->tree->chart, from) || mark->cores < 0 ||
        mark->cores > FLOW_MAX_CORES)
        return;
    struct director *director = appoint(flows, mark->run);
    vec_push(&flows->attempts,
             (struct attempt){.mark = *mark, .node = from, .began_at = flows->root->out->now});
    if (director)
        director->must_review = true;
    root_poke(flows->root);
}

void flows_on_outcome(struct flows *flows, uint64_t from, struct task_outcome *outcome)
{
    const struct node *node = chart_find(flows->root->tree->chart, from);
    const struct attempt *listed = find_attempt(flows, from, &outcome->mark);
    const struct job_entry *entry = jobs_find(flows->root->jobs, outcome->mark.run);
    struct attempt attempt = listed ? *listed : (struct attempt){0};
    if (listed)
        vec_remove(&flows->attempts, (size_t)(listed - flows->attempts.at));
    struct director *director =
        listed || (entry && entry->record->state != JOB_DONE) ? appoint(flows, outcome->mark.run) : NULL;
    if (director && node)
        director_on_outcome(director, listed ? &attempt : NULL, node, outcome);
    root_poke(flows->root);
}

void flows_on_chunk(struct flows *flows, const struct chunk *chunk, struct buf *data)
{
    vec_each (director, &flows->directors)
        logbook_on_chunk(&(*director)->logbook, chunk, data);
}

static void stop_unwanted(struct flows *flows)
{
    vec_each (attempt, &flows->attempts) {
        const struct director *director = find_director(flows, attempt->mark.run);
        if (attempt->is_stopping || (director && director_wants(director, attempt->mark.key)))
            continue;
        attempt->is_stopping = true;
        tree_send(flows->root->tree, attempt->node, MSG_TASK_STOP, &attempt->mark, NULL);
    }
}

/* An attempt that is told to stop pauses its simulation, but its node may be lost. */
static void pause_with_flow(struct root *root, struct job_entry *entry)
{
    const struct record *record = entry->record;
    if (!record->flow || !job_state_is_active(record->state))
        return;
    const struct job_entry *flow = jobs_find(root->jobs, record->flow);
    if (flow && !job_state_is_active(flow->record->state))
        root_command(root, entry, COMMAND_PAUSE, &(struct error){0});
}

void flows_advance(struct flows *flows)
{
    if (!root_has_census(flows->root))
        return;
    vec_each (entry, &flows->root->jobs->all) {
        const struct record *record = (*entry)->record;
        if (record->is_flow &&
            (job_state_is_active(record->state) || (record->state == JOB_DONE && !record->fetched)))
            appoint(flows, record->run);
        pause_with_flow(flows->root, *entry);
    }
    for (size_t i = 0; i < flows->directors.count;) {
        if (flows->directors.at[i]->entry->record->state == JOB_FORGOTTEN ||
            flows->root->out->now > flows->directors.at[i]->needed_at + LINGER_US) {
            director_free(flows->directors.at[i]);
            vec_remove(&flows->directors, i);
        } else {
            director_advance(flows->directors.at[i++]);
        }
    }
    stop_unwanted(flows);
}

bool flows_flush(struct flows *flows)
{
    bool is_flushed = true;
    vec_each (director, &flows->directors)
        is_flushed &= logbook_flush(&(*director)->logbook);
    return is_flushed;
}

static void list_ends(const struct taskboard *board, int64_t cursor, struct pool *pool,
                      struct flow_news *news)
{
    news->ends = pool_alloc(pool, MOST_ENDS_TOLD, sizeof *news->ends);
    while ((uint64_t)cursor < board->ends.count && news->ends_count < MOST_ENDS_TOLD) {
        int64_t task = board->ends.at[cursor++];
        const struct task_outcome *outcome = board->rows[task].outcome;
        if (outcome)
            news->ends[news->ends_count++] =
                (struct task_end){.cursor = cursor,
                                  .task = task,
                                  .reused = outcome->intent < board->entry->record->intent,
                                  .outcome = *outcome};
    }
    news->has_more = (uint64_t)cursor < board->ends.count;
}

/* Inputs go to the root while it has room to spare, and else to the roomiest node. */
static void list_wanted(const struct taskboard *board, struct pool *pool, struct flow_news *news)
{
    const struct chart *chart = board->root->tree->chart;
    int64_t bytes = 0, most_room = -1;
    news->wanted = pool_alloc(pool, MOST_FILES_WANTED, sizeof *news->wanted);
    for (size_t f = 0; f < board->flow->files_count && news->wanted_count < MOST_FILES_WANTED; f++) {
        const struct flow_file *file = &board->flow->files[f];
        if (file->maker == FLOW_NO_MAKER && !taskboard_has_blob(board, &file->blob)) {
            news->wanted[news->wanted_count++] = (int64_t)f;
            bytes += file->blob.size;
        }
    }
    const struct node *holder = chart->nodes;
    for (size_t i = 0; i < chart->count && most_room / 2 < bytes; i++) {
        const struct vitals *vitals = root_vitals(board->root, chart->nodes[i].id);
        if (vitals && !chart->nodes[i].leaving && vitals->room > most_room) {
            most_room = vitals->room;
            holder = &chart->nodes[i];
        }
    }
    const struct node *buddy = news->wanted_count ? buddy_choose(chart, holder, &(id_list){0}) : NULL;
    news->address = holder->address;
    news->spare_address = buddy ? buddy->address : "";
}

bool flows_answer(struct flows *flows, const struct flow_poll *poll, struct pool *pool,
                  struct flow_news *news)
{
    const struct director *director = appoint(flows, poll->run);
    const struct job_entry *entry = jobs_find(flows->root->jobs, poll->run);
    *news = (struct flow_news){.tag = poll->tag};
    if (!director || !director_is_current(director))
        return entry && entry->record->state == JOB_FORGOTTEN;
    news->spec_hash = director->board->spec->hash;
    news->round = director->board->round;
    list_ends(director->board, poll->round == news->round ? poll->cursor : 0, pool, news);
    if (job_state_is_active(director->entry->record->state))
        list_wanted(director->board, pool, news);
    return true;
}

struct pilot_report flows_on_clusters(struct flows *flows, const struct pilot_report *report,
                                      struct pool *pool)
{
    root_poke(flows->root);
    return clusters_on_report(&flows->clusters, report, flows->root->out->now, pool);
}

int64_t flows_borrowable_cores(const struct flows *flows)
{
    return clusters_cores(&flows->clusters, flows->root->tree->chart, flows->root->out->now);
}

static int64_t cores_wanted(const struct flows *flows, const struct director *director)
{
    int64_t cores = director->board->ready_cores;
    vec_each (attempt, &flows->attempts)
        cores += attempt->mark.run == director->logbook.run ? attempt->mark.cores : 0;
    return job_state_is_active(director->entry->record->state) ? cores : 0;
}

void flows_describe(const struct flows *flows, struct job_status *status)
{
    const struct director *director = find_director(flows, status->record.run);
    if (!director || !director_is_current(director))
        return;
    const struct estimates *estimates = &director->dispatcher.estimates;
    status->tasks_running = director->board->counts[TASK_RUNNING];
    status->tasks_failed = director->board->counts[TASK_FAILED];
    status->cores_wanted = cores_wanted(flows, director);
    bool is_under_way = status->record.state == JOB_RUNNING && director->dispatcher.too_wide < 0;
    bool awaits_pilot =
        job_state_is_active(status->record.state) && dispatcher_kept_task(&director->dispatcher) >= 0;
    status->has_eta = director->dispatcher.schedule.done && (is_under_way || awaits_pilot);
    if (status->has_eta) {
        status->eta_s =
            (double)max64(director->dispatcher.schedule.end_at - flows->root->out->now, 0) / SECOND;
        status->eta_low_s = status->eta_s / estimates_doubt(estimates);
        status->eta_high_s = status->eta_s * estimates_doubt(estimates);
    }
}

int64_t flows_cores_held(const struct flows *flows, uint64_t node, uint64_t run)
{
    int64_t cores = 0;
    vec_each (attempt, &flows->attempts)
        cores += attempt->node == node && (!run || attempt->mark.run == run) ? attempt->mark.cores : 0;
    return cores;
}
