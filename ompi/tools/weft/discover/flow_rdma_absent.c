/* Stands in for RDMA flows in a build that has no UCX headers. */
#include "discover/flow.h"
#include "weft/net/ucx/ucx.h"

const weft_flow_ops_t weft_tool_flow_rdma = {0};

weft_status_t weft_tool_flow_rdma_listen(weft_tool_endpoint_t *endpoint, weft_error_t *error)
{
    (void) endpoint;
    return weft_net_ucx_load(false, error);
}

void weft_tool_flow_rdma_progress(void)
{
}
