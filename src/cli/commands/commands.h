/* The commands, one to a file. main.c has the table of them. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "cli.h"

struct command {
	const char *name;
	/* The question that it answers. */
	const char *summary;
	/* What follows the options, such as "FILE"; NULL if nothing may. */
	const char *operands;
	/* Lines for the end of its help. */
	const char *examples;
	/* @arguments are those after the command's name, and end with NULL. */
	enum status (*run)(const struct command *command, char **arguments);
};

extern const struct command annotate_command;
extern const struct command archive_command;
extern const struct command calls_command;
extern const struct command crash_command;
extern const struct command data_command;
extern const struct command diff_command;
extern const struct command doctor_command;
extern const struct command dump_command;
extern const struct command export_command;
extern const struct command info_command;
extern const struct command irqs_command;
extern const struct command probes_command;
extern const struct command merge_command;
extern const struct command record_command;
extern const struct command replay_command;
extern const struct command report_command;
extern const struct command script_command;

#endif
