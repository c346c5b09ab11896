/* The `seed-update` command. The wallet signs and sends; the next refresh finds the new seed. */
#pragma once

#include "base/reply.h"
#include "engine/engine.h"

/* Gives the document to sign or, with its `signature`, the message to execute. */
void seed_update(struct engine *engine, const struct watch *watch, json_t *signature,
                 struct reply reply);
