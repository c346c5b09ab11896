#include "api/command.h"
#include "books/audit.h"
#include "engine/engine.h"

static void run_reconcile(const struct call *call) {
    struct point since;
    struct fault fault;
    if (point_read(call->params, "since", &since, &fault))
        reconcile_command_start(&call->engine->books->commands, call->watch, since, call->reply);
    else
        reply_fault(call->reply, &fault);
}

static void run_balance(const struct call *call) {
    balance_start(&call->engine->books->parts, call->watch, call->reply);
}

static void run_audit(const struct call *call) {
    audit_start(&call->engine->books->parts, call->watch, call->reply);
}

const struct command book_commands[] = {
    {"reconcile", "name:s since:*", WRITES | NAMES_WATCH, run_reconcile},
    {"balance", "name:s!", NAMES_WATCH, run_balance},
    {"audit", "name:s!", NAMES_WATCH, run_audit},
    {0},
};
