/* The `rescan` command. It answers once the look back is stored, with how many blocks that will
 * read. */
#pragma once

#include "base/reply.h"
#include "engine/engine.h"
#include "scan/point.h"

/* With a NULL `watch`, for all of them. */
void rescan(struct engine *engine, const struct watch *watch, struct point since,
            struct reply reply);
