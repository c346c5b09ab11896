#include "outputs/digest.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "record/phrase.h"
#include "record/wording.h"

#define DOT " · "

static bool is_gap(const json_t *record) {
    return text_equal(json_text_at(record, "kind"), "gap");
}

void digest_add(struct digest *digest, json_t *record) {
    json_decref(digest->newest[DIGEST_LINES - 1]);
    memmove(digest->newest + 1, digest->newest, (DIGEST_LINES - 1) * sizeof(json_t *));
    digest->newest[0] = json_incref(record);
    digest->count++;
    digest->gaps += is_gap(record);
}

void digest_clear(struct digest *digest) {
    for (size_t i = 0; i < DIGEST_LINES; i++)
        json_decref(digest->newest[i]);
    *digest = (struct digest){0};
}

static struct wording words_for(const json_t *record, const struct service *service) {
    return wording_of(record,
                      (struct wording_context){
                          .token = service_token(service, json_text_at(record, "contract"))});
}

static struct alert single_alert(const json_t *record, const struct service *service) {
    struct wording wording = words_for(record, service);
    struct alert alert = {.title = copy_string(wording.headline), .warning = is_gap(record)};
    phrase_add(&alert.body, "", "%s", json_text_at(record, "watch"));
    if (*wording.detail)
        phrase_add(&alert.body, DOT, "%s", wording.detail);
    wording_clear(&wording);
    return alert;
}

static char *count_title(uint64_t count) {
    return count == 1 ? copy_string("New notification")
                      : format("%" PRIu64 " new notifications", count);
}

static struct alert summary_alert(const struct digest *digest, const struct service *service) {
    struct alert alert = {.title = count_title(digest->count), .warning = digest->gaps > 0};
    size_t lines = digest->count < DIGEST_LINES ? digest->count : DIGEST_LINES;
    uint64_t other_gaps = digest->gaps;
    for (size_t i = lines; i-- > 0;) {
        struct wording wording = words_for(digest->newest[i], service);
        phrase_add(&alert.body, "\n", "%s" DOT "%s", json_text_at(digest->newest[i], "watch"),
                   wording.headline);
        wording_clear(&wording);
        other_gaps -= is_gap(digest->newest[i]);
    }
    if (digest->count > lines)
        phrase_add(&alert.body, "\n", "and %" PRIu64 " more in snip52ctl history",
                   digest->count - lines);
    if (other_gaps > 0)
        phrase_add(&alert.body, "\n", "Some may have been missed: see snip52ctl status");
    return alert;
}

static struct alert discreet_alert(uint64_t count) {
    return (struct alert){.title = count_title(count),
                          .body = copy_string("See snip52ctl history")};
}

struct alert digest_alert(const struct digest *digest, const struct service *service,
                          bool discreet) {
    if (discreet)
        return discreet_alert(digest->count);
    return digest->count == 1 ? single_alert(digest->newest[0], service)
                              : summary_alert(digest, service);
}

/* It must not be mistaken for a payment. */
struct alert digest_sample(bool discreet) {
    return (struct alert){
        .title = copy_string(discreet ? "Test: New notification" : "Test: Received 1.25 sSCRT"),
        .body = copy_string("This is only a test of snip52d's alerts."),
    };
}

void troubles_add(struct troubles *troubles, const char *watch, const char *problem,
                  const char *advice) {
    /* What stops the whole daemon matters more than what stops one watch. */
    if (troubles->count++ > 0 && watch)
        return;
    replace_string(&troubles->watch, watch);
    replace_string(&troubles->problem, problem);
    replace_string(&troubles->advice, advice);
}

void troubles_clear(struct troubles *troubles) {
    replace_string(&troubles->watch, NULL);
    replace_string(&troubles->problem, NULL);
    replace_string(&troubles->advice, NULL);
    troubles->count = 0;
}

struct alert troubles_alert(const struct troubles *troubles, bool discreet) {
    struct alert alert = {.warning = true};
    const char *subject = !troubles->watch ? "snip52d" : discreet ? "A watch" : troubles->watch;
    phrase_add(&alert.title, "", "%s needs attention", subject);
    if (discreet && troubles->watch) {
        alert.body = copy_string("See snip52ctl status");
        return alert;
    }
    phrase_add(&alert.body, "", "%s", troubles->problem);
    if (troubles->advice)
        phrase_add(&alert.body, "\n", "%s", troubles->advice);
    if (troubles->count > 1)
        phrase_add(&alert.body, "\n", "and %" PRIu64 " more in snip52ctl status",
                   troubles->count - 1);
    return alert;
}
