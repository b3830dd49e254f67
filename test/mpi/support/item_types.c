#include "item.h"

#define PAIR_OF(value_type, location_type)                                                         \
    struct {                                                                                       \
        value_type value;                                                                          \
        location_type location;                                                                    \
    }

typedef PAIR_OF(short, int) short_int_t;
typedef PAIR_OF(int, int) int_int_t;
typedef PAIR_OF(long, int) long_int_t;
typedef PAIR_OF(float, int) float_int_t;
typedef PAIR_OF(double, int) double_int_t;
typedef PAIR_OF(long double, int) long_double_int_t;
typedef PAIR_OF(float, float) float_float_t;
typedef PAIR_OF(double, double) double_double_t;
typedef PAIR_OF(long double, long double) long_double_long_double_t;

/* clang-format off */
#define FIELD(type, member, encoding) {encoding, sizeof(((type *) 0)->member), offsetof(type, member)}
#define ONE(name, family, type, encoding) \
    {#name, MPI_##name, FAMILY_##family, sizeof(type), {{encoding, sizeof(type), 0}}}
#define TWO(name, family, type, first, second) \
    {#name, MPI_##name, FAMILY_##family, sizeof(type), \
     {FIELD(type, value, first), FIELD(type, location, second)}}
/* clang-format on */

const item_type_t item_types[] = {
    ONE(UNSIGNED, C_INTEGER, unsigned, UNSIGNED),
    ONE(INT, C_INTEGER, int, SIGNED),
    ONE(SIGNED_CHAR, C_INTEGER, signed char, SIGNED),
    ONE(UNSIGNED_CHAR, C_INTEGER, unsigned char, UNSIGNED),
    ONE(SHORT, C_INTEGER, short, SIGNED),
    ONE(UNSIGNED_SHORT, C_INTEGER, unsigned short, UNSIGNED),
    ONE(LONG, C_INTEGER, long, SIGNED),
    ONE(UNSIGNED_LONG, C_INTEGER, unsigned long, UNSIGNED),
    ONE(LONG_LONG, C_INTEGER, long long, SIGNED),
    ONE(UNSIGNED_LONG_LONG, C_INTEGER, unsigned long long, UNSIGNED),
    ONE(INT8_T, C_INTEGER, int8_t, SIGNED),
    ONE(UINT8_T, C_INTEGER, uint8_t, UNSIGNED),
    ONE(INT16_T, C_INTEGER, int16_t, SIGNED),
    ONE(UINT16_T, C_INTEGER, uint16_t, UNSIGNED),
    ONE(INT32_T, C_INTEGER, int32_t, SIGNED),
    ONE(UINT32_T, C_INTEGER, uint32_t, UNSIGNED),
    ONE(INT64_T, C_INTEGER, int64_t, SIGNED),
    ONE(UINT64_T, C_INTEGER, uint64_t, UNSIGNED),
    ONE(AINT, OTHER_INTEGER, MPI_Aint, SIGNED),
    ONE(OFFSET, OTHER_INTEGER, MPI_Offset, SIGNED),
    ONE(COUNT, OTHER_INTEGER, MPI_Count, SIGNED),
    ONE(INTEGER, OTHER_INTEGER, MPI_Fint, SIGNED),
    ONE(INTEGER1, OTHER_INTEGER, int8_t, SIGNED),
    ONE(INTEGER2, OTHER_INTEGER, int16_t, SIGNED),
    ONE(INTEGER4, OTHER_INTEGER, int32_t, SIGNED),
    ONE(INTEGER8, OTHER_INTEGER, int64_t, SIGNED),
    ONE(CHAR, CHAR, char, SIGNED),
    ONE(BYTE, BYTE, unsigned char, UNSIGNED),
    ONE(C_BOOL, LOGICAL, bool, UNSIGNED),
    ONE(CXX_BOOL, LOGICAL, bool, UNSIGNED),
    ONE(LOGICAL, LOGICAL, MPI_Fint, UNSIGNED),
    ONE(FLOAT, REAL, float, FLOATING),
    ONE(DOUBLE, REAL, double, FLOATING),
    ONE(LONG_DOUBLE, REAL, long double, FLOATING),
    ONE(REAL, REAL, float, FLOATING),
    ONE(REAL4, REAL, float, FLOATING),
    ONE(REAL8, REAL, double, FLOATING),
    ONE(DOUBLE_PRECISION, REAL, double, FLOATING),
    TWO(C_FLOAT_COMPLEX, COMPLEX, float_float_t, FLOATING, FLOATING),
    TWO(C_DOUBLE_COMPLEX, COMPLEX, double_double_t, FLOATING, FLOATING),
    TWO(C_LONG_DOUBLE_COMPLEX, COMPLEX, long_double_long_double_t, FLOATING, FLOATING),
    TWO(CXX_FLOAT_COMPLEX, COMPLEX, float_float_t, FLOATING, FLOATING),
    TWO(CXX_DOUBLE_COMPLEX, COMPLEX, double_double_t, FLOATING, FLOATING),
    TWO(COMPLEX, COMPLEX, float_float_t, FLOATING, FLOATING),
    TWO(DOUBLE_COMPLEX, COMPLEX, double_double_t, FLOATING, FLOATING),
    TWO(SHORT_INT, PAIR, short_int_t, SIGNED, SIGNED),
    TWO(2INT, PAIR, int_int_t, SIGNED, SIGNED),
    TWO(LONG_INT, PAIR, long_int_t, SIGNED, SIGNED),
    TWO(FLOAT_INT, PAIR, float_int_t, FLOATING, SIGNED),
    TWO(DOUBLE_INT, PAIR, double_int_t, FLOATING, SIGNED),
    TWO(LONG_DOUBLE_INT, PAIR, long_double_int_t, FLOATING, SIGNED),
    TWO(2INTEGER, PAIR, int_int_t, SIGNED, SIGNED),
    TWO(2REAL, PAIR, float_float_t, FLOATING, FLOATING),
    TWO(2DOUBLE_PRECISION, PAIR, double_double_t, FLOATING, FLOATING),
};

const int item_type_count = LENGTH(item_types);
