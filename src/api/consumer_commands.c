#include "api/command.h"
#include "api/consumer.h"
#include "base/json.h"
#include "model/name.h"
#include "scan/engine.h"

static void run_ack(const struct call *call) {
    const char *consumer = json_text_at(call->params, "consumer");
    struct fault fault;
    uint64_t next;
    if (name_is_valid(consumer, &fault) &&
        consumer_acknowledge(call->engine->store, consumer, json_object_get(call->params, "seqs"),
                             &next, &fault))
        reply_result(call->reply,
                     json_pack("{s:s, s:I}", "consumer", consumer, "next", (json_int_t)next));
    else
        reply_fault(call->reply, &fault);
}

const struct command consumer_commands[] = {
    {"ack", "consumer:s! seqs:a!", WRITES, run_ack},
    {0},
};
