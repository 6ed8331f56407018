/* Each harness defines libFuzzer's entry point. Without libFuzzer, replay.c calls it on the kept inputs. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For readers that take a path. The caller closes the descriptor. */
struct fuzz_file {
    int fd;
    char path[32];
};

static inline struct fuzz_file fuzz_file_make(const uint8_t *data, size_t size)
{
    struct fuzz_file file = {memfd_create("input", MFD_CLOEXEC)};
    ssize_t written = pwrite(file.fd, data, size, 0);
    assert(written == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static inline struct fuzz_file fuzz_file_of_text(const char *text)
{
    return fuzz_file_make((const uint8_t *)text, strlen(text));
}
