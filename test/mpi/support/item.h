/* Items are values of a predefined datatype. The tests make them up and reduce them with their own
 * arithmetic, since Open MPI's is not always right. */
#ifndef TEST_ITEM_H
#define TEST_ITEM_H

#include "support.h"

enum { MAX_ITEM_EXTENT = 32 };

/* The groups by which the standard says which ops a type allows. */
typedef enum family {
    FAMILY_C_INTEGER = 1 << 0,
    FAMILY_OTHER_INTEGER = 1 << 1,
    FAMILY_CHAR = 1 << 2, /* not in the standard, but programs sum it and Open MPI lets them */
    FAMILY_BYTE = 1 << 3,
    FAMILY_LOGICAL = 1 << 4,
    FAMILY_REAL = 1 << 5,
    FAMILY_COMPLEX = 1 << 6,
    FAMILY_PAIR = 1 << 7,
} family_t;

typedef enum encoding { SIGNED, UNSIGNED, FLOATING } encoding_t;

typedef struct field {
    encoding_t encoding;
    size_t size; /* 0 if the field is absent */
    size_t offset;
} field_t;

typedef struct item_type {
    const char *name;
    MPI_Datatype handle;
    family_t family;
    size_t extent;
    field_t fields[2]; /* the second is an imaginary part or a location */
} item_type_t;

typedef enum op {
    OP_SUM,
    OP_PROD,
    OP_MIN,
    OP_MAX,
    OP_LAND,
    OP_LOR,
    OP_LXOR,
    OP_BAND,
    OP_BOR,
    OP_BXOR,
    OP_MINLOC,
    OP_MAXLOC,
    OP_USER,   /* commutes. User ops work on MPI_UNSIGNED and types made of it */
    OP_MATRIX, /* a user op that does not commute: the product of 2x2 matrices of bytes */
    OP_COUNT
} op_t;

extern const item_type_t item_types[]; /* the first is MPI_UNSIGNED */
extern const int item_type_count;

const char *op_name(op_t op);
bool op_is_user(op_t op);
bool op_allows(op_t op, const item_type_t *type);

/* The caller frees the handle of a user op. */
MPI_Op op_create(op_t op);

/* Stores the reduction, in rank order, of the items that `key` gives ranks [from, until). They are
 * chosen so that the result is exact however it is grouped. Padding is left alone. */
void item_compute(const item_type_t *type, op_t op, uint64_t key, int from, int until, void *item);

/* Both leave padding alone. */
void item_copy(const item_type_t *type, void *to, const void *from);
bool item_equal(const item_type_t *type, const void *a, const void *b);

bool item_is_padded(const item_type_t *type);

#endif
