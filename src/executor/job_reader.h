/* Reads a simulation's files in a process of its own, which never has the key, and for a confined task is in
 * the sandbox. The libraries for YAML, ZIP, HDF5 and NetCDF meet a user's bytes only there. The executor gets
 * the spec and the input's cells from it, and trusts it no more than any client. */
#pragma once

#include "executor/attempt.h"
#include "job/parse/file.h"

/* Starts zeroed but for the attempt. */
struct job_reader {
    struct job_file file; /* first, so that a pointer to one is a pointer to the other */
    const struct local_attempt *attempt;
    int socket;
    bool is_lost; /* its process has failed, which need not be the fault of the files */
};

/* Fills in `file`, whose inputs can be read until the reader is closed. Close it even if this fails. */
bool job_reader_open(struct job_reader *reader, struct error *error);
/* Returns whether all of its processes have ended. */
bool job_reader_close(struct job_reader *reader);
/* Returns unless this process is a reader. */
void job_reader_enter(int argc, char **argv);
