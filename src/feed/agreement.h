/* Decides what the main thread is told about each height, from what the sources say.
 *
 *   confirmed    a quorum gave the same block; whoever gave another is outvoted
 *   unconfirmed  there is a block, but no quorum for it came in time
 *   gap          no source can supply it
 *
 * Live blocks are delivered as soon as they are decided, and fetched ones in the order of their
 * heights. Nothing here knows what the user watches. */
#pragma once

#include "feed/ballots.h"
#include "feed/queue.h"
#include "feed/source.h"

/* The heights that are open, by urgency. One that is in several counts for the first. */
enum backlog_kind {
    BACKLOG_MISSING,    /* never delivered, the future included */
    BACKLOG_REQUESTED,  /* to be delivered again */
    BACKLOG_TO_CONFIRM, /* delivered as unconfirmed, and worth asking about now */
    BACKLOGS,
};

struct agreement;

/* Copies both sets. */
struct agreement *agreement_new(struct sources *sources, struct queue *queue,
                                const struct ranges *missing, const struct ranges *unconfirmed);
void agreement_free(struct agreement *agreement);

void agreement_request(struct agreement *agreement, const struct ranges *heights);

/* A whole block from one source. Takes over `txs`. An operator's first word is the one that counts.
 */
void agreement_vote(struct agreement *agreement, const struct source *source,
                    const struct header *header, struct tx *txs);
void agreement_note_lacking(struct agreement *agreement, const struct source *source,
                            uint64_t height);

/* Delivers what has been decided. */
void agreement_deliver(struct agreement *agreement, struct schedule *schedule);

const struct ranges *agreement_backlog(const struct agreement *agreement, enum backlog_kind kind);

/* BACKLOGS if the height is not open. */
enum backlog_kind agreement_backlog_of(const struct agreement *agreement, uint64_t height);

/* The height is open, the source's operator has not voted on it, and the source may have it. */
bool agreement_needs(const struct agreement *agreement, const struct source *source,
                     uint64_t height);

/* NULL if nothing has been said about it. */
const struct ballot *agreement_ballot(const struct agreement *agreement, uint64_t height);

/* Whoever brings blocks checks these first, which is what bounds the memory. The lowest height of
 * a backlog may be fetched even while they are crowded, since the others wait for it. */
bool agreement_takes_live(const struct agreement *agreement);
bool agreement_is_crowded(const struct agreement *agreement);
