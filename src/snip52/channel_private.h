/* The inside of a channel. It does not change after parsing, so threads may share one. */
#pragma once

#include "bloom.h"
#include "cddl.h"

struct snip52_channel {
    json_t *definition; /* owns the texts that the other members point to */
    const char *name;
    enum snip52_mode mode;
    struct cddl *cddl; /* in counter and txhash mode; NULL if there is none that we can read */
    bool gives_cddl;
    struct bloom bloom; /* in bloom mode */
};
