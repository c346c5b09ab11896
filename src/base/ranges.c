#include "base/ranges.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

static void insert_run(struct ranges *set, size_t at, struct range run) {
    set->runs = grow(set->runs, set->count, sizeof(run));
    memmove(&set->runs[at + 1], &set->runs[at], (set->count++ - at) * sizeof(run));
    set->runs[at] = run;
}

static void delete_run(struct ranges *set, size_t at) {
    memmove(&set->runs[at], &set->runs[at + 1], (--set->count - at) * sizeof(*set->runs));
}

void ranges_remove(struct ranges *set, struct range removed) {
    for (size_t i = 0; i < set->count && set->runs[i].first <= removed.last;) {
        struct range run = set->runs[i];
        if (run.last < removed.first) {
            i++;
            continue;
        }
        delete_run(set, i);
        if (run.first < removed.first)
            insert_run(set, i++, (struct range){run.first, removed.first - 1});
        if (run.last > removed.last)
            insert_run(set, i++, (struct range){removed.last + 1, run.last});
    }
}

void ranges_add(struct ranges *set, struct range added) {
    ranges_remove(set, added);
    size_t at = 0;
    while (at < set->count && set->runs[at].last < added.first)
        at++;
    if (at < set->count && set->runs[at].first - 1 == added.last) {
        added.last = set->runs[at].last;
        delete_run(set, at);
    }
    if (at > 0 && set->runs[at - 1].last + 1 == added.first)
        set->runs[at - 1].last = added.last;
    else
        insert_run(set, at, added);
}

void ranges_clear(struct ranges *set) {
    free(set->runs);
    *set = (struct ranges){0};
}

const struct range *ranges_run_at(const struct ranges *set, uint64_t number) {
    for (size_t i = set->count; i-- > 0;)
        if (set->runs[i].first <= number)
            return number <= set->runs[i].last ? &set->runs[i] : NULL;
    return NULL;
}

void ranges_add_within(struct ranges *set, const struct ranges *source, struct range bounds) {
    for (size_t i = 0; i < source->count; i++) {
        struct range part = {MAX(source->runs[i].first, bounds.first),
                             MIN(source->runs[i].last, bounds.last)};
        if (part.first <= part.last)
            ranges_add(set, part);
    }
}

void ranges_add_missing(struct ranges *set, const struct snip52_ledger *ledger,
                        struct range bounds) {
    uint64_t first = snip52_ledger_next_missing(ledger, bounds.first);
    while (first <= bounds.last && first != SNIP52_LEDGER_END) {
        uint64_t present = snip52_ledger_next_present(ledger, first);
        ranges_add(set, (struct range){first, MIN(present - 1, bounds.last)});
        first = snip52_ledger_next_missing(ledger, present);
    }
}
