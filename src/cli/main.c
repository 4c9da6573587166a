#include <signal.h>
#include <unistd.h>

#include "commands/commands.h"
#include "options/perf_compat.h"
#include "options/suggest.h"
#include "output/out.h"

/* In the order in which the help lists them. */
static const struct command *const commands[] = {
	&report_command, &annotate_command, &script_command, &crash_command,  &replay_command,
	&irqs_command,	 &data_command,	    &diff_command,   &calls_command,  &info_command,
	&dump_command,	 &record_command,   &probes_command, &doctor_command, &export_command,
	&merge_command,	 &archive_command,
};

static enum status show_help(int fd)
{
	struct out out = { .fd = fd };

	out_text(&out, "sightline shows what an Arm Linux machine executed, from its trace.\n\n"
		       "usage: sightline COMMAND [OPTIONS]\n\n");
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		out_format(&out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
	out_text(
		&out,
		"\nExamples:\n"
		"  sightline record -- ./program              on an Arm board\n"
		"  sightline record --emulate -- ./program    anywhere, for an arm64 program\n"
		"  sightline report                           reads perf.data, from perf too\n"
		"\n`sightline help COMMAND` lists a command's options, `sightline help --all` those\n"
		"of every command, and `sightline --version` the features of this build.\n");
	return out_close(&out);
}

static enum status show_version(void)
{
	struct out out = { .fd = STDOUT_FILENO };

	out_format(&out, "sightline %s\n", sl_version());
	if (*sl_features())
		out_format(&out, "features: %s\n", sl_features());
	return out_close(&out);
}

static enum status show_all_help(void)
{
	enum status status = show_help(STDOUT_FILENO);

	for (size_t i = 0; status != STATUS_FAILED && i < COUNT_OF(commands); i++) {
		struct out out = { .fd = STDOUT_FILENO };

		out_char(&out, '\n');
		status = out_close(&out);
		if (!status)
			status = commands[i]->run(commands[i], (char *[]){ "--help", NULL });
	}
	return status;
}

static enum status run_command(const char *name, char **arguments)
{
	struct suggestion suggestion = { .typed = name };
	const char *advice = perf_compat_command(name);

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i]->run(commands[i], arguments);
		suggestion_offer(&suggestion, commands[i]->name);
	}
	if (advice)
		return complain(STATUS_USAGE, "'%s' is a command of perf; %s", name, advice);
	if (suggestion.best)
		return complain(STATUS_USAGE, "there is no command '%s'; did you mean '%s'?", name,
				suggestion.best);
	if (name[0] == '-')
		return complain(
			STATUS_USAGE,
			"options such as '%s' follow the command: `sightline report OPTIONS`",
			name);
	if (!access(name, F_OK))
		return complain(
			STATUS_USAGE,
			"there is no command '%s'; read a recording with `sightline report -i PATH`, or trace a program with `sightline record -- PROGRAM`",
			name);
	return complain(STATUS_USAGE, "there is no command '%s'; `sightline --help` lists them",
			name);
}

static bool asks_for_help(const char *word)
{
	return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static enum status dispatch(char **arguments)
{
	const char *first = arguments[0];

	if (!first) {
		(void)show_help(STDERR_FILENO);
		return STATUS_USAGE;
	}
	if (strcmp(first, "--version") == 0 || strcmp(first, "-v") == 0 ||
	    strcmp(first, "version") == 0)
		return show_version();
	if (!asks_for_help(first))
		return run_command(first, arguments + 1);
	if (!arguments[1] || asks_for_help(arguments[1]) || strcmp(arguments[1], "version") == 0)
		return show_help(STDOUT_FILENO);
	if (strcmp(arguments[1], "--all") == 0)
		return show_all_help();
	return run_command(arguments[1], (char *[]){ "--help", NULL });
}

/* Makes the write fail instead. Unlike ignoring the signal, programs we start do not inherit it. */
static void survive_signal(int number)
{
	(void)number;
}

/* Files are mapped, so this is how a failed read shows. Any other bus error stays fatal. */
static void end_at_lost_page(int number, siginfo_t *info, void *context)
{
	static const char message[] =
		"sightline: a file was cut short, or its disk failed, while it was being read; run again once nothing writes to it\n";

	(void)context;
	if (info->si_code != BUS_ADRERR) {
		(void)raise(number);
		return;
	}
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_FAILED);
}

int main(int argc, char **argv)
{
	struct sigaction survive = { .sa_handler = survive_signal, .sa_flags = SA_RESTART };
	struct sigaction lost_page = { .sa_sigaction = end_at_lost_page,
				       .sa_flags = SA_SIGINFO | SA_RESETHAND };
	enum status status;

	sigaction(SIGBUS, &lost_page, NULL);
	sigaction(SIGPIPE, &survive, NULL);
	sigaction(SIGXFSZ, &survive, NULL);
	status = dispatch(argc ? argv + 1 : argv);
	return status == STATUS_HELPED ? STATUS_DONE : (int)status;
}
