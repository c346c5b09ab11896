/* The URLs in the configuration. No message quotes one, since it may hold credentials. */
#pragma once

#include "base/fault.h"

/* Each gives the form that net/network.h describes, or NULL. */
char *config_rpc_url(const char *text, struct fault *fault);
char *config_lcd_url(const char *text, struct fault *fault);
char *config_proxy_url(const char *text, struct fault *fault);
