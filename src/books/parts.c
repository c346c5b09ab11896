#include "books/parts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/timer.h"

struct deferred {
    STAILQ_ENTRY(deferred) link;
    void (*step)(void *context);
    void *context;
};

static void take_step(void *context) {
    struct books_parts *parts = context;
    AUTO_FREE struct deferred *deferred = STAILQ_FIRST(&parts->deferred);
    STAILQ_REMOVE_HEAD(&parts->deferred, link);
    if (!STAILQ_EMPTY(&parts->deferred))
        timer_start(parts->next_turn, 0);
    deferred->step(deferred->context);
}

void books_defer(struct books_parts *parts, void (*step)(void *context), void *context) {
    struct deferred *deferred = NEW(struct deferred);
    *deferred = (struct deferred){.step = step, .context = context};
    STAILQ_INSERT_TAIL(&parts->deferred, deferred, link);
    timer_start(parts->next_turn, 0);
}

void books_parts_open(struct books_parts *parts) {
    STAILQ_INIT(&parts->deferred);
    parts->next_turn = timer_new(parts->lcd->loop, take_step, parts);
}

void books_parts_close(struct books_parts *parts) {
    while (!STAILQ_EMPTY(&parts->deferred))
        take_step(parts);
    timer_free(parts->next_turn);
}
