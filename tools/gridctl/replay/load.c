/* `gridctl replay LOAD.csv`: forecasts each sample from those before it, and prints the errors. */
#include "gridctl/replay/replay.h"

#include "base/units.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "gridctl/replay/archive.h"
#include "gridctl/replay/series.h"
#include "predict/ensemble.h"

#include <inttypes.h>
#include <math.h>

static void forecast_and_print(const struct series *series, bool json)
{
    struct ensemble ensemble = {.samples_an_hour = HOUR / series->spacing_us,
                                .samples_a_day = DAY / series->spacing_us};
    double error = 0, forecasts = (double)(series->values.count - 1);
    vec_each (value, &series->values) {
        if (ensemble.count)
            error += fabs(ensemble_predict(&ensemble) - *value);
        ensemble_add(&ensemble, *value);
    }
    if (json) {
        describe_print(json_pack("{sI sI sf}", "samples", (json_int_t)ensemble.count, "dropped",
                                 (json_int_t)series->dropped, "mae", error / forecasts));
        return;
    }
    printf("%" PRId64 " samples; %" PRId64 " rows dropped; the rows are %s apart\n\n%-22s %s\n%-22s %10.3f\n",
           ensemble.count, series->dropped, units_duration(series->spacing_us).text, "FORECASTER",
           "MEAN ERROR", "the grid's", error / forecasts);
    for (size_t i = 0; i < ENSEMBLE_MEMBERS; i++)
        printf("%-22s %10.3f\n", ensemble_member_name(i), ensemble.error[i] / forecasts);
}

bool replay_load(const struct replay_options *options, struct error *error)
{
    if (options->policy || options->fairshare || options->cores)
        return error_set(error, EXIT_BAD_INPUT,
                         "--policy, --fairshare and --cores are not for a load series");
    struct series series = {0};
    char *text = archive_read_text(options->path, error);
    bool ok = text && series_read(text, options->path, &series, error);
    free(text);
    for (int64_t i = 0; i < min64(series.dropped, SERIES_NAMED_ROWS); i++)
        console_say("%s:%" PRId64 ": dropped: %s", options->path, series.first_dropped[i].line,
                    series.first_dropped[i].why);
    if (ok && series.has_no_unit)
        console_say("warning: the times in %s are plain numbers, and are taken for seconds, %s apart; write "
                    "dates if that is wrong",
                    options->path, units_duration(series.spacing_us).text);
    if (ok)
        forecast_and_print(&series, options->json);
    series_free(&series);
    return ok;
}
