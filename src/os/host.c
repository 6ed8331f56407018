#include "os/host.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define BUILT_IN_ADDRESS "0" /* of addr_assign_type */

CODEC_DEFINE(host, HOST_FIELDS);

/* Empty if it cannot be read. */
static const char *first_line(const char *folder, const char *name, struct pool *pool)
{
    char line[LINE_MAX];
    FILE *file = fopen(pool_format(pool, "%s/%s", folder, name), "re");
    bool has_line = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    return has_line ? pool_format(pool, "%.*s", (int)strcspn(line, "\n"), line) : "";
}

/* Bridges, tunnels and the links of containers come and go. They have no `device`. */
static const char *lowest_card(const char *root, struct pool *pool)
{
    const char *lowest = "";
    glob_t links = {0};
    glob(pool_format(pool, "%s/sys/class/net/*", root), 0, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        const char *link = links.gl_pathv[i], *address = first_line(link, "address", pool);
        bool is_card = !access(pool_format(pool, "%s/device", link), F_OK) &&
                       !strcmp(first_line(link, "addr_assign_type", pool), BUILT_IN_ADDRESS);
        if (is_card && *address && (!*lowest || strcmp(address, lowest) < 0))
            lowest = address;
    }
    globfree(&links);
    return lowest;
}

struct host host_identify(const char *root, struct pool *pool)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return (struct host){.name = pool_text(pool, name),
                         .machine_id = first_line(root, "etc/machine-id", pool),
                         .card = lowest_card(root, pool),
                         .boot_id = first_line(root, "proc/sys/kernel/random/boot_id", pool)};
}

int host_differences(const struct host *a, const struct host *b)
{
    return (strcmp(a->name, b->name) != 0) + (strcmp(a->machine_id, b->machine_id) != 0) +
           (strcmp(a->card, b->card) != 0);
}
