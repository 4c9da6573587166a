/*
 * Frames as a trace port sends them: with full syncs (ff ff ff 7f) between
 * frames, and half syncs (ff 7f) at any halfword. No frame can hold either,
 * because they would be the forbidden trace id 0x7f.
 */
#ifndef FORMATS_TPIU_H
#define FORMATS_TPIU_H

#include "recording/frames.h"

/* How many bytes of full syncs @bytes opens with. */
size_t tpiu_leading_sync_bytes(const uint8_t *bytes, size_t size_bytes);
/* Whether there are syncs that are neither a sink's barrier frames nor at either end. */
bool tpiu_has_syncs(const uint8_t *bytes, size_t size_bytes);

struct tpiu_reader {
	const uint8_t *at, *end;
	/* The next full sync, or @end. */
	const uint8_t *stop;
	/* Between @at and @stop. */
	size_t frames_left;
	/* Of the frames cut by the start and by the end of the capture. Zero padding is not
	 * counted. */
	size_t cut_head_bytes, cut_tail_bytes;
	/* Passed over so far, because what lay between two full syncs was not whole frames. */
	size_t damaged_bytes;
};

void tpiu_reader_init(struct tpiu_reader *reader, const uint8_t *bytes, size_t size_bytes);
/* False at the end. */
bool tpiu_next_frame(struct tpiu_reader *reader, uint8_t ret[FRAME_BYTES]);

/* @size_bytes, or 0 if all the bytes are zero, as the unused end of a buffer is. */
size_t bytes_unless_padding(const uint8_t *bytes, size_t size_bytes);

#endif
