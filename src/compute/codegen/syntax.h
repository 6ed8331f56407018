/* Follows the grammar of a kernel, as far as the engine must to write its checks around the words. It never
 * fails: what is malformed is the compiler's to report. */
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
    bool hides_comparisons;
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
    const char *warnings, *refusal; /* NULL for none */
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
void syntax_follow_kernel(struct syntax *syntax);
/* From its opening brace. */
void syntax_follow_block(struct syntax *syntax);
/* Writes these around the words from `first` up to the present one, outside whatever is there. */
void syntax_wrap(struct syntax *syntax, struct word *first, const char *before, const char *after);
/* The word's line in the user's file; and a message about that line. */
long long syntax_line(const struct syntax *syntax, const struct word *word);
const char *syntax_message(const struct syntax *syntax, const struct word *word, const char *text);
/* The word after this one, or after its closing bracket. */
struct word *syntax_after(const struct syntax *syntax, const struct word *word);

/* declaration.c */
bool declaration_begins(const struct syntax *syntax, const struct word *word);
/* Up to and with its semicolon, or its function's body. */
void declaration_follow(struct syntax *syntax, enum context context);
/* In a cast, up to its closing bracket. */
struct traits declaration_follow_type(struct syntax *syntax);

/* expression.c: up to a comma; and up to a semicolon or a closing bracket. */
void expression_follow_one(struct syntax *syntax, enum context context);
void expression_follow(struct syntax *syntax, enum context context);
/* From an opening bracket to past its partner. */
void expression_follow_brackets(struct syntax *syntax, enum context context);
