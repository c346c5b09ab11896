/* Refreshes every watch after a start and then on a jittered schedule, one at a time and under one
 * rate cap. Nothing but the clock, a gap or the user sets it off: never a match. */
#pragma once

#include "scan/engine.h"

struct refresher *refresher_new(struct engine *engine);

/* Abort the engine's `http` first. */
void refresher_free(struct refresher *refresher);

/* Sets a watch's next refresh: an interval on if the contract `answered`, else after a back-off. */
void refresher_schedule(struct refresher *refresher, struct watch *watch, bool answered);

/* Call after moving a watch's `refresh_at` forward. */
void refresher_wake(struct refresher *refresher);

/* Tries the failing watches again now, since the user has mended their cause. */
void refresher_retry_failing(struct refresher *refresher);

/* Whether watches are due that take only seconds to check. A changed seed would mean a look back,
 * so until then the daemon does not call itself caught up. */
bool refresher_is_checking(const struct refresher *refresher);
