/* What a contract's answer to channel_info changes: seeds, definitions, counters, and the heights
 * that the watch then needs again. It does no I/O. */
#pragma once

#include <snip52/info.h>

#include "model/watch.h"

/* An LCD may answer from other state than it admits: about an hour's blocks either way. */
#define LCD_MARGIN 600

struct answers {
    struct snip52_info *list; /* schemas that are news are taken out of their rows */
    size_t count;
    uint64_t as_of; /* the oldest state that one came from, or 0 if the contract does not say */
    /* The rows are those of a list of channels, which held up to this height. It may be lower,
     * since the list can come from another LCD or an earlier query. */
    uint64_t listed_at;
    uint32_t operator_id; /* of the LCD that gave them; never 0 */
};

/* Only what two operators have said, or one that is believed alone. */
struct known_heights {
    uint64_t tip;     /* the chain's, right now; or 0 */
    uint64_t reached; /* the chain has got at least this far */
};

enum learnt {
    LEARNT_OUTDATED, /* the answers are older than what the watch knows, and were left aside */
    LEARNT_NOTHING_NEW,
    LEARNT_NEWS, /* a seed, a channel or a definition */
};

/* Rows that the watch does not want are passed over, and so are those of a full contract. */
enum learnt watch_learn(struct watch *watch, struct coverage *coverage, struct answers *answers,
                        struct known_heights known);
