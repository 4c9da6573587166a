/*
 * Capturing the code of a JIT that writes no jitdump, by looking at its anonymous
 * executable memory now and then and writing what changed as TEXT_POKE records.
 *
 * A look tells only that a change came after the look before. Bytes that were zero
 * are dated to that earlier look, as nothing can have run there sooner. Bytes that
 * replace others are written as zeros then and as themselves now, so that trace in
 * between is a gap and not the wrong code. Code that comes and goes between two
 * looks is missed.
 */
#ifndef RECORD_HARDWARE_CODE_WATCH_H
#define RECORD_HARDWARE_CODE_WATCH_H

#include "record/hardware/plan.h"
#include "record/hardware/ring.h"

/* All zeros watches nothing. */
struct code_watch {
	VEC(struct watched_process) processes;
	struct map by_pid;
	/* What each page held at its last look, by process and address. */
	VEC(struct watched_page) pages;
	struct map by_address;
	struct arena page_bytes;
	/* An event of our own, which tells the time by the clock of the records. */
	struct live_ring clock;
	char_vec text;
	/* Some memory could not be read; the copies have reached their limit. */
	bool was_refused, is_full;
	bool out_of_memory;
};

/* Starts or ends the watch on a process, by a mapping that it has had since @time_ns. */
void code_watch_note_mapping(struct code_watch *watch, pid_t pid,
			     const struct writer_mapping *mapping, uint64_t time_ns);
/* A child starts with its parent's code cache. For an exec, @parent is ID_UNKNOWN. */
void code_watch_note_process(struct code_watch *watch, pid_t pid, pid_t parent, uint64_t time_ns);
/* Looks at every watched process once. @origin is the trailer for the records. */
struct sl_error *code_watch_look(struct code_watch *watch, struct record_origin origin,
				 struct perf_writer *writer);
/* Whether code is to be captured at all. */
bool code_watch_applies(const struct plan *plan);
/* Tells the user what may be missing. */
void code_watch_explain(const struct code_watch *watch, const struct plan *plan);
void code_watch_deinit(struct code_watch *watch);

#endif
