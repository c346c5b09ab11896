#include "api/command.h"

#include "base/json.h"

void call_reply_unknown_watch(const struct call *call) {
    struct fault fault;
    fail(&fault, FAULT_NOT_FOUND, "there is no watch named \"%.80s\"; 'snip52ctl list' shows them",
         json_text_at(call->params, "name"));
    reply_fault(call->reply, &fault);
}
