/* Whose word is enough: that of two operators, of a trusted endpoint, or of the only operator that
 * is configured. */
#pragma once

#include "net/endpoint.h"

/* One bit for each position in a list of endpoints. */
typedef uint32_t endpoint_set;
#define ENDPOINT_BIT(index) ((endpoint_set)1 << (index))

struct quorum {
    endpoint_set believed_alone;
    endpoint_set same_operator[ENDPOINTS_MAX]; /* each includes the endpoint itself */
};

struct quorum quorum_of(const struct endpoints *endpoints);
bool quorum_reached(const struct quorum *quorum, endpoint_set agreeing);

/* Honest nodes differ by a few blocks. */
#define TOLERATED_LAG 5

/* The newest block that a node says it has. */
struct head {
    uint64_t height;
    int64_t time;
    bool syncing;
};

struct head head_of(const struct node_status *status);

/* The node is syncing, has stopped, or is left from an earlier chain. */
bool head_is_old(const struct head *head);

struct tip {
    struct head head;
    bool confirmed; /* a quorum is at it, or within TOLERATED_LAG above */
};

/* The highest height that a quorum of `answering` has reached, else the highest that one claims.
 * Old heads count only if there is no other. `heads` is indexed like the endpoints. */
struct tip quorum_tip(const struct quorum *quorum, endpoint_set answering,
                      const struct head heads[]);
