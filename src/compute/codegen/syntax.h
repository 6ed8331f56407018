/* What is known of a kernel while its grammar is followed: the place among its words, and the names in scope.
 */
#pragma once

#include "base/map.h"
#include "job/job.h"
#include "job/words.h"

enum symbol_kind {
    SYMBOL_VARIABLE,
    SYMBOL_TYPE,
    SYMBOL_FUNCTION,
    SYMBOL_PARAM,
    SYMBOL_FIELD,
    SYMBOL_TABLE,
    SYMBOL_HANDLE
};

extern const char QUALIFIERS[], REAL_CONSTANTS[], WHOLE_CONSTANTS[]; /* lists for word_is_among */

/* What the engine knows of a type. The first two are of its numbers, also behind a pointer. */
struct traits {
    bool is_floating, is_whole, is_vector, is_pointer, is_array, is_record, is_void;
    uint8_t axes; /* of an array, as it was declared */
};

struct symbol {
    enum symbol_kind kind;
    const char *name;
    struct traits traits;
    bool is_constant; /* it may stand in an array's size */
    bool has_number;  /* a constant's value, a variable's first, a counter's last, or a table's length */
    int64_t number;
    size_t arity; /* of a function */
    const char *
        *parameters;    /* of a function: an example of each, for undefined_fit; NULL if it has overloads */
    size_t index;       /* of a param, a field or a table, in the job */
    double turns, size; /* of a function: how often its innermost loop goes round, and its words with all
                           calls inlined */
    struct field_set *fields; /* of a handle, which is a FIELD parameter: those that it is given */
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

/* What handles.c gathers. */
struct handles {
    struct function *function; /* whose body is being followed; NULL for none */
    struct map helpers;
    struct field_set *sets;
    VEC(struct handle_read) reads;
    VEC(struct stage_call) calls;
};

struct syntax {
    const struct job *job;
    struct pool *pool;
    bool hides_comparisons, forbids_division;
    struct word *words, *at; /* the list ends with an empty word, and each bracket has its partner */
    int depth;
    struct map symbols;
    VEC(struct symbol *) declared;
    /* An expression may hold these, from an opening brace and from a type's first word. */
    void (*follow_block)(struct syntax *syntax);
    struct traits (*follow_type)(struct syntax *syntax);
    bool in_function;
    const char *result; /* an example of the function's, for undefined_fit */
    bool wants_reals;   /* as far as anything says what the expression is for */
    double turns, size; /* of the function or the loop so far */
    bool has_exit;      /* likewise: a break or a return */

    struct handles handles;
    struct map cell_names;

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
/* The field, table or handle of this name, or NULL. A variable does not hide one: `real u = u(0);` is sound.
 */
const struct symbol *scope_find_array(const struct syntax *syntax, const struct word *word);
/* Whether the word names a type, and which. */
bool scope_type(const struct syntax *syntax, const struct word *word, struct traits *traits);
/* Whether a declaration, or the type in a cast, begins with it. */
bool scope_begins_type(const struct syntax *syntax, const struct word *word);
/* A member is known by its name alone, so nothing is known of one that structs have with different types. */
void scope_declare_member(struct syntax *syntax, const struct word *name, struct traits traits);
struct traits scope_member(const struct syntax *syntax, const struct word *name);
bool scope_evaluate(const struct syntax *syntax, const struct word *first, const struct word *end,
                    int64_t *value);

/* syntax.c */
/* Writes these around the words from `first` to `last`, outside whatever is there. */
void syntax_enclose(struct syntax *syntax, struct word *first, struct word *last, const char *before,
                    const char *after);
/* Likewise up to the present word. */
void syntax_wrap(struct syntax *syntax, struct word *first, const char *before, const char *after);
/* The type that these words name, without attributes and storage classes. */
const char *syntax_type_text(const struct syntax *syntax, const struct word *first, const struct word *end);
/* The word's line in the user's file; and a message about that line. */
long long syntax_line(const struct syntax *syntax, const struct word *word);
const char *syntax_message(const struct syntax *syntax, const struct word *word, const char *text);
/* Ends the rewriting with this error, unless there is an earlier one. */
__attribute__((format(printf, 3, 4))) void syntax_refuse(struct syntax *syntax, const struct word *word,
                                                         const char *format, ...);
/* The word after this one, or after its closing bracket. */
struct word *syntax_after(const struct syntax *syntax, const struct word *word);
/* How often `for (int n = A; n < B; n += C)` and its like go round, if A, B and C are known. The counter is
 * then taken to have its farthest value, for the loops within. Else this gives 1, and the compiler unrolls
 * what it can count. */
double syntax_count_turns(struct syntax *syntax, struct word *open);
/* As a compiler takes it: `const int n = 2 * R + 1` may size an array. */
bool syntax_is_constant(const struct syntax *syntax, const struct word *word);
size_t syntax_count_arguments(const struct syntax *syntax, const struct word *open);

/* lookups.c */
void lookups_check_indices(struct syntax *syntax, const struct word *name, const struct symbol *table);
/* Puts a number in place of LEN(w, axis). */
void lookups_settle_length(struct syntax *syntax, struct word *name);
/* Of COORD or SPACING. One that is no constant is checked as the kernel runs. */
void lookups_check_axis(struct syntax *syntax, const struct word *name);

/* handles.c */
/* All declarations of a helper give the same one. */
struct function *handles_declare(struct syntax *syntax, const char *name, size_t arity, bool is_stage);
/* Moves past the present function's parameter if it is a FIELD, and returns whether it was. */
bool handles_take_parameter(struct syntax *syntax, size_t position);
/* Both come inside a function, before the arguments are followed. */
void handles_call(struct syntax *syntax, struct word *name, const struct symbol *helper);
void handles_read(struct syntax *syntax, struct word *name, const struct symbol *field);
/* Once all calls are known: gives each read its type, and each stage its checks. Frees what was gathered. */
void handles_settle(struct syntax *syntax);

/* cell_names.c */
void cell_names_begin_kernel(struct syntax *syntax);
/* Declarations of the indices, CELL, STEP and the scalars, as far as a helper's body mentions them and
 * nothing in scope has their names. */
const char *cell_names_declare(struct syntax *syntax, const struct word *open);
