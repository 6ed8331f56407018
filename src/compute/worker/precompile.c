#include "compute/worker/precompile.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void precompile(const struct device_options *options, const struct work *load, struct bytes spec)
{
    pid_t worker = getpid(), compiler = fork();
    if (compiler > 0)
        TEMP_FAILURE_RETRY(waitpid(compiler, NULL, 0));
    if (compiler)
        return;
    struct error error;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct engine *engine = getppid() == worker ? engine_create(options, &error) : NULL;
    if (engine)
        engine_run(engine, load, spec, NULL, &(struct pool){0}, &(struct work_done){0});
    _exit(EXIT_SUCCESS);
}
