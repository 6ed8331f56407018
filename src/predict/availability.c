#include "predict/availability.h"

#include <math.h>

#define SAMPLE_GAP_US (5 * MINUTE)

void outlook_recall(struct outlook *outlook, struct buf *note)
{
    struct pool pool = {0};
    const struct habit_note *kept = codec_decode(&habit_note_codec, note->data, note->size, &pool);
    if (kept && kept->counts_count == COUNT_OF(outlook->habits.counts))
        for (size_t i = 0; i < kept->counts_count; i++)
            outlook->habits.counts[i] = isfinite(kept->counts[i]) ? fmax(kept->counts[i], 0) : 0;
    pool_free(&pool);
}

/* Speeds on different kernels do not compare, so each counts against the best on its own. */
static void sample_speed(struct outlook *outlook, const struct gauge *gauge)
{
    outlook->best_weight =
        fmax(gauge->weight, gauge->spec_hash == outlook->spec_hash ? outlook->best_weight : 0);
    outlook->spec_hash = gauge->spec_hash;
    outlook->slowdowns.samples_an_hour = HOUR / SAMPLE_GAP_US;
    outlook->slowdowns.samples_a_day = DAY / SAMPLE_GAP_US;
    ensemble_add(&outlook->slowdowns, 1 - gauge->weight / outlook->best_weight);
    outlook->prospect.slowdown = ensemble_predict(&outlook->slowdowns);
}

static int64_t next_change_ms(const struct habits *habits, int64_t from_ms, bool is_busy)
{
    int64_t lasts = from_ms ? habits_lasts(habits, from_ms * MILLISECOND, is_busy) : NEVER;
    return lasts == NEVER ? 0 : from_ms + lasts / MILLISECOND;
}

static void watch_owner(struct outlook *outlook, struct outbox *out)
{
    struct habits *habits = &outlook->habits;
    if (habits_observe(habits, out->wall_ms * MILLISECOND, outlook->is_away)) {
        struct buf *note =
            codec_encode(&habit_note_codec, &(struct habit_note){.counts = habits->counts,
                                                                 .counts_count = COUNT_OF(habits->counts)});
        outbox_note(out, "habits", note);
        buf_unref(note);
    }
    outlook->prospect.changes_ms = next_change_ms(habits, out->wall_ms, outlook->is_away);
    outlook->prospect.changes_back_ms =
        next_change_ms(habits, outlook->prospect.changes_ms, !outlook->is_away);
}

bool outlook_advance(struct outlook *outlook, struct outbox *out, bool is_away, const struct gauge *gauge)
{
    /* Heartbeats wake the node often enough, so this sets no timer. */
    bool is_due = out->now >= outlook->sample_at;
    if (!is_due && is_away == outlook->is_away)
        return false;
    uint64_t before = codec_hash(&prospect_codec, &outlook->prospect);
    outlook->is_away = is_away;
    outlook->prospect.is_desktop |= is_away;
    if (is_due)
        outlook->sample_at = out->now + SAMPLE_GAP_US;
    if (is_due && gauge && gauge->weight > 0)
        sample_speed(outlook, gauge);
    if (outlook->prospect.is_desktop)
        watch_owner(outlook, out);
    return codec_hash(&prospect_codec, &outlook->prospect) != before;
}
