#include "api/params.h"

#include <string.h>

#include "base/memory.h"

/* NULL if the value fits, and else what it should have been. */
static const char *misfit(const json_t *value, char type) {
    switch (type) {
    case 's':
        return json_is_string(value) ? NULL : "a string";
    case 'n':
        return json_is_integer(value) && json_integer_value(value) >= 0 ? NULL : "a whole number";
    case 'b':
        return json_is_boolean(value) ? NULL : "true or false";
    case 'a':
        return json_is_array(value) ? NULL : "an array";
    case 'o':
        return json_is_object(value) ? NULL : "an object";
    default:
        return NULL;
    }
}

/* Moves the member that `field` describes from `given` to `checked`. */
static bool take_field(json_t *given, json_t *checked, char *field, struct fault *fault) {
    const char *name = strsep(&field, ":");
    json_t *value = json_object_get(given, name);
    if (value && !json_is_null(value)) {
        if (misfit(value, field[0]))
            return fail(fault, FAULT_INVALID, "`%s` must be %s", name, misfit(value, field[0]));
        json_object_set(checked, name, value);
    } else if (field[1] == '!') {
        return fail(fault, FAULT_INVALID, "`%s` is missing", name);
    }
    json_object_del(given, name);
    return true;
}

json_t *params_check(const json_t *params, const char *signature, struct fault *fault) {
    json_auto_t *given = params ? json_copy((json_t *)params) : json_object(),
                *checked = json_object();
    AUTO_FREE char *fields = copy_string(signature);
    char *rest;
    for (char *field = strtok_r(fields, " ", &rest); field; field = strtok_r(NULL, " ", &rest))
        if (!take_field(given, checked, field, fault))
            return NULL;
    if (json_object_size(given) == 0)
        return json_incref(checked);
    fail(fault, FAULT_INVALID, "there is no parameter `%.64s`",
         json_object_iter_key(json_object_iter(given)));
    return NULL;
}
