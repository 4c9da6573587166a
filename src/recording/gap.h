/* Why part of what ran is missing from a result. */
#ifndef RECORDING_GAP_H
#define RECORDING_GAP_H

#include <stdbool.h>

enum gap_reason {
	GAP_NONE,

	/* The file. */
	GAP_FILE_TRUNCATED,
	GAP_FILE_DAMAGED,
	/* The recorder was killed before it finished the header. */
	GAP_FILE_UNFINISHED,
	/* The kernel dropped side-band records. */
	GAP_RECORDS_LOST,
	/* The kernel or the PMU dropped samples. */
	GAP_SAMPLES_LOST,

	/* The way from the trace unit to the file. */
	/* An AUX record whose bytes are not in the file. */
	GAP_TRACE_MISSING,
	/* The sink overwrote older trace, or paused when it wrapped. */
	GAP_BUFFER_WRAPPED,
	/* The AUX ring had no room. */
	GAP_AUX_TRUNCATED,
	/* The trace unit's own FIFO overflowed. */
	GAP_OVERFLOW,
	/* Bytes under a trace id that no known trace unit has. */
	GAP_UNKNOWN_SOURCE,
	/* A thread ran, and none of that trace reached the file. */
	GAP_UNTRACED,

	/* The packets. */
	/* Bytes before the first synchronisation point. */
	GAP_NO_SYNC,
	GAP_BAD_PACKET,
	/* The trace ends inside a packet. */
	GAP_CUT_PACKET,
	/* A protocol or trace mode that the chosen decoder does not have. */
	GAP_UNSUPPORTED,
	/* Branches traced while the address was unknown. */
	GAP_NO_ADDRESS,
	/* A Q element: the trace gives a number of instructions, not which. */
	GAP_UNKNOWN_PATH,
	/* A span of time was asked for, and these instructions have no timestamp near them. */
	GAP_NO_TIME,

	/* The code. */
	GAP_UNMAPPED,
	GAP_ANONYMOUS_CODE,
	GAP_MISSING_CODE,
	/* A file was found, but its build-id or architecture is not the recorded one. */
	GAP_WRONG_CODE,
	/* The trace cannot have come from the bytes that we have. */
	GAP_CODE_MISMATCH,
	/* The address held different code at different times, and we cannot tell which ran. */
	GAP_AMBIGUOUS,

	/* A probe was hit, and one of its arguments could not be fetched. */
	GAP_ARGUMENT_UNAVAILABLE,
	/* Call stacks: one had to start again; a jump into a recursion did not show its frame. */
	GAP_STACK_LOST,
	GAP_STACK_GUESSED,
	/* The question needed only a part of the recording, or its visitor stopped. */
	GAP_NOT_READ,

	GAP_REASON_COUNT,
};

/* Trace is missing, so that anything may have happened meanwhile. */
static inline bool gap_loses_trace(enum gap_reason reason)
{
	return reason < GAP_NO_ADDRESS;
}

/* Tracing may have been off for a time, unseen. */
static inline bool gap_hides_a_stop(enum gap_reason reason)
{
	return gap_loses_trace(reason) || reason == GAP_NO_ADDRESS;
}

/* The trace is whole, and the code at a known address is what is missing or wrong. */
static inline bool gap_concerns_code(enum gap_reason reason)
{
	return reason >= GAP_UNMAPPED && reason <= GAP_AMBIGUOUS;
}

#endif
