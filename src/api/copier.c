#include "api/copier.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/timer.h"
#include "store/backup.h"
#include "store/records.h"

struct copier {
    struct store *store;
    struct timer *next_step;
    struct backup *backup; /* NULL while none runs */
    char *folder;
    struct reply reply;
};

static void conclude(struct copier *copier, const struct fault *fault) {
    backup_free(copier->backup);
    copier->backup = NULL;
    if (fault)
        reply_fault(copier->reply, fault);
    else
        reply_result(copier->reply, json_pack("{s:s, s:I}", "folder", copier->folder, "last_seq",
                                              (json_int_t)store_last_seq(copier->store)));
}

static void step(void *context) {
    struct copier *copier = context;
    struct fault fault;
    bool done;
    if (!backup_step(copier->backup, &done, &fault))
        conclude(copier, &fault);
    else if (done)
        conclude(copier, NULL);
    else
        timer_start(copier->next_step, 0);
}

static bool begin(struct copier *copier, const char *folder, struct fault *fault) {
    if (folder[0] != '/')
        return fail(fault, FAULT_INVALID, "`folder` must be an absolute path");
    if (copier->backup)
        return fail(fault, FAULT_UNAVAILABLE, "another backup is running");
    copier->backup = backup_begin(copier->store, folder, fault);
    return copier->backup;
}

void copier_start(struct copier *copier, const char *folder, struct reply reply) {
    struct fault fault;
    if (!begin(copier, folder, &fault)) {
        reply_fault(reply, &fault);
        return;
    }
    replace_string(&copier->folder, folder);
    copier->reply = reply;
    timer_start(copier->next_step, 0);
}

struct copier *copier_new(sd_event *loop, struct store *store) {
    struct copier *copier = NEW(struct copier);
    copier->store = store;
    copier->next_step = timer_new(loop, step, copier);
    return copier;
}

void copier_free(struct copier *copier) {
    if (!copier)
        return;
    struct fault fault;
    fail(&fault, FAULT_UNAVAILABLE, "the daemon stopped before the backup was done");
    if (copier->backup)
        conclude(copier, &fault);
    timer_free(copier->next_step);
    free(copier->folder);
    free(copier);
}
