/* The names of watches and consumers. */
#pragma once

#include "base/fault.h"

bool name_is_valid(const char *name, struct fault *fault);
