/* What a helper function has of a field: its number, and the offset from which reads count. Both are
 * constants once the helper is inlined, so such a read becomes the same code as one in the stage itself. */

struct gn_handle {
    int field, di, dj, dk;
};

GN_INLINE struct gn_handle gn_handle_of(int field)
{
    return (struct gn_handle){field, 0, 0, 0};
}

/* The host defines GN_SHIFT, which takes the offsets on the job's axes. */
GN_INLINE struct gn_handle gn_shifted(struct gn_handle handle, int di, int dj, int dk)
{
    return (struct gn_handle){handle.field, handle.di + di, handle.dj + dj, handle.dk + dk};
}

#define GN_HANDLE_READER(type)                                                                          \
    GN_INLINE type gn_read_through_##type(struct gn_cell *cell, struct gn_handle handle, int component) \
    {                                                                                                   \
        return gn_read_##type(cell, handle.field, handle.di, handle.dj, handle.dk, component);          \
    }
GN_TYPES(GN_HANDLE_READER)
