#include "base/session_bus.h"

#include "base/clock.h"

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
