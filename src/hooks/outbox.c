#include "hooks/outbox.h"

#include <stdlib.h>
#include <sys/param.h>

#include "api/consumer.h"
#include "api/reader.h"
#include "api/service_parts.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/committer.h"

#define SAVE_DELAY SECOND
/* The last seq of a subject that still has its name. JSON has no larger number. */
#define OPEN_ENDED ((uint64_t)INT64_MAX)

struct outbox {
    struct service *service;
    struct store *store;
    const struct hook_settings *settings;
    /* {name: {subject: last seq}}: whom each name in the settings has stood for, and until when.
     * Without it, a rename would silently stop a watch's payments, or drop those that wait. */
    json_t *subjects;
    uint64_t position;
    uint64_t offered; /* the seq that outbox_oldest() gave, or 0 */
    struct reader *reader, *counter;
    uint64_t backlog; /* between `position` and the counter */
    json_t *found;    /* during a read */
};

static void save(const struct outbox *outbox) {
    struct consumer *consumer = consumer_open(outbox->store, CONSUMER_HOOK, outbox->settings->name);
    consumer_reopen(consumer, (struct range){outbox->position + 1, UINT64_MAX});
    consumer_acknowledge_through(consumer, outbox->position);
    json_object_set(consumer_notes(consumer), "subjects", outbox->subjects);
    consumer_save(consumer);
    consumer_close(consumer);
    committer_commit_within(service_committer(outbox->service), SAVE_DELAY);
}

static void advance(struct outbox *outbox, uint64_t seq) {
    if (seq <= outbox->position)
        return;
    outbox->position = seq;
    save(outbox);
}

static void recount(struct outbox *outbox) {
    outbox->backlog = 0;
    reader_seek(outbox->counter, outbox->position);
}

static bool is_of_chosen_watch(const struct outbox *outbox, const json_t *record) {
    if (!outbox->settings->watches ||
        json_array_has_text(outbox->settings->watches, json_text_at(record, "watch")))
        return true;
    AUTO_FREE char *subject =
        watch_subject(json_text_at(record, "contract"), json_text_at(record, "account"));
    size_t i;
    json_t *name;
    json_array_foreach (outbox->settings->watches, i, name)
        if (json_number_at(record, "seq") <=
            json_number_at(json_object_get(outbox->subjects, json_string_value(name)), subject))
            return true;
    return false;
}

static bool wants(const struct outbox *outbox, const json_t *record) {
    return (outbox->settings->sends == SEND_RECORDS ||
            json_flag_at(json_object_get(record, "transfer"), "payment")) &&
           is_of_chosen_watch(outbox, record);
}

static bool count_record(void *context, json_t *record) {
    struct outbox *outbox = context;
    outbox->backlog += wants(outbox, record);
    return true;
}

bool outbox_count(struct outbox *outbox) {
    bool more = reader_has_more(outbox->counter) &&
                reader_read_parsed(outbox->counter, count_record, outbox) == READER_PAUSED;
    if (outbox->backlog == 0)
        advance(outbox, reader_position(outbox->counter));
    return more;
}

uint64_t outbox_backlog(const struct outbox *outbox) {
    return outbox->backlog;
}

static bool find_record(void *context, json_t *record) {
    struct outbox *outbox = context;
    if (wants(outbox, record))
        outbox->found = json_incref(record);
    return !outbox->found;
}

json_t *outbox_oldest(struct outbox *outbox, bool *ret_call_again) {
    *ret_call_again = false;
    if (outbox->backlog == 0)
        return NULL;
    outbox->found = NULL;
    reader_seek(outbox->reader, outbox->position);
    enum reader_progress progress = reader_read_parsed(outbox->reader, find_record, outbox);
    outbox->offered = json_number_at(outbox->found, "seq");
    advance(outbox, outbox->found ? outbox->offered - 1 : reader_position(outbox->reader));
    /* What was counted has been purged since. */
    if (outbox->position >= reader_position(outbox->counter))
        recount(outbox);
    *ret_call_again = !outbox->found && progress == READER_PAUSED;
    return outbox->found;
}

uint64_t outbox_position(const struct outbox *outbox) {
    return outbox->position;
}

void outbox_delivered(struct outbox *outbox) {
    if (outbox->offered <= outbox->position)
        return;
    advance(outbox, outbox->offered);
    if (outbox->backlog > 1)
        outbox->backlog--;
    else
        recount(outbox);
}

void outbox_rewind(struct outbox *outbox, uint64_t seq) {
    outbox->position = MIN(outbox->position, seq);
    outbox->offered = 0;
    recount(outbox);
    save(outbox);
}

/* The subject that the name last stood for, or NULL. */
static const char *subject_of(const struct outbox *outbox, const char *name) {
    json_t *holders = json_object_get(outbox->subjects, name), *last_seq;
    const char *subject;
    json_object_foreach (holders, subject, last_seq)
        if (json_integer_value(last_seq) == OPEN_ENDED)
            return subject;
    return NULL;
}

static void pass_name_to(struct outbox *outbox, const char *name, const char *subject) {
    if (!json_object_get(outbox->subjects, name))
        json_object_set_new(outbox->subjects, name, json_object());
    json_t *holders = json_object_get(outbox->subjects, name);
    const char *former = subject_of(outbox, name);
    if (former)
        json_put_number(holders, former, service_last_seq(outbox->service));
    json_put_number(holders, subject, OPEN_ENDED);
}

/* Returns whether any changed. */
static bool learn_subjects(struct outbox *outbox) {
    struct fault fault;
    const struct engine *engine = service_engine(outbox->service, &fault);
    bool changed = false;
    for (size_t i = 0; engine && i < json_array_size(outbox->settings->watches); i++) {
        const char *name = json_string_value(json_array_get(outbox->settings->watches, i));
        const struct watch *watch = registry_by_name(&engine->registry, name);
        if (watch && !text_equal(subject_of(outbox, name), watch->subject)) {
            pass_name_to(outbox, name, watch->subject);
            changed = true;
        }
    }
    return changed;
}

void outbox_watches_changed(struct outbox *outbox, bool removed) {
    bool learned = learn_subjects(outbox);
    if (learned)
        save(outbox);
    if (learned || removed)
        recount(outbox);
}

void outbox_store_recovered(struct outbox *outbox) {
    learn_subjects(outbox);
    save(outbox);
    recount(outbox);
}

bool outbox_knows_watch(const struct outbox *outbox, const char *name) {
    struct fault fault;
    const struct engine *engine = service_engine(outbox->service, &fault);
    const char *subject = subject_of(outbox, name);
    return engine && subject && registry_by_subject(&engine->registry, subject);
}

struct outbox *outbox_new(struct service *service, const struct hook_settings *settings) {
    struct fault fault;
    struct outbox *outbox = NEW(struct outbox);
    *outbox = (struct outbox){
        .service = service,
        .store = must(service_store(service, &fault)),
        .settings = settings,
        .reader = must(reader_new(service, NULL, &fault)),
        .counter = must(reader_new(service, NULL, &fault)),
    };
    struct consumer *consumer = consumer_open(outbox->store, CONSUMER_HOOK, settings->name);
    json_t *subjects = json_object_get(consumer_notes(consumer), "subjects");
    bool is_new = !consumer_is_enrolled(consumer);
    outbox->subjects = subjects ? json_incref(subjects) : json_object();
    outbox->position =
        is_new ? service_last_seq(service) : consumer_open_run(consumer, 1).first - 1;
    consumer_close(consumer);
    if (learn_subjects(outbox) || is_new)
        save(outbox);
    recount(outbox);
    return outbox;
}

void outbox_free(struct outbox *outbox) {
    if (!outbox)
        return;
    reader_free(outbox->reader);
    reader_free(outbox->counter);
    json_decref(outbox->subjects);
    free(outbox);
}
