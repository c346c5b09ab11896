/* Posts to one hook's URL, on a thread and over connections of its own. A hook's traffic follows
 * from matches, so nothing that a node can time may wait behind it. */
#pragma once

#include <systemd/sd-event.h>

#include "hooks/message.h"
#include "hooks/settings.h"

struct sender;

struct answer {
    bool accepted;        /* it was a 2xx */
    long status;          /* 0 if none came */
    char text[256];       /* "HTTP 503", or why none came. It may name the host, but no more. */
    uint64_t retry_after; /* what the server asked for, or 0 */
};

/* Called once for each message, from the caller's loop. */
typedef void sender_done(void *context, const struct answer *answer);

/* `settings` must stay as they are until sender_free(). NULL on failure. */
struct sender *sender_new(sd_event *loop, const struct hook_settings *settings,
                          struct fault *fault);

/* Interrupts what is on its way, and reports that. Those callbacks must not post. */
void sender_free(struct sender *sender);

/* Takes over `message`. Have only a few on their way at a time. */
void sender_post(struct sender *sender, struct message message, sender_done *done, void *context);
