#include "api/service_parts.h"

#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timer.h"
#include "engine/migration.h"
#include "engine/status.h"
#include "store/backup.h"
#include "store/records.h"

#define STORE_RETRY (3 * SECOND)
/* In stall timeouts, so ten minutes by default. Counted in ticks, so that a night's suspend is one.
 */
#define OUTAGE_TICKS 10
#define STALLS_PER_TICK 2

#define KEY_ADVICE                                                                                 \
    "Unlock the keyring, or put the key back from a backup. Listening then resumes by itself."
#define STORE_ADVICE                                                                               \
    "Free some disk space, or if the store is damaged restore a backup. Missed blocks are read "   \
    "afterwards."

struct service {
    sd_event *loop;
    const struct network *network;
    struct observers observers;
    struct observer observer;
    enum state state;
    struct fault trouble; /* why there is no engine */
    uint64_t troubled_at;
    struct store *store;
    struct committer *committer;
    struct backup *backup;
    struct engine *engine;
    struct timer *store_timer, *outage_timer;
    unsigned outage_ticks;
};

static void tell_records(void *context) {
    struct service *service = context;
    TELL(&service->observers, records_stored);
}

static void await_outage_tick(struct service *service) {
    timer_start(service->outage_timer, STALLS_PER_TICK * service->network->stall_timeout);
}

static void on_outage_tick(void *context) {
    struct service *service = context;
    if (++service->outage_ticks < OUTAGE_TICKS) {
        await_outage_tick(service);
        return;
    }
    log_error("no RPC endpoint has sent a recent block for a long time");
    service_report_trouble(
        service, NULL, "No node has sent a recent block for a long time.",
        "Missed blocks are read once one does. 'snip52ctl status' has the details.");
}

static void set_state(struct service *service, enum state state) {
    if (state == service->state)
        return;
    service->state = state;
    if (state != STATE_CONNECTING && state != STATE_BEHIND) {
        service->outage_ticks = 0;
        timer_stop(service->outage_timer);
    } else if (service->outage_ticks == 0 && !timer_running(service->outage_timer)) {
        await_outage_tick(service);
    }
    log_debug("state: %s", state_name(state));
    TELL(&service->observers, state_changed);
}

static void on_progress(void *context) {
    struct service *service = context;
    if (service->engine && !store_failure(service->store))
        set_state(service, status_state(service->engine));
}

static void on_store_failed(void *context) {
    struct service *service = context;
    if (service->engine)
        timer_start(service->store_timer, 0);
}

static void stop_engine(struct service *service) {
    struct engine *engine = service->engine;
    service->engine = NULL;
    engine_free(engine);
}

static void start_engine(struct service *service) {
    service->engine = engine_new(service->loop, service->network, service->store,
                                 service->committer, &service->observers);
    if (store_failure(service->store))
        timer_start(service->store_timer, STORE_RETRY);
    on_progress(service);
}

static void wait_out(struct service *service, enum state state, const struct fault *fault) {
    bool key = state == STATE_WAITING_FOR_KEY;
    if (!text_equal(service->trouble.message, fault->message) || state != service->state)
        log_error("%s", fault->message);
    /* A disk that is nearly full fails again and again, and one alert covers it. */
    if (service->trouble.kind != fault->kind ||
        (state != service->state && clock_now() - service->troubled_at > HOUR))
        service_report_trouble(service, NULL,
                               key ? "Not listening: the store's key is locked or missing."
                                   : "Not listening: the store cannot be used.",
                               key ? KEY_ADVICE : STORE_ADVICE);
    service->troubled_at = clock_now();
    service->trouble = *fault;
    set_state(service, state);
    timer_start(service->store_timer, STORE_RETRY);
}

static bool open_store(struct service *service, struct fault *fault) {
    service->store =
        store_open(service->network->chain_id,
                   (struct store_hooks){tell_records, on_store_failed, service}, fault);
    if (service->store && !migration_run(service->store, fault)) {
        store_close(service->store);
        service->store = NULL;
    }
    if (!service->store)
        return false;
    service->committer = committer_new(service->loop, service->store);
    service->backup = backup_new(service->loop, service->store);
    start_engine(service);
    return true;
}

static void try_to_recover(struct service *service) {
    stop_engine(service);
    if (!store_recover(service->store)) {
        wait_out(service, STATE_STORE_FAILED, store_failure(service->store));
        return;
    }
    log_info("the store can be written again");
    start_engine(service);
}

static void on_store_timer(void *context) {
    struct service *service = context;
    struct fault fault;
    if (!service->store) {
        if (!open_store(service, &fault))
            wait_out(service,
                     fault.kind == FAULT_UNAVAILABLE ? STATE_WAITING_FOR_KEY : STATE_STORE_FAILED,
                     &fault);
    } else if (service->engine && service->state != STATE_STORE_FAILED) {
        wait_out(service, STATE_STORE_FAILED, store_failure(service->store));
        /* The write that failed was probably a match's, and hanging up now would show which. */
        uint32_t milliseconds =
            (uint32_t)(MIN(service->network->stall_timeout, MINUTE) / MILLISECOND);
        timer_start(service->store_timer, randombytes_uniform(milliseconds) * MILLISECOND);
    } else {
        try_to_recover(service);
    }
}

bool service_start(struct service *service, const struct network *network, struct fault *fault) {
    bool reloading = service->network, running = service->engine;
    stop_engine(service);
    service->network = network;
    if (running)
        start_engine(service);
    if (reloading)
        return true;
    if (open_store(service, fault)) {
        if (store_failure(service->store))
            *fault = *store_failure(service->store);
        return !store_failure(service->store);
    }
    if (fault->kind == FAULT_UNAVAILABLE)
        wait_out(service, STATE_WAITING_FOR_KEY, fault);
    return fault->kind == FAULT_UNAVAILABLE;
}

void service_rebuild_engine(struct service *service) {
    stop_engine(service);
    start_engine(service);
}

struct service *service_new(sd_event *loop) {
    struct service *service = NEW(struct service);
    service->loop = loop;
    service->observer = (struct observer){.progressed = on_progress, .context = service};
    service_observe(service, &service->observer);
    service->store_timer = timer_new(loop, on_store_timer, service);
    service->outage_timer = timer_new(loop, on_outage_tick, service);
    return service;
}

void service_stop(struct service *service) {
    fail(&service->trouble, FAULT_UNAVAILABLE, "the daemon is stopping");
    backup_free(service->backup);
    service->backup = NULL;
    stop_engine(service);
    committer_free(service->committer);
    service->committer = NULL;
    store_close(service->store);
    service->store = NULL;
    service->observers.first = NULL;
}

void service_free(struct service *service) {
    timer_free(service->store_timer);
    timer_free(service->outage_timer);
    free(service);
}

void service_observe(struct service *service, struct observer *observer) {
    observers_add(&service->observers, observer);
}

void service_unobserve(struct service *service, struct observer *observer) {
    observers_remove(&service->observers, observer);
}

void service_report_trouble(struct service *service, const char *watch, const char *problem,
                            const char *advice) {
    TELL(&service->observers, trouble, watch, problem, advice);
}

struct store *service_store(const struct service *service, struct fault *fault) {
    if (!service->store)
        *fault = service->trouble;
    return service->store;
}

struct engine *service_engine(const struct service *service, struct fault *fault) {
    const struct fault *obstacle =
        service->engine ? store_failure(service->store) : &service->trouble;
    if (obstacle)
        *fault = *obstacle;
    return obstacle ? NULL : service->engine;
}

struct committer *service_committer(const struct service *service) {
    return service->committer;
}

struct backup *service_backup(const struct service *service) {
    return service->backup;
}

enum state service_state(const struct service *service) {
    return service->state;
}

const char *service_chain_id(const struct service *service) {
    return service->network->chain_id;
}

uint64_t service_last_seq(const struct service *service) {
    return service->store ? store_last_seq(service->store) : 0;
}

uint64_t service_tip(const struct service *service) {
    return service->engine ? engine_tip(service->engine) : 0;
}

const struct token *service_token(const struct service *service, const char *contract) {
    if (!service->engine || !contract)
        return NULL;
    return contract_token(registry_contract(&service->engine->registry, contract));
}

const struct observer *service_observers(const struct service *service) {
    return service->observers.first;
}

json_t *service_status(const struct service *service) {
    struct fault obstacle;
    const struct engine *engine = service_engine(service, &obstacle);
    enum state state = engine           ? status_state(engine)
                       : service->store ? STATE_STORE_FAILED
                                        : service->state;
    json_t *status = json_pack(
        "{s:s, s:s, s:s, s:b, s:b, s:i, s:i, s:i, s:[], s:I, s:i, s:i, s:i, s:{}, s:[], s:[], "
        "s:[], s:[]}",
        "version", SNIP52D_VERSION, "chain_id", service_chain_id(service), "state",
        state_name(state), "ok", false, "caught_up", state == STATE_LIVE || state == STATE_IDLE,
        "tip", 0, "scanned", 0, "blocks_left", 0, "look_backs", "last_seq",
        (json_int_t)service_last_seq(service), "watch_count", 0, "unconfirmed", 0, "gap_count", 0,
        "health", "watches", "gaps", "endpoints", "problems");
    if (engine)
        status_describe(engine, status);
    else
        status_add_problem(status, state_name(state), NULL, obstacle.message,
                           state == STATE_WAITING_FOR_KEY ? KEY_ADVICE : STORE_ADVICE);
    TELL(&service->observers, describe, status);
    json_object_set_new(status, "ok",
                        json_boolean(json_array_size(json_object_get(status, "problems")) == 0));
    return status;
}
