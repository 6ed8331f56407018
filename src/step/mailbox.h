/* Transfers that have come before their receiver needs them, perhaps even before it hears of their attempt.
 */
#pragma once

#include "proto/orders.h"

enum { MAILBOX_PAST_ATTEMPTS = 16 };

struct mailbox {
    VEC(struct mailbox_item) items;
    uint64_t past[MAILBOX_PAST_ATTEMPTS];
    size_t past_count;
};

void mailbox_free(struct mailbox *mailbox);
void mailbox_put(struct mailbox *mailbox, const struct transfer *transfer, struct buf *data, int64_t now);
/* The data is the caller's, to unref. */
bool mailbox_take(struct mailbox *mailbox, const struct transfer *transfer, struct buf **data);
/* Drops that attempt's transfers, and any that are still on their way. */
void mailbox_close(struct mailbox *mailbox, uint64_t attempt);
/* Counts that attempt's transfers as new. */
void mailbox_keep(struct mailbox *mailbox, uint64_t attempt, int64_t now);
/* Drops what came before that time. */
void mailbox_expire(struct mailbox *mailbox, int64_t before);
