/* The place of an output that goes through every new record. It may be there before the store is,
 * which can wait for its key. */
#pragma once

#include "api/reader.h"

struct tail {
    struct service *service;
    bool open;
    uint64_t seq; /* the last record that was read */
};

/* True the first time that it finds the store open, which is when to set `seq`. */
bool tail_open(struct tail *tail);

bool tail_has_more(const struct tail *tail);

/* Borrows the record. Returns whether it wants another. */
typedef bool tail_visit(void *context, json_t *record);

/* reader_read() from `seq`, with the records parsed. */
enum reader_progress tail_read(struct tail *tail, tail_visit *visit, void *context);
