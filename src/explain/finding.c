#include "explain/finding.h"

#include "base/memory.h"
#include "base/text.h"

#define TEXT_MAX 2000

json_t *finding_add(json_t *findings, const char *code, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    AUTO_FREE char *text = text_vformat(TEXT_MAX, pattern, arguments);
    va_end(arguments);
    json_t *finding = must(json_pack("{s:s, s:s}", "code", code, "text", text));
    json_array_append_new(findings, finding);
    return finding;
}
