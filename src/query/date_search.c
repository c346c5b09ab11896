#include "query/date_search.h"

#include <sys/param.h>

#include "base/memory.h"
#include "net/block.h"

/* Below the real average, so that an estimate reaches back too far rather than too little. */
#define ASSUMED_BLOCK_SECONDS 5

/* Only blocks between the bounds count, so that the search ends whatever the node says. */
static void narrow(struct date_search *search, struct block_time block) {
    if (block.height > search->before.height && block.height < search->after.height)
        *(block.time < search->date ? &search->before : &search->after) = block;
}

static void remember(struct known_times *known, struct block_time block) {
    if (block.height)
        known->items[known->added++ % LENGTH(known->items)] = block;
}

struct date_search date_search_start(struct known_times *known, int64_t date,
                                     const struct node_status *node) {
    struct date_search search = {.known = known,
                                 .date = date,
                                 .after = {node->latest, node->latest_time},
                                 .lowest_kept = MAX(node->earliest, 1)};
    for (size_t i = 0; i < MIN(known->added, LENGTH(known->items)); i++)
        narrow(&search, known->items[i]);
    return search;
}

static uint64_t estimate(const struct date_search *search) {
    struct block_time before = search->before, after = search->after;
    uint64_t seconds = (uint64_t)(after.time - search->date);
    uint64_t blocks = seconds / ASSUMED_BLOCK_SECONDS + 1;
    if (before.height)
        blocks = (uint64_t)((double)seconds / (double)(after.time - before.time) *
                            (double)(after.height - before.height));
    return blocks < after.height ? after.height - blocks : 1;
}

/* Beside the headers around the estimate it asks for the one in the middle, which halves the search
 * even where the chain's pace has changed. */
json_t *date_search_plan(struct date_search *search) {
    uint64_t low = MAX(search->before.height + 1, search->lowest_kept), end = search->after.height;
    if (low >= end)
        return NULL;
    uint64_t centre = MIN(estimate(search), end - 1), middle = low + (end - low) / 2;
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
    remember(search->known, search->before);
    remember(search->known, search->after);
}

bool date_search_result(const struct date_search *search, uint64_t *ret) {
    *ret = search->after.height;
    if (search->before.height + 1 >= *ret)
        return true;
    *ret = search->before.height ? search->before.height + 1 : estimate(search);
    return false;
}
