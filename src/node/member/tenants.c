#include "node/member/tenants.h"

#include "step/judge.h"

#include <assert.h>

/* How long a transfer may wait for an attempt that this node has not heard of. */
enum { TRANSFER_TIMEOUTS = 30 };

/* Its devices are the node's own. */
static struct tenant *whole(const struct tenants *tenants)
{
    return tenants->all.at[0];
}

static struct tenant *add_tenant(struct tenants *tenants, const struct step_context *model)
{
    struct tenant *tenant = mem_zeroed(1, sizeof *tenant);
    tenant->context = (struct step_context){.peers = model->peers,
                                            .reporter = model->reporter,
                                            .chunk_writer = model->chunk_writer,
                                            .mailbox = &tenants->mailbox,
                                            .first_worker = tenants->all.count * GRID_MAX_DEVICES,
                                            .is_away = model->is_away};
    for (size_t d = 0; d < tenants->devices_count; d++)
        tenant->steppers[d] =
            (struct stepper){.context = &tenant->context, .device = d, .about = &tenant->devices[d]};
    vec_push(&tenants->all, tenant);
    return tenant;
}

void tenants_init(struct tenants *tenants, struct step_context context, const struct device *devices,
                  size_t count)
{
    assert(count <= GRID_MAX_DEVICES);
    tenants->devices_count = count;
    struct tenant *tenant = add_tenant(tenants, &context);
    tenant->seat.is_whole = true;
    for (size_t d = 0; d < count; d++) {
        tenant->devices[d] = devices[d];
        tenant->context.memory += max64(devices[d].memory, 0);
    }
}

void tenants_free(struct tenants *tenants)
{
    vec_each (tenant, &tenants->all) {
        for (size_t d = 0; d < tenants->devices_count; d++)
            lifecycle_free(&(*tenant)->steppers[d]);
        spec_unref((*tenant)->context.spec);
        free(*tenant);
    }
    vec_free(&tenants->all);
    mailbox_free(&tenants->mailbox);
}

static bool has_device(const struct tenants *tenants, const struct tenant *tenant, size_t device)
{
    return seat_has_device(tenant->seat, whole(tenants)->devices, tenants->devices_count, device);
}

/* Workers compile the job's latest spec while they wait, and keep the attempt's own during one. */
static struct spec *served_spec(const struct tenants *tenants, const struct step_context *context,
                                const struct grant *grant)
{
    const struct job_entry *entry = jobs_find(tenants->jobs, context->job_key);
    struct spec *latest = entry && !entry->record->is_flow ? entry->spec : NULL;
    if (!grant->attempt)
        return latest && context->spec && latest->hash == context->spec->hash ? context->spec : latest;
    if (context->spec && context->spec->hash == grant->spec_hash)
        return context->spec;
    return latest && latest->hash == grant->spec_hash ? latest : NULL;
}

/* A job whose record has gone is not known to be trusted. */
const char *tenants_guest(const struct tenants *tenants, const struct step_context *context)
{
    const struct job_entry *entry = jobs_find(tenants->jobs, context->job_key);
    if (!entry)
        return "";
    return tenants->confines_all || entry->record->is_from_user ? entry->record->owner : NULL;
}

static void follow_job(struct tenants *tenants, struct tenant *tenant)
{
    struct step_context *context = &tenant->context;
    const struct graph *graph = context->peers->graph;
    struct spec *old = context->spec;
    bool has_other_key = context->job_key != tenant->seat.job_key;
    context->job_key = tenant->seat.job_key;
    context->orders = order_table_find(tenants->order_table, context->job_key);
    const struct grant *grant = context->orders ? &context->orders->grant : &(struct grant){0};
    bool new_attempt = grant->attempt != context->attempt;
    /* An attempt that goes on without this node may want it back, even under a new id. */
    if (graph && new_attempt && context->attempt &&
        !order_table_find_attempt(tenants->order_table, context->attempt))
        mailbox_close(&tenants->mailbox, context->attempt);
    context->attempt = grant->attempt;
    context->spec = spec_ref(served_spec(tenants, context, grant));
    assert(!context->spec || !context->attempt || context->spec->hash == grant->spec_hash);
    /* Two jobs may have one spec, but no worker passes to or from a confined one. */
    bool is_confined = context->spec && tenants_guest(tenants, context);
    bool new_job = context->spec != old || (has_other_key && (is_confined || tenant->is_confined));
    tenant->is_confined = is_confined;
    context->sandbox_gap = is_confined ? tenants->sandbox_gap : NULL;
    if (new_job && tenant->seat.is_whole && tenants->devices_count)
        memory_reset(tenants->budget, tenant->devices, tenant->steppers, tenants->devices_count);
    for (size_t d = 0; d < tenants->devices_count; d++) {
        if (new_job && has_device(tenants, tenant, d))
            lifecycle_change_job(&tenant->steppers[d]);
        else if (new_attempt)
            lifecycle_change_attempt(&tenant->steppers[d]);
    }
    spec_unref(old);
    context->is_shared = tenants->devices_count > 1 || (graph && graph->count > 1);
    mailbox_keep(&tenants->mailbox, context->attempt, context->peers->out->now);
}

static void vacate(struct tenants *tenants, struct tenant *tenant)
{
    tenant->seat.job_key = 0;
    tenant->context.device_reports_changed = true;
    follow_job(tenants, tenant);
}

static struct tenant *find_tenant(const struct tenants *tenants, uint64_t job_key)
{
    for (size_t i = 1; i < tenants->all.count; i++)
        if (tenants->all.at[i]->seat.job_key == job_key)
            return tenants->all.at[i];
    return NULL;
}

static void move_in(struct tenants *tenants, struct seat seat)
{
    struct tenant *tenant = find_tenant(tenants, 0);
    tenant = tenant ? tenant : add_tenant(tenants, &whole(tenants)->context);
    tenant->seat = seat;
    tenant->context.device_reports_changed = true;
    tenant->context.memory = 0;
    for (size_t d = 0; d < tenants->devices_count; d++) {
        tenant->devices[d] = seat_device(seat, whole(tenants)->devices, tenants->devices_count, d);
        tenant->context.memory += max64(tenant->devices[d].memory, 0);
    }
}

/* A worker is told its threads and its memory at its start, so a job whose seat has changed moves in anew. */
static void follow_seats(struct tenants *tenants, const struct node *self)
{
    seat_list seats = {0};
    node_list_seats(self, &seats);
    for (size_t i = 1; i < tenants->all.count; i++) {
        struct tenant *tenant = tenants->all.at[i];
        const struct seat *seat = seats_find(&seats, tenant->seat.job_key);
        if (tenant->seat.job_key && !(seat && seat_equal(*seat, tenant->seat)))
            vacate(tenants, tenant);
    }
    whole(tenants)->seat.job_key = self->job_key;
    follow_job(tenants, whole(tenants));
    vec_each (seat, &seats)
        if (!seat->is_whole && !find_tenant(tenants, seat->job_key))
            move_in(tenants, *seat);
    vec_free(&seats);
}

void tenants_follow_orders(struct tenants *tenants)
{
    struct peers *peers = whole(tenants)->context.peers;
    if (!peers->graph)
        mailbox_free(&tenants->mailbox);
    if (peers->self)
        follow_seats(tenants, peers->self);
    vec_each (tenant, &tenants->all)
        follow_job(tenants, *tenant);
    mailbox_expire(&tenants->mailbox, peers->out->now - TRANSFER_TIMEOUTS * peers_timeout(peers));
}

void tenants_set_away(struct tenants *tenants, bool is_away)
{
    vec_each (tenant, &tenants->all)
        (*tenant)->context.is_away = is_away;
}

void tenants_advance(struct tenants *tenants)
{
    if (tenants->devices_count)
        memory_pass_on(tenants->budget, whole(tenants)->devices, whole(tenants)->steppers,
                       tenants->devices_count);
    vec_each (tenant, &tenants->all)
        for (size_t d = 0; d < tenants->devices_count; d++)
            if (has_device(tenants, *tenant, d))
                stepper_advance(&(*tenant)->steppers[d]);
}

struct stepper *tenants_stepper(const struct tenants *tenants, size_t worker)
{
    assert(worker / GRID_MAX_DEVICES < tenants->all.count &&
           worker % GRID_MAX_DEVICES < tenants->devices_count);
    return &tenants->all.at[worker / GRID_MAX_DEVICES]->steppers[worker % GRID_MAX_DEVICES];
}

/* If no tenant is in that attempt, the first one declines. */
void tenants_on_evidence(struct tenants *tenants, const struct packet *packet,
                         const struct evidence *evidence)
{
    struct tenant *judge = whole(tenants);
    vec_each (tenant, &tenants->all)
        judge = (*tenant)->context.attempt == evidence->attempt ? *tenant : judge;
    if ((uint64_t)evidence->device < tenants->devices_count)
        judge_on_evidence(&judge->steppers[evidence->device], packet, evidence);
}

void tenants_on_opinion(struct tenants *tenants, const struct opinion *opinion)
{
    vec_each (tenant, &tenants->all)
        for (size_t d = 0; d < tenants->devices_count; d++)
            inquiry_on_opinion(&(*tenant)->steppers[d].inquiry, opinion);
}

void tenants_on_chunk(struct tenants *tenants, const struct chunk *chunk, struct buf *data)
{
    vec_each (tenant, &tenants->all)
        for (size_t d = 0; d < tenants->devices_count; d++)
            chunk_reader_on_chunk((*tenant)->steppers[d].reader, chunk, data);
}

int64_t tenants_state_bytes(const struct tenants *tenants)
{
    int64_t bytes = 0;
    vec_each (tenant, &tenants->all)
        for (size_t d = 0; (*tenant)->context.spec && d < tenants->devices_count; d++)
            bytes += (*tenant)->steppers[d].script.cells * (*tenant)->context.spec->plan->state.cell_bytes;
    return bytes;
}

bool tenants_serve_any(const struct tenants *tenants)
{
    vec_each (tenant, &tenants->all)
        if ((*tenant)->context.spec && tenants->devices_count)
            return true;
    return false;
}

bool tenants_hold_blocks(const struct tenants *tenants)
{
    vec_each (tenant, &tenants->all)
        for (size_t d = 0; d < tenants->devices_count; d++)
            if (range_length((*tenant)->steppers[d].script.blocks))
                return true;
    return false;
}

bool tenants_take_news(struct tenants *tenants)
{
    bool has_news = false;
    vec_each (tenant, &tenants->all) {
        has_news |= (*tenant)->context.device_reports_changed;
        (*tenant)->context.device_reports_changed = false;
    }
    return has_news;
}

static struct device_report *list_reports(const struct tenant *tenant, size_t count, struct pool *pool)
{
    struct device_report *reports = pool_alloc(pool, count, sizeof *reports);
    for (size_t d = 0; d < count; d++)
        reports[d] = tenant->steppers[d].device_report;
    return reports;
}

void tenants_report(const struct tenants *tenants, struct node_report *report, struct pool *pool)
{
    size_t count = report->devices_count = report->device_reports_count = tenants->devices_count;
    report->memory = tenants->budget.bytes;
    report->devices = whole(tenants)->devices;
    report->device_reports = list_reports(whole(tenants), count, pool);
    report->seat_reports = pool_alloc(pool, tenants->all.count, sizeof *report->seat_reports);
    vec_each (tenant, &tenants->all)
        if ((*tenant)->seat.job_key && !(*tenant)->seat.is_whole)
            report->seat_reports[report->seat_reports_count++] =
                (struct seat_report){.seat = (*tenant)->seat,
                                     .device_reports = list_reports(*tenant, count, pool),
                                     .device_reports_count = count};
}
