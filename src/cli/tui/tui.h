/* report --tui: the terminal view. */
#ifndef CLI_TUI_TUI_H
#define CLI_TUI_TUI_H

#include <sightline_stacks.h>

#include "job.h"

struct tui_settings {
	/* Of these it takes all but the keys. */
	const struct sl_report_options *options;
	/* Whether it opens on functions with all that they called. */
	bool with_children;
	/* What makes a call slow. */
	enum sl_measure measure;
};

/* Takes the terminal for tui_run(); or returns why it cannot. */
const char *tui_open(const struct job *job);
/* As the work of a job. It gives the terminal back. */
struct sl_error *tui_run(struct job *job, const struct tui_settings *settings);

#endif
