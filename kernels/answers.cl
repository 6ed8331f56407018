/* The known-answer test. It is part of the job's own program, so that it is compiled exactly as the job is.
 */

kernel void gn_answer(global struct gn_question *questions, long count)
{
    for (global struct gn_question *it = questions; it < questions + count; it++) {
        if (!it->is_f64)
            it->result = as_uint(gn_answer_f32(it->operation, as_float((uint)it->x), as_float((uint)it->y),
                                               as_float((uint)it->z), it->n));
#if GN_HAS_F64
        else
            it->result = as_ulong(
                gn_answer_f64(it->operation, as_double(it->x), as_double(it->y), as_double(it->z), it->n));
#endif
    }
}
