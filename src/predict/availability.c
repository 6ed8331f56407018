#include "predict/availability.h"

#include <math.h>

#define SAMPLE_GAP_US (5 * MINUTE)

void availability_model_recall(struct availability_model *availability_model, struct buf *note)
{
    struct pool pool = {0};
    const struct habit_note *kept = codec_decode(&habit_note_codec, note->data, note->size, &pool);
    if (kept && kept->counts_count == COUNT_OF(availability_model->habits.counts))
        for (size_t i = 0; i < kept->counts_count; i++)
            availability_model->habits.counts[i] = isfinite(kept->counts[i]) ? fmax(kept->counts[i], 0) : 0;
    pool_free(&pool);
}

/* Speeds on different kernels do not compare, so each counts against the best on its own. */
static void sample_speed(struct availability_model *availability_model,
                         const struct device_report *device_report)
{
    availability_model->best_weight =
        fmax(device_report->weight,
             device_report->spec_hash == availability_model->spec_hash ? availability_model->best_weight : 0);
    availability_model->spec_hash = device_report->spec_hash;
    availability_model->slowdowns.samples_an_hour = HOUR / SAMPLE_GAP_US;
    availability_model->slowdowns.samples_a_day = DAY / SAMPLE_GAP_US;
    ensemble_add(&availability_model->slowdowns, 1 - device_report->weight / availability_model->best_weight);
    availability_model->availability.slowdown = ensemble_predict(&availability_model->slowdowns);
}

static int64_t next_change_ms(const struct habits *habits, int64_t from_ms, bool is_busy)
{
    int64_t lasts = from_ms ? habits_lasts(habits, from_ms * MILLISECOND, is_busy) : NEVER;
    return lasts == NEVER ? 0 : from_ms + lasts / MILLISECOND;
}

static void watch_owner(struct availability_model *availability_model, struct outbox *out)
{
    struct habits *habits = &availability_model->habits;
    if (habits_observe(habits, out->wall_ms * MILLISECOND, availability_model->is_away)) {
        struct buf *note =
            codec_encode(&habit_note_codec, &(struct habit_note){.counts = habits->counts,
                                                                 .counts_count = COUNT_OF(habits->counts)});
        outbox_note(out, "habits", note);
        buf_unref(note);
    }
    availability_model->availability.changes_ms =
        next_change_ms(habits, out->wall_ms, availability_model->is_away);
    availability_model->availability.changes_back_ms =
        next_change_ms(habits, availability_model->availability.changes_ms, !availability_model->is_away);
}

bool availability_model_advance(struct availability_model *availability_model, struct outbox *out,
                                bool is_away, const struct device_report *device_report)
{
    /* Heartbeats wake the node often enough, so this sets no timer. */
    bool is_due = out->now >= availability_model->sample_at;
    if (!is_due && is_away == availability_model->is_away)
        return false;
    uint64_t before = codec_hash(&availability_codec, &availability_model->availability);
    availability_model->is_away = is_away;
    availability_model->availability.is_desktop |= is_away;
    if (is_due)
        availability_model->sample_at = out->now + SAMPLE_GAP_US;
    if (is_due && device_report && device_report->weight > 0)
        sample_speed(availability_model, device_report);
    if (availability_model->availability.is_desktop)
        watch_owner(availability_model, out);
    return codec_hash(&availability_codec, &availability_model->availability) != before;
}
