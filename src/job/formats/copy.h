/* The plain copy of an array that cannot be read in place. Boxes are read in any order and some of them
 * twice, which would decompress the same data again and again. The copy has no name, so it goes with the
 * program. */
#pragma once

#include "job/formats/array.h"

/* -1 after a failure. */
int copy_create(struct error *error);
bool copy_check_room(int fd, int64_t bytes, struct error *error);
bool copy_write(int fd, const char *data, int64_t bytes, int64_t offset, struct error *error);

/* Gives the box's values in C order. */
typedef bool tile_reader(const void *variable, const int64_t *low, const int64_t *counts, void *out,
                         struct error *error);
/* Copies the array in tiles of whole chunks, so that each chunk is read once. `chunk` is NULL if it has none.
 */
bool copy_tiles(int fd, const struct npy_header *header, const int64_t *chunk, tile_reader *read_tile,
                const void *variable, struct error *error);
