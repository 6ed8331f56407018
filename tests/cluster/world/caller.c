#include "world/caller.h"

#include "model/fake_data.h"
#include "world/world.h"

#define RETRY_GAP_US (50 * MILLISECOND)

const char *caller_keep_address(const struct caller *caller, const char *address)
{
    return network_keep_address(&caller->world->network, address);
}

void caller_stop(struct caller *caller)
{
    caller->tag++;
    caller->asked_of = NULL;
}

static void wake(void *subject, int64_t tag)
{
    struct caller *caller = subject;
    if (caller->tag == (uint64_t)tag)
        caller->on_wake(caller);
}

void caller_sleep(struct caller *caller, int64_t delay_us, caller_step *on_wake)
{
    caller_stop(caller);
    caller->on_wake = on_wake;
    agenda_after(&caller->world->agenda, delay_us, wake, caller, (int64_t)caller->tag);
}

static void try_another_member(struct caller *caller)
{
    caller->root = world_any_address(caller->world);
}

static void on_silence(struct caller *caller)
{
    network_hang_up(&caller->world->network, &caller->host, caller->asked_of);
    if (caller->has_asked_root)
        try_another_member(caller);
    caller_stop(caller);
    caller->on_reply(caller, (struct reply){0});
}

static void ask(struct caller *caller, const char *address, enum message_type type, void *body,
                struct buf *bulk, reply_handler *on_reply)
{
    caller_sleep(caller, caller->world->timeout_us + SECOND, on_silence);
    caller->asked_of = address;
    caller->has_asked_root = type != MSG_GET && type != MSG_PUT;
    caller->on_reply = on_reply;
    *(uint64_t *)body = caller->tag; /* the first field of every request */
    struct packet packet = packet_make(type, body, bulk);
    network_send(&caller->world->network, &caller->host, address, &packet);
    packet_unref(&packet);
}

void caller_ask_root(struct caller *caller, enum message_type type, void *body, struct buf *bulk,
                     reply_handler *on_reply)
{
    ask(caller, caller->root, type, body, bulk, on_reply);
}

static void take_reply(struct caller *caller, struct reply reply)
{
    caller_stop(caller);
    if (reply.type == MSG_REDIRECT) {
        caller->root = caller_keep_address(caller, ((const struct redirect *)reply.body)->address);
        if (!caller->root)
            try_another_member(caller);
        reply = (struct reply){0};
    }
    caller->on_reply(caller, reply);
}

static void receive(struct host *host, const struct event *event)
{
    struct caller *caller = (struct caller *)host;
    if (event->kind == EVENT_DOWN) {
        if (caller->asked_of && !strcmp(event->address, relay_plain_address(caller->asked_of).text))
            on_silence(caller);
        return;
    }
    struct pool pool = {0};
    const uint64_t *tag = packet_open(event->packet, &pool); /* the first field of every answer */
    if (*tag == caller->tag)
        take_reply(caller, (struct reply){
                               .type = event->packet->header.type, .body = tag, .bulk = event->packet->bulk});
    pool_free(&pool);
}

void caller_init(struct caller *caller, struct world *world, const char *root)
{
    *caller = (struct caller){.host.receive = receive, .world = world, .root = root};
}

void caller_free(struct caller *caller)
{
    vec_free(&caller->transfer.places);
}

static void begin_transfer(struct caller *caller, uint64_t job_key, const struct blob *blob,
                           blob_handler *on_end)
{
    caller->transfer.array = blob_array(job_key, blob);
    caller->transfer.pieces = blob_pieces(blob);
    caller->transfer.bytes = blob->size;
    caller->transfer.places.count = 0;
    caller->transfer.on_end = on_end;
}

static void on_piece(struct caller *caller, struct reply reply);

static void get_piece(struct caller *caller)
{
    struct get get = {.array = caller->transfer.array, .block = caller->transfer.pieces.begin};
    vec_each (place, &caller->transfer.places) {
        if (range_length(caller->transfer.pieces) && range_has(place->blocks, get.block)) {
            /* A member that lacks one piece may have the only copy of the next. */
            place->blocks.begin = get.block + 1;
            ask(caller, place->address, MSG_GET, &get, NULL, on_piece);
            return;
        }
    }
    caller->transfer.on_end(caller, !range_length(caller->transfer.pieces));
}

static void on_piece(struct caller *caller, struct reply reply)
{
    const struct chunk *chunk = reply.type == MSG_CHUNK ? reply.body : NULL;
    struct range piece = {caller->transfer.pieces.begin, caller->transfer.pieces.begin + 1};
    if (chunk && range_has(chunk->blocks, piece.begin)) {
        if (!fake_data_is_piece(reply.bulk, caller->transfer.array, piece))
            world_fail(caller->world, "%s is given a wrong piece of a file", caller->host.name);
        caller->transfer.pieces.begin++;
    }
    get_piece(caller);
}

static void locate(struct caller *caller);

static void on_located(struct caller *caller, struct reply reply)
{
    if (reply.type != MSG_LOCATED) {
        caller_sleep(caller, RETRY_GAP_US, locate);
        return;
    }
    const struct located *located = reply.body;
    for (size_t i = 0; i < located->places_count; i++)
        vec_push(&caller->transfer.places,
                 (struct place){.address = caller_keep_address(caller, located->places[i].address),
                                .blocks = located->places[i].blocks});
    get_piece(caller);
}

static void locate(struct caller *caller)
{
    caller_ask_root(caller, MSG_LOCATE, &(struct locate){.array = caller->transfer.array}, NULL, on_located);
}

void caller_get_blob(struct caller *caller, uint64_t job_key, const struct blob *blob, blob_handler *on_end)
{
    begin_transfer(caller, job_key, blob, on_end);
    locate(caller);
}

static void on_stored(struct caller *caller, struct reply reply);

static void put_piece(struct caller *caller)
{
    int64_t piece = caller->transfer.pieces.begin++;
    struct put put = {.array = caller->transfer.array, .blocks = {piece, piece + 1}};
    struct buf *data = fake_data_new(
        (struct data_label){.series = put.array.series, .step = put.array.step, .blocks = put.blocks},
        min64(caller->transfer.bytes - piece * BLOB_PIECE_BYTES, BLOB_PIECE_BYTES));
    ask(caller, caller->transfer.target, MSG_PUT, &put, data, on_stored);
    buf_unref(data);
}

static void on_stored(struct caller *caller, struct reply reply)
{
    bool ok = reply.type == MSG_STORED && ((const struct stored *)reply.body)->ok;
    if (ok && range_length(caller->transfer.pieces))
        put_piece(caller);
    else
        caller->transfer.on_end(caller, ok);
}

void caller_put_blob(struct caller *caller, const char *address, uint64_t job_key, const struct blob *blob,
                     blob_handler *on_end)
{
    begin_transfer(caller, job_key, blob, on_end);
    caller->transfer.target = address;
    put_piece(caller);
}
