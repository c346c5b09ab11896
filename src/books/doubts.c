#include "books/doubts.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "record/identity.h"
#include "store/records.h"

struct doubt {
    uint64_t height, seq;
    bool surely_moved;
};

struct doubts doubts_new(struct store *store, const char *subject) {
    return (struct doubts){.store = store, .subject = subject, .gaps = json_array()};
}

void doubts_clear(struct doubts *doubts) {
    json_decref(doubts->gaps);
    free(doubts->list);
}

static int compare_doubts(const void *a, const void *b) {
    const struct doubt *left = a, *right = b;
    if (left->height != right->height)
        return left->height > right->height ? 1 : -1;
    return (left->seq > right->seq) - (left->seq < right->seq);
}

static void add_doubt(struct doubts *doubts, const json_t *record) {
    struct doubt doubt = {json_number_at(record, "height"), doubts->last_doubt,
                          doubt_surely_moved(record)};
    doubts->unsorted |= doubts->count > 0 && doubts->list[doubts->count - 1].height > doubt.height;
    doubts->list = grow(doubts->list, doubts->count, sizeof(doubt));
    doubts->list[doubts->count++] = doubt;
}

bool doubts_update(struct doubts *doubts, uint64_t deadline) {
    AUTO_FREE char *gap = mark_of_gap(doubts->subject), *doubt = mark_of_doubt(doubts->subject);
    json_t *record;
    while ((record = store_next_marked(doubts->store, gap, &doubts->last_gap)))
        json_array_append_new(doubts->gaps, record);
    while ((record = store_next_marked(doubts->store, doubt, &doubts->last_doubt))) {
        add_doubt(doubts, record);
        json_decref(record);
        if (clock_now() > deadline)
            return false;
    }
    if (doubts->unsorted)
        qsort(doubts->list, doubts->count, sizeof(struct doubt), compare_doubts);
    doubts->unsorted = false;
    return true;
}

static size_t position_of(const struct doubts *doubts, uint64_t height) {
    size_t low = 0, high = doubts->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (doubts->list[middle].height < height)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t doubts_next_height(const struct doubts *doubts, uint64_t first) {
    size_t position = position_of(doubts, first);
    return position < doubts->count ? doubts->list[position].height : UINT64_MAX;
}

uint64_t doubts_highest_sure(const struct doubts *doubts, const struct ranges *heights) {
    for (size_t i = doubts->count; i-- > 0;)
        if (doubts->list[i].surely_moved && ranges_run_at(heights, doubts->list[i].height))
            return doubts->list[i].height;
    return 0;
}

json_t *doubts_at(const struct doubts *doubts, uint64_t height) {
    AUTO_FREE char *mark = mark_of_doubt(doubts->subject);
    json_t *records = json_array();
    for (size_t i = position_of(doubts, height);
         i < doubts->count && doubts->list[i].height == height; i++) {
        uint64_t seq = doubts->list[i].seq - 1;
        json_auto_t *record = store_next_marked(doubts->store, mark, &seq);
        if (seq == doubts->list[i].seq)
            json_array_append(records, record);
    }
    return records;
}

bool doubt_surely_moved(const json_t *doubt) {
    return json_object_get(doubt, "transfer") && !json_flag_at(doubt, "unconfirmed");
}

struct range gap_heights(const json_t *gap) {
    return (struct range){json_number_at(gap, "from"), json_number_at(gap, "to")};
}
