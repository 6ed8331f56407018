/* An open array, of a .npy file or of a container, read in pieces of a fixed size. Errors name the file. */
#pragma once

#include "field/box.h"
#include "job/formats/container.h"

#include <sys/stat.h>

struct job_input {
    const char *path; /* NULL while it is closed */
    const char *name; /* for messages: the path, and the variable if one was named */
    int fd;
    struct stat opened; /* to notice a later change */
    struct npy_header header;
    struct container container;
};

struct input_summary {
    uint64_t hash; /* of the converted values */
    bool rounded;
};

struct shape_text {
    char text[128];
};

/* "[20, 21]" */
struct shape_text input_shape_text(const int64_t *shape, int axes);

/* Tells a file from all others until it is changed, also on another machine that mounts its folder. */
uint64_t input_stamp(const struct stat *status);
/* The same for a folder, whatever it comes to hold. */
uint64_t input_folder_stamp(const struct stat *status);
/* Says that the file is no longer what it was, and gives false. */
bool input_refuse_change(const struct job_input *input, struct error *error);

/* The path must outlive the input. After a failure it is closed. */
bool input_open(struct job_input *input, const char *path, struct error *error);
/* The same, for an array that is chosen by name. `variable` is NULL for the only one. */
bool input_open_variable(struct job_input *input, const char *path, const char *variable,
                         struct error *error);
void input_close(struct job_input *input);

/* Reads the whole array, and fails at the first value that does not fit the type. A container's array is
 * unpacked here, so this comes before any box is read. */
bool input_survey(const struct job_input *input, int64_t type, bool allow_nan, struct input_summary *summary,
                  struct error *error);
/* Takes the array as a field of this shape, with any components on one more axis, and reads a box of it:
 * each component in turn, in C order. Fails if the file has changed since it was opened. */
bool input_read_box(const struct job_input *input, const int64_t shape[3], struct box box, int64_t type,
                    void *out, struct error *error);
