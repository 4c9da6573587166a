/* The terminal view of a build without ncurses. */
#include "tui/tui.h"

const char *tui_open(const struct job *job)
{
	(void)job;
	return "this build has no ncurses";
}

struct sl_error *tui_run(struct job *job, const struct tui_settings *settings)
{
	(void)job;
	(void)settings;
	abort();
}
