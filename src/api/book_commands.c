#include "api/command.h"
#include "books/reconcile.h"
#include "engine/engine.h"

static void run_reconcile(const struct call *call) {
    struct point since;
    struct fault fault;
    if (point_read(call->params, "since", &since, &fault))
        reconcile(call->engine, call->watch, since, call->reply);
    else
        reply_fault(call->reply, &fault);
}

const struct command book_commands[] = {
    {"reconcile", "name:s! since:*", WRITES | NAMES_WATCH, run_reconcile},
    {0},
};
