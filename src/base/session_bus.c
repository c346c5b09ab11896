#include "base/session_bus.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/timer.h"

#define LINK_TIMEOUT (5 * SECOND)
/* Between tries at a bus that takes the connection and then drops it. */
#define LONGEST_PAUSE MINUTE
#define LOCAL "org.freedesktop.DBus.Local"

struct session_link {
    sd_event *loop;
    void (*changed)(void *context);
    void *context;
    sd_bus *bus;
    bool connected;
    struct timer *retry;
    unsigned failures;
    uint64_t connected_at;
};

/* Left to itself, sd-bus waits 90 seconds for the handshake of a bus that hangs. */
static bool becomes_ready(sd_bus *bus, uint64_t deadline) {
    while (sd_bus_is_ready(bus) <= 0) {
        int progress = sd_bus_process(bus, NULL);
        uint64_t now = clock_now();
        if (progress < 0 || now >= deadline)
            return false;
        if (progress == 0)
            sd_bus_wait(bus, deadline - now);
    }
    return true;
}

sd_bus *session_bus_open(uint64_t timeout) {
    sd_bus *bus = NULL;
    if (sd_bus_open_user(&bus) < 0 || !becomes_ready(bus, clock_now() + timeout))
        return sd_bus_close_unref(bus);
    sd_bus_set_method_call_timeout(bus, timeout);
    return bus;
}

static int on_local_signal(sd_bus_message *signal, void *context, sd_bus_error *unused) {
    (void)unused;
    struct session_link *link = context;
    bool connected = sd_bus_message_is_signal(signal, LOCAL, "Connected") > 0;
    if (connected) {
        link->connected_at = clock_now();
    } else {
        if (link->connected && clock_now() - link->connected_at > LONGEST_PAUSE)
            link->failures = 0;
        timer_start(link->retry, clock_backoff(++link->failures, LONGEST_PAUSE));
    }
    if (connected != link->connected) {
        log_info(connected ? "connected to the session bus" : "lost the session bus");
        link->connected = connected;
        link->changed(link->context);
    }
    return 0;
}

static bool attach(struct session_link *link) {
    /* Closing with the loop would flush first, which on a stalled bus never ends. */
    return sd_bus_set_close_on_exit(link->bus, false) >= 0 &&
           sd_bus_match_signal_async(link->bus, NULL, LOCAL, NULL, LOCAL, NULL, on_local_signal,
                                     NULL, link) >= 0 &&
           sd_bus_attach_event(link->bus, link->loop, SD_EVENT_PRIORITY_NORMAL) >= 0;
}

/* Where sd_bus_open_user() looks, which cannot be told to wait. NULL if there is no such place. */
static char *session_address(void) {
    const char *address = getenv("DBUS_SESSION_BUS_ADDRESS"), *folder = getenv("XDG_RUNTIME_DIR");
    return address ? copy_string(address) : folder ? format("unix:path=%s/bus", folder) : NULL;
}

static void await_bus(void *context) {
    struct session_link *link = context;
    AUTO_FREE char *address = session_address();
    link->bus = sd_bus_close_unref(link->bus);
    bool waiting =
        address && sd_bus_new(&link->bus) >= 0 && sd_bus_set_address(link->bus, address) >= 0 &&
        sd_bus_set_bus_client(link->bus, true) >= 0 && sd_bus_set_trusted(link->bus, true) >= 0 &&
        sd_bus_set_watch_bind(link->bus, true) >= 0 &&
        sd_bus_set_connected_signal(link->bus, true) >= 0 &&
        sd_bus_set_method_call_timeout(link->bus, LINK_TIMEOUT) >= 0 &&
        sd_bus_start(link->bus) >= 0 && attach(link);
    if (!waiting)
        link->bus = sd_bus_close_unref(link->bus);
}

struct session_link *session_link_new(sd_event *loop, void (*changed)(void *context),
                                      void *context) {
    struct session_link *link = NEW(struct session_link);
    *link = (struct session_link){
        .loop = loop,
        .changed = changed,
        .context = context,
        .bus = session_bus_open(LINK_TIMEOUT),
        .retry = timer_new(loop, await_bus, link),
        .connected_at = clock_now(),
    };
    link->connected = link->bus && attach(link);
    if (!link->connected)
        await_bus(link);
    return link;
}

void session_link_free(struct session_link *link) {
    timer_free(link->retry);
    sd_bus_close_unref(link->bus);
    free(link);
}

sd_bus *session_link_bus(const struct session_link *link) {
    return link->connected ? link->bus : NULL;
}
