/* What the engine is doing, and what is wrong with it. */
#pragma once

#include "scan/engine.h"
#include "scan/state.h"

#define STATUS_PIN_ADVICE                                                                          \
    "Notifications go on, on the stored seeds. If the change is expected, accept it with "         \
    "'snip52ctl trust'."

/* The problem to tell the user about a disputed pin. It names no address. */
const char *status_pin_problem(const char *pin);

enum state status_state(const struct engine *engine);

/* Sets the members of the `status` result that the engine knows, and appends to its `problems`. */
void status_describe(const struct engine *engine, json_t *status);

void status_add_problem(json_t *status, const char *watch, const char *problem, const char *advice);
