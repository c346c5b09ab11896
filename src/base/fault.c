#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

bool fail(struct fault *fault, enum fault_kind kind, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    AUTO_FREE char *message = text_vformat(sizeof(fault->message) - 1, pattern, arguments);
    va_end(arguments);
    fault->kind = kind;
    snprintf(fault->message, sizeof(fault->message), "%s", message);
    return false;
}

const char *fault_kind_name(enum fault_kind kind) {
    static const char *const names[] = {
        [FAULT_NONE] = "None",           [FAULT_INVALID] = "Invalid",
        [FAULT_NOT_FOUND] = "NotFound",  [FAULT_EXISTS] = "Exists",
        [FAULT_REJECTED] = "Rejected",   [FAULT_UNSUPPORTED] = "Unsupported",
        [FAULT_UNTRUSTED] = "Untrusted", [FAULT_UNAVAILABLE] = "Unavailable",
        [FAULT_STORE] = "Store",
    };
    return names[kind];
}
