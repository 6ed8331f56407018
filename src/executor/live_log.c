#include "executor/live_log.h"

#include "os/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

const char *live_log_path(const char *folder, const struct task_mark *mark, struct pool *pool)
{
    return pool_format(pool, "%s/%016" PRIx64 "-%016" PRIx64 ".log", folder, mark->job_key, mark->key);
}

void live_log_read(const char *folder, struct task_log *log, struct pool *pool)
{
    uint8_t *data = pool_alloc(pool, TASK_LOG_PIECE_BYTES, 1);
    int fd = open(live_log_path(folder, &log->mark, pool), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    ssize_t size = pread(fd, data, TASK_LOG_PIECE_BYTES, log->offset);
    files_close(fd);
    log->data = (struct bytes){.data = data, .size = (size_t)max64(size, 0)};
}

void live_log_delete(const char *folder, const struct task_mark *mark)
{
    struct pool pool = {0};
    unlink(live_log_path(folder, mark, &pool));
    pool_free(&pool);
}
