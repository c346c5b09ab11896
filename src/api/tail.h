/* The place of an output that goes through every new record and outlives the store: a store can
 * open late, and a reload can swap it for another chain's. */
#pragma once

#include "api/reader.h"

struct tail {
    struct service *service;
    char *chain_id; /* of the store that `seq` counts in; NULL while none is open */
    uint64_t seq;   /* the last record that was read */
};

void tail_clear(struct tail *tail);

/* True once for each store that opens or closes, which is when to set `seq`. */
bool tail_store_changed(struct tail *tail);

bool tail_has_more(const struct tail *tail);

/* Borrows the record. Returns whether it wants another. */
typedef bool tail_visit(void *context, json_t *record);

/* reader_read() from `seq`, with the records parsed. */
enum reader_progress tail_read(struct tail *tail, tail_visit *visit, void *context);
