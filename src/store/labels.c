#include "store/labels.h"

#include "base/random.h"
#include "store/file_header.h"
#include "store/identity.h"

#include <dirent.h>

#define JOB_NOTE_PREFIX "note-job-"

/* A job's record, as the releases without leases stored it. Its origin is the identity of the folder from
 * which a `gridnode JOB` submitted it. */
#define OLD_RECORD_FIELDS(X) \
    X(2, ID, identity)       \
    X(7, TEXT, name)         \
    X(60, ID, origin)
CODEC_STRUCT(old_record, OLD_RECORD_FIELDS);
CODEC_DEFINE(old_record, OLD_RECORD_FIELDS);

uint64_t label_of(enum label_kind kind, uint64_t value)
{
    return hash_pair(kind, value);
}

size_t labels_find(const uint64_t *labels, size_t count, uint64_t label)
{
    size_t place = 0;
    while (place < count && labels[place] != label)
        place++;
    return place;
}

/* Returns whether the job was submitted from this folder. */
static bool label_job(int files, const char *note, uint64_t identity, label_list *labels)
{
    struct pool pool = {0};
    struct buf *content;
    const struct old_record *record =
        file_header_read_file(files, note, &content) == FILE_HEADER_SOUND
            ? codec_decode(&old_record_codec, content->data, content->size, &pool)
            : NULL;
    bool is_own = record && record->origin && record->origin == identity;
    if (is_own)
        vec_insert(labels, 0, label_of(LABEL_JOB, record->identity));
    if (record)
        vec_push(labels, label_of(LABEL_OLD_JOB_NAME, hash_text(record->name)));
    buf_unref(content);
    pool_free(&pool);
    return is_own;
}

void labels_guess(const char *folder, label_list *labels)
{
    char *path = mem_format("%s/store", folder);
    DIR *files = opendir(path);
    free(path);
    if (!files)
        return;
    uint64_t identity = identity_read(dirfd(files)).value;
    bool has_own_job = false;
    for (const struct dirent *entry; (entry = readdir(files));)
        if (text_after(entry->d_name, JOB_NOTE_PREFIX))
            has_own_job |= label_job(dirfd(files), entry->d_name, identity, labels);
    vec_insert(labels, 0, label_of(LABEL_OLD_FOLDER, 0));
    if (!has_own_job)
        vec_insert(labels, 0, label_of(LABEL_OLD_SERVER, 0));
    closedir(files);
}
