/* NetCDF's conventions for what stored numbers mean: a scale, an offset, and numbers that stand for none. */
#pragma once

#include "field/npy.h"

enum { PACKING_MAX_MISSING = 16 };

struct packing {
    bool is_scaled;
    bool is_single; /* the arithmetic is float's */
    double scale, offset;
    int fills_count;
    long double fills[PACKING_MAX_MISSING + 1];
};

/* A zeroed one is absent. */
struct attribute {
    int64_t count; /* of its numbers, which are read only if all fit */
    long double numbers[PACKING_MAX_MISSING];
    bool is_single;
    char text[1024];
};

typedef struct attribute attribute_reader(const void *variable, const char *name);

/* `_Unsigned` changes the dtype. Only NetCDF has fill values that no attribute names. */
bool packing_read(attribute_reader *get, const void *variable, bool is_netcdf, struct npy_dtype *dtype,
                  struct packing *packing, struct error *error);

static inline bool packing_is_used(const struct packing *packing)
{
    return packing->is_scaled || packing->fills_count;
}

bool packing_is_fill(const struct packing *packing, long double stored);
/* Of the unpacked values. */
struct npy_dtype packing_dtype(const struct packing *packing, struct npy_dtype stored);
/* A fill value becomes NaN. */
void packing_apply(const struct packing *packing, struct npy_dtype stored, const char *from, int64_t count,
                   void *to);
