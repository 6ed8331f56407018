#include "net/directory.h"

#include "base/random.h"

#include <assert.h>

enum { MOST_ENTRIES = 2 * GRID_MAX_NODES };

static void drop_oldest(struct net_directory *directory)
{
    struct directory_entry *entry = directory->entries.at[0];
    map_remove(&directory->by_address, hash_text(entry->address.text));
    vec_shift(&directory->entries, 1);
    free(entry->interfaces);
    free(entry);
}

void directory_free(struct net_directory *directory)
{
    while (directory->entries.count)
        drop_oldest(directory);
    vec_free(&directory->entries);
    map_free(&directory->by_address);
    pool_free(&directory->pool);
}

struct directory_entry *directory_find(const struct net_directory *directory, const char *address)
{
    struct directory_entry *entry = map_get(&directory->by_address, hash_text(address));
    return entry && (entry->interfaces_count || *entry->met_at.text) ? entry : NULL;
}

bool directory_lists(const struct net_directory *directory, const char *address, const char *endpoint)
{
    const struct directory_entry *entry = directory_find(directory, address);
    for (size_t i = 0; entry && i < entry->interfaces_count; i++)
        if (!strcmp(entry->interfaces[i].text, endpoint))
            return true;
    return !strcmp(address, endpoint) || (entry && !strcmp(entry->met_at.text, endpoint));
}

bool directory_has_changed(const struct net_directory *directory, const char *address, uint64_t revision)
{
    const struct directory_entry *entry = map_get(&directory->by_address, hash_text(address));
    return entry && entry->revision > revision;
}

/* NULL if the address is not numeric. */
static struct directory_entry *enter(struct net_directory *directory, const char *address)
{
    struct directory_entry *entry = map_get(&directory->by_address, hash_text(address));
    if (entry || !address_is_numeric(address))
        return entry;
    if (directory->entries.count == MOST_ENTRIES)
        drop_oldest(directory);
    entry = mem_zeroed(1, sizeof *entry);
    entry->address = address_of(address);
    vec_push(&directory->entries, entry);
    map_put(&directory->by_address, hash_text(address), entry);
    assert(directory->entries.count == directory->by_address.count);
    return entry;
}

static bool has_other_interface(const struct listing *listing)
{
    for (size_t i = 0; i < listing->interfaces_count; i++)
        if (strcmp(listing->interfaces[i], listing->address) != 0)
            return true;
    return false;
}

static void learn(struct net_directory *directory, const struct listing *listing)
{
    struct address others[ADDRESS_MAX_INTERFACES];
    size_t count = 0;
    for (size_t i = 0; i < listing->interfaces_count && count < COUNT_OF(others); i++)
        if (strcmp(listing->interfaces[i], listing->address) != 0)
            others[count++] = address_of(listing->interfaces[i]);
    struct directory_entry *entry =
        count ? enter(directory, listing->address) : directory_find(directory, listing->address);
    if (!entry)
        return;
    bool is_known = count == entry->interfaces_count;
    for (size_t i = 0; is_known && i < count; i++)
        is_known = !strcmp(others[i].text, entry->interfaces[i].text);
    if (is_known)
        return;
    free(entry->interfaces);
    entry->interfaces =
        count ? memcpy(mem_zeroed(count, sizeof *others), others, count * sizeof *others) : NULL;
    entry->interfaces_count = count;
    entry->revision = ++directory->revision;
}

void directory_publish(struct net_directory *directory, const struct node *self, const struct node *nodes,
                       size_t count)
{
    struct listing own = node_listing(self);
    pool_free(&directory->pool);
    directory->own = *(struct listing *)codec_clone(&listing_codec, &own, &directory->pool);
    struct directory all = {.listings = pool_alloc(&directory->pool, count, sizeof *all.listings)};
    for (size_t i = 0; i < count; i++) {
        struct listing listing = node_listing(&nodes[i]);
        learn(directory, &listing);
        if (has_other_interface(&listing))
            all.listings[all.listings_count++] =
                *(struct listing *)codec_clone(&listing_codec, &listing, &directory->pool);
    }
    all.edition = codec_hash(&directory_codec, &all);
    all.address = directory->own.address;
    directory->published = all;
}

struct packet directory_make_who(const struct net_directory *directory, bool wants_listings)
{
    struct who who = {
        .caller = directory->own, .wants_listings = wants_listings, .edition = directory->edition};
    return packet_make(MSG_WHO, &who, NULL);
}

bool directory_answer_who(struct net_directory *directory, const struct packet *packet, bool is_from_node,
                          struct packet *reply)
{
    struct pool pool = {0};
    const struct who *who = packet_open(packet, &pool);
    if (who) {
        struct directory answer = directory->published;
        if (!who->wants_listings || who->edition == answer.edition)
            answer = (struct directory){.address = answer.address};
        *reply = packet_make(MSG_DIRECTORY, &answer, NULL);
        if (is_from_node)
            learn(directory, &who->caller);
    }
    pool_free(&pool);
    return who != NULL;
}

void directory_on_answer(struct net_directory *directory, const char *address, struct address endpoint,
                         const struct directory *answer)
{
    for (size_t i = 0; i < answer->listings_count && i < GRID_MAX_NODES; i++)
        learn(directory, &answer->listings[i]);
    if (answer->edition)
        directory->edition = answer->edition;
    bool is_new_way = !directory_lists(directory, answer->address, endpoint.text);
    /* An interface that the caller named is worth remembering too, as it is tried first. */
    bool was_named = strcmp(address, answer->address) != 0;
    struct directory_entry *entry = was_named ? enter(directory, answer->address) : NULL;
    if (!entry)
        return;
    entry->met_at = endpoint;
    if (is_new_way)
        entry->revision = ++directory->revision;
}
