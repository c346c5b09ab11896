/* A set of heights as ascending runs. Unlike a ledger it can shrink. Zeroed, it is empty. */
#pragma once

#include <snip52/ledger.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t first, last; /* both included */
};

struct ranges {
    struct range *runs;
    size_t count;
};

void ranges_add(struct ranges *set, struct range added);
void ranges_remove(struct ranges *set, struct range removed);
void ranges_clear(struct ranges *set);

/* The run that holds `number`, or NULL. */
const struct range *ranges_run_at(const struct ranges *set, uint64_t number);

/* Adds to `set` the part of `source` that lies within `bounds`. */
void ranges_add_within(struct ranges *set, const struct ranges *source, struct range bounds);

/* Adds to `set` what the ledger lacks within `bounds`. */
void ranges_add_missing(struct ranges *set, const struct snip52_ledger *ledger,
                        struct range bounds);
