/* The network thread takes all its decisions in one pass, after any event. A decision that depends
 * on time asks here, and so books the next pass for when the answer will change. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* How long an operator may keep the others waiting before a spare one is asked too. */
#define SPARE_DELAY (1500 * MILLISECOND)

/* How long one operator's word waits for a second before it is passed on as unconfirmed. */
#define CONFIRMATION_WAIT (3 * SECOND)

struct schedule {
    uint64_t now;       /* by clock_now(), at the start of the pass */
    uint64_t next_pass; /* UINT64_MAX if only an event can change anything */
};

static inline bool schedule_reached(struct schedule *schedule, uint64_t when) {
    if (when > schedule->now && when < schedule->next_pass)
        schedule->next_pass = when;
    return when <= schedule->now;
}
