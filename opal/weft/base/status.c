#include "weft/base/status.h"

const char *weft_status_text(weft_status_t status)
{
    static const char *const texts[] = {
        [WEFT_OK] = "success",
        [WEFT_PENDING] = "in progress",
        [WEFT_AGAIN] = "no room yet",
        [WEFT_NO_MEMORY] = "out of memory",
        [WEFT_BAD_INPUT] = "bad input",
        [WEFT_UNAVAILABLE] = "unavailable",
        [WEFT_MISMATCH] = "the ranks disagree on the size",
        [WEFT_UNREACHABLE] = "a host is unreachable",
        [WEFT_FAILED] = "failed",
    };
    return texts[status];
}
