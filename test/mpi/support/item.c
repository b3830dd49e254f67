#include "item.h"

#include <string.h>

#include "weft/base/hash.h"

enum {
    INTEGERS = FAMILY_C_INTEGER | FAMILY_OTHER_INTEGER,
    TRUTHS = FAMILY_C_INTEGER | FAMILY_LOGICAL,
    NUMBERS = INTEGERS | FAMILY_REAL | FAMILY_COMPLEX,
};

static const struct {
    const char *name;
    MPI_Op handle;
    unsigned families;
} ops[OP_COUNT] = {
    [OP_SUM] = {"sum", MPI_SUM, NUMBERS | FAMILY_CHAR},
    [OP_PROD] = {"prod", MPI_PROD, NUMBERS},
    [OP_MIN] = {"min", MPI_MIN, INTEGERS | FAMILY_REAL},
    [OP_MAX] = {"max", MPI_MAX, INTEGERS | FAMILY_REAL},
    [OP_LAND] = {"land", MPI_LAND, TRUTHS},
    [OP_LOR] = {"lor", MPI_LOR, TRUTHS},
    [OP_LXOR] = {"lxor", MPI_LXOR, TRUTHS},
    [OP_BAND] = {"band", MPI_BAND, INTEGERS | FAMILY_BYTE},
    [OP_BOR] = {"bor", MPI_BOR, INTEGERS | FAMILY_BYTE},
    [OP_BXOR] = {"bxor", MPI_BXOR, INTEGERS | FAMILY_BYTE},
    [OP_MINLOC] = {"minloc", MPI_MINLOC, FAMILY_PAIR},
    [OP_MAXLOC] = {"maxloc", MPI_MAXLOC, FAMILY_PAIR},
    [OP_USER] = {.name = "user"},
    [OP_MATRIX] = {.name = "matrix"},
};

/* An item that is not made of one integer: a real, a complex number or a pair. */
typedef struct number {
    double first;
    double second;
} number_t;

const char *op_name(op_t op)
{
    return ops[op].name;
}

bool op_is_user(op_t op)
{
    return op >= OP_USER;
}

bool op_allows(op_t op, const item_type_t *type)
{
    return op_is_user(op) ? type->handle == MPI_UNSIGNED : (ops[op].families & type->family) != 0;
}

static uint64_t multiply_matrices(uint64_t a, uint64_t b)
{
    uint64_t product = 0;
    for (int row = 0; row < 2; row++) {
        for (int column = 0; column < 2; column++) {
            const uint64_t entry = (a >> 16 * row) * (b >> 8 * column) +
                                   (a >> (16 * row + 8)) * (b >> (8 * column + 16));
            product |= (entry & 0xff) << (16 * row + 8 * column);
        }
    }
    return product;
}

static bool integer_less(const field_t *field, uint64_t a, uint64_t b)
{
    const size_t unused_bits = 64 - 8 * field->size;
    const uint64_t sign = field->encoding == SIGNED ? UINT64_C(1) << 63 : 0;
    return ((a << unused_bits) ^ sign) < ((b << unused_bits) ^ sign);
}

/* Only the low bits count, as many as the field has. */
static uint64_t combine_integers(const field_t *field, op_t op, uint64_t a, uint64_t b)
{
    switch (op) {
    case OP_SUM:
        return a + b;
    case OP_PROD:
        return a * b;
    case OP_MIN:
        return integer_less(field, a, b) ? a : b;
    case OP_MAX:
        return integer_less(field, a, b) ? b : a;
    case OP_LAND:
        return a != 0 && b != 0;
    case OP_LOR:
        return a != 0 || b != 0;
    case OP_LXOR:
        return (a != 0) != (b != 0);
    case OP_BAND:
        return a & b;
    case OP_BOR:
        return a | b;
    case OP_BXOR:
        return a ^ b;
    case OP_USER:
        return a + b + 1;
    default:
        return multiply_matrices(a, b);
    }
}

static number_t combine_numbers(op_t op, number_t a, number_t b)
{
    switch (op) {
    case OP_SUM:
        return (number_t){a.first + b.first, a.second + b.second};
    case OP_PROD:
        return (number_t){a.first * b.first - a.second * b.second,
                          a.first * b.second + a.second * b.first};
    default:
        if (a.first == b.first) {
            return a.second < b.second ? a : b;
        }
        return (a.first < b.first) == (op == OP_MIN || op == OP_MINLOC) ? a : b;
    }
}

/* Leans towards values that don't settle the result whatever the other ranks bring. */
static uint64_t invent_integer(const item_type_t *type, op_t op, uint64_t random)
{
    const uint64_t truth = type->family == FAMILY_LOGICAL ? 1 : 1 + (random >> 8) % 255;
    switch (op) {
    case OP_LAND:
        return random % 4 != 0 ? truth : 0;
    case OP_LOR:
    case OP_LXOR:
        return random % 4 == 0 ? truth : 0;
    case OP_PROD:
        return random | 1;
    case OP_BAND:
        return random | weft_hash(random, 0);
    case OP_BOR:
        return random & weft_hash(random, 0);
    case OP_MATRIX:
        return (random | 0x01000001) & ~UINT64_C(0x100); /* an odd determinant */
    default:
        return type->family == FAMILY_LOGICAL ? random % 2 : random;
    }
}

static number_t invent_number(const item_type_t *type, op_t op, uint64_t random)
{
    const int first = (int) (random % 4096) - 2048;
    const int second = (int) ((random >> 32) % 4096) - 2048;
    if (type->family == FAMILY_PAIR) {
        return (number_t){first % 3, second}; /* with many ties */
    }
    const bool has_second = type->family == FAMILY_COMPLEX;
    if (op == OP_PROD) {
        static const double factors[] = {1, -1, 2, -0.5};
        const double factor = factors[random % 4];
        return (number_t){factor, has_second ? factor * (second % 2) : 0};
    }
    return (number_t){first / 4.0, has_second ? second : 0};
}

typedef union storage {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f;
    double d;
    long double ld;
} storage_t;

static void store_integer(const field_t *field, void *item, uint64_t value)
{
    storage_t storage = {.u64 = value};
    if (field->size == sizeof storage.u8) {
        storage.u8 = (uint8_t) value;
    } else if (field->size == sizeof storage.u16) {
        storage.u16 = (uint16_t) value;
    } else if (field->size == sizeof storage.u32) {
        storage.u32 = (uint32_t) value;
    }
    memcpy((char *) item + field->offset, &storage, field->size);
}

static void store_number(const field_t *field, void *item, double value)
{
    if (field->encoding != FLOATING) {
        store_integer(field, item, (uint64_t) (int64_t) value);
        return;
    }
    storage_t storage;
    memset(&storage, 0, sizeof storage);
    if (field->size == sizeof storage.f) {
        storage.f = (float) value;
    } else if (field->size == sizeof storage.d) {
        storage.d = value;
    } else {
        storage.ld = value;
    }
    memcpy((char *) item + field->offset, &storage, field->size);
}

static long double load_floating(const field_t *field, const void *item)
{
    storage_t storage = {0};
    memcpy(&storage, (const char *) item + field->offset, field->size);
    if (field->size == sizeof storage.f) {
        return storage.f;
    }
    return field->size == sizeof storage.d ? storage.d : storage.ld;
}

void item_compute(const item_type_t *type, op_t op, uint64_t key, int from, int until, void *item)
{
    const field_t *fields = type->fields;
    if (type->family < FAMILY_REAL) {
        uint64_t result = invent_integer(type, op, weft_hash(key, from));
        for (int rank = from + 1; rank < until; rank++) {
            const uint64_t operand = invent_integer(type, op, weft_hash(key, rank));
            result = combine_integers(fields, op, result, operand);
        }
        store_integer(fields, item, result);
        return;
    }
    number_t result = invent_number(type, op, weft_hash(key, from));
    for (int rank = from + 1; rank < until; rank++) {
        result = combine_numbers(op, result, invent_number(type, op, weft_hash(key, rank)));
    }
    store_number(&fields[0], item, result.first);
    store_number(&fields[1], item, result.second);
}

void item_copy(const item_type_t *type, void *to, const void *from)
{
    for (const field_t *field = type->fields; field < type->fields + 2; field++) {
        memcpy((char *) to + field->offset, (const char *) from + field->offset, field->size);
    }
}

bool item_equal(const item_type_t *type, const void *a, const void *b)
{
    for (const field_t *field = type->fields; field < type->fields + 2; field++) {
        const bool equal = field->encoding == FLOATING
                               ? load_floating(field, a) == load_floating(field, b)
                               : memcmp((const char *) a + field->offset,
                                        (const char *) b + field->offset, field->size) == 0;
        if (!equal) {
            return false;
        }
    }
    return true;
}

bool item_is_padded(const item_type_t *type)
{
    return type->fields[0].size + type->fields[1].size < type->extent;
}

/* Every datatype of the tests spaces its items evenly, so its extents say where they are. */
static void apply_user_op(op_t op, const void *in, void *inout, int count, MPI_Datatype datatype)
{
    MPI_Count size = 0;
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    MPI_Aint first = 0;
    MPI_Aint span = 0;
    MPI_Type_size_x(datatype, &size);
    MPI_Type_get_extent(datatype, &lower_bound, &extent);
    MPI_Type_get_true_extent(datatype, &first, &span);
    const MPI_Aint item_size = sizeof(unsigned);
    const MPI_Aint items = size / item_size;
    const MPI_Aint step = items > 1 ? (span - item_size) / (items - 1) : 0;

    for (MPI_Aint element = 0; element < count; element++) {
        for (MPI_Aint item = 0; item < items; item++) {
            const MPI_Aint offset = first + element * extent + item * step;
            const unsigned *a = displace(in, offset);
            unsigned *b = displace(inout, offset);
            *b = (unsigned) combine_integers(item_types[0].fields, op, *a, *b);
        }
    }
}

static void apply_user(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    apply_user_op(OP_USER, in, inout, *count, *datatype);
}

static void apply_matrix(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    apply_user_op(OP_MATRIX, in, inout, *count, *datatype);
}

MPI_Op op_create(op_t op)
{
    MPI_Op handle = ops[op].handle;
    if (op_is_user(op)) {
        MPI_Op_create(op == OP_USER ? apply_user : apply_matrix, op == OP_USER, &handle);
    }
    return handle;
}
