#include "proto/outbox.h"

#include <stdarg.h>
#include <stdio.h>

bool outbox_every(struct outbox *out, int64_t *next, int64_t period_us)
{
    bool due = *next <= out->now;
    if (due)
        *next = out->now + period_us;
    outbox_wake(out, *next);
    return due;
}

uint64_t outbox_new_id(struct outbox *out)
{
    return random_next(&out->random) | 1;
}

void outbox_send(struct outbox *out, const char *address, struct packet packet)
{
    vec_push(&out->actions,
             (struct action){.kind = ACTION_SEND, .text = mem_text(address), .packet = packet});
}

void outbox_reply(struct outbox *out, uint64_t route, struct packet packet)
{
    if (route)
        vec_push(&out->actions, (struct action){.kind = ACTION_REPLY, .packet = packet, .route = route});
    else
        packet_unref(&packet);
}

void outbox_store(struct outbox *out, struct packet packet)
{
    vec_push(&out->actions, (struct action){.kind = ACTION_STORE, .packet = packet});
}

void outbox_note(struct outbox *out, const char *name, struct buf *content)
{
    outbox_store(out, packet_make(MSG_NOTE, &(struct note){.name = name}, content));
}

void outbox_hang_up(struct outbox *out, const char *address)
{
    vec_push(&out->actions, (struct action){.kind = ACTION_HANG_UP, .text = mem_text(address)});
}

void outbox_log(struct outbox *out, const char *format, ...)
{
    char text[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vec_push(&out->actions, (struct action){.kind = ACTION_LOG, .text = mem_text(text)});
}

void outbox_add_cause(struct outbox *out, const char *cause)
{
    struct action *line = vec_last(&out->actions);
    char *start = line->text;
    line->public_bytes = strlen(start);
    line->text = mem_format("%s: %.*s", start, ERROR_TEXT_BYTES, cause);
    free(start);
}

void outbox_exit(struct outbox *out, enum exit_code code, const char *cause)
{
    vec_push(&out->actions, (struct action){.kind = ACTION_EXIT, .text = mem_text(cause), .exit_code = code});
}

void outbox_clear(struct outbox *out)
{
    vec_each (action, &out->actions) {
        free(action->text);
        packet_unref(&action->packet);
    }
    out->actions.count = 0;
}
