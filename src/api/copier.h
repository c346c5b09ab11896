/* The `backup` command: runs one backup at a time, a step for each turn of the loop. */
#pragma once

#include <systemd/sd-event.h>

#include "base/reply.h"
#include "store/store.h"

struct copier *copier_new(sd_event *loop, struct store *store);

/* Fails a backup that is running. */
void copier_free(struct copier *copier);

void copier_start(struct copier *copier, const char *folder, struct reply reply);
