/* The troubles that wait for an alert, and the one alert that they make. The list is a JSON object
 * with a member for each watch and for each problem of the whole daemon, so two lists are merged as
 * objects are. */
#pragma once

#include <jansson.h>

#include "api/service.h"
#include "outputs/alert.h"
#include "outputs/filter.h"

/* `watch` is NULL for a trouble of the whole daemon, and `advice` may be. */
void trouble_list_add(json_t *list, const struct watch *watch, const char *problem,
                      const char *advice);

/* Drops the troubles of watches that are mended, muted or removed by now. */
void trouble_list_prune(json_t *list, const struct service *service, const struct filter *filter);

/* Takes a list that was just pruned and is not empty. A discreet alert names no watch. */
struct alert trouble_list_alert(json_t *list, const struct service *service, bool discreet);
