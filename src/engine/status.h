/* What the engine is doing, and what is wrong with it. */
#pragma once

#include "engine/engine.h"
#include "engine/state.h"

enum state status_state(const struct engine *engine);

/* Sets the members of the `status` result that the engine knows, and appends to its `problems`. */
void status_describe(const struct engine *engine, json_t *status);

/* `code` is what programs go by. */
void status_add_problem(json_t *status, const char *code, const char *watch, const char *problem,
                        const char *advice);
