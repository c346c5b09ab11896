/* What a SNIP-20 contract's token_info says. */
#pragma once

struct token {
    char *symbol; /* printable */
    unsigned decimals;
};
