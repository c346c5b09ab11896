/* The kinds of value in the configuration. No message quotes a URL, which may hold credentials. */
#pragma once

#include <stdint.h>

#include "base/fault.h"

/* Each gives the form that chain/network.h describes, or NULL. */
char *config_rpc_url(const char *text, struct fault *fault);
char *config_lcd_url(const char *text, struct fault *fault);
char *config_proxy_url(const char *text, struct fault *fault);

/* "500ms", "30s", "5m", "1h" or "2d", in microseconds. A bare number is seconds. */
bool duration_parse(const char *text, uint64_t *ret);
