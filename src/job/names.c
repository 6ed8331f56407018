#include "job/names.h"

#include "base/random.h"
#include "job/text.h"

#include <ctype.h>
#include <stdio.h>

#define DIGITS "0123456789"

/* In these lists, each word stands between spaces. */

static const char LANGUAGE[] = " STAGE NEXT CELL STEP LEN REDUCE MONITOR RANDOM real ";
static const char FIXED_STAGES[] = " init monitor control ";

static const char KEYWORDS[] =
    " asm auto break case const constant continue default defined do else enum extern false for generic"
    " global goto if inline kernel local main pipe private read_only read_write register restrict return"
    " signed sizeof static struct switch true typedef typeof union unroll unsigned vec_step void volatile"
    " while write_only size_t ptrdiff_t intptr_t uintptr_t event_t sampler_t image1d_t image1d_array_t"
    " image1d_buffer_t image2d_t image2d_array_t image3d_t ";

static const char TYPES[] = " bool char uchar short ushort int uint long ulong half float double ";
static const char VECTOR_WIDTHS[] = "  2 3 4 8 16 ";

static const char CONSTANTS[] =
    " NULL NAN INFINITY MAXFLOAT HUGE_VAL HUGE_VALF CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX"
    " SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX M_E M_E_F M_LOG2E"
    " M_LOG2E_F M_LOG10E M_LOG10E_F M_LN2 M_LN2_F M_LN10 M_LN10_F M_PI M_PI_F M_PI_2 M_PI_2_F M_PI_4 M_PI_4_F"
    " M_1_PI M_1_PI_F M_2_PI M_2_PI_F M_2_SQRTPI M_2_SQRTPI_F M_SQRT2 M_SQRT2_F M_SQRT1_2 M_SQRT1_2_F ";

static const char FUNCTIONS[] =
    " abs abs_diff acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh atanpi"
    " bitselect cbrt ceil clamp clz copysign cos cosh cospi cross degrees distance dot erf erfc exp exp10"
    " exp2 expm1 fabs fast_distance fast_length fast_normalize fdim floor fma fmax fmin fmod fract frexp"
    " hadd hypot ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal islessgreater"
    " isnan isnormal isnotequal isordered isunordered ldexp length lgamma lgamma_r log log10 log1p log2"
    " logb mad mad24 mad_hi mad_sat max maxmag min minmag mix modf mul24 mul_hi nan nextafter normalize"
    " popcount pow pown powr prefetch printf radians remainder remquo rhadd rint rootn rotate round rsqrt"
    " select shuffle shuffle2 sign signbit sin sincos sinh sinpi smoothstep sqrt step sub_sat tan tanh"
    " tanpi tgamma trunc upsample ";

static const char WORK_ITEM_FUNCTIONS[] =
    " barrier get_global_id get_global_offset get_global_size get_group_id get_local_id get_local_size"
    " get_num_groups get_work_dim mem_fence ";

/* Each of these has a native_ and a half_ form. */
static const char ROUGH_FUNCTIONS[] =
    " cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan ";

static bool is_listed(const char *list, const char *word, size_t length)
{
    char spaced[NAME_MAX_BYTES + 3];
    snprintf(spaced, sizeof spaced, " %.*s ", (int)length, word);
    return length <= NAME_MAX_BYTES && strstr(list, spaced);
}

static bool is_one_of(const char *list, const char *word)
{
    return word && is_listed(list, word, strlen(word));
}

bool name_is_type(const char *name)
{
    size_t letters = name ? strcspn(name, DIGITS) : 0;
    return letters && is_listed(TYPES, name, letters) && is_one_of(VECTOR_WIDTHS, name + letters);
}

static bool is_function(const char *name)
{
    return is_one_of(FUNCTIONS, name) || is_one_of(ROUGH_FUNCTIONS, text_after(name, "native_")) ||
           is_one_of(ROUGH_FUNCTIONS, text_after(name, "half_"));
}

bool name_is_about_work_items(const char *word, size_t length)
{
    return is_listed(WORK_ITEM_FUNCTIONS, word, length);
}

/* I, J and K are taken only as far as the job has axes. */
static bool is_index_name(const char *name, int64_t axes)
{
    return name[0] >= 'I' && name[0] < 'I' + axes && !name[1];
}

static bool has_prefix_from(const char *name, const char *const *prefixes)
{
    while (*prefixes && !text_after(name, *prefixes))
        prefixes++;
    return *prefixes;
}

bool name_is_standard_macro(const char *name)
{
    static const char *const prefixes[] = {"FLT_", "DBL_", "CL_VERSION_1_", NULL};
    return is_one_of(CONSTANTS, name) || has_prefix_from(name, prefixes);
}

/* What the compiler would take for something else, wherever it stands. */
static const char *word_problem(const char *name, int64_t axes)
{
    static const char *const macros[] = {"CL_", "CLK_", "cl_khr_", "FLT_", "DBL_", "FP_", NULL};
    if (is_one_of(LANGUAGE, name) || (name[0] == 'N' && is_index_name(name + 1, axes)))
        return "is a word of the kernel language";
    if (is_one_of(KEYWORDS, name) || name_is_type(name))
        return "is a keyword or a type of OpenCL C";
    return is_one_of(CONSTANTS, name) || has_prefix_from(name, macros) ? "is a constant of OpenCL C" : NULL;
}

static const char *variable_problem(const char *name, int64_t axes)
{
    static const char *const functions[] = {"atomic_", "convert_", "vload", "vstore", NULL};
    if (is_index_name(name, axes))
        return "is a word of the kernel language";
    if (is_function(name) || is_one_of(WORK_ITEM_FUNCTIONS, name) || name_is_type(text_after(name, "as_")) ||
        has_prefix_from(name, functions))
        return "is a built-in function of OpenCL C";
    return word_problem(name, axes);
}

static const char *kernel_problem(const char *name, enum name_use use, int64_t axes)
{
    for (const char *at = name; *at; at++)
        if ((uint8_t)*at >= 0x80 || !(isalpha(*at) || *at == '_' || (at > name && isdigit(*at))))
            return "cannot stand in a kernel, where a name is ASCII letters, digits and _, and no digit "
                   "first";
    if (text_after(name, "gn_") || text_after(name, "GN_"))
        return "starts with gn_, which the engine keeps for itself";
    if (name[0] == '_' && (name[1] == '_' || isupper(name[1]) || text_after(name, "_cl_")))
        return "starts like the compiler's own names";
    if (use == NAME_STAGE)
        return is_one_of(FIXED_STAGES, name) ? "is a stage that runs by itself, and is not listed" : NULL;
    if (use == NAME_VALUE)
        return strcmp(name, "step") ? word_problem(name, axes) : "is the first column of monitor.csv";
    return variable_problem(name, axes);
}

static const char *file_problem(const char *name, enum name_use use)
{
    if (name[0] == '.' || strpbrk(name, "/\\"))
        return "cannot name a file in the output folder, as it has a slash or starts with a dot";
    for (const char *at = name; *at; at += text_printable(at))
        if (!text_printable(at))
            return "has a control character";
    const char *dot = strrchr(name, '.');
    if (use == NAME_ARRAY && dot && dot[1] && !dot[1 + strspn(dot + 1, DIGITS)])
        return "ends in a dot and digits, as the file of a snapshot does";
    return NULL;
}

const char *name_problem(const char *name, enum name_use use, int64_t axes)
{
    _Static_assert(NAME_MAX_BYTES == 128, "the message below names the limit");
    if (!*name)
        return "is empty";
    if (strlen(name) > NAME_MAX_BYTES)
        return "is longer than the limit of 128 bytes";
    return use == NAME_ARRAY || use == NAME_JOB ? file_problem(name, use) : kernel_problem(name, use, axes);
}

bool name_is_in(const struct map *set, const char *name)
{
    return map_get(set, hash_text(name));
}

bool name_add(struct map *set, const char *name)
{
    bool is_new = !name_is_in(set, name);
    if (is_new)
        map_put(set, hash_text(name), (void *)name);
    return is_new;
}
