/* A call, described so that another process can tell which it is. */
#ifndef WEFT_DIAG_CALL_INFO_H
#define WEFT_DIAG_CALL_INFO_H

#include "weft/base/form.h"
#include "weft/plan/shape.h"

typedef struct weft_call_info {
    uint64_t comm;
    uint64_t sequence;
    uint32_t number;
    weft_collective_t collective;
    weft_form_t form;
    int root;
    uint64_t bytes;
    char communicator[64];
} weft_call_info_t;

#endif
