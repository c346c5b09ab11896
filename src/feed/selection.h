/* Chooses the sources to follow: the first in rank that make a quorum. While one of those fails,
 * is slow to connect, falls silent or strays from the tip, the next is followed as well. */
#pragma once

#include "feed/agreement.h"

struct selection;

struct selection *selection_new(sd_event *loop, struct sources *sources,
                                struct agreement *agreement);
void selection_free(struct selection *selection);

void selection_update(struct selection *selection, struct schedule *schedule);
void selection_network_changed(struct selection *selection);
