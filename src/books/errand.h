/* A piece of work for one watch that takes several turns of the loop and asks one LCD.
 *
 * An LCD can replay a history or balance query, and so learn which blocks are the account's. This
 * file chooses the LCD for all of them: if one is trusted, no other is ever asked. */
#pragma once

#include <sys/queue.h>

#include "books/movements.h"
#include "scan/scanner.h"
#include "store/committer.h"

/* How long work on the store goes on before others get a turn. */
#define ERRAND_SLICE (4 * MILLISECOND)

/* What the parts of the books share. */
struct workspace {
    struct lcd *lcd;
    struct registry *registry;
    struct scanner *scanner;
    struct recorder *recorder;
    struct committer *committer;
    bool closing; /* no errand can go on */

    /* Private. */
    struct timer *next_turn;
    STAILQ_HEAD(, deferred) deferred;
    uint64_t heights[ENDPOINTS_MAX]; /* that each LCD last said it had reached */
    size_t trusted_turn;
};

/* Call with the public members set. */
void workspace_open(struct workspace *workspace);
/* Abort the LCD's requests first, with `closing` set. It runs what was deferred. */
void workspace_close(struct workspace *workspace);

/* Calls `step` on a later turn of the loop. */
void workspace_defer(struct workspace *workspace, void (*step)(void *context), void *context);

bool workspace_has_trusted_lcd(const struct workspace *workspace);
/* Whether the watch's history may be read without the user asking, and can be. */
bool workspace_may_read_unasked(const struct workspace *workspace, const struct watch *watch);

typedef void errand_step(void *context, const struct fault *fault);

struct errand {
    struct workspace *workspace;
    char *subject;
    struct endpoint *endpoint; /* chosen by errand_ask_height() */
    uint64_t as_of;            /* the height that it has reached */
    uint64_t scanned;          /* for the watch, when the errand began */

    /* Private. */
    uint64_t started_at;
    errand_step *done;
    void *context;
};

struct errand errand_new(struct workspace *workspace, const struct watch *watch);
void errand_clear(struct errand *errand);

/* Fails if it has been removed or added again meanwhile, or is on no token. */
struct watch *errand_watch(const struct errand *errand, struct fault *fault);

/* Sets `endpoint` and `as_of`, and fails if that LCD lags. A trusted one that is known to have
 * reached `needed` is not asked again. */
void errand_ask_height(struct errand *errand, uint64_t needed, errand_step *done, void *context);

/* The highest height that both the watch's scan and the LCD had got through. */
uint64_t errand_last_height(const struct errand *errand, const struct watch *watch);

/* Fails with "try later", and has the next errand start with another LCD. */
bool errand_fail_for_lag(const struct errand *errand, uint64_t lacking, struct fault *fault);

/* After errand_ask_height(), from the same LCD. */
void errand_read_history(const struct errand *errand, uint64_t first, bool expects_few,
                         movements_batch *batch, movements_done *done, void *context);

/* Gives the amount, or NULL and a fault. It goes to the errand's LCD if that has been chosen. */
typedef void errand_balance(void *context, const char *amount, const struct fault *fault);
void errand_ask_balance(struct errand *errand, errand_balance *done, void *context);
