/* Runs a harness on every file of a folder, so that what fuzzing once found stays a test. */
#include "fuzz.h"

#include <dirent.h>
#include <fcntl.h>

enum { MOST_INPUT_BYTES = 1 << 20 };

int main(int argc, char **argv)
{
    static uint8_t data[MOST_INPUT_BYTES];
    DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
    int count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC);
        ssize_t size = read(fd, data, sizeof data);
        close(fd);
        if (size < 0)
            continue;
        fprintf(stderr, "%s\n", entry->d_name);
        LLVMFuzzerTestOneInput(data, (size_t)size);
        count++;
    }
    if (folder)
        closedir(folder);
    return count == 0;
}
