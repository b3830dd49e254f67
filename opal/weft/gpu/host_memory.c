#include "weft/gpu/host_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Fields of /proc/self/stat. The name may hold spaces and brackets. */
enum { NAME_FIELD = 2, STACK_FIELD = 28, HEAP_FIELD = 47 };

weft_gpu_host_memory_t weft_gpu_host_memory;

/* 0 if there is no such field. */
static uintptr_t read_field(const char *line, int field)
{
    const char *at = strrchr(line, ')');
    for (int i = NAME_FIELD; at != NULL && i < field; i++) {
        at = strchr(at + 1, ' ');
    }
    return at != NULL ? strtoul(at, NULL, 10) : 0;
}

void weft_gpu_host_memory_find(void)
{
    FILE *file = fopen("/proc/self/stat", "re");
    if (file == NULL) {
        return;
    }
    char line[2048];
    if (fgets(line, sizeof line, file) != NULL) {
        weft_gpu_host_memory = (weft_gpu_host_memory_t){.heap_start = read_field(line, HEAP_FIELD),
                                                        .stack_top = read_field(line, STACK_FIELD)};
    }
    fclose(file);
}
