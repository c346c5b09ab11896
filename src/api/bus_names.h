/* Where the daemon is on the session bus. */
#pragma once

#define BUS_NAME "org.snip52.Listener1"
#define BUS_INTERFACE BUS_NAME
#define BUS_PATH "/org/snip52/Listener1"
