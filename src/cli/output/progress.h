/* The progress bar. It shows on standard error, if that is a terminal and the wait is long. */
#ifndef CLI_OUTPUT_PROGRESS_H
#define CLI_OUTPUT_PROGRESS_H

#include "cli.h"

void progress_begin(void);
/* Fits the progress field of struct sl_recording_options. */
void progress_update(void *context, uint64_t done_bytes, uint64_t total_bytes);
/* Wipes the bar for good: something else needs the terminal. */
void progress_end(void);

/* What has the whole terminal, and shows progress in its own way. */
struct progress_display {
	void (*update)(void *context, uint64_t done_bytes, uint64_t total_bytes);
	/* Gives the terminal back. progress_end() calls it, as every message does. */
	void (*end)(void);
	void *context;
};

/* Until progress_end(), @display takes the bar's place. */
void progress_divert(struct progress_display display);
uint64_t progress_now_ms(void);

#endif
