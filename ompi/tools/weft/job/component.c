#include "job/component.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft_config.h"

#define PATH_VARIABLE "OMPI_MCA_mca_base_component_path"

/* Open MPI copies a string whole, however short a buffer it has asked for. No argument or
 * environment variable is longer than this. */
enum { LONGEST_TEXT = 128 * 1024 };

void weft_open_mpi_name(char name[MPI_MAX_LIBRARY_VERSION_STRING])
{
    int length = 0;
    MPI_Get_library_version(name, &length);
    name[strcspn(name, ",\n")] = '\0';
}

static bool holds_component(const char *base, const char *below, char directory[PATH_MAX])
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s/" WEFT_COMPONENT_FILE, base, below);
    return access(path, R_OK) == 0 && realpath(dirname(path), directory) != NULL;
}

bool weft_component_find(char directory[PATH_MAX])
{
    char command[PATH_MAX];
    if (realpath("/proc/self/exe", command) != NULL) {
        const char *home = dirname(command);
        if (holds_component(home, "/.libs", directory) ||
            holds_component(home, "/../lib/openmpi", directory)) {
            return true;
        }
    }
    snprintf(directory, PATH_MAX, "%s", WEFT_COMPONENT_DIR);
    return holds_component(WEFT_COMPONENT_DIR, "", directory);
}

bool weft_component_offer(void)
{
    char directory[PATH_MAX];
    if (setenv("OMPI_MCA_coll_weft_priority", "70", 0) != 0) {
        return false;
    }
    if (!weft_component_find(directory)) {
        return true;
    }
    const char *given = getenv(PATH_VARIABLE);
    char *path = NULL;
    if (asprintf(&path, "%s:%s", given != NULL ? given : "SYSTEM_DEFAULT", directory) < 0) {
        return false;
    }
    /* Open MPI 5 hands its path on to a PMIx that has none, and that rejects SYSTEM_DEFAULT. */
    const bool set = setenv(PATH_VARIABLE, path, 1) == 0 &&
                     setenv("PMIX_MCA_mca_base_component_path", ":", 0) == 0;
    free(path);
    return set;
}

static bool open_cvar(const char *name, MPI_T_cvar_handle *handle, int *count)
{
    int index = 0;
    return MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
           MPI_T_cvar_handle_alloc(index, NULL, handle, count) == MPI_SUCCESS;
}

bool weft_cvar_read(const char *name, void *value)
{
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    int count = 0;
    if (!open_cvar(name, &handle, &count)) {
        return false;
    }
    const bool done = MPI_T_cvar_read(handle, value) == MPI_SUCCESS;
    MPI_T_cvar_handle_free(&handle);
    return done;
}

bool weft_cvar_write(const char *name, const void *value)
{
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    int count = 0;
    if (!open_cvar(name, &handle, &count)) {
        return false;
    }
    const bool done = MPI_T_cvar_write(handle, value) == MPI_SUCCESS;
    MPI_T_cvar_handle_free(&handle);
    return done;
}

char *weft_cvar_text(const char *name)
{
    char *text = calloc(LONGEST_TEXT, 1);
    if (text != NULL && !weft_cvar_read(name, text)) {
        free(text);
        return NULL;
    }
    return text;
}

char *weft_parameter_text(const char *name)
{
    char *text = weft_cvar_text(name);
    char variable[64];
    snprintf(variable, sizeof variable, "OMPI_MCA_%s", name);
    const char *given = getenv(variable);
    if (text == NULL && given != NULL) {
        text = strdup(given);
    }
    if (text != NULL && text[0] == '\0') {
        free(text);
        return NULL;
    }
    return text;
}
