/* Brings a watch's seeds, channels and counters up to date. A seed can be changed from another
 * wallet, after which a listener would go deaf without a sign. */
#pragma once

#include "scan/inquiry.h"

/* Takes the findings into the watch, and looks back if they show that it may have missed something.
 * The caller saves it. Returns whether anything changed that observers should hear of. */
bool refresh_apply(struct engine *engine, struct watch *watch, struct findings *findings);

struct refreshed {
    struct watch *watch; /* NULL with a fault */
    const struct findings *findings;
    unsigned queries;
    const struct fault *fault;
};

/* Asks the contract, applies the answer, and keeps the watch's health. */
void refresh_now(struct engine *engine, const struct watch *watch,
                 void (*done)(void *context, const struct refreshed *refreshed), void *context);
