/* Input: a payload, tried under schemas that between them take every kind of value. */
#include "labelling.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CHECK(label("c=any", data, size));
    CHECK(label("c=[amount:biguint .size 8,sender:bstr .size 20,?memo_len:uint,*rest:tstr]", data,
                size));
    CHECK(label("c=[*c]/{?a:c,?b:c}/bstr/0..9/\"x\"/bigint/float/bool/nil", data, size));
    return 0;
}
