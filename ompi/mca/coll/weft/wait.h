/* Has MPI_Wait and its like wait for Weft's requests as its blocking calls do, so that they too
 * sleep while a rank is late. Open MPI's own loop only spins. It is kept where another's request is
 * awaited too, and under MPI_THREAD_MULTIPLE, where it lets only one thread poll. */
#ifndef COLL_WEFT_WAIT_H
#define COLL_WEFT_WAIT_H

/* Both need the only thread that is in MPI. */
void weft_coll_wait_hook(void);
/* Does nothing if the waits are not hooked. */
void weft_coll_wait_unhook(void);

#endif
