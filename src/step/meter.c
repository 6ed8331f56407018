#include "step/meter.h"

#include "base/units.h"

#include <math.h>

enum { MOST_DOUBLINGS = 10 };
#define FIRST_TRIAL_GAP_US (2 * SECOND)
#define MEMORY_US 2e6
#define LEAST_MEASURED_US 50e3
/* A device stalls if it is this many times slower than it has been, and mostly not because it computes. */
#define STALL_FACTOR 8.0
#define STALLED_SHARE 0.75
#define LEAST_STALL_US (1.0 * SECOND)
#define LEAST_TRIAL_STALL_US (250 * MILLISECOND)
#define WAIT_MARGIN 1.25
#define INNER_SHARE_DECAY 0.05

void meter_add_command(struct meter *meter, int64_t running_us, const struct work_done *done)
{
    meter->frame.running_us += (double)running_us;
    meter->frame.busy_us += (double)done->busy_us;
    meter->frame.unstalled_us += (double)done->unstalled_us;
}

/* The model's own handling is left out, as the root adds it again for whatever share it has in mind. */
static double weight_of(const struct frame_times *times)
{
    return times->work * SECOND / fmax(fmax(times->running_us - times->handling_us, times->busy_us), 1);
}

static int64_t stall_of(const struct meter *meter, const struct frame_times *times, double weight)
{
    double lost_us = times->running_us - times->unstalled_us;
    bool stalls = weight * STALL_FACTOR < meter->best_weight && lost_us > STALLED_SHARE * times->running_us;
    return stalls ? llround(lost_us / times->frames) : 0;
}

static void fade_in(struct frame_times *sum, double kept, const struct frame_times *frame)
{
    *sum = (struct frame_times){.frames = sum->frames * kept + frame->frames,
                                .work = sum->work * kept + frame->work,
                                .handling_us = sum->handling_us * kept + frame->handling_us,
                                .running_us = sum->running_us * kept + frame->running_us,
                                .busy_us = sum->busy_us * kept + frame->busy_us,
                                .unstalled_us = sum->unstalled_us * kept + frame->unstalled_us,
                                .span_us = sum->span_us * kept + frame->span_us};
}

struct reading meter_end_frame(struct meter *meter, int64_t now, struct frame_size size)
{
    struct frame_times frame = meter->frame, *recent = &meter->recent;
    frame.frames = 1;
    frame.work = size.work;
    frame.handling_us = size.handling_us;
    frame.span_us = (double)(now - meter->last_at);
    /* Long frames are still averaged over a few. But what went before a stall is soon of no interest. */
    double kept = exp(-frame.span_us / MEMORY_US);
    if (meter->is_warm)
        fade_in(recent,
                stall_of(meter, &frame, weight_of(&frame)) ? pow(kept, STALL_FACTOR / 2) : fmax(kept, 0.5),
                &frame);
    meter->is_warm = true;
    meter->last_at = now;
    meter->frame = (struct frame_times){0};
    if (recent->span_us < LEAST_MEASURED_US)
        return (struct reading){0};
    double weight = weight_of(recent);
    meter->best_weight = fmax(meter->best_weight, weight);
    return (struct reading){.weight = weight,
                            .busy = fmin(fmax(recent->running_us, recent->busy_us) / recent->span_us, 1),
                            .stall_us = stall_of(meter, recent, weight)};
}

int64_t meter_patience(const struct meter *meter, struct frame_size size)
{
    double weight = meter->recent.work > 0 ? weight_of(&meter->recent) : meter->best_weight;
    if (weight <= 0)
        return NEVER;
    double frame_us = fmax(STALL_FACTOR * (size.work / weight * SECOND + size.handling_us), LEAST_STALL_US);
    return (int64_t)fmin(fmax(frame_us - meter->frame.running_us, 0), DAY);
}

struct reading meter_read_stall(const struct meter *meter, int64_t running_us, struct frame_size size)
{
    double so_far_us = fmax(meter->frame.running_us + (double)running_us, 1);
    double known_us = meter->frame.running_us + meter->command.running_us;
    double lost_us = known_us - meter->frame.unstalled_us - meter->command.unstalled_us;
    bool is_silent = 2 * known_us < so_far_us;
    return (struct reading){.weight = size.work * SECOND / so_far_us,
                            .busy = 1,
                            .stall_us =
                                is_silent || lost_us > STALLED_SHARE * known_us ? llround(so_far_us) : 0,
                            .is_silent = is_silent};
}

struct reading meter_read_loop_stall(const struct meter *meter, int64_t running_us, struct frame_size size)
{
    double unstalled_us = meter->frame.unstalled_us + meter->command.unstalled_us;
    size.work = fmax(size.work, meter->best_weight * unstalled_us / SECOND);
    struct reading reading = meter_read_stall(meter, running_us, size);
    bool stalls =
        reading.stall_us && !reading.is_silent && reading.weight * STALL_FACTOR < meter->best_weight;
    return stalls ? reading : (struct reading){0};
}

void meter_add_wait(struct meter *meter, int64_t waited_us)
{
    const struct frame_times *recent = &meter->recent;
    double share =
        recent->busy_us > 0 ? WAIT_MARGIN * (double)waited_us * recent->frames / recent->busy_us : 1;
    meter->inner_share = fmin(fmax(share, meter->inner_share - INNER_SHARE_DECAY), 1);
}

int64_t meter_next_trial(const struct meter *meter)
{
    return meter->last_at + (FIRST_TRIAL_GAP_US << clamp64(meter->trials, 1, MOST_DOUBLINGS + 1));
}

struct reading meter_add_trial(struct meter *meter, int64_t now, int64_t running_us,
                               const struct work_done *done)
{
    *meter = (struct meter){.last_at = now, .best_weight = meter->best_weight, .trials = meter->trials + 1};
    if (!done || done->updates <= 0 || done->busy_us <= 0)
        return (struct reading){0};
    struct frame_times trial = {
        .frames = 1, .running_us = (double)running_us, .unstalled_us = (double)done->unstalled_us};
    double weight = (double)done->updates * SECOND / (double)done->busy_us;
    /* It may have stood still before the part that it times. At a job's start, others may crowd it so. */
    bool was_held_up = meter->best_weight > 0 && running_us >= LEAST_TRIAL_STALL_US &&
                       trial.running_us > STALL_FACTOR * fmax(trial.unstalled_us, (double)done->busy_us);
    meter->best_weight = fmax(meter->best_weight, weight);
    return (struct reading){.weight = weight,
                            .stall_us = was_held_up ? running_us - done->unstalled_us
                                                    : stall_of(meter, &trial, weight)};
}
