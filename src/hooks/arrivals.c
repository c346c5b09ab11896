#include "hooks/arrivals.h"

#include <time.h>

#include "base/clock.h"
#include "store/records.h"

void arrivals_note(struct arrivals *arrivals, uint64_t last_seq) {
    uint64_t now = clock_now();
    if (arrivals->count == 0 ||
        now - arrivals->ring[(arrivals->count - 1) % ARRIVALS_KEPT].at >= SECOND)
        arrivals->ring[arrivals->count++ % ARRIVALS_KEPT] =
            (struct arrival){arrivals->last_seq + 1, now};
    arrivals->last_seq = last_seq;
}

static bool take_time(void *ret, const struct stored_record *record) {
    *(int64_t *)ret = record->time;
    return false;
}

uint64_t arrivals_age(const struct arrivals *arrivals, struct store *store, uint64_t seq) {
    if (seq > store_last_seq(store))
        return 0;
    for (uint64_t back = 1; back <= arrivals->count && back <= ARRIVALS_KEPT; back++) {
        const struct arrival *arrival = &arrivals->ring[(arrivals->count - back) % ARRIVALS_KEPT];
        if (arrival->first_seq <= seq)
            return clock_now() - arrival->at;
    }
    struct fault fault;
    int64_t now = time(NULL), block_time = now;
    store_read(store, &(struct record_keys){0}, &(uint64_t){seq - 1}, take_time, &block_time,
               &fault);
    return block_time < now ? (uint64_t)(now - block_time) * SECOND : 0;
}
