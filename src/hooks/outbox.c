#include "hooks/outbox.h"

#include <stdlib.h>
#include <sys/param.h>

#include "api/consumer.h"
#include "api/reader.h"
#include "api/service_parts.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "store/committer.h"

#define SAVE_DELAY SECOND

struct outbox {
    struct service *service;
    struct store *store;
    const struct hook_settings *settings;
    struct choice choice;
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
    json_object_set(consumer_notes(consumer), "subjects", outbox->choice.subjects);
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
    AUTO_FREE char *subject =
        watch_subject(json_text_at(record, "contract"), json_text_at(record, "account"));
    return choice_has(&outbox->choice, json_text_at(record, "watch"), subject,
                      json_number_at(record, "seq"));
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

void outbox_watches_changed(struct outbox *outbox, bool removed) {
    bool learned = choice_learn(&outbox->choice, outbox->service);
    if (learned)
        save(outbox);
    if (learned || removed)
        recount(outbox);
}

void outbox_store_recovered(struct outbox *outbox) {
    choice_learn(&outbox->choice, outbox->service);
    save(outbox);
    recount(outbox);
}

const struct choice *outbox_choice(const struct outbox *outbox) {
    return &outbox->choice;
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
    /* One that has lost its place sends everything again, which the ids make harmless. */
    bool enrolled = consumer_is_enrolled(consumer);
    bool is_new = !enrolled && !store_is_damaged(outbox->store, ITEM_HOOK, settings->name);
    outbox->choice =
        (struct choice){settings->watches, subjects ? json_incref(subjects) : json_object()};
    outbox->position =
        is_new ? service_last_seq(service) : consumer_open_run(consumer, 1).first - 1;
    consumer_close(consumer);
    if (choice_learn(&outbox->choice, outbox->service) || !enrolled)
        save(outbox);
    recount(outbox);
    return outbox;
}

void outbox_free(struct outbox *outbox) {
    if (!outbox)
        return;
    reader_free(outbox->reader);
    reader_free(outbox->counter);
    json_decref(outbox->choice.subjects);
    free(outbox);
}
