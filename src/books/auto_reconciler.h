/* With a trusted LCD, reconciles one watch after another for as long as the daemon runs. That finds
 * what no notification announces: wraps, unwraps, and whatever lies in a gap. */
#pragma once

#include "books/failures.h"
#include "books/lcd_session.h"
#include "books/waiting.h"

struct auto_reconciler *auto_reconciler_new(struct books_parts *parts, struct waiting *waiting,
                                            struct failures *failures);
/* Call books_parts_close() first. */
void auto_reconciler_free(struct auto_reconciler *reconciler);

/* Takes that watch ahead of its turn, and again until it succeeds. */
void auto_reconciler_hurry(struct auto_reconciler *reconciler, const char *subject);
