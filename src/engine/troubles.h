/* The words for troubles that are both reported when they begin and listed by `status`. */
#pragma once

#include "base/text.h"
#include "query/pins.h"

#define PIN_ADVICE                                                                                 \
    "Notifications go on, on the stored seeds. If the change is expected, accept it with "         \
    "'snip52ctl trust'."

#define RESET_PROBLEM                                                                              \
    "Not listening: the chain has been reset, or these nodes serve another one under its id."
#define RESET_ADVICE                                                                               \
    "If that is expected, 'snip52ctl reset' erases the old chain's records and starts afresh "     \
    "with the same watches."

/* It names no address. */
static inline const char *pin_problem(const char *pin) {
    return text_equal(pin, PIN_IO_KEY) ? "An LCD reports that the network's IO key has changed."
                                       : "An LCD reports that a contract's code hash has changed.";
}
