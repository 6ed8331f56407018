/* Takes back the words of math_begin.cl. */

#undef GN_WIDTH
#undef real
#undef word
#undef whole
#undef OWN
#undef CONST
#undef BY_WIDTH
#undef AS_REAL
#undef AS_WORD
#undef FRACTION_BITS
#undef FMA
#undef ABS
#undef INF
#undef UNDEFINED
#undef SIGNED
