/* libsightline: recording a program's trace into a perf.data. */
#ifndef SIGHTLINE_RECORD_H
#define SIGHTLINE_RECORD_H

#include <signal.h>

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sl_record_source {
	/* The machine's own trace units and other events, through perf_event_open. */
	SL_RECORD_HARDWARE,
	/* An arm64 Linux program under qemu-aarch64, which is looked for on PATH. */
	SL_RECORD_EMULATED_PROGRAM,
	/* An arm64 Linux guest under qemu-system-aarch64, whole; see docs/emulation.md. */
	SL_RECORD_EMULATED_SYSTEM,
};

enum sl_record_scope {
	/* The program and its descendants, with a buffer for each CPU. */
	SL_RECORD_PER_CPU,
	/* The same, with a buffer for each thread. */
	SL_RECORD_PER_THREAD,
	/* Whatever runs on each CPU. */
	SL_RECORD_CPU_WIDE,
};

struct sl_record_options {
	size_t size;
	/* The program and its arguments, ending with NULL. Other targets are recorded as long. */
	const char *const *command;
	/* Default perf.data. An earlier file is kept, with ".old" added to its name. */
	const char *output;
	/* In perf's syntax, with commas between events; default "cs_etm//u". */
	const char *event;
	/* Address filters, in perf's syntax. */
	const char *filter;
	enum sl_record_source source;
	enum sl_record_scope scope;
	/* The size of each trace buffer. By default an emulated one never loses trace. */
	uint64_t buffer_bytes;
	/* When a handler stores a signal's number here, the program is sent it and must end. */
	const volatile sig_atomic_t *stop_signal;

	/* These are for emulation. Where the program's loader and libraries are. */
	const char *sysroot;
	/* Where to write what was executed; see docs/emulation.md. */
	const char *log;
	/* Move each thread to the next CPU after this much modelled time. */
	uint64_t time_slice_ns;
	/* Log the order of execution as well as the counts. */
	bool log_order;
	/* Model ETE with TRBE, not ETMv4 with an ETR. */
	bool ete;
	/* Leave out code that is in no file. */
	bool no_capture;
	/* For an emulated system: the kernel's Image; by default Debian's, fetched once. */
	const char *kernel;
	/* Files to put where the command starts, and more arguments for QEMU; NULL ends each. */
	const char *const *copies, *const *emulator_options;

	/* These are for hardware. What to record, as lists such as "0,2-3" or "412,977". */
	const char *cpus, *pids, *tids;
	/* The size of each ring of records. */
	uint64_t ring_bytes;
	/* A sample for this many occurrences, or this many samples a second. */
	uint64_t period, frequency_hz;
	/* Samples carry these too. Faults and watchpoints always have data addresses. */
	bool data_addresses, user_registers;
	/* Keep only the newest trace: at the end, and when a handler changes @snapshot_requests. It
	 * works under emulation too. */
	bool snapshot;
	const volatile sig_atomic_t *snapshot_requests;
	/* Copy no binary to perf's build-id cache. */
	bool no_cache;
	/* Give what would be chosen as notices, and run nothing. */
	bool dry_run;
	/* For @dry_run: a folder that holds a copy of another machine's /sys. */
	const char *system_root;
	/* Gets each line that the user should see, such as a limit that was met; on any thread. */
	void (*notice)(void *context, const char *message);
	void *notice_context;

	/* For an emulated system: how many CPUs it has, from 1 to 4; default 2. */
	uint64_t cpu_count;

	/* Recording stops when the file is this large, and the program is sent SIGTERM; 0 for
	 * never. */
	uint64_t max_size_bytes;

	/*
	 * A snapshot is taken when the program reaches one of these: "FUNCTION", "FUNCTION@FILE" or
	 * "sdt_PROVIDER:NAME"; NULL ends them. They imply @snapshot. See docs/recording.md.
	 */
	const char *const *triggers;
	/* The most snapshots that they make; default 32. */
	uint64_t trigger_count;
};

struct sl_record_result {
	/* The caller sets this to sizeof(struct sl_record_result). */
	size_t size;
	/* Trace in the file, and trace that did not fit in the buffers. */
	uint64_t trace_bytes, lost_bytes;
	/* Threads that the recorder could not follow, and programs started that it cannot trace. */
	uint64_t untraced_threads, untraced_programs;
	/* Descendants that were still running when the program ended. */
	uint64_t unfinished_processes;
	/* The signal that ended the program; if 0, it exited with @exit_status. */
	int signal, exit_status;
	/* From hardware: samples in the file, and records that found their ring full. */
	uint64_t samples, lost_records;
	/* How often the kernel said that it had lost trace. It never says how much. */
	uint64_t trace_losses;
	/* Recording stopped at the options' @max_size_bytes. */
	bool reached_max_size;
	/* With @snapshot or @triggers: how many. The buffer "snapshot-N" opens only the Nth. */
	uint64_t snapshots;
};

/*
 * Records until the command, or else the targets, have ended, and writes the recording, whole or
 * not at all. A program that fails or crashes is not an error: see @ret, which is the caller's.
 *
 * The command is a child of the calling process, with its environment and standard streams, so
 * nothing else there may reap it or ignore SIGCHLD. The soft limit on open files may be raised.
 */
SL_API struct sl_error *sl_record(const struct sl_record_options *options,
				  struct sl_record_result *ret);

#ifdef __cplusplus
}
#endif

#endif
