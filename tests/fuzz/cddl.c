/* Input: CDDL, a NUL, then a payload. */
#include "labelling.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = memchr(data, '\0', size);
    /* CDDL arrives in a JSON string, so it is valid UTF-8. */
    json_t *text = end ? json_string((const char *)data) : NULL;
    if (text)
        label(json_string_value(text), end + 1, size - (size_t)(end + 1 - data));
    json_decref(text);
    return 0;
}
