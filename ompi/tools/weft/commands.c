/* Every subcommand, in the order of `weft --help`. */
#include "command.h"

extern const weft_command_t weft_command_info;
extern const weft_command_t weft_command_bench;
extern const weft_command_t weft_command_tune;
extern const weft_command_t weft_command_fabric_discover;
extern const weft_command_t weft_command_fabric_import;
extern const weft_command_t weft_command_fabric_check;
extern const weft_command_t weft_command_fabric_route;
extern const weft_command_t weft_command_fabric_draw;
extern const weft_command_t weft_command_plan;
extern const weft_command_t weft_command_manual;
extern const weft_command_t weft_command_completion;

/* clang-format off */
const weft_command_t *const weft_commands[] = {
    /* The machine at hand. */
    &weft_command_info,
    &weft_command_bench,
    &weft_command_tune,

    /* Fabrics. */
    &weft_command_fabric_discover,
    &weft_command_fabric_import,
    &weft_command_fabric_check,
    &weft_command_fabric_route,
    &weft_command_fabric_draw,

    /* Plans. */
    &weft_command_plan,

    /* The command itself. */
    &weft_command_manual,
    &weft_command_completion,
    NULL,
};
/* clang-format on */
