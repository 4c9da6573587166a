#include "output/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "output/view.h"

#define FIRST_DELAY_MS 200
#define INTERVAL_MS 100
#define BAR_WIDTH 24
#define WIPE_LINE "\r\033[K"

static struct {
	bool enabled, shown;
	uint64_t next_ms;
	struct progress_display display;
} bar;

uint64_t progress_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_begin(void)
{
	bar.enabled = is_capable_terminal(STDERR_FILENO);
	bar.next_ms = progress_now_ms() + FIRST_DELAY_MS;
}

static bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

void progress_update(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
	struct out out = { .fd = STDERR_FILENO };
	unsigned percent;

	(void)context;
	if (bar.display.update)
		bar.display.update(bar.display.context, done_bytes, total_bytes);
	if (!bar.enabled || done_bytes >= total_bytes || progress_now_ms() < bar.next_ms ||
	    in_background())
		return;
	bar.next_ms = progress_now_ms() + INTERVAL_MS;
	bar.shown = true;
	percent = (unsigned)(100 * (double)done_bytes / (double)total_bytes);
	out_text(&out, WIPE_LINE "decoding [");
	for (unsigned i = 0; i < BAR_WIDTH; i++)
		out_char(&out, i < percent * BAR_WIDTH / 100 ? '#' : '.');
	out_format(&out, "] %2u%% of ", percent);
	out_size(&out, total_bytes);
	out_deinit(&out);
}

void progress_end(void)
{
	if (bar.shown)
		(void)fputs(WIPE_LINE, stderr);
	if (bar.display.end)
		bar.display.end();
	bar.enabled = bar.shown = false;
	bar.display = (struct progress_display){ 0 };
}

void progress_divert(struct progress_display display)
{
	progress_end();
	bar.display = display;
}
