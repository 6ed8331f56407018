/* A node's state folder: chunks and notes with checksums, behind one thread that does the disk work.
 * It speaks the packets of proto/storage.h, and carries them out in order. */
#pragma once

#include "base/error.h"
#include "proto/packet.h"
#include "store/default_folders.h"

struct store;

/* Claims the folder, making it if need be. limit_bytes 0 means half of the disk's free space, counting what
 * the folder holds already as free. */
struct store *store_open(const struct folder_request *request, int64_t limit_bytes, struct error *error);
/* Finishes the notes that are queued, and drops the rest. */
void store_close(struct store *store);

const char *store_path(const struct store *store);
/* A default folder that has the request's job, but was in use; or NULL. */
const char *store_passed_over(const struct store *store);
/* Random at first, and the same for as long as the folder lasts. */
uint64_t store_identity(const struct store *store);

/* Takes references of its own. */
void store_send(struct store *store, const struct packet *packet);
/* Readable while store_receive has something. */
int store_fd(const struct store *store);
/* The packet is the caller's, to unref. */
bool store_receive(struct store *store, struct packet *packet);
