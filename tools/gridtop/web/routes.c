#include "routes.h"

#include "assets.h"
#include "cli/describe.h"
#include "cli/options.h"
#include "overview.h"

#include <inttypes.h>

#define JSON_TYPE "application/json"

static const char *const HEADERS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
     "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "private, no-cache"},
};

/* Spares the reader a body that it has. */
static struct http_answer answer_text(struct MHD_Connection *connection, const char *type, const char *text)
{
    char tag[24];
    snprintf(tag, sizeof tag, "\"%" PRIx64 "\"", hash_text(text));
    const char *known =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_IF_NONE_MATCH);
    bool is_known = known && strcmp(known, tag) == 0;
    struct http_answer answer =
        http_answer(is_known ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, type, text, strlen(text));
    MHD_add_response_header(answer.response, MHD_HTTP_HEADER_ETAG, tag);
    return answer;
}

static struct http_answer answer_status(const struct site *site, struct MHD_Connection *connection)
{
    json_t *json = overview_json(&site->sight);
    char *text = json_dumps(json, JSON_COMPACT | DESCRIBE_JSON_DIGITS);
    struct http_answer answer = answer_text(connection, JSON_TYPE, text);
    free(text);
    json_decref(json);
    return answer;
}

/* 0 unless it names a simulation that the grid has. */
static uint64_t job_key_of(const struct model *model, const char *text)
{
    char *end = NULL;
    uint64_t key = text ? strtoull(text, &end, 16) : 0;
    for (size_t i = 0; key && !*end && model && i < model->status->jobs_count; i++) {
        const struct job_record *record = &model->status->jobs[i].record;
        if (record->job_key == key && !record->is_flow && record->state != JOB_FORGOTTEN)
            return key;
    }
    return 0;
}

static struct http_answer answer_panel(const struct site *site, struct MHD_Connection *connection,
                                       bool is_slice)
{
    const char *job = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "job");
    const char *field = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "field");
    struct topic topic = {.job_key = job_key_of(site->sight.model, job),
                          .field = is_slice ? 0 : PANEL_CURVES};
    struct error error;
    if (!topic.job_key)
        return http_text(MHD_HTTP_NOT_FOUND, "There is no such simulation.\n");
    if (is_slice && field &&
        !options_parse_integer("field", field, 0, JOB_MAX_COMPONENTS, &topic.field, &error))
        return http_text(MHD_HTTP_BAD_REQUEST, "The field must be the number of one of the job's fields.\n");
    char *json = board_read(site->board, topic);
    struct http_answer answer = answer_text(connection, JSON_TYPE, json ? json : "null");
    free(json);
    return answer;
}

/* The page's links are relative, so its own address must end in a slash. */
static struct http_answer redirect_to_page(const struct gate *gate)
{
    struct http_answer answer = http_text(MHD_HTTP_FOUND, "");
    char *location = mem_format("%s/", gate->prefix);
    MHD_add_response_header(answer.response, MHD_HTTP_HEADER_LOCATION, location);
    free(location);
    return answer;
}

static struct http_answer route(const struct site *site, struct MHD_Connection *connection, const char *path)
{
    if (!*path)
        return redirect_to_page(&site->gate);
    if (strcmp(path, "/status.json") == 0)
        return answer_status(site, connection);
    if (strcmp(path, "/slice.json") == 0 || strcmp(path, "/curves.json") == 0)
        return answer_panel(site, connection, strcmp(path, "/slice.json") == 0);
    for (const struct asset *asset = ASSETS; *path == '/' && asset->name; asset++)
        if (strcmp(path[1] ? path + 1 : "index.html", asset->name) == 0)
            return answer_text(connection, asset->type, asset->text);
    return http_text(MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

struct http_answer routes_answer(void *site, struct MHD_Connection *connection, const char *path)
{
    const struct gate *gate = &((const struct site *)site)->gate;
    const char *rest = gate_admit(
        gate, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST), path);
    struct http_answer answer =
        rest ? route(site, connection, rest) : http_text(MHD_HTTP_FORBIDDEN, gate_refusal(gate));
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        MHD_add_response_header(answer.response, HEADERS[i][0], HEADERS[i][1]);
    return answer;
}
