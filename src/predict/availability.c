#include "predict/availability.h"

#include <math.h>

#define SAMPLE_GAP_US (5 * MINUTE)

void availability_model_recall(struct availability_model *model, struct buf *note)
{
    struct pool pool = {0};
    const struct habit_note *kept = codec_decode(&habit_note_codec, note->data, note->size, &pool);
    if (kept && kept->counts_count == COUNT_OF(model->habits.counts))
        for (size_t i = 0; i < kept->counts_count; i++)
            model->habits.counts[i] = isfinite(kept->counts[i]) ? fmax(kept->counts[i], 0) : 0;
    pool_free(&pool);
}

/* Speeds on different kernels do not compare, so each counts against the best on its own. */
static void sample_speed(struct availability_model *model, const struct device_report *device_report)
{
    model->best_weight =
        fmax(device_report->weight, device_report->spec_hash == model->spec_hash ? model->best_weight : 0);
    model->spec_hash = device_report->spec_hash;
    model->slowdowns.samples_an_hour = HOUR / SAMPLE_GAP_US;
    model->slowdowns.samples_a_day = DAY / SAMPLE_GAP_US;
    ensemble_add(&model->slowdowns, 1 - device_report->weight / model->best_weight);
    model->availability.slowdown = ensemble_predict(&model->slowdowns);
}

static int64_t next_change_ms(const struct habits *habits, int64_t from_ms, bool is_busy)
{
    int64_t lasts = from_ms ? habits_lasts(habits, from_ms * MILLISECOND, is_busy) : NEVER;
    return lasts == NEVER ? 0 : from_ms + lasts / MILLISECOND;
}

static void watch_user(struct availability_model *model, struct outbox *out)
{
    struct habits *habits = &model->habits;
    if (habits_observe(habits, out->wall_ms * MILLISECOND, model->is_away)) {
        struct buf *note =
            codec_encode(&habit_note_codec, &(struct habit_note){.counts = habits->counts,
                                                                 .counts_count = COUNT_OF(habits->counts)});
        outbox_note(out, "habits", note);
        buf_unref(note);
    }
    model->availability.changes_ms = next_change_ms(habits, out->wall_ms, model->is_away);
    model->availability.changes_back_ms =
        next_change_ms(habits, model->availability.changes_ms, !model->is_away);
}

bool availability_model_advance(struct availability_model *model, struct outbox *out, bool is_away,
                                const struct device_report *device_report)
{
    /* Heartbeats wake the node often enough, so this sets no timer. */
    bool is_due = out->now >= model->sample_at;
    if (!is_due && is_away == model->is_away)
        return false;
    uint64_t before = codec_hash(&availability_codec, &model->availability);
    model->is_away = is_away;
    model->availability.is_desktop |= is_away;
    if (is_due)
        model->sample_at = out->now + SAMPLE_GAP_US;
    if (is_due && device_report && device_report->weight > 0)
        sample_speed(model, device_report);
    if (model->availability.is_desktop)
        watch_user(model, out);
    return codec_hash(&availability_codec, &model->availability) != before;
}
