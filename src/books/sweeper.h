/* With a trusted LCD, reconciles one watch after another for as long as the daemon runs. That finds
 * what no notification announces: wraps, unwraps, and whatever lies in a gap. */
#pragma once

#include "books/errand.h"
#include "books/failures.h"
#include "books/waiting.h"

struct sweeper *sweeper_new(struct workspace *workspace, struct waiting *waiting,
                            struct failures *failures);
/* Close the workspace first. */
void sweeper_free(struct sweeper *sweeper);

/* Takes that watch ahead of its turn, and again until it succeeds. */
void sweeper_hurry(struct sweeper *sweeper, const char *subject);
