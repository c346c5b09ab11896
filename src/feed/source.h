/* The RPC endpoints as sources of blocks: what each says about the chain, the order in which they
 * are used, and the tip that they agree on. */
#pragma once

#include "feed/checkpoint.h"
#include "feed/schedule.h"
#include "net/block.h"
#include "net/quorum.h"

/* The two ways to fetch a block's transactions. */
enum block_method { BY_SEARCH, BY_RESULTS, BLOCK_METHODS };

struct source {
    struct sources *all;
    struct endpoint *endpoint;
    endpoint_set bit, same_operator;

    /* What it says about the chain */
    struct head head;
    uint64_t head_at;  /* when it last said so */
    bool other_chain;  /* its chain lacks the checkpoint, so its blocks are not used */
    bool compared;     /* with the checkpoint, since it last had the chance to change chains */
    struct http *http; /* for source_check() */
    uint64_t checking_since;
    /* `before` is the head that the answer has replaced, or NULL if there was no answer. */
    void (*checked)(void *context, const struct head *before);
    void *checked_context;

    /* Kept by its subscription */
    uint64_t followed_since; /* its new blocks are wanted, whether or not they come yet; or 0 */
    bool connected;          /* they come */
    bool polled;             /* by fetching, since it has no WebSocket */
    bool stalled;            /* they stopped coming, and it has shown no new one since */
    uint64_t joined;         /* its height when it was connected; later blocks are live */
    uint64_t streamed; /* the subscription has brought, or will never bring, the heights to here */

    /* Kept by its downloads */
    uint64_t progress_at;             /* when one last advanced */
    uint64_t lowest_supplied;         /* or 0 */
    uint64_t pruned_below;            /* 0 until it has said so often enough */
    unsigned pruning_answers;         /* in a row */
    uint64_t pruning_claim;           /* the lowest height that any of those said it has */
    unsigned refusals[BLOCK_METHODS]; /* in a row */
    bool has_served[BLOCK_METHODS];

    /* Its record */
    unsigned late_blocks; /* in a row, for which a spare had to stand in */
};

struct ranking {
    struct source *order[ENDPOINTS_MAX]; /* the first choice first */
};

struct sources {
    struct endpoints endpoints;
    struct quorum quorum;
    struct source list[ENDPOINTS_MAX];
    struct ranking ranking;
    size_t count;
    struct checkpoint checkpoint;

    /* As of sources_update() */
    struct tip tip;
    endpoint_set answering; /* those whose heads are up to date, and on our chain */
    endpoint_set connected;
    uint64_t alone_since; /* some answer, but no quorum has since then; or 0 */
    bool reset;

    /* Asks for a new pass. Anything in the thread may call it, from any callback. */
    void (*changed)(void *context);
    void *context;
};

/* The first needs no loop, so that the endpoints can be described before the thread runs. */
void sources_init(struct sources *sources, const struct network *network,
                  struct checkpoint checkpoint);
void sources_open(struct sources *sources, sd_event *loop, void (*changed)(void *context),
                  void *context);
void sources_close(struct sources *sources);

void sources_update(struct sources *sources, struct schedule *schedule);

/* The highest height that the chain can have by now. One operator's word beyond it is ignored. */
uint64_t sources_height_limit(const struct sources *sources);

/* Forgets what they were found to lack, since they may have been mended. */
void sources_forgive(struct sources *sources);

/* Asks for its status, unless that is under way, then calls `checked`. */
void source_check(struct source *source);

/* Whether a node with that head must be on a chain that began after the checkpoint. */
bool sources_is_after_reset(const struct sources *sources, const struct head *head);

/* Counts a failure against it, and starts its back-off. */
void source_failed(struct source *source, const char *reason);

/* Puts it behind the others. Trusted ones stay in front, and outvoted ones last. */
void source_demote(struct source *source);
void source_outvote(struct source *source, const char *subject, uint64_t height);
