#include "daemon/config_values.h"

#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

bool duration_parse(const char *text, uint64_t *ret) {
    static const struct {
        const char *name;
        uint64_t length;
    } units[] = {{"", SECOND},    {"ms", MILLISECOND}, {"s", SECOND},   {"m", MINUTE},
                 {"min", MINUTE}, {"h", HOUR},         {"d", 24 * HOUR}};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " \t");
    uint64_t count;
    for (size_t i = 0; i < LENGTH(units); i++)
        if (strcasecmp(unit, units[i].name) == 0)
            return text_to_number(text, digits, &count) &&
                   !__builtin_mul_overflow(count, units[i].length, ret);
    return false;
}
