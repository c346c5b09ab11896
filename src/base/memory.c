#include "base/memory.h"

#include <jansson.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

void *must(void *pointer) {
    if (!pointer) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return pointer;
}

void *allocate(size_t size) {
    return must(calloc(1, size ? size : 1));
}

char *copy_string(const char *text) {
    return text ? must(strdup(text)) : NULL;
}

void replace_string(char **slot, const char *text) {
    char *copy = copy_string(text);
    free(*slot);
    *slot = copy;
}

char *format(const char *pattern, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}

void *grow(void *array, size_t count, size_t element_size) {
    /* The capacity is the next power of two, so nobody has to store it. */
    if (count & (count - 1))
        return array;
    return must(reallocarray(array, count ? 2 * count : 1, element_size));
}

void wipe_and_free(void *pointer) {
    if (pointer)
        explicit_bzero(pointer, malloc_usable_size(pointer));
    free(pointer);
}

void free_indirect(void *pointer_to_pointer) {
    free(*(void **)pointer_to_pointer);
}

void wipe_indirect(void *pointer_to_pointer) {
    wipe_and_free(*(void **)pointer_to_pointer);
}

static void *allocate_for_json(size_t size) {
    return must(malloc(size));
}

void protect_secrets(void) {
    json_set_alloc_funcs(allocate_for_json, wipe_and_free);
    /* The limit stops core files. A crash handler behind a pipe ignores it, and for that the dump
     * filter leaves out all memory. PR_SET_DUMPABLE would do both, but it also hides /proc/self
     * from the bus proxies and keyrings that identify their callers by it. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    FILE *filter = fopen("/proc/self/coredump_filter", "we");
    if (filter) {
        fputs("0", filter);
        fclose(filter);
    }
}
