#include "engine/gaps.h"

static const struct {
	const char *name, *advice;
} reasons[GAP_REASON_COUNT] = {
	[GAP_NONE] = { "none", "nothing is missing" },
	[GAP_FILE_TRUNCATED] = { "file_truncated",
				 "the file ends early; copy it again, and check that the recording disk had room" },
	[GAP_FILE_DAMAGED] = { "file_damaged",
			       "part of the file is not valid, or is zeros where trace should be; copy it again from where it was recorded" },
	[GAP_FILE_UNFINISHED] = { "file_unfinished",
				  "the recorder was killed before it finished the file; stop it with Ctrl-C, not SIGKILL" },
	[GAP_RECORDS_LOST] = { "records_lost",
			       "the kernel dropped records, so mappings and names may be missing; record with a larger ring (-m 1024)" },
	[GAP_SAMPLES_LOST] = { "samples_lost",
			       "samples were dropped before they reached the file; raise the period (-c N)" },
	[GAP_TRACE_MISSING] = { "trace_missing",
				"the kernel announced trace that is not in the file; record again, and do not strip the file" },
	[GAP_BUFFER_WRAPPED] = { "buffer_wrapped",
				 "the sink filled up before it was read; record with a larger buffer (-m ,64M) on an ETR or TRBE sink, or trace less (--filter)" },
	[GAP_AUX_TRUNCATED] = { "aux_truncated",
				"the AUX ring was full, so the kernel dropped trace; record with a larger one (-m ,64M), or trace less (--filter)" },
	[GAP_OVERFLOW] = { "overflow",
			   "the trace unit made trace faster than it could send it; turn off cycle counts and timestamps, or trace less (--filter, u or k)" },
	[GAP_UNKNOWN_SOURCE] = { "unknown_source",
				 "there is trace under an id that no recorded trace unit has; stop other users of the sink, or describe the unit in the snapshot" },
	[GAP_UNTRACED] = { "untraced",
			   "a thread ran and left no trace, as when a CPU starts or stops while another empties a sink that they share; keep the program on one CPU (taskset), or trace whole CPUs (-a or -C)" },
	[GAP_NO_SYNC] = { "no_sync",
			  "trace cannot be read before its first synchronisation point, as when a buffer has wrapped; a larger buffer keeps the start" },
	[GAP_BAD_PACKET] = { "bad_packet",
			     "the trace has bytes that are no valid packet, and is skipped to the next synchronisation point; check the trace unit's registers, and see `sightline dump --packets`" },
	[GAP_CUT_PACKET] = { "cut_packet",
			     "the trace ends inside a packet, as when a sink is stopped without a flush; only that packet is lost" },
	[GAP_UNSUPPORTED] = { "unsupported",
			      "the trace unit's registers ask for data or conditional trace (TRCCONFIGR), which is not decoded, or for speculation that the trace never commits (TRCIDR8); check them. ETMv3 and PTM need libopencsd (see --version)" },
	[GAP_NO_ADDRESS] = { "no_address",
			     "branches were traced before any address, so they cannot be placed; this follows a loss or a synchronisation point, and a larger buffer has fewer" },
	[GAP_UNKNOWN_PATH] = { "unknown_path",
			       "the trace unit counted instructions without saying which (Q elements); clear TRCCONFIGR.QE to trace them all" },
	[GAP_NO_TIME] = { "no_time",
			  "some trace has no timestamp, so it is in no span of time; leave out --time to see it, or record timestamps more often" },
	[GAP_UNMAPPED] = { "unmapped",
			   "the recording has no code at these addresses; record with context ids from the program's start, or add the memory to the snapshot" },
	[GAP_ANONYMOUS_CODE] = { "anonymous_code",
				 "the code ran from anonymous memory, as a JIT's does, and the recording has no copy of it; have the JIT write a jitdump" },
	[GAP_MISSING_CODE] = { "missing_code",
			       "the code's bytes were not found; pass --symfs DIR or --code PATH" },
	[GAP_WRONG_CODE] = { "wrong_code",
			     "the file found is not the recorded build; pass --symfs DIR or --code PATH with that build" },
	[GAP_CODE_MISMATCH] = { "code_mismatch",
				"the trace contradicts the code, which is another build or was patched as it ran, so its counts are in doubt; pass the code that ran with --code PATH, or for the kernel save the live text: record with `sightline record` or `perf record --kcore`" },
	[GAP_ARGUMENT_UNAVAILABLE] = { "argument_unavailable",
				       "some arguments were not fetched: perf left them out, they point to no memory, or `sightline probes FILE` says why" },
	[GAP_STACK_LOST] = { "stack_lost", "after lost trace, or a return that no frame expects, a call stack starts again from [gap]; what ran is counted, but not under its callers" },
	[GAP_STACK_GUESSED] = { "stack_guessed",
				"a jump into a recursive function was taken to be to its innermost frame; what ran is counted, perhaps at the wrong depth" },
	[GAP_NOT_READ] = { "not_read",
			   "only the part of the recording that was asked for was gone through, so totals and gaps may be of that part alone; pass --strict to read all of it" },
	[GAP_AMBIGUOUS] = { "ambiguous",
			    "the address held different code at different times, and the trace does not tell which ran; record with timestamps" },
};

const char *gap_reason_name(enum gap_reason reason)
{
	return reasons[reason].name;
}

/* A sink dump or a snapshot was not made by a recorder that could be run differently. */
static const char *const advice_for_dumps[GAP_REASON_COUNT] = {
	[GAP_BUFFER_WRAPPED] =
		"the sink wrapped, and its oldest trace was overwritten; a larger buffer keeps more",
	[GAP_OVERFLOW] =
		"the trace unit made trace faster than it could send it; turn off cycle counts and timestamps, let it stall the core, or trace less",
	[GAP_UNMAPPED] =
		"no code was given for these addresses; add a program or a module with --elf FILE, or --elf FILE@ADDRESS if it is position-independent or raw, and the kernel with -k. `sightline info` shows where each was put",
	[GAP_CODE_MISMATCH] =
		"the trace contradicts the code, which is another build, is at another address or was patched as it ran, so its counts are in doubt; give the code that ran",
};

const char *gap_message(struct arena *arena, const struct recording *recording,
			const struct ledger_gap *gap)
{
	bool is_dump =
		recording->kind == RECORDING_SINK_DUMP || recording->kind == RECORDING_SNAPSHOT;
	const char *advice = is_dump && advice_for_dumps[gap->reason] ?
				     advice_for_dumps[gap->reason] :
				     reasons[gap->reason].advice;
	bool lacks_bytes = gap->reason == GAP_ANONYMOUS_CODE || gap->reason == GAP_MISSING_CODE ||
			   gap->reason == GAP_WRONG_CODE;
	const char *problem;

	if (gap->message)
		return gap->message;
	if (!gap->code)
		return advice;
	if (gap->reason == GAP_UNMAPPED && is_dump)
		advice =
			"the trace shows this module being unloaded, and nothing says what had its addresses afterwards";
	else if (gap->reason == GAP_UNMAPPED)
		advice =
			"the trace shows a module being unloaded, and no record says what had these addresses afterwards; record with `sightline record`, or load modules before recording";
	if (gap->reason == GAP_AMBIGUOUS && is_dump)
		advice =
			"the kernel patches this code, and the trace fits more than one version of it; a larger buffer settles more, and so does trace without the return stack";
	else if (gap->reason == GAP_AMBIGUOUS)
		advice =
			"the kernel patches this code, and the trace fits more than one version of it; record for longer and without retstack, or save the live text with `sightline record` or `perf record --kcore`";
	problem = lacks_bytes ? code_problem(gap->code) : NULL;
	return problem ? problem : arena_format(arena, "%s: %s", code_name(gap->code), advice);
}
