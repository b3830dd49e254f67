/* The one status type. A fault is reported where it is first seen; callers pass the status on. */
#ifndef WEFT_BASE_STATUS_H
#define WEFT_BASE_STATUS_H

typedef enum weft_status {
    WEFT_OK,
    WEFT_PENDING, /* accepted, and finishes later */
    WEFT_AGAIN,   /* no room now: nothing was done */
    WEFT_NO_MEMORY,
    WEFT_BAD_INPUT,
    WEFT_UNAVAILABLE, /* the machine, or this algorithm, cannot do it */
    WEFT_MISMATCH,    /* the ranks of a call disagree on its size */
    WEFT_UNREACHABLE, /* no route is left to a host */
    WEFT_FAILED,
} weft_status_t;

const char *weft_status_text(weft_status_t status);

#endif
