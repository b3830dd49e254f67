/* Every subcommand, in the order of `weft --help`. */
#include "cli/command.h"

extern const weft_command_t weft_tool_command_info;
extern const weft_command_t weft_tool_command_bench;
extern const weft_command_t weft_tool_command_tune;
extern const weft_command_t weft_tool_command_status;
extern const weft_command_t weft_tool_command_report;
extern const weft_command_t weft_tool_command_fabric_discover;
extern const weft_command_t weft_tool_command_fabric_import;
extern const weft_command_t weft_tool_command_fabric_check;
extern const weft_command_t weft_tool_command_fabric_route;
extern const weft_command_t weft_tool_command_fabric_draw;
extern const weft_command_t weft_tool_command_plan;
extern const weft_command_t weft_tool_command_manual;
extern const weft_command_t weft_tool_command_completion;

/* clang-format off */
const weft_command_t *const weft_tool_commands[] = {
    /* The machine at hand. */
    &weft_tool_command_info,
    &weft_tool_command_bench,
    &weft_tool_command_tune,

    /* Jobs. */
    &weft_tool_command_status,
    &weft_tool_command_report,
    /* Fabrics. */
    &weft_tool_command_fabric_discover,
    &weft_tool_command_fabric_import,
    &weft_tool_command_fabric_check,
    &weft_tool_command_fabric_route,
    &weft_tool_command_fabric_draw,

    /* Plans. */
    &weft_tool_command_plan,

    /* The command itself. */
    &weft_tool_command_manual,
    &weft_tool_command_completion,
    NULL,
};
/* clang-format on */
