/*
 * Whether to mention a crash in a heading, at a small part of a report's cost.
 *
 * A report's counts show whether the kernel's fatal functions ran. They also show when no program
 * can have crashed: each process called exit_group(), and none set a handler. Otherwise the stacks
 * are watched through the end of the trace, where most crashes are.
 */
#include <stdio.h>

#include "analysis/crash/describe.h"
#include "analysis/crash/verdict.h"
#include "analysis/flat/report.h"
#include "analysis/syscalls.h"
#include "code/store.h"
#include "engine/sync_index.h"

/* The end that is read is this part of the trace, but no less than so much. */
#define END_DIVISOR 256
#define MIN_END_BYTES ((uint64_t)64 << 10)
/* The same, when some process is known to have been killed. */
#define KILLED_END_BYTES ((uint64_t)512 << 10)
#define ROLE_BIT(role) (1U << (role))

struct signs {
	/* The ROLE_BITs of the kernel's functions that ran. */
	unsigned roles;
	uint64_t exit_calls;
	bool sets_handlers, has_programs;
};

static struct sl_error *add_row(struct sl_recording *handle, const struct tally_row *row,
				struct signs *signs)
{
	const struct block *block = &row->block;
	const struct code *code = block->code->patched ? block->code->patched : block->code;
	struct sl_error *error = NULL;
	struct symbol symbol;
	const char *name;

	if (code->kind != MAP_KIND_KERNEL) {
		signs->has_programs |= code->kind == MAP_KIND_FILE;
		name = block->last.kind == INSN_PLAIN ?
			       syscall_function(block->code, block->offset,
						block->offset + block->size_bytes) :
			       NULL;
		signs->exit_calls += name && strcmp(name, "sys_exit_group") == 0 ? row->count : 0;
		signs->sets_handlers |= name && strcmp(name, "sys_rt_sigaction") == 0;
	} else if (!(error = debug_symbol(handle->debug, block->code, block->offset, &symbol))) {
		signs->roles |= ROLE_BIT(crash_role_of(symbol.name));
	}
	return error;
}

static uint64_t count_process_exits(const struct recording *recording)
{
	uint64_t count = 0;

	vec_for_each(event, &recording->events)
		count += event->kind == EVENT_EXIT && event->pid == event->tid;
	return count;
}

static struct sl_error *watch_end(struct sl_recording *handle, uint64_t size_bytes, char *ret)
{
	struct span span = { 0, UINT64_MAX - 1 };
	struct chosen_trace chosen = { 0 };
	struct sl_error *error =
		sync_index_choose_some(handle->index, &span, true, size_bytes, &chosen);
	struct run_options run = chosen_trace_options(&chosen, &handle->run);
	struct sl_crash crash = { 0 };
	struct watch watch = { 0 };
	struct arena arena = { 0 };

	/* An index that has given up chooses all. */
	if (!error && chosen.size_bytes / 4 <= MAX(size_bytes, SYNC_INDEX_SMALL_BYTES))
		error = watch_run(&watch, &run, handle->debug);
	if (!error && watch.run && !verdict_reach(&watch))
		error = error_no_memory();
	if (!error && watch.crashes.count) {
		const struct finding *last = vec_last(&watch.crashes);
		const char *comm = last->scene.thread->comm;

		if (crash_classify(&arena, &run, last, &crash))
			snprintf(ret, SL_CRASH_NOTICE_BYTES, "%s%s%s%s",
				 last->doubt ? "perhaps " : "", crash.message, comm ? ", in " : "",
				 comm ? comm : "");
		else
			error = error_no_memory();
	}
	arena_deinit(&arena);
	watch_deinit(&watch);
	chosen_trace_deinit(&chosen);
	return error;
}

static const char *notice_of(const struct signs *signs)
{
	if (signs->roles & ROLE_BIT(CRASH_ROLE_PANIC))
		return "a kernel panic";
	if (signs->roles & ROLE_BIT(CRASH_ROLE_OOPS))
		return "a kernel oops";
	return signs->has_programs && (signs->roles & ROLE_BIT(CRASH_ROLE_DUMPS_CORE)) ?
		       "a fatal signal in a program" :
		       NULL;
}

struct sl_error *sl_crash_notice(struct sl_recording *recording, const struct sl_report *report,
				 uint64_t size_bytes, char ret[SL_CRASH_NOTICE_BYTES])
{
	const struct tally *tally = report ? report_whole_tally(report) : NULL;
	uint64_t total_bytes = 0, exits = count_process_exits(&recording->recording);
	struct signs signs = { 0 };
	struct sl_error *error = NULL;

	*ret = '\0';
	if (!recording->recording.fragments.count || recording->run.stored ||
	    recording->run.narrowing)
		return NULL;
	for (size_t i = 0; tally && !error && i < tally->rows.count; i++)
		error = add_row(recording, &tally->rows.items[i], &signs);
	if (error || notice_of(&signs)) {
		snprintf(ret, SL_CRASH_NOTICE_BYTES, "%s", error ? "" : notice_of(&signs));
		return error;
	}
	/* The kernel was traced as it ended threads, and sent no signal for a fault. */
	if ((signs.roles & ROLE_BIT(CRASH_ROLE_EXIT)) &&
	    !(signs.roles & ROLE_BIT(CRASH_ROLE_FORCES_SIGNAL)))
		return NULL;
	if (tally && signs.exit_calls >= exits && !signs.sets_handlers)
		return NULL;
	vec_for_each(fragment, &recording->recording.fragments)
		total_bytes += fragment->size_bytes;
	if (!size_bytes)
		size_bytes =
			MAX(total_bytes / END_DIVISOR,
			    tally && signs.exit_calls < exits ? KILLED_END_BYTES : MIN_END_BYTES);
	return watch_end(recording, size_bytes, ret);
}
