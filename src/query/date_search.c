#include "query/date_search.h"

#include <sys/param.h>

#include "base/memory.h"
#include "net/block.h"

/* Below the real average, so that an estimate reaches back too far rather than too little. */
#define ASSUMED_BLOCK_SECONDS 5

/* Only blocks between the bounds count, so that the search ends whatever the node says. */
static void narrow_bounds(struct date_bounds *bounds, int64_t date, struct block_time block) {
    if (block.height > bounds->before.height && block.height < bounds->after.height)
        *(block.time < date ? &bounds->before : &bounds->after) = block;
}

static void narrow(struct date_search *search, struct block_time block) {
    narrow_bounds(&search->sure, search->date, block);
    narrow_bounds(&search->likely, search->date, block);
    if (search->likely.before.height < search->sure.before.height ||
        search->likely.after.height > search->sure.after.height)
        search->likely = search->sure;
}

static void remember(struct known_times *known, struct block_time block) {
    if (block.height)
        known->items[known->added++ % LENGTH(known->items)] = block;
}

struct date_search date_search_start(struct known_times *known, int64_t date,
                                     const struct node_status *node) {
    struct date_search search = {.known = known,
                                 .date = date,
                                 .sure.after = {node->latest, node->latest_time},
                                 .lowest_kept = MAX(node->earliest, 1)};
    size_t oldest = known->added - MIN(known->added, LENGTH(known->items));
    for (size_t i = MAX(oldest, known->dated); i < known->added; i++)
        narrow_bounds(&search.sure, date, known->items[i % LENGTH(known->items)]);
    search.likely = search.sure;
    for (size_t i = oldest; i < known->dated; i++)
        narrow_bounds(&search.likely, date, known->items[i % LENGTH(known->items)]);
    return search;
}

static uint64_t estimate(const struct date_bounds *bounds, int64_t date) {
    struct block_time before = bounds->before, after = bounds->after;
    uint64_t seconds = (uint64_t)(after.time - date);
    uint64_t blocks = seconds / ASSUMED_BLOCK_SECONDS + 1;
    if (before.height)
        blocks = (uint64_t)((double)seconds / (double)(after.time - before.time) *
                            (double)(after.height - before.height));
    return blocks < after.height ? after.height - blocks : 1;
}

/* Beside the headers around the estimate it asks for the one in the middle, which halves the search
 * even where the chain's pace has changed. */
json_t *date_search_plan(struct date_search *search) {
    uint64_t low = MAX(search->sure.before.height + 1, search->lowest_kept),
             end = search->sure.after.height;
    if (low >= end)
        return NULL;
    uint64_t centre = MIN(estimate(&search->likely, search->date), end - 1),
             middle = low + (end - low) / 2;
    uint64_t first = MAX(centre, low + HEADERS_PER_CALL / 2) - HEADERS_PER_CALL / 2;
    search->asked[0] = (struct range){first, MIN(first + HEADERS_PER_CALL, end) - 1};
    search->asked[1] = (struct range){middle, middle};
    search->asked_count = middle < first || middle > search->asked[0].last ? 2 : 1;
    json_t *calls = json_array();
    for (size_t i = 0; i < search->asked_count; i++)
        rpc_add_headers_call(calls, search->asked[i].first, search->asked[i].last);
    return calls;
}

/* A header that is not there is taken for pruned, since not every node's status admits to that. */
static void absorb_call(struct date_search *search, const char *chain_id, struct range asked,
                        struct view result) {
    uint64_t lowest = asked.last + 1;
    struct view meta;
    struct header header;
    for (struct view_items metas = view_items(view_member(result, "block_metas"));
         view_next(&metas, &meta);)
        if (header_read(view_member(meta, "header"), chain_id, &header) &&
            header.height >= asked.first && header.height <= asked.last) {
            lowest = MIN(lowest, header.height);
            narrow(search, (struct block_time){header.height, header.time});
        }
    if (lowest > asked.first)
        search->lowest_kept = MAX(search->lowest_kept, lowest);
}

void date_search_absorb(struct date_search *search, const char *chain_id,
                        const struct rpc_answers *answers) {
    for (size_t i = 0; i < search->asked_count; i++)
        absorb_call(search, chain_id, search->asked[i], answers->results[i]);
    remember(search->known, search->sure.before);
    remember(search->known, search->sure.after);
}

bool date_search_result(const struct date_search *search, uint64_t *ret) {
    *ret = search->sure.after.height;
    if (search->sure.before.height + 1 >= *ret)
        return true;
    *ret = search->sure.before.height ? search->sure.before.height + 1
                                      : estimate(&search->sure, search->date);
    return false;
}
