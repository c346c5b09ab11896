#include "feed/download.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"

#define TXS_PER_PAGE 100
/* Keeps an answer to a megabyte or two, unless a single block is larger. */
#define TXS_PER_REQUEST 300
/* A node stores a block, then executes it, then indexes it. This near its tip, wait for that. */
#define UNSETTLED_BLOCKS 3

/* Behind a balancer each answer may be another backend's. So it takes this many in a row to believe
 * that a source has pruned a height, or refuses a block or a method. */
#define REFUSALS_TO_BELIEVE 10
/* The same where it has supplied the like before, or where its answers are merely unusable. */
#define DOUBTS_TO_BELIEVE 40
#define OVERSIZE_ANSWERS_TO_BELIEVE 4

enum request {
    REQUEST_HEADERS,
    REQUEST_LATER_HEADERS,
    REQUEST_WHY_NO_HEADER, /* `blockchain` leaves out what it lacks; `header` gives the reason */
    REQUEST_SEARCH,
    REQUEST_RESULTS
};

struct slot {
    enum { SLOT_DONE, SLOT_NEEDS_HEADER, SLOT_NEEDS_TXS } state;
    struct header header;
    uint64_t tx_count;     /* the node's word, which only sizes requests */
    bool first_way_failed; /* there is a second for both headers and transactions */
};

struct download {
    struct source *source;
    struct agreement *agreement;
    uint64_t first;
    size_t next, end;     /* the slots outside these are done */
    size_t headers_asked; /* the slots before this one have been, once */
    unsigned misses;      /* answers in a row that did not bring the next block */
    bool one_at_a_time;   /* after an answer that was too large */
    enum request request;
    size_t planned[RPC_BATCH_MAX], planned_count;
    struct slot slots[DOWNLOAD_SPAN];
};

struct download *download_new(struct source *source, struct agreement *agreement, uint64_t first) {
    struct download *download = NEW(struct download);
    download->source = source;
    download->agreement = agreement;
    download->first = first;
    return download;
}

void download_free(struct download *download) {
    free(download);
}

void download_add(struct download *download, uint64_t height) {
    download->slots[height - download->first].state = SLOT_NEEDS_HEADER;
    download->end = MAX(download->end, height - download->first + 1);
}

bool download_has(const struct download *download, uint64_t height) {
    return height - download->first < download->end &&
           download->slots[height - download->first].state != SLOT_DONE;
}

uint64_t download_next(const struct download *download) {
    return download->next < download->end ? download->first + download->next : 0;
}

static void finish_slot(struct download *download, size_t index) {
    download->slots[index].state = SLOT_DONE;
    while (download->next < download->end && download->slots[download->next].state == SLOT_DONE)
        download->next++;
}

static bool can_use(const struct source *source, enum block_method method) {
    return source->refusals[method] <
               (source->has_served[method] ? DOUBTS_TO_BELIEVE : REFUSALS_TO_BELIEVE) &&
           (method == BY_RESULTS || source->endpoint->status.indexed);
}

static uint64_t page_count(const struct slot *slot) {
    return MAX(1, slot->tx_count / TXS_PER_PAGE + (slot->tx_count % TXS_PER_PAGE != 0));
}

static enum request request_for(const struct source *source, const struct slot *slot) {
    if (slot->state == SLOT_NEEDS_HEADER)
        return slot->first_way_failed ? REQUEST_WHY_NO_HEADER : REQUEST_HEADERS;
    bool second_way = slot->first_way_failed && can_use(source, BY_RESULTS);
    return can_use(source, BY_SEARCH) && !second_way && page_count(slot) <= RPC_BATCH_MAX
               ? REQUEST_SEARCH
               : REQUEST_RESULTS;
}

void download_trim(struct download *download) {
    const struct source *source = download->source;
    for (size_t i = download->next; i < download->end; i++) {
        const struct slot *slot = &download->slots[i];
        uint64_t height = download->first + i;
        if (slot->state == SLOT_DONE)
            continue;
        if (slot->state == SLOT_NEEDS_TXS && request_for(source, slot) == REQUEST_RESULTS &&
            !can_use(source, BY_RESULTS)) {
            agreement_note_lacking(download->agreement, source, height);
            source->all->changed(source->all->context);
        }
        if (height > source->head.height || !agreement_needs(download->agreement, source, height))
            finish_slot(download, i);
    }
}

/* Planning */

static size_t call_count(const struct download *download, const struct slot *slot) {
    return download->request == REQUEST_SEARCH ? page_count(slot) : 2;
}

static void add_block_calls(const struct download *download, const struct slot *slot,
                            json_t *calls) {
    uint64_t height = slot->header.height;
    if (download->request == REQUEST_RESULTS) {
        rpc_add_call(calls, "block", block_height_params(height));
        rpc_add_call(calls, "block_results", block_height_params(height));
        return;
    }
    for (uint64_t page = 1; page <= page_count(slot); page++)
        rpc_add_call(calls, "tx_search",
                     json_pack("{s:o, s:b, s:o, s:o, s:s}", "query",
                               json_sprintf("tx.height=%" PRIu64, height), "prove", false, "page",
                               json_sprintf("%" PRIu64, page), "per_page",
                               json_sprintf("%d", TXS_PER_PAGE), "order_by", "asc"));
}

static void plan_blocks(struct download *download, json_t *calls) {
    uint64_t tx_count = 0;
    download->planned_count = 0;
    for (size_t i = download->next; i < download->end; i++) {
        const struct slot *slot = &download->slots[i];
        if (slot->state != SLOT_NEEDS_TXS ||
            request_for(download->source, slot) != download->request)
            continue;
        tx_count += MIN(slot->tx_count, TXS_PER_REQUEST);
        bool full = json_array_size(calls) + call_count(download, slot) > RPC_BATCH_MAX ||
                    tx_count > TXS_PER_REQUEST || download->one_at_a_time;
        if (download->planned_count > 0 && full)
            return;
        download->planned[download->planned_count++] = i;
        add_block_calls(download, slot, calls);
    }
}

static size_t next_without_header(const struct download *download, size_t from) {
    while (from < download->end && download->slots[from].state != SLOT_NEEDS_HEADER)
        from++;
    return from;
}

static void plan_headers(struct download *download, size_t from, json_t *calls) {
    while ((from = next_without_header(download, from)) < download->end &&
           json_array_size(calls) < RPC_BATCH_MAX) {
        size_t end = MIN(from + HEADERS_PER_CALL, download->end);
        rpc_add_headers_call(calls, download->first + from, download->first + end - 1);
        from = end;
    }
    download->headers_asked = MAX(download->headers_asked, from);
}

/* All headers are asked for once before any block, so that only the last batch is part-filled. */
json_t *download_plan(struct download *download) {
    json_t *calls = json_array();
    download->request = request_for(download->source, &download->slots[download->next]);
    if (download->request >= REQUEST_SEARCH &&
        next_without_header(download, download->headers_asked) < download->end)
        download->request = REQUEST_LATER_HEADERS;
    if (download->request == REQUEST_HEADERS)
        plan_headers(download, download->next, calls);
    else if (download->request == REQUEST_LATER_HEADERS)
        plan_headers(download, download->headers_asked, calls);
    else if (download->request == REQUEST_WHY_NO_HEADER)
        rpc_add_call(calls, "header", block_height_params(download_next(download)));
    else
        plan_blocks(download, calls);
    return calls;
}

/* Answers */

static void vote(struct download *download, size_t index, struct tx *txs) {
    agreement_vote(download->agreement, download->source, &download->slots[index].header, txs);
    finish_slot(download, index);
}

static bool read_header(const struct download *download, struct view value, struct header *ret) {
    return header_read(value, download->source->endpoint->network->chain_id, ret) &&
           download_has(download, ret->height) &&
           download->slots[ret->height - download->first].state == SLOT_NEEDS_HEADER;
}

/* A node clamps the range in silence, so each header goes to the slot of its own height. */
static void absorb_headers(struct download *download, struct view result) {
    enum { HEADER, TX_COUNT };
    struct view meta[2];
    struct header header;
    for (struct view_items metas = view_items(view_member(result, "block_metas"));
         view_next_pick(&metas, (const char *const[]){"header", "num_txs", NULL}, meta);) {
        if (!read_header(download, meta[HEADER], &header))
            continue;
        size_t index = header.height - download->first;
        download->slots[index] = (struct slot){.state = SLOT_NEEDS_TXS, .header = header};
        view_number(meta[TX_COUNT], &download->slots[index].tx_count);
        if (header_is_of_empty_block(&header))
            vote(download, index, NULL);
    }
}

static enum block_method method_of(const struct download *download) {
    return download->request == REQUEST_SEARCH ? BY_SEARCH : BY_RESULTS;
}

static void absorb_blocks(struct download *download, const struct view *results) {
    for (size_t i = 0; i < download->planned_count; i++) {
        struct slot *slot = &download->slots[download->planned[i]];
        struct tx *txs;
        bool whole = download->request == REQUEST_SEARCH
                         ? block_from_search(&slot->header, results, page_count(slot), &txs)
                         : block_from_results(&slot->header, results[0], results[1], &txs);
        if (whole) {
            download->source->refusals[method_of(download)] = 0;
            download->source->has_served[method_of(download)] = true;
            vote(download, download->planned[i], txs);
        }
        slot->first_way_failed |= download->request == REQUEST_SEARCH && results[0].at;
        results += call_count(download, slot);
    }
}

/* Failures */

static bool mentions(const char *reason, const char *words) {
    return strstr(reason, words) != NULL;
}

/* A proxy forbids the method, or the node is not set up for it. */
static bool refuses_method(const struct rpc_answers *answers, const char *reason) {
    return answers->status == 403 || answers->status == 404 || answers->status == 405 ||
           mentions(reason, "not persisting") || mentions(reason, "indexing is disabled") ||
           mentions(reason, "Method not found");
}

/* "height 3 is not available, lowest height is 7". Some nodes' status gives 0 as their earliest. */
static bool note_pruning(struct source *source, uint64_t height, const char *reason) {
    static const char words[] = "lowest height is ";
    const char *found = strstr(reason, words);
    uint64_t lowest =
        found ? strtoull(found + strlen(words), NULL, 10) : source->endpoint->status.earliest;
    if (lowest <= height || lowest > source->head.height)
        return false;
    source->pruning_claim = source->pruning_answers ? MIN(source->pruning_claim, lowest) : lowest;
    bool had_it = source->lowest_supplied && source->lowest_supplied <= height;
    if (++source->pruning_answers >= (had_it ? DOUBTS_TO_BELIEVE : REFUSALS_TO_BELIEVE)) {
        source->pruned_below = MAX(source->pruned_below, source->pruning_claim);
        source->pruning_answers = 0;
    }
    return true;
}

static void note_miss(struct download *download, const struct rpc_answers *answers,
                      const char *reason) {
    struct source *source = download->source;
    uint64_t height = download_next(download);
    bool refused = height + UNSETTLED_BLOCKS < source->head.height &&
                   mentions(reason, "could not find results");
    unsigned enough = refused ? REFUSALS_TO_BELIEVE : DOUBTS_TO_BELIEVE;
    /* A block that the node has not reached is not one that it lacks. */
    if (!mentions(reason, "current blockchain height"))
        download->misses++;
    struct fault fault;
    fail(&fault, FAULT_UNAVAILABLE, "%s did not supply block %" PRIu64 ": %s",
         source->endpoint->name, height, reason);
    if (download->misses >= (answers->too_large ? OVERSIZE_ANSWERS_TO_BELIEVE : enough)) {
        log_debug("%s", fault.message);
        agreement_note_lacking(download->agreement, source, height);
        /* A node that has lost results refuses block after block, and is now believed at once. */
        download->misses = REFUSALS_TO_BELIEVE;
    } else if (!refused && (!answers->fault || answers->too_large)) {
        endpoint_failed(source->endpoint, &fault);
    }
}

static void explain(const struct rpc_answers *answers, char reason[RPC_ERROR_SIZE]) {
    struct view error = answers->errors[answers->errors[0].at ? 0 : 1];
    if (error.at)
        rpc_error_text(error, reason);
    else
        snprintf(reason, RPC_ERROR_SIZE, "%s",
                 answers->too_large ? "the block is too large" : "its answer is incomplete");
}

static void judge_missing_header(struct download *download, const struct rpc_answers *answers,
                                 const char *reason) {
    struct slot *slot = &download->slots[download->next];
    /* Headers are small, so if their request fails the source is to blame, and not this height. */
    if (download->request == REQUEST_HEADERS) {
        slot->first_way_failed = !answers->fault || answers->too_large;
        return;
    }
    if (answers->results[0].at)
        download->source->pruning_answers = 0;
    else if (note_pruning(download->source, download_next(download), reason))
        return;
    slot->first_way_failed = false;
    if (!answers->fault || answers->too_large)
        note_miss(download, answers, reason);
}

static void note_refused_method(struct download *download, const struct rpc_answers *answers,
                                const char *reason) {
    struct source *source = download->source;
    source->refusals[method_of(download)]++;
    /* The other way may be open, or another backend may have this one. */
    download->slots[download->next].first_way_failed = download->request == REQUEST_SEARCH;
    if (!answers->fault && !can_use(source, BY_SEARCH) && !can_use(source, BY_RESULTS))
        source_failed(source, reason);
    /* Its status is checked before each try, so the pause grows only if that is refused too. */
    source->endpoint->failures = 0;
}

static void judge_missing_txs(struct download *download, const struct rpc_answers *answers,
                              const char *reason) {
    struct source *source = download->source;
    if (answers->too_large && download->planned_count > 1) {
        download->one_at_a_time = true;
        return;
    }
    if (refuses_method(answers, reason)) {
        note_refused_method(download, answers, reason);
        return;
    }
    bool other_way_is_left = download->request == REQUEST_SEARCH && can_use(source, BY_RESULTS);
    download->slots[download->next].first_way_failed = other_way_is_left;
    if (!other_way_is_left &&
        (answers->fault || !note_pruning(source, download_next(download), reason)))
        note_miss(download, answers, reason);
}

static void note_supplied(struct source *source, uint64_t height) {
    if (height < source->pruning_claim)
        source->pruning_answers = 0;
    if (!source->lowest_supplied || height < source->lowest_supplied)
        source->lowest_supplied = height;
}

bool download_absorb(struct download *download, const struct rpc_answers *answers) {
    const struct slot *slot = &download->slots[download->next];
    unsigned state_before = slot->state;
    if (download->request >= REQUEST_SEARCH)
        absorb_blocks(download, answers->results);
    for (size_t i = 0; download->request <= REQUEST_LATER_HEADERS && i < RPC_BATCH_MAX; i++)
        absorb_headers(download, answers->results[i]);
    if (download->request == REQUEST_LATER_HEADERS)
        return !answers->fault;
    if (slot->state != state_before) {
        download->misses = 0;
        note_supplied(download->source, slot->header.height);
        return true;
    }
    if (answers->aborted || answers->rate_limited)
        return false;
    char reason[RPC_ERROR_SIZE];
    explain(answers, reason);
    if (download->request >= REQUEST_SEARCH)
        judge_missing_txs(download, answers, reason);
    else
        judge_missing_header(download, answers, reason);
    return false;
}
