#include "books/failures.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

static void load_failure(void *reasons, json_t *item) {
    if (json_text_at(item, "failed"))
        json_put_text(reasons, json_text_at(item, "failed"), json_text_at(item, "reason"));
}

void failures_load(struct failures *failures, struct registry *registry,
                   struct committer *committer) {
    *failures = (struct failures){registry, committer, json_object()};
    store_each(registry->store, ITEM_BOOKS, load_failure, failures->reasons);
}

void failures_clear(struct failures *failures) {
    json_decref(failures->reasons);
}

void failures_note(struct failures *failures, const char *subject, const struct fault *fault) {
    const char *old = json_text_at(failures->reasons, subject);
    AUTO_FREE char *name = format("%s failed", subject);
    if (fault ? text_equal(old, fault->message) || !registry_by_subject(failures->registry, subject)
              : !old)
        return;
    if (fault) {
        json_put_text(failures->reasons, subject, fault->message);
        store_put(failures->registry->store, ITEM_BOOKS, name,
                  json_pack("{s:s, s:s}", "failed", subject, "reason", fault->message));
    } else {
        json_object_del(failures->reasons, subject);
        store_delete(failures->registry->store, ITEM_BOOKS, name);
    }
    committer_commit_soon(failures->committer);
    TELL(failures->registry->observers, progressed);
}
