/* Who may read the page. On loopback, whoever calls it by a loopback name: any other name may be a web
 * site's, which has pointed it at this machine. Elsewhere, whoever knows the token that begins each path. */
#pragma once

#include <stdbool.h>

enum { GATE_TOKEN_BYTES = 16 };

struct gate {
    char prefix[2 * GATE_TOKEN_BYTES + 2]; /* "/TOKEN"; empty on loopback */
};

struct gate gate_make(const char *numeric);
/* The path after the token; NULL if the caller is refused. `host` is the Host header, or NULL. */
const char *gate_admit(const struct gate *gate, const char *host, const char *path);
/* What to tell a caller that is refused. */
const char *gate_refusal(const struct gate *gate);
