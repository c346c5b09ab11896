#include "query/locator.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "base/memory.h"
#include "net/block.h"
#include "net/rpc.h"

/* Below the real average, so that an estimate reaches back too far rather than too little. */
#define ASSUMED_BLOCK_SECONDS 5

struct locator {
    struct http *http;
    struct endpoints endpoints;
    /* The lines of an import tend to share their date. */
    int64_t known_date;
    uint64_t known_height;
};

struct search {
    struct locator *locator;
    bool by_date;
    int64_t date;
    size_t first_endpoint, turn;
    struct endpoint *endpoint;
    uint64_t low, high, probe; /* the height sought is from `low` to `high` */
    uint64_t lowest_kept;
    int64_t high_time;
    struct location best; /* from an endpoint that is pruned or behind, while others are tried */
    struct fault fault;
    locator_done *done;
    void *context;
};

static void conclude(struct search *search, struct location location, const struct fault *fault) {
    search->done(search->context, location, fault);
    free(search);
}

static void on_checked(void *context, const struct fault *fault);

static void try_next_endpoint(struct search *search) {
    struct endpoints *endpoints = &search->locator->endpoints;
    if (search->turn == endpoints->count) {
        conclude(search, search->best, search->best.tip ? NULL : &search->fault);
        return;
    }
    search->endpoint =
        &endpoints->list[(search->first_endpoint + search->turn++) % endpoints->count];
    rpc_check(search->locator->http, search->endpoint, on_checked, search);
}

static void fail_over(struct search *search, const struct fault *fault) {
    fail(&search->fault, FAULT_UNAVAILABLE, "no RPC endpoint can be used: %s", fault->message);
    try_next_endpoint(search);
}

static void settle_for(struct search *search, uint64_t height) {
    search->best.height = search->best.tip ? MIN(search->best.height, height) : height;
    search->best.tip = MAX(search->best.tip, search->endpoint->status.latest);
    try_next_endpoint(search);
}

static void found(struct search *search, uint64_t height) {
    const struct node_status *node = &search->endpoint->status;
    if (node->syncing || node->latest_time < time(NULL) - OLD_BLOCK_SECONDS) {
        settle_for(search, height);
        return;
    }
    endpoint_succeeded(search->endpoint);
    endpoints_prefer(&search->locator->endpoints, search->endpoint);
    if (search->by_date && height <= node->latest) {
        search->locator->known_date = search->date;
        search->locator->known_height = height;
    }
    conclude(search, (struct location){node->latest, height, node->latest_time, true, false, false},
             NULL);
}

static rpc_done on_header;

static void probe(struct search *search, uint64_t height) {
    json_t *calls = json_array();
    search->probe = height;
    rpc_add_headers_call(calls, height, height);
    rpc_send(search->locator->http, search->endpoint, calls, on_header, search);
}

static void narrow(struct search *search) {
    uint64_t low = search->low;
    if (low < search->high) {
        probe(search, low + (search->high - low) / 2);
    } else if (low == search->lowest_kept && low > 1 && search->high_time > search->date) {
        uint64_t blocks = (uint64_t)(search->high_time - search->date) / ASSUMED_BLOCK_SECONDS + 1;
        settle_for(search, blocks < low ? low - blocks : 1);
    } else {
        found(search, low);
    }
}

/* A header that is not there is taken for pruned, since not every node's status admits to that. */
static void on_header(void *context, const struct rpc_answers *answers) {
    struct search *search = context;
    if (answers->fault) {
        fail_over(search, answers->fault);
        return;
    }
    struct view_items metas = view_items(view_member(answers->results[0], "block_metas"));
    struct view meta;
    struct header header;
    if (!view_next(&metas, &meta) ||
        !header_read(view_member(meta, "header"), search->endpoint->network->chain_id, &header) ||
        header.height != search->probe) {
        search->low = search->lowest_kept = search->probe + 1;
    } else if (header.time < search->date) {
        search->low = header.height + 1;
    } else {
        search->high = header.height;
        search->high_time = header.time;
    }
    narrow(search);
}

static void on_checked(void *context, const struct fault *fault) {
    struct search *search = context;
    const struct locator *locator = search->locator;
    const struct node_status *node = &search->endpoint->status;
    search->low = search->lowest_kept = MAX(node->earliest, 1);
    search->high = node->latest;
    search->high_time = node->latest_time;
    if (fault)
        fail_over(search, fault);
    else if (!search->by_date || search->date > node->latest_time)
        found(search, node->latest + 1);
    else if (locator->known_height && locator->known_date == search->date)
        found(search, locator->known_height);
    else
        narrow(search);
}

void locator_find(struct locator *locator, const int64_t *date, locator_done *done, void *context) {
    struct search *search = NEW(struct search);
    *search = (struct search){.locator = locator,
                              .by_date = date,
                              .date = date ? *date : 0,
                              .first_endpoint = locator->endpoints.preferred,
                              .done = done,
                              .context = context};
    fail(&search->fault, FAULT_UNAVAILABLE, "no RPC endpoint has a block yet");
    try_next_endpoint(search);
}

struct locator *locator_new(struct http *http, const struct network *network) {
    struct locator *locator = NEW(struct locator);
    locator->http = http;
    endpoints_init(&locator->endpoints, network, &network->rpc);
    return locator;
}

void locator_free(struct locator *locator) {
    endpoints_clear(&locator->endpoints);
    free(locator);
}
