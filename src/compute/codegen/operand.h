/* What the engine can tell of an operand's type without a compiler. That only saves it from writing a macro
 * where none is needed, so where it cannot tell, it says nothing. */
#pragma once

#include "compute/codegen/syntax.h"

struct operand {
    struct word *first, *last;
    struct traits traits;
    bool is_constant;
};

/* A number, or a name with no brackets after it. */
struct operand operand_of_word(const struct syntax *syntax, const struct word *word);
/* `symbol` is NULL for a built-in function. */
struct operand operand_of_call(const struct syntax *syntax, const struct word *name,
                               const struct symbol *symbol, bool has_real_argument);
/* After an index, or a star. */
struct operand operand_of_item(struct operand whole);
struct operand operand_of_member(const struct syntax *syntax, struct operand whole, const struct word *name);
/* Of arithmetic on the two, or of a choice between them. */
struct operand operand_of_both(struct operand a, struct operand b);
/* Of a comparison, or an operation on bits. */
struct operand operand_of_test(struct operand a, struct operand b);

static inline bool traits_are_scalar(struct traits traits)
{
    return !traits.is_pointer && !traits.is_array && !traits.is_record && !traits.is_vector &&
           !traits.is_void;
}

static inline bool may_be_whole(struct traits traits)
{
    return traits_are_scalar(traits) && !traits.is_floating;
}

static inline bool may_be_real(struct traits traits)
{
    return traits_are_scalar(traits) && !traits.is_whole;
}
