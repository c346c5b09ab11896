#include "feed/stretch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define HEADERS_PER_CALL 20
#define TXS_PER_PAGE 100
/* Keeps an answer to a megabyte or two, unless a single block is larger. */
#define TXS_PER_BATCH 300
/* A node stores a block, then executes it, then indexes it. This near its tip, wait for that. */
#define UNSETTLED_BLOCKS 3

enum method {
    METHOD_HEADERS,
    METHOD_LATER_HEADERS,
    METHOD_WHY_NO_HEADER,
    METHOD_SEARCH,
    METHOD_RESULTS
};

struct slot {
    enum { SLOT_NEEDS_HEADER, SLOT_NEEDS_TXS, SLOT_WHOLE, SLOT_GAP } state;
    struct header header;
    uint64_t tx_count;  /* the node's word, which only sizes requests */
    bool asked_in_vain; /* in the first way; there is a second for both headers and transactions */
    struct tx *txs;
};

struct stretch {
    struct range heights;
    size_t count, taken, next, headers_asked;
    bool one_at_a_time; /* after an answer that was too large */
    enum method method;
    size_t planned[RPC_BATCH_MAX], planned_count;
    struct slot slots[STRETCH_MAX];
};

struct stretch *stretch_new(struct range heights) {
    struct stretch *stretch = NEW(struct stretch);
    stretch->heights = heights;
    stretch->count = heights.last - heights.first + 1;
    return stretch;
}

void stretch_free(struct stretch *stretch) {
    for (size_t i = stretch->taken; i < stretch->count; i++)
        tx_free(stretch->slots[i].txs);
    free(stretch);
}

uint64_t stretch_next(const struct stretch *stretch) {
    return stretch->heights.first + stretch->next;
}

size_t stretch_weight(const struct stretch *stretch) {
    size_t weight = 0;
    for (size_t i = stretch->taken; i < stretch->count; i++)
        for (const struct tx *tx = stretch->slots[i].txs; tx; tx = tx->next)
            weight += tx->weight;
    return weight;
}

static uint64_t page_count(const struct slot *slot) {
    return MAX(1, slot->tx_count / TXS_PER_PAGE + (slot->tx_count % TXS_PER_PAGE != 0));
}

static enum method method_for(const struct slot *slot, const struct node_status *node) {
    if (slot->state == SLOT_NEEDS_HEADER)
        return slot->asked_in_vain ? METHOD_WHY_NO_HEADER : METHOD_HEADERS;
    bool searchable = node->indexed && !slot->asked_in_vain && page_count(slot) <= RPC_BATCH_MAX;
    return searchable ? METHOD_SEARCH : METHOD_RESULTS;
}

static size_t call_count(const struct stretch *stretch, const struct slot *slot) {
    return stretch->method == METHOD_SEARCH ? page_count(slot) : 2;
}

static json_t *height_params(uint64_t height) {
    return json_pack("{s:o}", "height", json_sprintf("%" PRIu64, height));
}

static void add_block_calls(const struct stretch *stretch, const struct slot *slot, json_t *calls) {
    uint64_t height = slot->header.height;
    if (stretch->method == METHOD_RESULTS) {
        json_t *params = height_params(height);
        rpc_add_call(calls, "block", json_incref(params));
        rpc_add_call(calls, "block_results", params);
        return;
    }
    for (uint64_t page = 1; page <= page_count(slot); page++)
        rpc_add_call(calls, "tx_search",
                     json_pack("{s:o, s:b, s:o, s:o, s:s}", "query",
                               json_sprintf("tx.height=%" PRIu64, height), "prove", false, "page",
                               json_sprintf("%" PRIu64, page), "per_page",
                               json_sprintf("%d", TXS_PER_PAGE), "order_by", "asc"));
}

static void plan_blocks(struct stretch *stretch, const struct node_status *node, json_t *calls) {
    uint64_t tx_count = 0;
    stretch->planned_count = 0;
    for (size_t i = stretch->next; i < stretch->count; i++) {
        const struct slot *slot = &stretch->slots[i];
        if (slot->state != SLOT_NEEDS_TXS || method_for(slot, node) != stretch->method)
            continue;
        tx_count += MIN(slot->tx_count, TXS_PER_BATCH);
        bool full = json_array_size(calls) + call_count(stretch, slot) > RPC_BATCH_MAX ||
                    tx_count > TXS_PER_BATCH || stretch->one_at_a_time;
        if (stretch->planned_count > 0 && full)
            return;
        stretch->planned[stretch->planned_count++] = i;
        add_block_calls(stretch, slot, calls);
    }
}

static void plan_headers(struct stretch *stretch, size_t from, json_t *calls) {
    size_t end = MIN(stretch->count, from + RPC_BATCH_MAX * HEADERS_PER_CALL);
    for (size_t i = from; i < end; i += HEADERS_PER_CALL)
        rpc_add_headers_call(calls, stretch->heights.first + i,
                             stretch->heights.first + MIN(i + HEADERS_PER_CALL, end) - 1);
    stretch->headers_asked = MAX(stretch->headers_asked, end);
}

/* All headers are asked for once before any block, so that only the last batch is part-filled. */
json_t *stretch_plan(struct stretch *stretch, const struct node_status *node) {
    json_t *calls = json_array();
    stretch->method = method_for(&stretch->slots[stretch->next], node);
    if (stretch->method >= METHOD_SEARCH && stretch->headers_asked < stretch->count)
        stretch->method = METHOD_LATER_HEADERS;
    if (stretch->method == METHOD_HEADERS)
        plan_headers(stretch, stretch->next, calls);
    else if (stretch->method == METHOD_LATER_HEADERS)
        plan_headers(stretch, stretch->headers_asked, calls);
    else if (stretch->method == METHOD_WHY_NO_HEADER)
        rpc_add_call(calls, "header", height_params(stretch_next(stretch)));
    else
        plan_blocks(stretch, node, calls);
    return calls;
}

/* A node clamps the range in silence, so each header goes to the slot of its own height. */
static void absorb_headers(struct stretch *stretch, const char *chain_id, struct view result) {
    enum { HEADER, TX_COUNT };
    struct view meta[2];
    struct header header;
    for (struct view_items metas = view_items(view_member(result, "block_metas"));
         view_next_pick(&metas, (const char *const[]){"header", "num_txs", NULL}, meta);) {
        if (!header_read(meta[HEADER], chain_id, &header) ||
            header.height - stretch->heights.first >= stretch->count)
            continue;
        struct slot *slot = &stretch->slots[header.height - stretch->heights.first];
        if (slot->state != SLOT_NEEDS_HEADER)
            continue;
        slot->header = header;
        slot->asked_in_vain = false;
        slot->state = header_is_of_empty_block(&header) ? SLOT_WHOLE : SLOT_NEEDS_TXS;
        view_number(meta[TX_COUNT], &slot->tx_count);
    }
}

static void absorb_blocks(struct stretch *stretch, const struct view *results) {
    for (size_t i = 0; i < stretch->planned_count; i++) {
        struct slot *slot = &stretch->slots[stretch->planned[i]];
        bool whole = stretch->method == METHOD_SEARCH
                         ? block_from_search(&slot->header, results, page_count(slot), &slot->txs)
                         : block_from_results(&slot->header, results[0], results[1], &slot->txs);
        if (whole)
            slot->state = SLOT_WHOLE;
        slot->asked_in_vain |= stretch->method == METHOD_SEARCH;
        results += call_count(stretch, slot);
    }
}

static void advance(struct stretch *stretch) {
    while (stretch->next < stretch->count && stretch->slots[stretch->next].state >= SLOT_WHOLE)
        stretch->next++;
}

static bool is_final(const char *reason, uint64_t height, const struct node_status *node) {
    return height + UNSETTLED_BLOCKS < node->latest &&
           (strstr(reason, "not persisting") || strstr(reason, "could not find results"));
}

/* "height 3 is not available, lowest height is 7" */
static bool learn_of_pruning(struct endpoint *endpoint, uint64_t height, const char *reason) {
    static const char words[] = "lowest height is ";
    const char *found = strstr(reason, words);
    uint64_t lowest = found ? strtoull(found + strlen(words), NULL, 10) : 0;
    if (lowest <= height || lowest > endpoint->status.latest)
        return false;
    endpoint->status.earliest = endpoint->pruned_below = lowest;
    return true;
}

static enum stretch_outcome judge_failure(struct stretch *stretch, struct endpoint *endpoint,
                                          const struct rpc_answers *answers, char *reason) {
    struct slot *slot = &stretch->slots[stretch->next];
    /* Headers are small, so if their request fails the endpoint is to blame, and not this height.
     */
    if (answers->fault && !answers->too_large && stretch->method < METHOD_SEARCH)
        return STRETCH_RETRY;
    if (answers->too_large && stretch->method >= METHOD_SEARCH && stretch->planned_count > 1) {
        stretch->one_at_a_time = true;
        return STRETCH_RETRY;
    }
    slot->asked_in_vain = stretch->method == METHOD_HEADERS || stretch->method == METHOD_SEARCH;
    if (slot->asked_in_vain)
        return STRETCH_RETRY;

    struct view error = answers->errors[answers->errors[0].at ? 0 : 1];
    if (error.at)
        rpc_error_text(error, reason);
    else
        snprintf(reason, RPC_ERROR_SIZE, "%s",
                 answers->too_large ? "the block is too large" : "its answer is incomplete");
    if (learn_of_pruning(endpoint, stretch_next(stretch), reason))
        return STRETCH_RETRY;
    bool final = answers->too_large || is_final(reason, stretch_next(stretch), &endpoint->status);
    return final ? STRETCH_REFUSED : STRETCH_DOUBTED;
}

enum stretch_outcome stretch_absorb(struct stretch *stretch, struct endpoint *endpoint,
                                    const struct rpc_answers *answers,
                                    char reason[RPC_ERROR_SIZE]) {
    const struct slot *slot = &stretch->slots[stretch->next];
    unsigned state_before = slot->state;
    if (!answers->fault && stretch->method < METHOD_SEARCH)
        for (size_t i = 0; i < RPC_BATCH_MAX; i++)
            absorb_headers(stretch, endpoint->network->chain_id, answers->results[i]);
    else if (!answers->fault)
        absorb_blocks(stretch, answers->results);
    if (stretch->method == METHOD_LATER_HEADERS)
        return STRETCH_RETRY;
    if (slot->state == state_before)
        return judge_failure(stretch, endpoint, answers, reason);
    advance(stretch);
    return STRETCH_ADVANCED;
}

void stretch_give_up(struct stretch *stretch) {
    stretch->slots[stretch->next].state = SLOT_GAP;
    advance(stretch);
}

/* A gap runs on over empty blocks to the next one that is lacking too, so that a node without
 * results makes one gap and not thousands. Until that is known, it ends where it starts. */
static size_t end_of_gap(const struct stretch *stretch) {
    size_t end = stretch->taken;
    for (size_t i = stretch->taken; i < stretch->count; i++) {
        if (i == stretch->next)
            return stretch->taken;
        if (stretch->slots[i].state == SLOT_GAP)
            end = i + 1;
        else if (!header_is_of_empty_block(&stretch->slots[i].header))
            break;
    }
    return end;
}

/* Heights with nothing to match go as one. */
static size_t end_of_fetched(const struct stretch *stretch) {
    size_t end = stretch->taken + 1;
    while (!stretch->slots[stretch->taken].txs && end < stretch->next && !stretch->slots[end].txs &&
           stretch->slots[end].state == SLOT_WHOLE)
        end++;
    return end;
}

struct delivery *stretch_take(struct stretch *stretch) {
    if (stretch->taken == stretch->next)
        return NULL;
    const struct slot *first = &stretch->slots[stretch->taken];
    size_t end = first->state == SLOT_GAP ? end_of_gap(stretch) : end_of_fetched(stretch);
    if (end == stretch->taken)
        return NULL;
    struct range heights = {stretch->heights.first + stretch->taken,
                            stretch->heights.first + end - 1};
    stretch->taken = end;
    struct delivery *delivery = delivery_new(
        first->state == SLOT_GAP ? DELIVERY_GAP : DELIVERY_CONFIRMED, heights, first->txs);
    delivery->time = first->state == SLOT_GAP ? 0 : stretch->slots[end - 1].header.time;
    return delivery;
}
