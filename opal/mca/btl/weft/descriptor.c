#include "descriptor.h"

#include <stdlib.h>

mca_btl_base_descriptor_t *weft_btl_descriptor_alloc(mca_btl_base_module_t *module,
                                                     struct mca_btl_base_endpoint_t *endpoint,
                                                     uint8_t order, size_t size, uint32_t flags)
{
    (void) module, (void) endpoint, (void) order;
    weft_btl_descriptor_t *descriptor = malloc(sizeof *descriptor + size);
    if (descriptor == NULL) {
        return NULL;
    }
    descriptor->segments[0] =
        (mca_btl_base_segment_t){.seg_addr.pval = descriptor->bytes, .seg_len = size};
    descriptor->base = (mca_btl_base_descriptor_t){.des_segments = descriptor->segments,
                                                   .des_segment_count = 1,
                                                   .des_flags = flags,
                                                   .order = MCA_BTL_NO_ORDER};
    return &descriptor->base;
}

mca_btl_base_descriptor_t *weft_btl_descriptor_prepare(mca_btl_base_module_t *module,
                                                       struct mca_btl_base_endpoint_t *endpoint,
                                                       opal_convertor_t *convertor, uint8_t order,
                                                       size_t reserve, size_t *size, uint32_t flags)
{
    const bool packs = opal_convertor_need_buffers(convertor) ||
                       weft_compat_convertor_on_device(convertor) || reserve > WEFT_MAX_HEAD_BYTES;
    mca_btl_base_descriptor_t *base =
        weft_btl_descriptor_alloc(module, endpoint, order, reserve + (packs ? *size : 0), flags);
    if (base == NULL) {
        return NULL;
    }
    /* Given no place, the convertor says where the data lies. */
    char *place = packs ? (char *) base->des_segments[0].seg_addr.pval + reserve : NULL;
    struct iovec data = {place, *size};
    uint32_t count = 1;
    if (*size > 0 && opal_convertor_pack(convertor, &data, &count, size) < 0) {
        weft_btl_descriptor_free(module, base);
        return NULL;
    }
    if (packs) {
        base->des_segments[0].seg_len = reserve + *size;
    } else if (*size > 0) {
        base->des_segments[base->des_segment_count++] =
            (mca_btl_base_segment_t){.seg_addr.pval = data.iov_base, .seg_len = *size};
    }
    return base;
}

int weft_btl_descriptor_free(mca_btl_base_module_t *module, mca_btl_base_descriptor_t *base)
{
    (void) module;
    free(WEFT_OWNER(base, weft_btl_descriptor_t, base));
    return OPAL_SUCCESS;
}

weft_message_t *weft_btl_descriptor_address(mca_btl_base_descriptor_t *base, int peer, uint8_t tag)
{
    const mca_btl_base_segment_t *first = base->des_segments;
    const mca_btl_base_segment_t *last = first + base->des_segment_count - 1;
    const size_t head_bytes = last != first ? first->seg_len : 0;
    const bool is_eager = (base->des_flags & MCA_BTL_DES_FLAGS_PRIORITY) != 0;
    weft_message_t *message = &WEFT_OWNER(base, weft_btl_descriptor_t, base)->message;
    *message = (weft_message_t){.peer = peer,
                                .channel = is_eager ? WEFT_CHANNEL_EAGER : WEFT_CHANNEL_BULK,
                                .tag = tag,
                                .head = first->seg_addr.pval,
                                .head_bytes = head_bytes,
                                .data = last->seg_addr.pval,
                                .bytes = head_bytes + last->seg_len};
    return message;
}
