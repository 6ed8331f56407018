/* The GPU driver's own kernels: they move cells between blocks and dense arrays, and add up a monitor's
 * terms. */

/* Cells whose blocks lie in another slab are left to that slab's launch. */
kernel void gn_transfer(global uchar *slab, global const ulong *blocks, global uchar *dense,
                        global uint *not_finite, const struct gn_transfer transfer)
{
    long i = get_global_id(2), j = get_global_id(1), k = get_global_id(0);
    if (i >= transfer.count[0] || j >= transfer.count[1] || k >= transfer.count[2])
        return;
    struct gn_home home =
        gn_home_of(transfer.start[0] + i * transfer.stride[0], transfer.start[1] + j * transfer.stride[1],
                   transfer.start[2] + k * transfer.stride[2]);
    ulong entry = blocks[transfer.site.table + home.block];
    if (entry >> GN_SLAB_SHIFT != transfer.slab)
        return;
    int field = transfer.field, bytes = gn_fields[field].bytes;
    slab += gn_slab_offset(entry) + gn_home_offset(home, field, transfer.site.offset) +
            transfer.component * home.room * bytes;
    dense += transfer.offset + (i * transfer.pitch[1] + j * transfer.pitch[2] + k) * bytes;
    for (int q = 0; q < transfer.components;
         q++, slab += home.room * bytes, dense += transfer.pitch[0] * bytes) {
        ulong bits = gn_load_bits(transfer.into_blocks ? dense : slab, bytes);
        gn_store_bits(transfer.into_blocks ? slab : dense, bytes, bits);
        if (transfer.checks_finite && !gn_is_finite(bits, field))
            atomic_or(not_finite, 1);
    }
}

#if GN_VALUE_COUNT
/* Each work item folds its share of every value's terms into totals of its own. */
kernel void gn_totals(global struct gn_total *gn_totals, global const double *gn_terms, long gn_count)
{
    long gn_share = (gn_count + get_global_size(0) - 1) / get_global_size(0),
         gn_first = gn_share * get_global_id(0);
#define GN_FOLD(index, name, op)                                             \
    gn_fold_terms(gn_totals + get_global_id(0) * GN_VALUE_COUNT + index, op, \
                  gn_terms + index * gn_count + gn_first, gn_least(gn_share, gn_count - gn_first));
    GN_VALUES(GN_FOLD)
#undef GN_FOLD
}
#endif
