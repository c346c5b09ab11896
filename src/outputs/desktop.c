#include "outputs/desktop.h"

#include <stdlib.h>

#include "api/bus.h"
#include "api/command.h"
#include "base/memory.h"
#include "scan/engine.h"

struct desktop {
    sd_event *loop;
    struct service *service;
    struct observer observer;
    sd_bus *bus;
    struct alerts *alerts;
    struct bus_api *bus_api;
};

static void run_test_alert(const struct call *call) {
    struct desktop *desktop = call->context;
    struct fault fault;
    fail(&fault, FAULT_UNAVAILABLE, "the daemon has no session bus, so it cannot show alerts");
    if (desktop->alerts && alerts_test(desktop->alerts, &fault))
        reply_result(call->reply, json_object());
    else
        reply_fault(call->reply, &fault);
}

static void set_muted(const struct call *call, bool muted) {
    call->watch->muted = muted;
    engine_changed(call->engine, call->watch, "changed");
    reply_result(call->reply, watch_describe(call->watch));
}

static void run_mute(const struct call *call) {
    set_muted(call, true);
}

static void run_unmute(const struct call *call) {
    set_muted(call, false);
}

static const struct command commands[] = {{"mute", "name:s!", WRITES | NAMES_WATCH, run_mute},
                                          {"unmute", "name:s!", WRITES | NAMES_WATCH, run_unmute},
                                          {"test-alert", "", 0, run_test_alert},
                                          {0}};

struct desktop *desktop_new(sd_event *loop, struct service *service, enum alerts_show show) {
    struct desktop *desktop = NEW(struct desktop);
    *desktop = (struct desktop){
        loop, service, {.commands = commands, .context = desktop}, bus_connect(loop), NULL, NULL};
    service_observe(service, &desktop->observer);
    if (desktop->bus)
        desktop->alerts = alerts_new(loop, desktop->bus, service, show);
    return desktop;
}

void desktop_serve(struct desktop *desktop) {
    if (desktop->bus)
        desktop->bus_api = bus_api_new(desktop->loop, desktop->bus, desktop->service);
}

void desktop_set_show(struct desktop *desktop, enum alerts_show show) {
    if (desktop->alerts)
        alerts_set_show(desktop->alerts, show);
}

void desktop_free(struct desktop *desktop) {
    bus_api_free(desktop->bus_api);
    alerts_free(desktop->alerts);
    sd_bus_close_unref(desktop->bus);
    free(desktop);
}
