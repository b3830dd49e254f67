/* The default rules, in the syntax of docs/rules.md. The first that fits a call wins. */
#include "weft/bcol/rules/rule.h"

const char weft_bcol_default_rules[] =
    /* With more ranks than cores, each hop costs a trip through the scheduler. So levels are flat,
     * until the root's copies cost more than a hop. */
    "barrier hosts=1 ranks=3.. crowded=yes use tree host_radix=64\n"
    "bcast hosts=1 ranks=3.. crowded=yes bytes=..16KiB use tree host_radix=64\n"
    "reduce hosts=1 ranks=3.. crowded=yes bytes=..32KiB use tree host_radix=64\n"
    "reduce hosts=1 ranks=3.. crowded=yes use tree host_radix=3\n"
    "allreduce hosts=1 ranks=3.. crowded=yes bytes=..16KiB use tree host_radix=64\n"
    "allreduce hosts=1 ranks=3.. crowded=yes bytes=..512KiB use shared trees=1 host_radix=64\n"
    "allreduce hosts=1 ranks=3..32 crowded=yes use shared trees=2\n"
    "allreduce hosts=1 ranks=3.. crowded=yes use shared trees=4 host_radix=4\n"
    "allgather hosts=1 ranks=9.. crowded=yes bytes=..8KiB use tree host_radix=64\n"
    "allgather hosts=1 ranks=33.. crowded=yes bytes=..32KiB use tree host_radix=64\n"
    "reduce_scatter_block hosts=1 ranks=9.. crowded=yes bytes=..512 use tree host_radix=64\n"

    /* Two ranks exchange directly. Splitting a reduce between them would only add copies. */
    "reduce ranks=2 use tree\n"
    "allgather,allgatherv,reduce_scatter,reduce_scatter_block ranks=..3 use slices\n"
    "scan,exscan ranks=..4 use chain\n"

    /* One host. From 8 ranks on, these come from the model in analysis/replay.h. */
    "barrier hosts=1 use recursive\n"
    "bcast hosts=1 use tree\n"
    "reduce hosts=1 bytes=..2KiB use tree\n"
    "reduce hosts=1 bytes=..64KiB use tree host_radix=2\n"
    "reduce hosts=1 ranks=..17 bytes=1MiB.. use tree host_radix=1\n"
    "allreduce hosts=1 bytes=..512 use recursive\n"
    "allreduce hosts=1 bytes=..8KiB use recursive host_radix=2\n"
    "allreduce hosts=1 ranks=33.. bytes=..64KiB use tree host_radix=2\n"
    "allreduce hosts=1 ranks=3..17 bytes=64KiB.. use shared\n"
    "allreduce hosts=1 ranks=3.. bytes=1MiB.. use shared\n"
    "reduce_scatter_block hosts=1 ranks=..17 crowded=no bytes=4KiB.. use shared\n"
    "gather,scatter hosts=1 ranks=17.. bytes=..256 use tree\n"
    "allgather hosts=1 ranks=9.. bytes=..256 use bruck\n"
    "allgatherv hosts=1 ranks=9.. bytes=..8KiB use bruck\n"
    "reduce_scatter_block hosts=1 ranks=9.. bytes=..64 use tree\n"
    "reduce_scatter hosts=1 ranks=9.. bytes=..2KiB use tree\n"
    "alltoall hosts=1 ranks=33.. bytes=..32 use bruck\n"

    /* Without a switch, a message costs as much again at each host on its way. */
    "barrier hosts=4.. use direct/cables\n"
    "bcast,reduce,allreduce hosts=4.. bytes=..4KiB use direct/cables\n"

    /* Between hosts: few messages while they are small, and then each byte once. */
    "barrier use recursive radix=2\n"
    "reduce hosts=2.. bytes=..2KiB use tree\n"
    "bcast,reduce hosts=2..9 bytes=8KiB.. use tree radix=1\n"
    "bcast,reduce hosts=2.. bytes=..256KiB use tree radix=2\n"
    "bcast,reduce hosts=2..33 bytes=4MiB.. use tree radix=1\n"
    "allreduce hosts=2 ranks_per_host=..3 use recursive\n"
    "allreduce hosts=2 bytes=..128KiB use recursive\n"
    "allreduce hosts=3 bytes=..8KiB use recursive radix=3\n"
    "allreduce hosts=4.. bytes=..32KiB use recursive radix=2\n"
    "allreduce hosts=17.. bytes=..128KiB use tree radix=2\n"
    "gather,scatter hosts=2.. bytes=..4KiB use tree\n"
    "allgather hosts=2.. bytes=..8KiB use bruck radix=2\n"
    "allgatherv hosts=2.. bytes=..64KiB use bruck radix=2\n"
    "reduce_scatter_block hosts=2..17 bytes=..16KiB use bundles\n"
    "reduce_scatter hosts=2..17 bytes=..128KiB use bundles\n"
    "reduce_scatter_block hosts=2.. bytes=..64 use tree\n"
    "reduce_scatter hosts=2.. bytes=..16KiB use tree\n"
    "alltoall hosts=2..65 ranks_per_host=2.. bytes=..4KiB use bundles\n"
    "alltoall hosts=4.. bytes=..1KiB use bruck radix=2\n"
    /* Without a switch, every host on the way handles each message again. */
    "alltoall hosts=4.. bytes=..2KiB use direct/bruck\n"
    /* In a ring, no two hosts compete for a third one's link. */
    "allgather,reduce_scatter_block hosts=3..33 bytes=32KiB.. use slices radix=1\n"
    "allgatherv,reduce_scatter hosts=3..9 bytes=128KiB.. use slices radix=1\n"
    "allreduce,allgatherv,reduce_scatter hosts=3..33 bytes=512KiB.. use slices radix=1\n"
    "bcast,reduce,allreduce,allgather,allgatherv,reduce_scatter,reduce_scatter_block hosts=33.."
    " use slices radix=8\n"

    /* Large messages anywhere. */
    "scan,exscan bytes=..64KiB use recursive\n"
    "scan,exscan use chain\n"
    "all use slices\n"
    "all use pairwise\n";
