#include "outputs/choice.h"

#include "api/service_parts.h"
#include "base/json.h"
#include "base/text.h"

/* The last seq of a subject that still has its name. JSON has no larger number. */
#define OPEN_ENDED ((uint64_t)INT64_MAX)

/* The subject that the name last stood for, or NULL. */
static const char *subject_of(const struct choice *choice, const char *name) {
    json_t *holders = json_object_get(choice->subjects, name), *last_seq;
    const char *subject;
    json_object_foreach (holders, subject, last_seq)
        if (json_integer_value(last_seq) == OPEN_ENDED)
            return subject;
    return NULL;
}

static void pass_name_to(struct choice *choice, const char *name, const char *subject,
                         uint64_t last_seq) {
    if (!json_object_get(choice->subjects, name))
        json_object_set_new(choice->subjects, name, json_object());
    json_t *holders = json_object_get(choice->subjects, name);
    const char *former = subject_of(choice, name);
    if (former)
        json_put_number(holders, former, last_seq);
    json_put_number(holders, subject, OPEN_ENDED);
}

bool choice_learn(struct choice *choice, const struct service *service) {
    const struct engine *engine = service_engine(service, &(struct fault){0});
    bool changed = false;
    for (size_t i = 0; engine && i < json_array_size(choice->names); i++) {
        const char *name = json_string_value(json_array_get(choice->names, i));
        const struct watch *watch = registry_by_name(&engine->registry, name);
        if (watch && !text_equal(subject_of(choice, name), watch->subject)) {
            pass_name_to(choice, name, watch->subject, service_last_seq(service));
            changed = true;
        }
    }
    return changed;
}

bool choice_has(const struct choice *choice, const char *name, const char *subject, uint64_t seq) {
    if (!choice->names || json_array_has_text(choice->names, name))
        return true;
    size_t i;
    json_t *chosen;
    json_array_foreach (choice->names, i, chosen)
        if (seq <=
            json_number_at(json_object_get(choice->subjects, json_string_value(chosen)), subject))
            return true;
    return false;
}

const char *choice_unknown_name(const struct choice *choice, const struct service *service) {
    const struct engine *engine = service_engine(service, &(struct fault){0});
    for (size_t i = 0; engine && i < json_array_size(choice->names); i++) {
        const char *name = json_string_value(json_array_get(choice->names, i));
        const char *subject = subject_of(choice, name);
        if (!registry_by_name(&engine->registry, name) &&
            !(subject && registry_by_subject(&engine->registry, subject)))
            return name;
    }
    return NULL;
}
