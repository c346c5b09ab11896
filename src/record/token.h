/* What a SNIP-20 contract's token_info says. */
#pragma once

/* The numbers are stored. Of two answers the higher holds, since old blocks can be read again. */
enum supply {
    SUPPLY_HIDDEN,
    SUPPLY_SMALL, /* below 2^64 units */
    SUPPLY_LARGE,
};

struct token {
    char *symbol; /* printable */
    unsigned decimals;
    enum supply supply;
};
