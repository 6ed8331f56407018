/* Packets from a key holder, to a root or to a node that joins.
 *
 * The first byte is odd for a node that joins. Then come packets: the type, the sender (0 for a client), the
 * lengths of the body and the bulk in two bytes each, and those two. Type 0 lets a tenth of a second pass for
 * each unit of the sender. After an introduction, packets come with the newest key that the member knows. */
#include "fuzz.h"

#include "rig.h"

/* Nobody could guess the ids that a member draws, so in a body these small ones stand for them. */
enum alias { ALIAS_SELF = 100, ALIAS_RUN, ALIAS_SPEC, ALIAS_ATTEMPT, ALIAS_END };

enum { PREFIX_BYTES = 6 };

static void resolve(const struct codec *codec, uint8_t *record, const uint64_t *meanings)
{
    for (const struct codec_field *field = codec->fields(); field->key; field++) {
        void *value = record + field->offset;
        uint64_t *id = value;
        struct {
            uint8_t *items;
            size_t count;
        } *list = value;
        if (field->kind == CODEC_ID && *id >= ALIAS_SELF && *id < ALIAS_END)
            *id = meanings[*id];
        if (field->kind == CODEC_ONE)
            resolve(field->type, value, meanings);
        for (size_t i = 0; field->kind == CODEC_LIST && i < list->count; i++)
            resolve(field->type, list->items + i * field->type->size, meanings);
    }
}

static const struct codec *codec_of(int64_t type)
{
#define MESSAGE_CODEC(number, name, body) [number] = &body##_codec,
    static const struct codec *const codecs[UINT8_MAX + 1] = {MESSAGES(MESSAGE_CODEC)};
    return codecs[type];
}

static void resolve_aliases(const struct rig *rig, struct packet *packet, uint64_t *meanings)
{
    struct pool pool = {0};
    struct error error;
    struct spec *spec = packet->bulk ? spec_decode(packet->bulk, &error) : NULL;
    const struct jobs *jobs = &rig->member->runtime.jobs;
    meanings[ALIAS_SELF] = rig->member->tree.peers.id;
    meanings[ALIAS_RUN] = jobs->all.count ? (*vec_last(&jobs->all))->record->job_key : 1;
    meanings[ALIAS_ATTEMPT] = rig->attempt;
    if (spec)
        meanings[ALIAS_SPEC] = spec->hash;
    void *body = packet_open(packet, &pool);
    if (body) {
        resolve(codec_of(packet->header.type), body, meanings);
        buf_unref(packet->body);
        packet->body = codec_encode(codec_of(packet->header.type), body);
    }
    spec_unref(spec);
    pool_free(&pool);
}

static struct buf *take(struct bytes *rest, const uint8_t *length_bytes)
{
    size_t length = (size_t)min64(length_bytes[0] | length_bytes[1] << 8, (int64_t)rest->size);
    struct buf *taken = length ? buf_copy(rest->data, length) : NULL;
    *rest = (struct bytes){rest->data + length, rest->size - length};
    return taken;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct rig rig = rig_make(data[0] % 2);
    uint64_t meanings[ALIAS_END] = {0};
    rig_open_store(&rig);
    for (struct bytes rest = {data + 1, size - 1}; rest.size >= PREFIX_BYTES;) {
        const uint8_t *prefix = rest.data;
        const struct graph *graph = rig.member->tree.peers.graph;
        rest = (struct bytes){rest.data + PREFIX_BYTES, rest.size - PREFIX_BYTES};
        if (!prefix[0]) {
            rig_wait(&rig, prefix[1] * (SECOND / 10));
            continue;
        }
        struct packet packet = {{prefix[0], prefix[1], .epoch = graph ? graph->epoch : 0}};
        packet.body = take(&rest, prefix + 2);
        packet.bulk = take(&rest, prefix + 4);
        resolve_aliases(&rig, &packet, meanings);
        rig_give(&rig, EVENT_PACKET, packet);
        if (prefix[0] == MSG_INTRODUCE)
            vec_each (entry, &rig.member->keys.ring.entries)
                rig.key = (*entry)->terms.revokes ? rig.key : key_id_of((*entry)->terms.curve_public.data);
    }
    member_free(rig.member);
    return 0;
}
