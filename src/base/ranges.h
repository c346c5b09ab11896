/* A set of heights as ascending runs. Unlike a ledger it can shrink. Zeroed, it is empty. */
#pragma once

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
