#include "engine/state.h"

const char *state_name(enum state state) {
    static const char *const names[] = {
        [STATE_WAITING_FOR_KEY] = "waiting-for-key",
        [STATE_STORE_FAILED] = "store-failed",
        [STATE_IDLE] = "idle",
        [STATE_CONNECTING] = "connecting",
        [STATE_BEHIND] = "behind",
        [STATE_CHAIN_RESET] = "chain-reset",
        [STATE_CATCHING_UP] = "catching-up",
        [STATE_LIVE] = "live",
    };
    return names[state];
}
