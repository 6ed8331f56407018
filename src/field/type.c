#include "field/type.h"

#include <assert.h>
#include <math.h>
#include <string.h>

union cell {
    float f32;
    double f64;
    int32_t i32;
    int8_t i8;
    uint8_t u8;
};

static const struct {
    const char *name;
    int64_t bytes;
} TYPES[TYPE_COUNT] = {{"f32", 4}, {"f64", 8}, {"i32", 4}, {"i8", 1}, {"u8", 1}};

int64_t type_bytes(int64_t type)
{
    assert(type >= 0 && type < TYPE_COUNT);
    return TYPES[type].bytes;
}

bool type_is_float(int64_t type)
{
    return type == TYPE_F32 || type == TYPE_F64;
}

const char *type_name(int64_t type)
{
    assert(type >= 0 && type < TYPE_COUNT);
    return TYPES[type].name;
}

bool type_holds(int64_t type, double value)
{
    if (type_is_float(type))
        return type == TYPE_F64 || isnan(value) || (float)value == value;
    double low = type == TYPE_I32 ? INT32_MIN : type == TYPE_I8 ? INT8_MIN : 0;
    double high = type == TYPE_I32 ? INT32_MAX : type == TYPE_I8 ? INT8_MAX : UINT8_MAX;
    return value >= low && value <= high && (int32_t)value == value;
}

double type_load(int64_t type, const void *from)
{
    union cell cell = {.f64 = 0};
    memcpy(&cell, from, (size_t)type_bytes(type));
    switch (type) {
    case TYPE_F32:
        return cell.f32;
    case TYPE_F64:
        return cell.f64;
    case TYPE_I32:
        return cell.i32;
    case TYPE_I8:
        return cell.i8;
    default:
        return cell.u8;
    }
}

void type_store(int64_t type, double value, void *to)
{
    if (type == TYPE_F32)
        memcpy(to, &(float){(float)value}, sizeof(float));
    else if (type == TYPE_F64)
        memcpy(to, &value, sizeof value);
    else if (type == TYPE_I32)
        memcpy(to, &(int32_t){(int32_t)value}, sizeof(int32_t));
    else
        *(uint8_t *)to = (uint8_t)(int32_t)value;
}
