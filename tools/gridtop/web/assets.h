/* The files of the folder `page`, as the build has put them into the program. */
#pragma once

struct asset {
    const char *name, *type, *text;
};

/* Ends with a zeroed one. */
extern const struct asset ASSETS[];
