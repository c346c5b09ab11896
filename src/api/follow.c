#include "api/follow.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "api/consumer.h"
#include "api/service_parts.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "model/name.h"
#include "store/committer.h"
#include "store/items.h"
#include "store/records.h"

#define ITEM "lineage"
/* A follower that sleeps through more runs than this shares nothing, which only costs repeats. */
#define RUNS_KEPT 32
#define ID_SIZE 8

json_t *follow_note_run(struct store *store) {
    json_t *runs = store_get(store, SHELF_STATE, ITEM), *run = json_object();
    runs = runs ? runs : json_array();
    uint8_t id[ID_SIZE];
    randombytes_buf(id, sizeof(id));
    json_put_bytes(run, "id", id, sizeof(id));
    json_put_number(run, "found", store_last_seq(store));
    json_array_append_new(runs, run);
    if (json_array_size(runs) > RUNS_KEPT)
        json_array_remove(runs, 0);
    store_put(store, SHELF_STATE, ITEM, json_incref(runs));
    store_commit(store, NULL);
    return runs;
}

static char *token_of(const json_t *lineage) {
    char *token = allocate(json_array_size(lineage) * 2 * ID_SIZE + 1), *end = token;
    for (size_t i = 0; i < json_array_size(lineage); i++)
        end = stpcpy(end, json_text_at(json_array_get(lineage, i), "id"));
    return token;
}

/* The highest seq that surely names the same record as where `token` was given out. */
static uint64_t shared_seq(const json_t *lineage, const char *token) {
    uint64_t end_of_run = UINT64_MAX;
    for (size_t i = json_array_size(lineage); i-- > 0;) {
        const json_t *run = json_array_get(lineage, i);
        if (strstr(token, json_text_at(run, "id")))
            return end_of_run;
        end_of_run = json_number_at(run, "found");
    }
    return 0;
}

/* Lists a new consumer. After a restore, it takes back what was acknowledged above `*shared`, which
 * may have been meant for other records, and lowers that to just before the oldest open record. */
static bool enrol(struct service *service, const char *name, bool restored, uint64_t *shared,
                  struct fault *fault) {
    struct store *store = service_store(service, fault);
    if (!store || !name_is_valid(name, fault))
        return false;
    struct consumer *consumer = consumer_open(store, CONSUMER_CLIENT, name);
    if (restored) {
        consumer_reopen_after(consumer, *shared);
        *shared = MIN(*shared, consumer_oldest_open(consumer) - 1);
    }
    if (restored || !consumer_is_enrolled(consumer)) {
        consumer_save(consumer);
        committer_commit_within(service_committer(service), SECOND);
    }
    consumer_close(consumer);
    return true;
}

struct reader *follow_begin(struct service *service, const json_t *lineage, const json_t *params,
                            json_t *result, struct fault *fault) {
    const char *name = json_text_at(params, "consumer"), *token = json_text_at(params, "lineage");
    const json_t *after = json_object_get(params, "after");
    uint64_t shared = token && *token ? shared_seq(lineage, token) : UINT64_MAX;
    bool restored = lineage && json_number_at(params, "after") > shared;
    if (restored && !name) {
        fail(fault, FAULT_NOT_FOUND,
             "the store was restored or replaced: start again after record %" PRIu64
             ", and skip the ids that you know",
             shared);
        return NULL;
    }
    if (name && !enrol(service, name, restored, &shared, fault))
        return NULL;

    json_auto_t *selection = params ? json_deep_copy(params) : json_object();
    if (token)
        json_object_del(selection, "lineage");
    if (restored) {
        /* Acknowledgements meant for the old store may still be on their way, so all are ignored.
         */
        json_object_del(selection, "consumer");
        json_put_number(selection, "after", shared);
        json_object_set_new(result, "restored", json_true());
    } else if (!name && (!after || json_is_null(after))) {
        json_put_number(selection, "after", service_last_seq(service));
    }
    struct reader *reader = reader_new(service, selection, fault);
    AUTO_FREE char *own_token = token ? token_of(lineage) : NULL;
    json_put_number(result, "after", reader ? reader_position(reader) : 0);
    json_put_text(result, "lineage", own_token);
    return reader;
}
