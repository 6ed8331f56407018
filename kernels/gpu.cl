/* Copies boxes of cells from one of a GPU's buffers to another. Each box has so many groups of work items. */

GN_GROUP_KERNEL void gn_copy(global const uchar *from, global uchar *to, global const struct gn_copy *copies,
                             uint groups)
{
    const struct gn_copy copy = copies[get_group_id(0) / groups];
    const uint cells = copy.count[0] * copy.count[1] * copy.count[2];
    /* What crosses the bus is packed, so a field may follow one of bytes at any offset. */
    const int unit = (copy.from.offset | copy.to.offset) & (copy.bytes - 1) ? 1 : copy.bytes;
    for (uint n = get_group_id(0) % groups * GN_GROUP + get_local_id(0); n < cells; n += groups * GN_GROUP) {
        const uint row = n / copy.count[2], k = n % copy.count[2], j = row % copy.count[1],
                   i = row / copy.count[1];
        long source =
            copy.from.offset + i * copy.from.pitch[0] + j * copy.from.pitch[1] + k * copy.from.pitch[2];
        long target = copy.to.offset + i * copy.to.pitch[0] + j * copy.to.pitch[1] + k * copy.to.pitch[2];
        for (uint q = 0; q < copy.components; q++, source += copy.from.apart, target += copy.to.apart)
            for (int byte = 0; byte < copy.bytes; byte += unit)
                gn_store_bits(to + target + byte, unit, gn_load_bits(from + source + byte, unit));
    }
}
