/* From the files and hosts that a command line names to a fabric. */
#ifndef WEFT_TOOL_FABRIC_LOAD_H
#define WEFT_TOOL_FABRIC_LOAD_H

#include "cli/output.h"
#include "weft/fabric/fabric.h"

/* "-" means standard input. */
const char *weft_tool_input_path(const char *operand);

/* Reads a fabric for the caller to destroy, or says why it cannot and exits. */
weft_fabric_t *weft_tool_fabric_load(const char *operand);

/* The same for the part that a job on `hosts` would use, with its hosts first. NULL means all. */
weft_fabric_t *weft_tool_fabric_load_part(const char *operand, const char *hosts);

/* The same, but NULL means the hosts of the largest island, and it says so if there are others. */
weft_fabric_t *weft_tool_fabric_load_job(const char *operand, const char *hosts);

/* Disjoint sets of the vertices that links connect, in the command's bookkeeping memory. */
int *weft_tool_fabric_islands(const weft_fabric_t *fabric);

/* The host that `name` means, as in a job, or the switch of that name; or WEFT_NO_VERTEX. */
int weft_tool_fabric_lookup(const weft_fabric_t *fabric, const char *name);

#endif
