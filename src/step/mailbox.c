#include "step/mailbox.h"

struct letter {
    struct transfer transfer;
    struct buf *data;
    int64_t came_at;
};

void mailbox_free(struct mailbox *mailbox)
{
    vec_each (letter, &mailbox->letters)
        buf_unref(letter->data);
    vec_free(&mailbox->letters);
    *mailbox = (struct mailbox){0};
}

void mailbox_put(struct mailbox *mailbox, const struct transfer *transfer, struct buf *data, int64_t now)
{
    for (size_t i = 0; i < MAILBOX_PAST_ATTEMPTS; i++)
        if (mailbox->past[i] == transfer->attempt)
            return;
    vec_push(&mailbox->letters,
             (struct letter){.transfer = *transfer, .data = buf_ref(data), .came_at = now});
}

bool mailbox_take(struct mailbox *mailbox, const struct transfer *transfer, struct buf **data)
{
    for (size_t i = 0; i < mailbox->letters.count; i++) {
        const struct letter *letter = &mailbox->letters.at[i];
        if (letter->transfer.key == transfer->key && letter->transfer.attempt == transfer->attempt) {
            *data = letter->data;
            vec_remove(&mailbox->letters, i);
            return true;
        }
    }
    return false;
}

static void drop(struct mailbox *mailbox, size_t index)
{
    buf_unref(mailbox->letters.at[index].data);
    vec_remove(&mailbox->letters, index);
}

void mailbox_close(struct mailbox *mailbox, uint64_t attempt)
{
    mailbox->past[mailbox->past_count++ % MAILBOX_PAST_ATTEMPTS] = attempt;
    for (size_t i = mailbox->letters.count; i-- > 0;)
        if (mailbox->letters.at[i].transfer.attempt == attempt)
            drop(mailbox, i);
}

void mailbox_expire(struct mailbox *mailbox, uint64_t current, int64_t before)
{
    for (size_t i = mailbox->letters.count; i-- > 0;)
        if (mailbox->letters.at[i].transfer.attempt != current && mailbox->letters.at[i].came_at < before)
            drop(mailbox, i);
}
