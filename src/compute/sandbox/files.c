/* Which files a worker or a command may use. glibc has no wrappers for Landlock. */
#include "os/files.h"
#include "compute/sandbox/sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Landlock's versions 2 and 3, which the headers at build time may not know. */
#define RIGHT_REFER ((uint64_t)1 << 13)
#define RIGHT_TRUNCATE ((uint64_t)1 << 14)
/* From version 6. */
#define SCOPE_SIGNALS ((uint64_t)1 << 1)

#define RIGHTS_OF_VERSION_1 (RIGHT_REFER - 1)
#define READING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define RUNNING (READING | LANDLOCK_ACCESS_FS_EXECUTE)
#define UPDATING (READING | LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE)
#define OWNING                                                                            \
    (UPDATING | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_DIR | RIGHT_REFER | \
     LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR)
#define WORKING                                                                      \
    (OWNING | RUNNING | LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_MAKE_FIFO | \
     LANDLOCK_ACCESS_FS_MAKE_SOCK)
#define FOR_FILES ((RUNNING | UPDATING) & ~LANDLOCK_ACCESS_FS_READ_DIR)

static const struct {
    const char *pattern;
    uint64_t rights;
} SYSTEM_PATHS[] = {
    /* Drivers, their libraries, and the linker that PoCL runs. */
    {"/{usr,bin,lib,lib32,lib64,opt,nix/store,gnu/store,run/opengl-driver}", RUNNING},
    {"/etc/{OpenCL,ld.so.cache,localtime,os-release}", READING},
    /* Of the processes, only its own: others' command lines may be other users' tasks. */
    {"/{proc/[a-z]*,sys}", READING},
    {"/dev/{null,zero,random,urandom}", UPDATING},
};

#define GPU_FILES "/dev/{nvidia*,dri,kfd,dxg,accel}"

/* What common programs read of /etc. The rest may hold the site's secrets. */
#define COMMAND_SETTINGS                                                                             \
    "/etc/{passwd,group,nsswitch.conf,hosts,timezone,locale.alias,mime.types,magic,fonts,papersize," \
    "ssl/openssl.cnf,python3*,matplotlibrc,perl,R,java*,texmf,ImageMagick*}"

/* What a driver needs of its prefix. That may be a home folder, so the rest stays hidden. */
static const char *const PREFIX_FOLDERS[] = {"lib", "lib64", "bin", "share/pocl", "etc/OpenCL"};

static const char *const PATH_VARIABLES[] = {SANDBOX_DRIVER_VARIABLES, "LD_LIBRARY_PATH",
                                             "GRID_SANDBOX_READ"};

struct rules {
    int fd;
    uint64_t known_rights;
    const char *hidden[2];
};

/* Older kernels take the longer struct as long as what they do not know is zero. */
struct ruleset_attributes {
    uint64_t handled_access_fs, handled_access_net, scoped;
};

static void grant_whole(const struct rules *rules, const char *path, uint64_t rights)
{
    struct stat status;
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd >= 0 && !fstat(fd, &status)) {
        struct landlock_path_beneath_attr rule = {.allowed_access =
                                                      rights & rules->known_rights &
                                                      (S_ISDIR(status.st_mode) ? UINT64_MAX : FOR_FILES),
                                                  .parent_fd = fd};
        syscall(SYS_landlock_add_rule, rules->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    }
    /* A rule follows an inode, and /proc makes a new one for a folder that nobody holds open. */
    if (!text_after(path, "/proc/"))
        files_close(fd);
}

static void grant(const struct rules *rules, const char *path, uint64_t rights);

static void grant_each_entry(const struct rules *rules, const char *path, uint64_t rights)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_type == DT_LNK || !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        char *inner = mem_format("%s/%s", path, entry->d_name);
        grant(rules, inner, rights);
        free(inner);
    }
    closedir(folder);
}

static bool is_within(const char *path, const char *folder)
{
    const char *rest = *folder ? text_after(path, folder) : NULL;
    return rest && *path && (!*rest || *rest == '/' || !strcmp(folder, "/"));
}

/* Landlock can only allow, so a folder with something hidden in it is granted piece by piece, around that. */
static void grant(const struct rules *rules, const char *path, uint64_t rights)
{
    char *real = realpath(path, NULL);
    if (!real)
        return;
    bool is_hidden = false, leads_to_hidden = false;
    for (size_t i = 0; i < COUNT_OF(rules->hidden); i++) {
        is_hidden |= is_within(real, rules->hidden[i]);
        leads_to_hidden |= is_within(rules->hidden[i], real);
    }
    if (!is_hidden)
        (leads_to_hidden ? grant_each_entry : grant_whole)(rules, real, rights);
    free(real);
}

/* These lie in the state folder. */
static void grant_own(const struct rules *rules, const char *path, uint64_t rights)
{
    struct rules inside = {
        .fd = rules->fd, .known_rights = rules->known_rights, .hidden = {rules->hidden[0], ""}};
    grant(&inside, path, rights);
}

static void grant_matches(const struct rules *rules, const char *pattern, uint64_t rights)
{
    glob_t matches = {0};
    glob(pattern, GLOB_BRACE, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        grant(rules, matches.gl_pathv[i], rights);
    globfree(&matches);
}

static void grant_listed(const struct rules *rules, const char *list)
{
    char *copy = mem_text(list ? list : ""), *rest = copy;
    for (const char *path; (path = strsep(&rest, ":"));)
        if (*path == '/')
            grant(rules, path, RUNNING);
    free(copy);
}

static void grant_prefixes(const struct rules *rules)
{
    struct pool pool = {0};
    sandbox_paths prefixes = sandbox_find_prefixes(&pool);
    vec_each (prefix, &prefixes)
        for (size_t i = 0; i < COUNT_OF(PREFIX_FOLDERS); i++)
            grant(rules, pool_format(&pool, "%s/%s", *prefix, PREFIX_FOLDERS[i]), RUNNING);
    vec_free(&prefixes);
    pool_free(&pool);
}

static long landlock_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

bool sandbox_scopes_signals(void)
{
    return landlock_version() >= 6;
}

/* With the system's paths granted. */
static bool open_rules(struct rules *rules, const struct sandbox_policy *policy, uint64_t scopes)
{
    long version = landlock_version();
    struct ruleset_attributes handled = {.handled_access_fs = RIGHTS_OF_VERSION_1 |
                                                              (version >= 2 ? RIGHT_REFER : 0) |
                                                              (version >= 3 ? RIGHT_TRUNCATE : 0),
                                         .scoped = scopes};
    *rules = (struct rules){.fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                            .known_rights = handled.handled_access_fs,
                            .hidden = {policy->key_path, policy->state_path}};
    if (rules->fd < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(SYSTEM_PATHS); i++)
        grant_matches(rules, SYSTEM_PATHS[i].pattern, SYSTEM_PATHS[i].rights);
    for (size_t i = 0; i < COUNT_OF(PATH_VARIABLES); i++)
        grant_listed(rules, getenv(PATH_VARIABLES[i]));
    grant_prefixes(rules);
    return true;
}

static bool enforce(const struct rules *rules)
{
    bool ok = !syscall(SYS_landlock_restrict_self, rules->fd, 0);
    files_close(rules->fd);
    return ok;
}

bool sandbox_confine_files(const char *cache, const struct sandbox_policy *policy)
{
    struct rules rules;
    if (!open_rules(&rules, policy, 0))
        return false;
    grant_matches(&rules, GPU_FILES, UPDATING);
    grant(&rules, "/proc/self/task", UPDATING); /* drivers name their threads there */
    grant_own(&rules, cache, OWNING);
    return enforce(&rules);
}

bool sandbox_confine_command_files(const char *const *own, bool has_gpus, const struct sandbox_policy *policy)
{
    struct rules rules;
    if (!open_rules(&rules, policy, sandbox_scopes_signals() ? SCOPE_SIGNALS : 0))
        return false;
    if (has_gpus)
        grant_matches(&rules, GPU_FILES, UPDATING);
    grant(&rules, "/sbin", RUNNING);
    grant(&rules, "/proc", READING); /* no rule can name the /proc/self of processes yet to come */
    grant_matches(&rules, COMMAND_SETTINGS, READING);
    for (size_t i = 0; i < policy->readable_count; i++)
        grant(&rules, policy->readable[i], RUNNING);
    for (size_t i = 0; i < policy->writable_count; i++)
        grant(&rules, policy->writable[i], WORKING);
    for (; *own; own++)
        grant_own(&rules, *own, WORKING);
    return enforce(&rules);
}
