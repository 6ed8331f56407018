/* Where OpenCL is installed. No driver may be loaded before the sandbox, so this reads the files that the
 * loader will read. */
#include "compute/sandbox/sandbox.h"
#include "os/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>

/* A library lies in PREFIX/lib or PREFIX/lib64, or in a folder within that. */
static void add_prefix_of(sandbox_paths *prefixes, const char *library, struct pool *pool)
{
    char real[PATH_MAX];
    if (*library != '/' || !realpath(library, real))
        return;
    for (char *slash; (slash = strrchr(real, '/'));) {
        bool is_lib = !strcmp(slash, "/lib") || !strcmp(slash, "/lib64");
        *slash = '\0';
        if (is_lib) {
            vec_push(prefixes, pool_text(pool, real));
            return;
        }
    }
}

static char *copy_variable(const char *name, struct pool *pool)
{
    const char *value = getenv(name);
    return pool_text(pool, value ? value : "");
}

/* By its path, or by a name for the dynamic linker to look up. */
static void add_driver(sandbox_paths *prefixes, const char *driver, struct pool *pool)
{
    add_prefix_of(prefixes, driver, pool);
    if (!*driver || strchr(driver, '/'))
        return;
    for (char *rest = copy_variable("LD_LIBRARY_PATH", pool), *folder; (folder = strsep(&rest, ":"));)
        add_prefix_of(prefixes, pool_format(pool, "%s/%s", folder, driver), pool);
}

static void read_icd(sandbox_paths *prefixes, const char *path, struct pool *pool)
{
    char library[PATH_MAX] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    files_read(fd, library, sizeof library - 1);
    files_close(fd);
    library[strcspn(library, "\r\n")] = '\0';
    add_driver(prefixes, library, pool);
}

static void read_vendors(sandbox_paths *prefixes, const char *folder, struct pool *pool)
{
    glob_t matches = {0};
    glob(pool_format(pool, "%s/*.icd", folder), 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        read_icd(prefixes, matches.gl_pathv[i], pool);
    globfree(&matches);
}

/* Each entry may be a library, an .icd file or a folder of those. */
static void follow_variable(sandbox_paths *prefixes, const char *name, struct pool *pool)
{
    for (char *rest = copy_variable(name, pool), *entry; (entry = strsep(&rest, ":"));) {
        if (!fnmatch("*.so", entry, 0) || !fnmatch("*.so.[0-9]*", entry, 0))
            add_driver(prefixes, entry, pool);
        else if (!fnmatch("/*.icd", entry, 0))
            read_icd(prefixes, entry, pool);
        else if (*entry == '/')
            read_vendors(prefixes, entry, pool);
    }
}

sandbox_paths sandbox_find_prefixes(struct pool *pool)
{
    sandbox_paths prefixes = {0};
    Dl_info loader;
    if (dladdr(dlsym(RTLD_DEFAULT, "clGetPlatformIDs"), &loader))
        add_prefix_of(&prefixes, loader.dli_fname, pool);
    /* A loader may have been built to look under its own prefix. */
    if (prefixes.count)
        read_vendors(&prefixes, pool_format(pool, "%s/etc/OpenCL/vendors", prefixes.at[0]), pool);
    read_vendors(&prefixes, "/etc/OpenCL/vendors", pool);
    const char *variables[] = {SANDBOX_DRIVER_VARIABLES};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        follow_variable(&prefixes, variables[i], pool);
    return prefixes;
}
