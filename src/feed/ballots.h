/* For each height that is being decided, what each source has said about it. */
#pragma once

#include "net/block.h"
#include "net/quorum.h"

/* One account of a block. */
struct version {
    uint8_t digest[HASH_SIZE];
    int64_t time;
    endpoint_set voters;
    struct tx *txs; /* NULL if it has none, or once they have been handed on */
    struct version *next;
};

struct ballot {
    uint64_t height;
    struct version *versions; /* the first to come first */
    struct version *confirmed;
    endpoint_set voters;
    endpoint_set lacking; /* they cannot supply it */
    uint64_t first_vote_at;
    bool live;      /* a source gave it when it was new */
    bool delivered; /* as unconfirmed */
    struct ballot *next;
};

#define BALLOT_BUCKETS 4096

/* Zeroed, it is empty. */
struct ballots {
    struct ballot *buckets[BALLOT_BUCKETS];
    size_t count;
    size_t weight; /* of the transactions in them */
};

struct ballot *ballots_find(const struct ballots *ballots, uint64_t height);
struct ballot *ballots_open(struct ballots *ballots, uint64_t height);
void ballots_remove(struct ballots *ballots, uint64_t height);
void ballots_remove_if(struct ballots *ballots,
                       bool (*unwanted)(const void *context, const struct ballot *ballot),
                       const void *context);
void ballots_clear(struct ballots *ballots);

/* Takes over `txs`, and returns the version that they belong to, which now has them. */
struct version *ballots_vote(struct ballots *ballots, struct ballot *ballot, endpoint_set voter,
                             const struct header *header, struct tx *txs);

/* They are then the caller's. */
struct tx *ballots_take_txs(struct ballots *ballots, struct version *version);
