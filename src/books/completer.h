/* With a trusted LCD, has the recorder's incomplete transfers wait, and completes them from the
 * history. If that does not come within a few seconds, they are stored as inexact. */
#pragma once

#include "books/lcd_session.h"
#include "books/waiting.h"

/* `gave_up` is told of a watch whose records were stored as they were. */
struct completer *completer_new(struct books_parts *parts, struct waiting *waiting,
                                void (*gave_up)(void *context, const char *subject), void *context);
/* Call books_parts_close() first. */
void completer_free(struct completer *completer);

/* Stores the watch's waiting records as they are, unless a second operator has refuted them. */
void completer_release(struct completer *completer, const struct watch *watch);
