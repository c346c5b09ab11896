/* What the daemon as a whole is doing. */
#pragma once

enum state {
    STATE_WAITING_FOR_KEY,
    STATE_STORE_FAILED,
    STATE_IDLE,        /* no watches, so no connection */
    STATE_CONNECTING,  /* no endpoint is sending blocks */
    STATE_BEHIND,      /* one is, but they are old */
    STATE_CHAIN_RESET, /* the operators serve another chain under the same id */
    STATE_CATCHING_UP,
    STATE_LIVE,
};
#define STATE_COUNT (STATE_LIVE + 1)

/* "waiting-for-key", "catching-up" and so on. */
const char *state_name(enum state state);
