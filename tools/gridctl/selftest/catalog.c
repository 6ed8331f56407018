#include "gridctl/selftest/catalog.h"

#include "gridctl/selftest_jobs.h"
#include "os/files.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* A job that is timed must suit the folding of digest.h. */
const struct builtin CATALOG[CATALOG_JOBS] = {
    {"heat", kernel_heat, .timed_side = 512, .is_quick = true},
    {"d3q19", kernel_d3q19, .timed_side = 256},
    {"fdtd", kernel_fdtd, .timed_side = 256},
    {"wave", kernel_wave, .timed_side = 384},
    {"edges", kernel_edges},
    {"twice", kernel_twice},
    {"integers", kernel_integers},
    {"division", kernel_division},
    {"doubles", kernel_doubles},
    {"samples", kernel_samples, .is_quick = true},
    {"maths32", kernel_maths32, .is_plain = true},
    {"maths64", kernel_maths64, .is_plain = true},
};

struct job_file *catalog_read(const struct builtin *builtin, const char *folder, struct error *error)
{
    const char *text = strchr(builtin->text, '\n') + 1; /* after the #line that embedding adds */
    char *path = mem_format("%s/%s.yaml", folder, builtin->name);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool is_written = (fd >= 0 && files_write(fd, text, strlen(text))) ||
                      error_set(error, EXIT_BAD_INPUT, "cannot write %s: %s; set TMPDIR to another folder",
                                path, strerror(errno));
    files_close(fd);
    struct job_file *file = is_written ? job_file_read(path, NULL, 0, error) : NULL;
    free(path);
    return file;
}

struct hashes catalog_answers(const struct builtin *builtin)
{
    struct hashes answers = {0};
    const char *line = strstr(builtin->text, "# answers:");
    assert(line);
    sscanf(line, "# answers: fields %16s monitor %16s probes %16s", answers.of[PART_FIELDS],
           answers.of[PART_MONITOR], answers.of[PART_PROBES]);
    return answers;
}
