/* Answers the page's requests, from what has been fetched already. */
#pragma once

#include "board.h"
#include "gate.h"
#include "gridtop/scan.h"
#include "net/http.h"

struct site {
    struct gate gate;
    struct sight sight;
    struct board *board;
};

/* An http_handler, for a site. */
struct http_answer routes_answer(void *site, struct MHD_Connection *connection, const char *path);
