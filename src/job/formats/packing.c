#include "job/formats/packing.h"

#include <math.h>
#include <netcdf.h>
#include <strings.h>

/* Some programs write numbers as text. */
static struct attribute as_numbers(struct attribute attribute)
{
    char *end;
    long double number = strtold(attribute.text, &end);
    if (end > attribute.text && !end[strspn(end, " ")])
        attribute.numbers[attribute.count++] = number;
    return attribute;
}

static bool read_term(struct attribute attribute, const char *name, struct packing *packing, double *term,
                      struct error *error)
{
    if (!attribute.count && !*attribute.text)
        return true;
    attribute = as_numbers(attribute);
    *term = (double)attribute.numbers[0];
    packing->is_single &= attribute.is_single;
    return (attribute.count == 1 && isfinite(*term)) ||
           error_set(error, EXIT_BAD_INPUT, "its %s is not one finite number", name);
}

/* The attribute may have another type than the values, or be their signed twin. */
static void add_fill(struct packing *packing, struct npy_dtype dtype, long double fill)
{
    if (dtype.kind == 'u' && fill < 0 && fill >= -ldexpl(1, 8 * dtype.bytes - 1))
        fill += ldexpl(1, 8 * dtype.bytes);
    if (dtype.kind == 'f' && dtype.bytes == sizeof(float))
        fill = (float)fill;
    if (!isnan(fill))
        packing->fills[packing->fills_count++] = fill;
}

/* Bytes have too few values to spare one. */
static long double default_fill(struct npy_dtype dtype)
{
    bool is_signed = dtype.kind == 'i';
    if (dtype.kind == 'f')
        return NC_FILL_DOUBLE;
    if (dtype.bytes == sizeof(int16_t))
        return is_signed ? NC_FILL_SHORT : NC_FILL_USHORT;
    if (dtype.bytes == sizeof(int32_t))
        return is_signed ? (long double)NC_FILL_INT : NC_FILL_UINT;
    if (dtype.bytes == sizeof(int64_t))
        return is_signed ? (long double)NC_FILL_INT64 : NC_FILL_UINT64;
    return NAN;
}

bool packing_read(attribute_reader *get, const void *variable, bool is_netcdf, struct npy_dtype *dtype,
                  struct packing *packing, struct error *error)
{
    bool fits_single = dtype->bytes <= (int)(dtype->kind == 'f' ? sizeof(float) : sizeof(int16_t));
    /* Adding -0 changes no value, not even -0. */
    *packing = (struct packing){.scale = 1, .offset = -0.0, .is_single = fits_single};
    if (!read_term(get(variable, "scale_factor"), "scale_factor", packing, &packing->scale, error) ||
        !read_term(get(variable, "add_offset"), "add_offset", packing, &packing->offset, error))
        return false;
    packing->is_scaled = packing->scale != 1 || packing->offset != 0;

    struct attribute sign = get(variable, "_Unsigned");
    bool is_unsigned = dtype->kind == 'i' && !strcasecmp(sign.text, "true");
    if (is_unsigned)
        dtype->kind = 'u';

    struct attribute fill = as_numbers(get(variable, "_FillValue"));
    struct attribute missing = as_numbers(get(variable, "missing_value"));
    if (fill.count > 1 || missing.count > PACKING_MAX_MISSING)
        return error_set(error, EXIT_BAD_INPUT, "it may have one _FillValue, and %d numbers in missing_value",
                         PACKING_MAX_MISSING);
    /* The signed default lies in the middle of the unsigned range. */
    if (fill.count || (is_netcdf && !is_unsigned))
        add_fill(packing, *dtype, fill.count ? fill.numbers[0] : default_fill(*dtype));
    for (int64_t i = 0; i < missing.count; i++)
        add_fill(packing, *dtype, missing.numbers[i]);
    return true;
}

bool packing_is_fill(const struct packing *packing, long double stored)
{
    for (int i = 0; i < packing->fills_count; i++)
        if (stored == packing->fills[i])
            return true;
    return false;
}

struct npy_dtype packing_dtype(const struct packing *packing, struct npy_dtype stored)
{
    if (!packing_is_used(packing))
        return stored;
    /* A float of twice an integer's width holds it exactly. */
    int64_t bytes =
        clamp64(stored.kind == 'f' ? stored.bytes : 2 * stored.bytes, sizeof(float), sizeof(long double));
    if (packing->is_scaled)
        bytes = packing->is_single ? sizeof(float) : sizeof(double);
    return (struct npy_dtype){.kind = 'f', .bytes = (int)bytes};
}

static long double unpacked(const struct packing *packing, long double stored)
{
    if (packing_is_fill(packing, stored))
        return NAN;
    if (!packing->is_scaled)
        return stored;
    if (packing->is_single)
        return (float)stored * (float)packing->scale + (float)packing->offset;
    return (double)stored * packing->scale + packing->offset;
}

void packing_apply(const struct packing *packing, struct npy_dtype stored, const char *from, int64_t count,
                   void *to)
{
    int bytes = packing_dtype(packing, stored).bytes;
    for (int64_t i = 0; i < count; i++) {
        long double value = unpacked(packing, npy_load(stored, from + i * stored.bytes));
        if (bytes == sizeof(float))
            ((float *)to)[i] = (float)value;
        else if (bytes == sizeof(double))
            ((double *)to)[i] = (double)value;
        else
            ((long double *)to)[i] = value;
    }
}
