/* Records as RFC 4180 rows on standard output, safe to open in a spreadsheet. */
#pragma once

#include <jansson.h>

void csv_print_titles(void);
void csv_print_record(const json_t *record);
