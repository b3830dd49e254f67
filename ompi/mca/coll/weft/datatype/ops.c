#include "ops.h"

#include <stdlib.h>
#include <string.h>

#include "datatype/view.h"
#include "mca/common/weft/common.h"
#include "pieces.h"
#include "weft/base/log.h"
#include "weft/base/minmax.h"
#include "weft/gpu/host_memory.h"

/* These count the elements' padding. A batch grows to the second to keep a unit whole. */
enum { BATCH_BYTES = 16 << 10, MAX_BATCH_BYTES = 16 << 20, ALIGNMENT = _Alignof(max_align_t) };

/* A bound that is further than this from the data is a stride or an address, not a struct's end. */
enum { MAX_UNSENT_BYTES = 64 << 20 };

/* An op that needs elements in their own layout, with room for a batch of each operand. */
typedef struct foreign {
    ompi_op_t *op;
    ompi_datatype_t *type;
    size_t batch;
    char *left; /* where element 0 is said to be, which may be outside `space` */
    char *right;
    weft_typemap_t map; /* of the left batch, and then the right one */
    _Alignas(max_align_t) char space[];
} foreign_t;

static bool find_op(const ompi_op_t *op, weft_op_t *found)
{
    static const enum ompi_op_type types[] = {
        [WEFT_OP_MAX] = OMPI_OP_MAX,       [WEFT_OP_MIN] = OMPI_OP_MIN,
        [WEFT_OP_SUM] = OMPI_OP_SUM,       [WEFT_OP_PROD] = OMPI_OP_PROD,
        [WEFT_OP_LAND] = OMPI_OP_LAND,     [WEFT_OP_LOR] = OMPI_OP_LOR,
        [WEFT_OP_LXOR] = OMPI_OP_LXOR,     [WEFT_OP_BAND] = OMPI_OP_BAND,
        [WEFT_OP_BOR] = OMPI_OP_BOR,       [WEFT_OP_BXOR] = OMPI_OP_BXOR,
        [WEFT_OP_MAXLOC] = OMPI_OP_MAXLOC, [WEFT_OP_MINLOC] = OMPI_OP_MINLOC};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (types[i] == op->op_type) {
            *found = (weft_op_t) i;
            return true;
        }
    }
    return false;
}

static bool find_number(const ompi_datatype_t *type, weft_number_t *found)
{
    /* Open MPI maps these three wrongly, or not in every release. */
    if (type == MPI_OFFSET || type == MPI_LONG || type == MPI_UNSIGNED_LONG) {
        *found = type == MPI_UNSIGNED_LONG ? WEFT_UNSIGNED : WEFT_SIGNED;
        return true;
    }
    if (weft_compat_type_is_half(type)) {
        *found = WEFT_FLOATING;
        return true;
    }
    switch (ompi_op_ddt_map[type->id]) {
    case OMPI_OP_BASE_TYPE_INT8_T:
    case OMPI_OP_BASE_TYPE_INT16_T:
    case OMPI_OP_BASE_TYPE_INT32_T:
    case OMPI_OP_BASE_TYPE_INT64_T:
    case OMPI_OP_BASE_TYPE_INTEGER:
        *found = WEFT_SIGNED;
        return true;
    case OMPI_OP_BASE_TYPE_UINT8_T:
    case OMPI_OP_BASE_TYPE_UINT16_T:
    case OMPI_OP_BASE_TYPE_UINT32_T:
    case OMPI_OP_BASE_TYPE_UINT64_T:
        *found = WEFT_UNSIGNED;
        return true;
    case OMPI_OP_BASE_TYPE_FLOAT:
    case OMPI_OP_BASE_TYPE_DOUBLE:
    case OMPI_OP_BASE_TYPE_REAL:
    case OMPI_OP_BASE_TYPE_DOUBLE_PRECISION:
        *found = WEFT_FLOATING;
        return true;
    default:
        return false;
    }
}

bool weft_coll_op_classify(ompi_op_t *op, const ompi_datatype_t *type, weft_op_t *own_op,
                           weft_number_t *number)
{
    return ompi_op_is_intrinsic(op) && ompi_datatype_is_predefined(type) && find_op(op, own_op) &&
           find_number(type, number);
}

static weft_reducer_t find_kernel(ompi_op_t *op, const ompi_datatype_t *type)
{
    weft_op_t own_op = WEFT_OP_SUM;
    weft_number_t number = WEFT_SIGNED;
    if (!ompi_op_is_intrinsic(op) || !ompi_datatype_is_predefined(type) || !find_op(op, &own_op)) {
        return (weft_reducer_t){0};
    }
    const size_t size = weft_coll_type_size(type);
    if (own_op < WEFT_OP_MAXLOC) {
        return find_number(type, &number) ? weft_engine_reducer_kernel(own_op, number, size)
                                          : (weft_reducer_t){0};
    }
    const bool is_float = type == MPI_FLOAT_INT || type == MPI_DOUBLE_INT;
    if (is_float || type == MPI_SHORT_INT || type == MPI_2INT || type == MPI_LONG_INT) {
        return weft_engine_reducer_kernel(own_op, is_float ? WEFT_FLOATING : WEFT_SIGNED,
                                          size - sizeof(int));
    }
    return (weft_reducer_t){0};
}

/* The op computes right = left op right. It gets copies, since it may write to either, and may
 * count on their alignment. */
static void apply_foreign(const weft_reducer_t *reducer, void *target, const void *left,
                          const void *right, size_t bytes)
{
    const foreign_t *foreign = reducer->context;
    const size_t size = weft_coll_type_size(foreign->type);
    for (size_t done = 0; done < bytes; done += foreign->batch * size) {
        const size_t count = weft_min(foreign->batch, (bytes - done) / size);
        const size_t right_offset = foreign->batch * size;
        weft_engine_typemap_unpack(&foreign->map, 0, (const char *) left + done, count * size);
        weft_engine_typemap_unpack(&foreign->map, right_offset, (const char *) right + done,
                                   count * size);
        ompi_op_reduce(foreign->op, foreign->left, foreign->right, count, foreign->type);
        weft_engine_typemap_pack(&foreign->map, right_offset, (char *) target + done, count * size);
    }
}

/* The bytes of an element, from its address, that an op may touch. */
typedef struct bounds {
    ptrdiff_t low;
    ptrdiff_t high;
} bounds_t;

static void widen_bounds(bounds_t *bounds, ptrdiff_t offset)
{
    if (offset < bounds->low && (size_t) bounds->low - (size_t) offset <= MAX_UNSENT_BYTES) {
        bounds->low = offset;
    }
    if (offset > bounds->high && (size_t) offset - (size_t) bounds->high <= MAX_UNSENT_BYTES) {
        bounds->high = offset;
    }
}

/* An op may assign whole structs, of which the type names only some members. So an element has its
 * data, its extent either way from the lower bound, and the address that the op is given. */
static bounds_t element_bounds(const ompi_datatype_t *type)
{
    bounds_t bounds = {type->super.true_lb, type->super.true_ub};
    widen_bounds(&bounds, type->super.lb);
    widen_bounds(&bounds, type->super.ub);
    widen_bounds(&bounds, type->super.lb + labs(weft_coll_type_extent(type)));
    widen_bounds(&bounds, 0);
    return bounds;
}

static foreign_t *create_foreign(ompi_op_t *op, ompi_datatype_t *type, size_t bytes, size_t unit)
{
    const size_t size = weft_coll_type_size(type);
    const ptrdiff_t extent = weft_coll_type_extent(type);
    const size_t stride = (size_t) labs(extent);
    size_t batch = 1;
    if (stride >= size) {
        batch = weft_max(batch, weft_min(bytes / size, BATCH_BYTES / stride));
        batch = weft_max(batch, weft_min(unit / size, MAX_BATCH_BYTES / stride));
    }

    /* The batch's bytes lie in [low, low + span) from element 0, and element 0 is aligned. */
    const bounds_t element = element_bounds(type);
    const ptrdiff_t reach = (ptrdiff_t) (batch - 1) * extent;
    const ptrdiff_t low = (element.low + (reach < 0 ? reach : 0)) & -(ptrdiff_t) ALIGNMENT;
    const ptrdiff_t high = element.high + (reach > 0 ? reach : 0);
    const size_t span = weft_round_up((size_t) (high - low), ALIGNMENT);

    /* Not zeroed: pages that hold no data need never be touched. */
    foreign_t *foreign = malloc(sizeof *foreign + 2 * span);
    if (foreign == NULL) {
        return NULL;
    }
    *foreign = (foreign_t){op, type, batch, .left = weft_coll_displace(foreign->space, -low),
                           .right = weft_coll_displace(foreign->space + span, -low)};
    const weft_piece_t pieces[] = {{foreign->left, batch, type}, {foreign->right, batch, type}};
    const weft_block_t blocks[] = {{0, 0, batch * size}, {0, batch * size, batch * size}};
    if (weft_coll_pieces_map(pieces, blocks, 2, &foreign->map) != WEFT_OK) {
        free(foreign->map.nodes);
        free(foreign);
        return NULL;
    }
    OBJ_RETAIN(op);
    OMPI_DATATYPE_RETAIN(type);
    return foreign;
}

weft_status_t weft_coll_reducer_open(ompi_op_t *op, ompi_datatype_t *type, size_t bytes,
                                     size_t unit, weft_reducer_t *reducer)
{
    *reducer = find_kernel(op, type);
    if (reducer->apply != NULL) {
        return WEFT_OK;
    }
    *reducer = (weft_reducer_t){.apply = apply_foreign,
                                .app_thread_only =
                                    !ompi_op_is_intrinsic(op) || !weft_coll_type_is_dense(type, 2),
                                .context = create_foreign(op, type, bytes, unit)};
    if (reducer->context == NULL) {
        weft_log_no_memory("a reduction's operands");
        return WEFT_NO_MEMORY;
    }
    return WEFT_OK;
}

void weft_coll_reducer_close(weft_reducer_t *reducer)
{
    foreign_t *foreign = reducer->context;
    if (foreign != NULL) {
        OBJ_RELEASE(foreign->op);
        OMPI_DATATYPE_RELEASE(foreign->type);
        free(foreign->map.nodes);
        free(foreign);
    }
    *reducer = (weft_reducer_t){0};
}

bool weft_coll_op_is_inexact(ompi_op_t *op, const ompi_datatype_t *type)
{
    weft_op_t own_op = WEFT_OP_SUM;
    weft_number_t number = WEFT_FLOATING;
    return !weft_coll_op_classify(op, type, &own_op, &number) || number == WEFT_FLOATING;
}

static weft_status_t stage_whole(weft_view_t *view, const void *buffer, weft_mpi_count_t count,
                                 ompi_datatype_t *type)
{
    weft_status_t status = weft_coll_view_reserve(view, 1);
    if (status == WEFT_OK) {
        weft_coll_view_add(view, 0, (weft_piece_t){(char *) buffer, (size_t) count, type});
        status = weft_coll_view_place(view, WEFT_STAGED);
    }
    weft_coll_view_load(view);
    return weft_coll_view_flush(view, status);
}

static int reduce_on_copies(const void *input, void *result, weft_mpi_count_t count,
                            ompi_datatype_t *type, ompi_op_t *op)
{
    weft_view_t left = {.loads = true};
    weft_view_t right = {.loads = true, .stores = true};
    weft_reducer_t reducer = {0};
    weft_status_t status = stage_whole(&left, input, count, type);
    status = status == WEFT_OK ? stage_whole(&right, result, count, type) : status;
    if (status == WEFT_OK) {
        status = weft_coll_reducer_open(op, type, right.staged_bytes, right.staged_bytes, &reducer);
    }
    if (status == WEFT_OK) {
        reducer.apply(&reducer, right.stage, left.stage, right.stage, right.staged_bytes);
        weft_coll_view_store(&right);
        status = weft_coll_view_flush(&right, status);
    }
    weft_coll_reducer_close(&reducer);
    weft_coll_view_free(&left);
    weft_coll_view_free(&right);
    return status == WEFT_OK          ? MPI_SUCCESS
           : status == WEFT_NO_MEMORY ? MPI_ERR_NO_MEM
                                      : MPI_ERR_INTERN;
}

int weft_coll_reduce_local(const void *input, void *result, weft_mpi_count_t count,
                           ompi_datatype_t *type, ompi_op_t *op, mca_coll_base_module_t *module)
{
    (void) module;
    const weft_gpu_ops_t *gpu = weft_common.runtime.base.gpu;
    weft_gpu_device_t device;
    if (gpu != NULL && count > 0 && weft_coll_type_size(type) > 0 &&
        (weft_gpu_owns(gpu, weft_coll_displace(input, type->super.true_lb), &device) ||
         weft_gpu_owns(gpu, weft_coll_displace(result, type->super.true_lb), &device))) {
        return reduce_on_copies(input, result, count, type, op);
    }
    const weft_reducer_t kernel = find_kernel(op, type);
    if (kernel.apply != NULL && weft_coll_type_is_dense(type, 2)) {
        kernel.apply(&kernel, result, input, result, (size_t) count * weft_coll_type_size(type));
    } else {
        ompi_op_reduce(op, (void *) input, result, (size_t) count, type);
    }
    return MPI_SUCCESS;
}
