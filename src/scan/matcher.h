/* Tests a block against every watch of the contracts in it, and hands what it finds to the
 * recorder. */
#pragma once

#include "scan/recorder.h"

struct matching {
    struct registry *registry;
    const struct coverage *coverage;
    struct recorder *recorder;
    const struct tx *txs; /* all of one height */
    bool confirmed;
    enum interest common;

    /* How far it has got. Zero at first. */
    bool begun;
    const struct tx *tx;
    size_t emission, place;
    uint64_t removals;
};

/* Returns true once the block is done. At `deadline` it returns false, to be called again. */
bool matcher_run(struct matching *matching, uint64_t deadline);
