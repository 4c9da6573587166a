/* Arm SPE records as samples: one for each record, however many events it has. */
#ifndef DECODE_SPE_SPE_H
#define DECODE_SPE_SPE_H

#include "recording/recording.h"

/* A walk over one of a recording's SPE fragments. */
struct spe_cursor {
	const struct recording *recording;
	const struct fragment *fragment;
	/* It may be set to what it was before any earlier record. */
	struct reader rest;
	const uint8_t *levels;
	/* Whether the last record had a context packet. */
	bool had_context;
};

enum spe_step {
	SPE_STEP_DONE,
	SPE_STEP_SAMPLE,
	/* A record that is cut short, has a bad packet or has no instruction address. */
	SPE_STEP_DAMAGE,
};

struct spe_cursor spe_cursor_of(const struct recording *recording, const struct fragment *fragment);
enum spe_step spe_next(struct spe_cursor *cursor, struct sample *ret);

#endif
