#include "model/name.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define NAME_LIMIT 64

bool name_is_valid(const char *name, struct fault *fault) {
    AUTO_FREE char *printable = text_printable(name, strlen(name), NAME_LIMIT);
    return (*name && *name != '-' && text_equal(text_trim(printable), name)) ||
           fail(
               fault, FAULT_INVALID,
               "a name has 1 to %d bytes of printable text, with no space around it and no leading "
               "dash",
               NAME_LIMIT);
}
