/* Runs a format's reader in a process of its own. Its library can crash or loop on a damaged file, and with
 * what it links takes more memory than an idle node, so only that process loads it. */
#pragma once

#include "job/formats/array.h"

bool isolation_run(array_reader *reader, const struct container_request *request, struct stored_array *array,
                   struct error *error);

/* The rest is for the reader, in that process. */

struct symbol {
    const char *name;
    void *pointer; /* to where its address goes */
};

/* For a library's list of symbols. A header may define a name as a macro for that of a version. */
#define SYMBOL_TEXT(name) #name
#define SYMBOL_POINTER(name) __typeof__(name) *(name);
#define SYMBOL_ROW(name) {SYMBOL_TEXT(name), &lib.name},

bool isolation_load(const char *library, const struct symbol *symbols, size_t count, struct error *error);
/* From here on no file or socket can be opened. */
void isolation_confine(void);
/* Grants the time and the memory to read a piece of this size. */
void isolation_allow(int64_t bytes);

struct fd_path {
    char text[32];
};

/* For a library that takes only paths. This one is never a URL, and names the file that was opened. */
struct fd_path isolation_path_of(int fd);
