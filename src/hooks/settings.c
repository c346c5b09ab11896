#include "hooks/settings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

const char *const hook_sends_names[] = {"payments", "records", "alerts", NULL};

bool hook_settings_equal(const struct hook_settings *a, const struct hook_settings *b) {
    return text_equal(a->name, b->name) && text_equal(a->url, b->url) &&
           text_equal_or_unset(a->secret, b->secret) && a->sends == b->sends &&
           a->show == b->show && (a->watches == b->watches || json_equal(a->watches, b->watches)) &&
           text_equal_or_unset(a->proxy, b->proxy) && text_equal_or_unset(a->ca_file, b->ca_file) &&
           a->behind_after == b->behind_after;
}

void hook_settings_clear(struct hook_settings *hook) {
    free(hook->name);
    wipe_and_free(hook->url);
    wipe_and_free(hook->secret);
    json_decref(hook->watches);
    wipe_and_free(hook->proxy);
    free(hook->ca_file);
    *hook = (struct hook_settings){0};
}

void delivery_settings_clear(struct delivery_settings *settings) {
    while (settings->hook_count > 0)
        hook_settings_clear(&settings->hooks[--settings->hook_count]);
    while (settings->consumer_count > 0)
        free(settings->consumers[--settings->consumer_count].name);
}
