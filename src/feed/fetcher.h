/* Decides which source is asked for which open heights, and sends the requests. Each height goes to
 * the first sources in rank that make a quorum, and to the next if they fail, are slow or disagree.
 * What it asks for depends on heights and on the sources' answers, never on a match. */
#pragma once

#include "feed/agreement.h"

struct fetcher;

struct fetcher *fetcher_new(sd_event *loop, struct sources *sources, struct agreement *agreement,
                            struct queue *queue);
void fetcher_free(struct fetcher *fetcher);

void fetcher_update(struct fetcher *fetcher, struct schedule *schedule);
