#pragma once

#include <stdint.h>

/* A confirmed block, by which a chain that was reset under the same id is recognised. */
struct checkpoint {
    uint64_t height; /* 0 if there is none */
    int64_t time;
};
