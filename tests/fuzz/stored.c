/* What a state folder may hold: a file with its header, and inside it any of the notes that a node starts
 * from. */
#include "fuzz.h"

#include "rig.h"
#include "store/file_header.h"

enum { SECONDS_AWAKE = 4 }; /* enough to give up on its old grid, and found one */

static void check_file_header(const uint8_t *data, size_t size)
{
    struct fuzz_file input = fuzz_file_make(data, size);
    struct buf *content = NULL;
    if (file_header_read(input.fd, "note-graph", (int64_t)size, &content) == FILE_HEADER_SOUND)
        assert(buf_size(content) == size - FILE_HEADER_BYTES);
    close(input.fd);
    buf_unref(content);
}

/* No fuzzer finds a header's hashes, so the content is tried whatever the header says. */
static void start_from(struct buf *content)
{
    static const char *const names[] = {"graph", "habits", "ledger", "keys", "job-1", "spec-1", "history-1"};
    struct rig rig = rig_make(false);
    struct pool pool = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        rig_give(&rig, EVENT_STORE, packet_make(MSG_NOTE, &(struct note){.name = names[i]}, content));
    rig_open_store(&rig);
    for (int i = 0; i < SECONDS_AWAKE; i++)
        rig_wait(&rig, SECOND);
    assert(member_status(rig.member, &pool));
    pool_free(&pool);
    member_free(rig.member);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_file_header(data, size);
    if (size <= FILE_HEADER_BYTES)
        return 0;
    struct buf *content = buf_copy(data + FILE_HEADER_BYTES, size - FILE_HEADER_BYTES);
    start_from(content);
    buf_unref(content);
    return 0;
}
