/* The `reconcile` command: appends what a token's own history shows and the records lack.
 *
 * It is the query that the spec asks for after a bloom hit, but run only when the user says so, and
 * its requests are the same whatever the store holds. */
#pragma once

#include "base/reply.h"
#include "engine/engine.h"
#include "scan/point.h"

/* Without a point it goes back to the watch's start. */
void reconcile(struct engine *engine, const struct watch *watch, struct point since,
               struct reply reply);
