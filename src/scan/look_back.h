/* Has heights that are already behind the scan read again for a watch. The job goes into the same
 * transaction as its cause, so a kill loses both or neither. The caller saves the watch. */
#pragma once

#include "scan/engine.h"

/* For heights that the watch has not been through, or not with its present seeds.
 * Returns how many they are. */
uint64_t look_back_anew(struct engine *engine, struct watch *watch, struct range heights);

/* For any heights: it moves the watch's start back to them, and takes up its gaps again. */
uint64_t look_back_again(struct engine *engine, struct watch *watch, struct range heights);
