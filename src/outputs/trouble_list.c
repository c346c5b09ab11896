#include "outputs/trouble_list.h"

#include "base/json.h"
#include "base/memory.h"
#include "outputs/digest.h"
#include "record/phrase.h"

void trouble_list_add(json_t *list, const struct watch *watch, const char *problem,
                      const char *advice) {
    json_t *trouble = json_pack("{s:s, s:s*}", "problem", problem, "advice", advice);
    if (watch) {
        json_put_text(trouble, "account", watch_account(watch));
        json_put_text(trouble, "contract", watch->contract->address);
        json_put_number(trouble, "health", watch->health);
    }
    json_object_set_new(list, watch ? watch->subject : problem, trouble);
}

static bool is_of_watch(const json_t *trouble) {
    return json_object_get(trouble, "account");
}

void trouble_list_prune(json_t *list, const struct service *service, const struct filter *filter) {
    const char *key;
    json_t *trouble;
    void *next;
    json_object_foreach_safe(list, next, key, trouble) {
        if (!is_of_watch(trouble))
            continue;
        const struct watch *watch = filter_watch_of(service, trouble);
        if (!watch || watch->health != json_number_at(trouble, "health") ||
            !filter_passes_watch(filter, watch))
            json_object_del(list, key);
    }
}

/* What stops the whole daemon matters more than what stops one watch. */
static const json_t *gravest(json_t *list) {
    const char *key;
    json_t *trouble, *chosen = NULL;
    json_object_foreach (list, key, trouble)
        if (!chosen || !is_of_watch(trouble))
            chosen = trouble;
    return chosen;
}

struct alert trouble_list_alert(json_t *list, const struct service *service, bool discreet) {
    const json_t *trouble = gravest(list);
    AUTO_FREE char *subject = !is_of_watch(trouble) ? copy_string("snip52d")
                              : discreet
                                  ? copy_string("A watch")
                                  : digest_watch_title(filter_watch_of(service, trouble), service);
    struct alert alert = {.warning = true};
    phrase_add(&alert.title, "", "%s needs attention", subject);
    phrase_add(&alert.body, "", "%s", json_text_at(trouble, "problem"));
    if (json_text_at(trouble, "advice"))
        phrase_add(&alert.body, "\n", "%s", json_text_at(trouble, "advice"));
    if (json_object_size(list) > 1)
        phrase_add(&alert.body, "\n", "and %zu more in snip52ctl status",
                   json_object_size(list) - 1);
    return alert;
}
