/* The three ways in which MPI can call a collective. */
#ifndef WEFT_BASE_FORM_H
#define WEFT_BASE_FORM_H

typedef enum weft_form {
    WEFT_FORM_BLOCKING,
    WEFT_FORM_NONBLOCKING,
    WEFT_FORM_PERSISTENT,
    WEFT_FORM_COUNT
} weft_form_t;

static inline const char *weft_form_name(weft_form_t form)
{
    static const char *const names[WEFT_FORM_COUNT] = {"blocking", "nonblocking", "persistent"};
    return names[form];
}

#endif
