/* The `add` command: a new watch, or a new credential for one that exists. */
#pragma once

#include "base/reply.h"
#include "engine/engine.h"

/* Changes nothing unless the contract gives a seed. */
void add_watch(struct engine *engine, const json_t *params, struct reply reply);
