#include "api/tail.h"

#include "api/service_parts.h"
#include "base/log.h"

struct walk {
    struct tail *tail;
    tail_visit *visit;
    void *context;
};

bool tail_open(struct tail *tail) {
    struct fault fault;
    if (tail->open || !service_store(tail->service, &fault))
        return false;
    tail->open = true;
    return true;
}

bool tail_has_more(const struct tail *tail) {
    return tail->open && tail->seq < service_last_seq(tail->service);
}

static bool visit_line(void *context, uint64_t seq, const char *json, size_t size) {
    struct walk *walk = context;
    json_auto_t *record = json_loadb(json, size, JSON_ALLOW_NUL, NULL);
    walk->tail->seq = seq;
    return walk->visit(walk->context, record);
}

enum reader_progress tail_read(struct tail *tail, tail_visit *visit, void *context) {
    if (!tail_has_more(tail))
        return READER_AT_END;
    struct fault fault;
    struct walk walk = {tail, visit, context};
    json_auto_t *selection = json_pack("{s:I}", "after", (json_int_t)tail->seq);
    struct reader *reader = reader_new(tail->service, selection, &fault);
    enum reader_progress progress = READER_FAILED;
    if (reader) {
        progress = reader_read(reader, visit_line, &walk, &fault);
        reader_free(reader);
    }
    if (progress == READER_FAILED)
        log_warning("cannot read new records: %s", fault.message);
    /* The last ones may have been purged. */
    if (progress == READER_AT_END)
        tail->seq = service_last_seq(tail->service);
    return progress;
}
