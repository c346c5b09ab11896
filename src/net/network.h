/* The [network] settings, as the configuration checked them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENDPOINTS_MAX 16

/* Distinct endpoints. Each entry is an http, https, ws or wss URL, and then a line "Name: value"
 * for each header. Entries may hold secrets, and net/address.h reads them. */
struct url_list {
    char *urls[ENDPOINTS_MAX];
    bool trusted[ENDPOINTS_MAX]; /* given as trusted-rpc or trusted-lcd */
    size_t count;
};

struct network {
    char *chain_id; /* letters, digits, '.', '_' and '-', so it is safe in a file name */
    struct url_list rpc, lcd;
    char *proxy;   /* a socks5h or http URL, or NULL */
    char *ca_file; /* trusted instead of the system's authorities, or NULL */
    uint64_t stall_timeout, refresh_interval;
};
