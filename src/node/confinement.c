#include "node/confinement.h"

#include <errno.h>

static bool resolve(const char *what, const char *path, struct pool *pool, const char **resolved,
                    struct error *error)
{
    char *real = realpath(path, NULL);
    if (!real)
        return error_set(error, EXIT_BAD_INPUT, "%s %s: %s", what, path, strerror(errno));
    *resolved = pool_text(pool, real);
    free(real);
    return true;
}

static bool resolve_all(const char *option, const text_list *paths, struct pool *pool, const char ***resolved,
                        struct error *error)
{
    *resolved = pool_alloc(pool, paths->count, sizeof **resolved);
    for (size_t i = 0; i < paths->count; i++)
        if (!resolve(option, paths->at[i], pool, &(*resolved)[i], error))
            return false;
    return true;
}

bool confinement_read(const struct settings *settings, struct pool *pool, struct sandbox_policy *policy,
                      struct error *error)
{
    *policy = (struct sandbox_policy){.readable_count = settings->sandbox_read.count,
                                      .writable_count = settings->sandbox_write.count,
                                      .variables = settings->sandbox_env.at,
                                      .variables_count = settings->sandbox_env.count};
    vec_each (name, &settings->sandbox_env)
        if (!**name || strchr(*name, '='))
            return error_set(error, EXIT_BAD_INPUT,
                             "--sandbox-env takes the name of a variable that the node has, not '%s'", *name);
    return resolve_all("--sandbox-read", &settings->sandbox_read, pool, &policy->readable, error) &&
           resolve_all("--sandbox-write", &settings->sandbox_write, pool, &policy->writable, error);
}

/* A key that came through a pipe has no place to hide. */
bool confinement_hide(const char *key_file, const char *state, struct pool *pool,
                      struct sandbox_policy *policy, struct error *error)
{
    struct error ignored;
    resolve("the key", key_file, pool, &policy->key_path, &ignored);
    return resolve("cannot find the state folder", state, pool, &policy->state_path, error);
}
