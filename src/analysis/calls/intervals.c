/*
 * From where a thread enters one function, or passes one probe, to where it gets to another. Each
 * end closes the thread's latest start, so locks may nest.
 */
#include "analysis/calls/listing.h"
#include "analysis/calls/segment_reader.h"
#include "analysis/probes/sites.h"
#include "analysis/profile.h"
#include "analysis/stacks/listed.h"
#include "analysis/stacks/stack_report.h"
#include "sdt/hit_fields.h"

/* A probe, or else some functions. */
struct terminus {
	const char *probe;
	struct listed_name name;
	struct listed_functions functions;
};

struct interval_finder {
	struct call_log *log;
	struct stacks stacks;
	struct terminus start, end;
	struct sites sites;
};

bool is_probe_name(const char *name)
{
	const char *colon = strchr(name, ':');

	return !strncmp(name, SDT_GROUP_PREFIX, strlen(SDT_GROUP_PREFIX)) && colon &&
	       colon[1] != ':';
}

static void pass(struct interval_finder *finder, struct logged_thread *thread,
		 struct thread_progress at, bool starts, bool ends, bool passes)
{
	if (ends && thread->unended.count)
		call_log_close(finder->log, thread, at);
	else if (ends && !starts)
		finder->log->unseen_count += passes;
	if (starts)
		call_log_open(finder->log, thread, at, passes, 0);
}

static bool passes(struct interval_finder *finder, const struct stack *stack)
{
	return stack->weight && stacks_choose(&finder->stacks, stack->top->function);
}

static void see_frame(void *context, const struct stack *stack, enum sl_call_type type)
{
	struct interval_finder *finder = context;
	struct logged_thread *thread =
		call_log_thread(finder->log, finder->stacks.threads.items[stack->index]);
	uint32_t function = stack->top->function;

	if (thread && type == SL_CALL_CUT)
		call_log_cut(finder->log, thread, 0);
	else if (thread && type == SL_CALL_ENTER)
		pass(finder, thread, thread->now, is_listed(&finder->start.functions, function),
		     is_listed(&finder->end.functions, function), passes(finder, stack));
}

/* Those of the first @done instructions of the block. */
static uint64_t cycles_until(const struct timed_segment *run, uint32_t done)
{
	return done == run->block->instructions ?
		       run->timed->cycles :
		       MIN(run->timed->fine_each * done >> CYCLE_FRACTION_BITS, run->timed->cycles);
}

static bool is_probe(const struct terminus *terminus, const struct traced_site *site)
{
	return terminus->probe && strcmp(terminus->probe, site->event) == 0;
}

static bool pass_probes(struct interval_finder *finder, struct logged_thread *thread,
			const struct timed_segment *run)
{
	struct site_span span;

	if (!sites_read(&finder->sites, run->block->code))
		return false;
	span = sites_in_block(&finder->sites, run->block);
	for (uint32_t i = span.first; i < span.end; i++) {
		const struct traced_site *site = &finder->sites.list.items[i];
		struct thread_progress at = thread->now;
		uint64_t offset = run->offset;
		uint32_t before = site->offset > offset ?
					  block_step_to_border(run->block, site->offset,
							       run->segment.instructions, &offset) :
					  0;

		if (site->offset < run->offset || before == run->segment.instructions)
			continue;
		at.instructions += before;
		at.cycles += cycles_until(run, run->in_block + before) -
			     cycles_until(run, run->in_block);
		pass(finder, thread, at, is_probe(&finder->start, site),
		     is_probe(&finder->end, site), passes(finder, &run->thread->stack));
	}
	return true;
}

static bool see_segment(void *context, const struct timed_segment *run)
{
	struct interval_finder *finder = context;
	struct logged_thread *thread = call_log_thread(finder->log, run->thread);
	uint32_t count = run->segment.instructions;

	if (!thread ||
	    !logged_thread_arrive(thread,
				  stream_point_of(finder->stacks.recording, run->batch->fragment,
						  run->batch->source, run->in_stream),
				  run->timed->time))
		return false;
	stack_run(&run->thread->stack, &run->segment);
	if ((finder->start.probe || finder->end.probe) && !pass_probes(finder, thread, run))
		return false;
	logged_thread_advance(thread,
			      (struct thread_progress){ count,
							cycles_until(run, run->in_block + count) -
								cycles_until(run, run->in_block),
							run->timed->time });
	return !finder->log->failed;
}

static bool see_sync(void *context, const struct timed_batch *batch, uint64_t in_stream,
		     uint64_t position)
{
	struct interval_finder *finder = context;

	return vec_push(
		&finder->log->syncs,
		(struct known_sync){ stream_point_of(finder->stacks.recording, batch->fragment,
						     batch->source, in_stream),
				     position });
}

static struct sl_error *terminus_init(struct terminus *terminus, const char *name,
				      struct functions *functions)
{
	if (is_probe_name(name)) {
		terminus->probe = name;
		return NULL;
	}
	terminus->functions = (struct listed_functions){ &terminus->name, .functions = functions };
	return listed_name_init(name, &terminus->name);
}

static void terminus_deinit(struct terminus *terminus)
{
	sl_filter_destroy(terminus->name.filter);
	vec_deinit(&terminus->functions.answers);
}

struct sl_error *log_intervals(const struct call_question *question, struct call_log *log,
			       struct ledger *ledger)
{
	struct interval_finder finder = { .log = log };
	struct sl_error *error =
		stacks_init(&finder.stacks, question->run->recording, question->debug,
			    &(struct sl_stacks_options){ .filter = question->filter });

	finder.stacks.world.observe = see_frame;
	finder.stacks.world.context = &finder;
	if (!error)
		error = terminus_init(&finder.start, question->function, &finder.stacks.functions);
	if (!error)
		error = terminus_init(&finder.end, question->until, &finder.stacks.functions);
	if (!error)
		error = segments_read(&finder.stacks, question->run,
				      &(struct segment_visitor){ see_segment, see_sync, &finder },
				      ledger);
	if (log->failed) {
		sl_error_destroy(error);
		error = NULL;
	}
	if (!error && !stacks_add_doubts(&finder.stacks, ledger))
		error = error_no_memory();
	terminus_deinit(&finder.start);
	terminus_deinit(&finder.end);
	sites_deinit(&finder.sites);
	stacks_deinit(&finder.stacks);
	return error ? error : call_log_finish(log);
}
