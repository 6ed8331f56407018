#include "gridtop/web.h"

#include "cli/console.h"
#include "client/tool.h"
#include "routes.h"

#include <errno.h>
#include <poll.h>

enum {
    WEB_DEFAULT_PORT = 8470,
    MOST_CALLERS = 128, /* a browser opens six at once */
};

static struct http *listen_at(const char *listen, struct address *address, struct error *error)
{
    struct address answers[ADDRESS_MAX_ANSWERS];
    if (!address_resolve(listen, WEB_DEFAULT_PORT, answers, error)) {
        error_format_prefix(error, "--web");
        error->code = EXIT_BAD_INPUT;
        return NULL;
    }
    struct http *http = http_open(answers[0].text, MOST_CALLERS);
    if (http)
        *address = address_with_port(answers[0].text, http_port(http));
    else
        error_format(error, EXIT_BAD_INPUT, "cannot serve the page on %s: %s; give --web another address",
                     answers[0].text, strerror(errno));
    return http;
}

static void print_url(struct address address, const struct gate *gate)
{
    if (address_is_wildcard(address.text))
        address = address_with_port(address_local(NULL).text, address_port(address.text));
    printf("http://%s%s/\n", address.text, gate->prefix);
    fflush(stdout);
}

static void take_news(struct scan *scan, struct site *site)
{
    bool had_trouble = *site->sight.trouble;
    scan_take(scan, &site->sight);
    board_learn(site->board, site->sight.member);
    if (*site->sight.trouble && !had_trouble)
        console_say("%s; still trying", site->sight.trouble);
    else if (had_trouble && !*site->sight.trouble)
        console_say("the grid answers at %s", site->sight.member.text);
}

static void serve(struct http *http, struct scan *scan, struct site *site, int interrupt_fd)
{
    struct pollfd waits[] = {{interrupt_fd, POLLIN}, {scan_fd(scan), POLLIN}, {http_fd(http), POLLIN}};
    while (!waits[0].revents) {
        if (waits[1].revents)
            take_news(scan, site);
        if (waits[2].revents)
            http_serve(http, routes_answer, site);
        poll(waits, COUNT_OF(waits), -1);
    }
}

bool web_run(const char *grid, const char *key_file, const char *listen, struct error *error)
{
    int interrupt_fd = tool_interrupt_fd();
    struct address address;
    struct http *http = listen_at(listen, &address, error);
    struct scan *scan = http ? scan_start_status(grid, key_file, error) : NULL;
    struct site site = {.board = scan ? board_start(grid, key_file, error) : NULL};
    if (site.board) {
        site.gate = gate_make(address.text);
        print_url(address, &site.gate);
        serve(http, scan, &site, interrupt_fd);
        error_format(error, EXIT_INTERRUPTED, "interrupted");
    }
    http_close(http);
    board_stop(site.board);
    scan_stop(scan);
    sight_free(&site.sight);
    return false;
}
