/* Every family of maths functions at one GN_WIDTH, for the host. A device gets only those that it needs. */

// clang-format off
#include "math_begin.cl"
#include "math_common.cl"
#include "math_parts.cl"
#include "math_exp.cl"
#include "math_log.cl"
#include "math_power.cl"
#include "math_turn.cl"
#include "math_arc.cl"
#include "math_erf.cl"
#include "math_gamma.cl"
#include "math_remainder.cl"
#include "math_geometry.cl"
#include "math_answer.cl"
#include "math_end.cl"
// clang-format on
