/* What the sources add to the cells. Each has a list of shares in the tables' buffer, sorted by cell, and for
 * one cell in the order of the positions. */

/* As a share names it. */
GN_INLINE long gn_turned_flat(long i, long j, long k)
{
    return (i * gn_shape[1] + j) * gn_shape[2] + k;
}

GN_INLINE global const struct gn_share *gn_shares_end(global const uchar *tables, int source)
{
    return (global const struct gn_share *)(tables + gn_source_list[source].shares) +
           gn_source_list[source].count;
}

/* The first share of this cell or a later one. */
GN_INLINE global const struct gn_share *gn_find_share(global const uchar *tables, int source, long cell)
{
    global const struct gn_share *share = gn_shares_end(tables, source) - gn_source_list[source].count;
    for (long count = gn_source_list[source].count; count > 0;) {
        bool is_before = share[count / 2].cell < cell;
        share += is_before ? count / 2 + 1 : 0;
        count = is_before ? count - count / 2 - 1 : count / 2;
    }
    return share;
}

/* One load tells most cells that they have no share. */
GN_INLINE bool gn_may_have_share(global const uchar *tables, int source, long cell)
{
    const uint bit = gn_filter_bit(cell, gn_source_list[source].filter_bits);
    return tables[gn_source_list[source].filter + bit / 8] >> bit % 8 & 1;
}

/* A rehearsal may run past the signal's end. */
#define GN_SHARE(type, tables, source, share, step)                                                    \
    (((global const type *)((tables) + gn_source_list[source]                                          \
                                           .signal))[gn_least(step, gn_source_list[source].rows - 1) * \
                                                         gn_source_list[source].columns +              \
                                                     (share)->column] *                                \
     GN_FROM_BITS_##type((share)->weight))
