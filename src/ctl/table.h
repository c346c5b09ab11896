/* Aligned columns on standard output. Set `columns`, or call table_start(); zero the rest. */
#pragma once

#include "ctl/output.h"

#define TABLE_COLUMNS_MAX 8

struct table {
    size_t columns;
    struct cell *cells;
    size_t count;
    size_t widths[TABLE_COLUMNS_MAX];
    bool to_the_right[TABLE_COLUMNS_MAX];
};

/* Adds the row of titles, given with spaces between them. '>' before one aligns its column right.
 */
void table_start(struct table *table, const char *titles);

/* Adds the next cell, row after row. */
void table_add(struct table *table, enum style style, const char *pattern, ...) PRINTF(3);
/* The same for text that is printable already, which it takes over. */
void table_take(struct table *table, enum style style, char *text);

/* Prints and frees the rows so far. Columns keep their width for the rows that follow. */
void table_flush(struct table *table);

/* The same, but only once many rows wait, so that a long table takes constant memory. */
void table_flush_if_long(struct table *table);
