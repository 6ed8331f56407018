/* What is known of a kernel while its grammar is followed: the place among its words, and the names in scope.
 */
#pragma once

#include "base/map.h"
#include "compute/codegen/words.h"
#include "job/job.h"

enum symbol_kind { SYMBOL_VARIABLE, SYMBOL_TYPE, SYMBOL_FUNCTION, SYMBOL_PARAM, SYMBOL_FIELD, SYMBOL_TABLE };

/* What the engine knows of a type. */
struct traits {
    bool is_floating, is_vector, is_pointer, is_array, is_record, is_void;
};

struct symbol {
    enum symbol_kind kind;
    const char *name;
    struct traits traits;
    bool is_constant; /* it may stand in an array's size */
    bool has_number;  /* a constant's value, a variable's first, a counter's last, or a table's length */
    int64_t number;
    size_t arity;       /* of a function */
    size_t index;       /* of a param or a field, in the job */
    double turns, size; /* of a function: how often its innermost loop goes round, and its words with all
                           calls inlined */
    struct symbol *hidden;
};

enum context {
    IN_CODE,
    IN_INDEX,    /* an offset, an index or a loop's bound: a value that the compiler had better know */
    IN_CONSTANT, /* nothing may be written around its words */
};

struct param_use {
    struct word *word;
    size_t param;
};

struct syntax {
    const struct job *job;
    struct pool *pool;
    bool hides_comparisons, forbids_division;
    struct word *words, *at; /* the list ends with an empty word, and each bracket has its partner */
    int depth;
    struct map symbols;
    VEC(struct symbol *) declared;
    bool in_function;
    bool wants_reals;   /* as far as anything says what the expression is for */
    double turns, size; /* of the function or the loop so far */
    bool has_exit;      /* likewise: a break or a return */

    bool *fixed_params; /* those that must be compiled in */
    VEC(struct param_use) param_uses;
    const char *warnings;
    int warning_count;
    const char *refusal; /* NULL for none */
};

/* scope.c */
void scope_begin_kernel(struct syntax *syntax);
struct symbol *scope_declare(struct syntax *syntax, const char *name, enum symbol_kind kind);
/* Forgets what was declared after there were so many. */
void scope_leave(struct syntax *syntax, size_t count);
const struct symbol *scope_find(const struct syntax *syntax, const struct word *word);
/* Whether the word names a type, and which. */
bool scope_type(const struct syntax *syntax, const struct word *word, struct traits *traits);
bool scope_evaluate(const struct syntax *syntax, const struct word *first, const struct word *end,
                    int64_t *value);

/* syntax.c */
/* Writes these around the words from `first` up to the present one, outside whatever is there. */
void syntax_wrap(struct syntax *syntax, struct word *first, const char *before, const char *after);
/* The word's line in the user's file; and a message about that line. */
long long syntax_line(const struct syntax *syntax, const struct word *word);
const char *syntax_message(const struct syntax *syntax, const struct word *word, const char *text);
/* The word after this one, or after its closing bracket. */
struct word *syntax_after(const struct syntax *syntax, const struct word *word);
/* How often `for (int n = A; n < B; n += C)` and its like go round, if A, B and C are known. The counter is
 * then taken to have its farthest value, for the loops within. Else this gives 1, and the compiler unrolls
 * what it can count. */
double syntax_count_turns(struct syntax *syntax, struct word *open);
/* As a compiler takes it: `const int n = 2 * R + 1` may size an array. */
bool syntax_is_constant(const struct syntax *syntax, const struct word *word);
size_t syntax_count_arguments(const struct syntax *syntax, const struct word *open);
