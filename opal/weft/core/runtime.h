/* All that the core knows of Open MPI and the launcher: some facts, and one table of functions.
 * Ranks are those of the job. */
#ifndef WEFT_CORE_RUNTIME_H
#define WEFT_CORE_RUNTIME_H

#include <hwloc.h>

#include "weft/gpu/gpu.h"
#include "weft/net/port.h"

typedef struct weft_runtime weft_runtime_t;

typedef enum weft_oob_topic {
    WEFT_OOB_HANG,
    WEFT_OOB_REPORT,
    WEFT_OOB_TOPIC_COUNT
} weft_oob_topic_t;

typedef struct weft_runtime_ops {
    /* The modex. What is published before the runtime's own start-up fence can be looked up after
     * it, and anything later after `fence`, which all ranks must call. A lookup returns a copy to
     * free, or NULL, and never waits. What could not be published or collected is missing. */
    void (*publish)(const weft_runtime_t *runtime, const char *key, const void *data, size_t bytes);
    void (*fence)(const weft_runtime_t *runtime);
    void *(*lookup)(const weft_runtime_t *runtime, int rank, const char *key, size_t *bytes);

    /* The launcher's name for a rank's host, to free; or NULL. */
    char *(*host_of)(const weft_runtime_t *runtime, int rank);

    /* Out-of-band messages, which bypass the engine. Sending copies, and may drop. Receiving
     * returns one to free, or NULL. For each topic, one of the application's threads at a time. */
    void (*oob_send)(const weft_runtime_t *runtime, weft_oob_topic_t topic, int rank,
                     const void *data, size_t bytes);
    void *(*oob_receive)(const weft_runtime_t *runtime, weft_oob_topic_t topic, int *rank);

    /* A reliable port to every rank; NULL when out of memory. */
    weft_port_t *(*open_pml)(const weft_runtime_t *runtime);

    /* Reads the memory of a rank on this host. May be NULL. */
    weft_status_t (*read_peer)(int rank, void *target, const void *source, size_t bytes);

    /* Ends the job. */
    void (*abort)(const weft_runtime_t *runtime);
} weft_runtime_ops_t;

/* What the site has told Open MPI's own transports. Lists may be NULL. */
typedef struct weft_site_limits {
    char *btl_include;
    char *btl_exclude;
    char *launcher_include;
    int first_tcp_port; /* 0 and 0 for any */
    int last_tcp_port;
} weft_site_limits_t;

struct weft_runtime {
    const weft_runtime_ops_t *ops;

    /* Known before the start-up fence. */
    int rank;
    int size;
    int first_local_rank; /* the lowest on this host */
    bool spans_hosts;
    bool spawned;
    uint32_t job_number;
    const char *host;
    const char *build;         /* differs between any two builds of Weft */
    hwloc_topology_t topology; /* may be NULL */
    weft_site_limits_t site;
    bool has_ucc;
    bool has_btl;              /* Weft's own is loaded, and may be used */
    const weft_gpu_ops_t *gpu; /* NULL without a driver that Weft can use */
    bool may_take_other_gpus;  /* buffers that `gpu` does not know, through some component that may
                                  yet be selected */

    /* Known after it. */
    const char *pml; /* such as "ob1", "ucx" or "cm" */
    bool has_rdma_btl;
    bool btl_is_late;  /* before Weft started, ob1 chose the BTLs for a peer on another host */
    bool hooks_memory; /* Open MPI has patched munmap for a registration cache of its own */
    bool thread_multiple;
};

#endif
