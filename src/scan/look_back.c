#include "scan/look_back.h"

#include <sys/param.h>

#include "scan/scanner.h"

static uint64_t join_job(struct engine *engine, struct watch *watch, struct range heights) {
    struct look_back *look_back = &watch->look_back;
    if (!progress_is_looking_back(&engine->progress, look_back->job)) {
        ranges_clear(&look_back->unread);
        look_back->first = heights.first;
    }
    look_back->first = MIN(look_back->first, heights.first);
    look_back->job = progress_add_job(&engine->progress, heights);
    scanner_job_added(engine->scanner);
    return heights.last - heights.first + 1;
}

uint64_t look_back_anew(struct engine *engine, struct watch *watch, struct range heights) {
    if (heights.first > heights.last)
        return 0;
    uint64_t count = join_job(engine, watch, heights);
    ranges_add(&watch->look_back.unread, heights);
    return count;
}

uint64_t look_back_again(struct engine *engine, struct watch *watch, struct range heights) {
    uint64_t old_start = watch->first_height;
    watch->first_height = MIN(old_start, heights.first);
    if (heights.first > heights.last)
        return 0;
    uint64_t count = join_job(engine, watch, heights);
    if (heights.first < old_start)
        ranges_add(&watch->look_back.unread,
                   (struct range){heights.first, MIN(old_start - 1, heights.last)});
    ranges_add_within(&watch->look_back.unread, &watch->gaps, heights);
    ranges_remove(&watch->gaps, heights);
    return count;
}
