/* libsnip52: the client side of SNIP-52 private notifications, without I/O or global state.
 *
 * Functions that can fail return an enum snip52_result and leave their `ret` parameters empty on
 * failure. Strings and buffers that they return are the caller's to free(), and JSON values are new
 * references. */
#pragma once

#include <snip52/channel.h>
#include <snip52/encoding.h>
#include <snip52/id.h>
#include <snip52/info.h>
#include <snip52/ledger.h>
#include <snip52/limits.h>
#include <snip52/notice.h>
#include <snip52/permit.h>
#include <snip52/query.h>
#include <snip52/result.h>
