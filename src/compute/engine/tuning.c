#include "compute/engine/tuning.h"

#include "base/random.h"
#include "os/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>

struct tuning {
    double update_ns, spill_factor;
    uint64_t checksum;
};

static uint64_t checksum_of(const struct tuning *tuning)
{
    return hash_bytes(tuning, offsetof(struct tuning, checksum));
}

const char *tuning_path(const struct driver *driver, const char *cache_dir, struct pool *pool)
{
    uint64_t device = hash_pair(hash_text(driver->cl->name), (uint64_t)driver->threads);
    return pool_format(pool, "%s/tuning-%s-%016" PRIx64, cache_dir,
                       driver->class == &cpu_driver ? "cpu" : "gpu",
                       hash_pair(job_identity(driver->model->job), device));
}

void tuning_recall(struct driver *driver, const char *path)
{
    struct tuning tuning;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && files_read(fd, &tuning, sizeof tuning) == sizeof tuning &&
        tuning.checksum == checksum_of(&tuning) && tuning.update_ns > 0 && tuning.spill_factor > 0) {
        driver->update_ns = tuning.update_ns;
        driver->spill_factor = tuning.spill_factor;
        driver->is_measured = true;
    }
    files_close(fd);
}

void tuning_keep(const struct driver *driver, const char *path)
{
    struct tuning tuning = {.update_ns = driver->update_ns, .spill_factor = driver->spill_factor};
    tuning.checksum = checksum_of(&tuning);
    int fd = driver->is_measured ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd >= 0)
        files_write(fd, &tuning, sizeof tuning);
    files_close(fd);
}
