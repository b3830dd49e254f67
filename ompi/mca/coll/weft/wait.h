/* Has MPI_Wait and MPI_Waitall wait for Weft's requests as its blocking calls do, so that they too
 * sleep while a rank is late. Open MPI's own loop only spins. */
#ifndef COLL_WEFT_WAIT_H
#define COLL_WEFT_WAIT_H

/* Both need the only thread that is in MPI. */
void weft_coll_wait_hook(void);
/* Does nothing if the waits are not hooked. */
void weft_coll_wait_unhook(void);

#endif
