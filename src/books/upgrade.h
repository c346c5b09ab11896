/* Marks the records of store format 1, which keep their ids, so that their movements are not issued
 * again and their doubts can be settled, and gives them `transfer.payment`. It is a part of the
 * migration's transaction. */
#pragma once

#include "store/store.h"

void books_upgrade(struct store *store);
