#include "step/mailbox.h"

struct mailbox_item {
    struct transfer transfer;
    struct buf *data;
    int64_t came_at;
};

void mailbox_free(struct mailbox *mailbox)
{
    vec_each (item, &mailbox->items)
        buf_unref(item->data);
    vec_free(&mailbox->items);
    *mailbox = (struct mailbox){0};
}

void mailbox_put(struct mailbox *mailbox, const struct transfer *transfer, struct buf *data, int64_t now)
{
    for (size_t i = 0; i < MAILBOX_PAST_ATTEMPTS; i++)
        if (mailbox->past[i] == transfer->attempt)
            return;
    vec_push(&mailbox->items,
             (struct mailbox_item){.transfer = *transfer, .data = buf_ref(data), .came_at = now});
}

bool mailbox_take(struct mailbox *mailbox, const struct transfer *transfer, struct buf **data)
{
    for (size_t i = 0; i < mailbox->items.count; i++) {
        const struct mailbox_item *item = &mailbox->items.at[i];
        if (item->transfer.key == transfer->key && item->transfer.attempt == transfer->attempt) {
            *data = item->data;
            vec_remove(&mailbox->items, i);
            return true;
        }
    }
    return false;
}

static void drop(struct mailbox *mailbox, size_t index)
{
    buf_unref(mailbox->items.at[index].data);
    vec_remove(&mailbox->items, index);
}

void mailbox_close(struct mailbox *mailbox, uint64_t attempt)
{
    mailbox->past[mailbox->past_count++ % MAILBOX_PAST_ATTEMPTS] = attempt;
    for (size_t i = mailbox->items.count; i-- > 0;)
        if (mailbox->items.at[i].transfer.attempt == attempt)
            drop(mailbox, i);
}

void mailbox_keep(struct mailbox *mailbox, uint64_t attempt, int64_t now)
{
    vec_each (item, &mailbox->items)
        if (item->transfer.attempt == attempt)
            item->came_at = now;
}

void mailbox_expire(struct mailbox *mailbox, int64_t before)
{
    for (size_t i = mailbox->items.count; i-- > 0;)
        if (mailbox->items.at[i].came_at < before)
            drop(mailbox, i);
}
