/* Writes the survey that src/job/footprint.h describes. Once it is compiled, this only stores constants. */

kernel void gn_survey(global uchar *restrict gn_survey, global const ulong *restrict gn_unknown, int gn_never)
{
#define GN_SURVEY(stage, place) \
    gn_survey_##stage(gn_survey + place * GN_COMPONENT_COUNT * 6, gn_unknown, gn_never);
    GN_SURVEYS(GN_SURVEY)
#undef GN_SURVEY
}
