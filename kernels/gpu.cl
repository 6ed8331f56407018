/* The GPU driver's own kernel, which moves cells between blocks and dense arrays. */

/* Cells whose blocks lie in another slab are left to that slab's launch. */
kernel void gn_transfer(global uchar *slab, global const ulong *blocks, global uchar *dense,
                        const struct gn_transfer transfer)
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
    }
}
