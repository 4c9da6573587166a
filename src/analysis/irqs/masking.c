#include "analysis/irqs/masking.h"

#include "analysis/irqs/path_reader.h"
#include "analysis/irqs/values.h"

/* Linux lets ordinary interrupts in from this priority mask up, and masks them with 0x60 to 0xc0.
 */
#define PMR_OPEN 0xe0
#define PMR_LOWEST_IN_USE 0x40
/* More than a machine has threads that were interrupted in the kernel, bar the busiest. */
#define FRAMES_MAX 256
#define STEPS_AHEAD ((ptrdiff_t)4)

/* What ERET will bring back. A handler's own code loses it at a switch of threads. */
struct frame {
	uint64_t return_address;
	uint32_t context_id;
	const struct cpu *cpu;
	struct origin caller;
	struct registers registers;
};

/* What has happened that only the next address makes plain. */
enum suspense {
	SUSPENSE_NONE,
	SUSPENSE_EXCEPTION,
	SUSPENSE_RETURN,
	/* Tracing stopped after one of those or in user code, as it does where only the kernel is
	 * traced. */
	SUSPENSE_AWAY,
	/* Tracing stopped at a known address. If it goes on from there, nothing was missed. */
	SUSPENSE_PAUSE,
};

struct cpu {
	/* Of its next instruction. */
	struct position position;
	enum irq_state state;
	context_stack_t contexts;
	struct registers registers;
	struct context context;
	bool in_user_code;
	/* The state has become off or unknown, and nothing has run since. */
	bool is_fresh;
	/* Of the last mark, or of the last block that needed one. */
	uint64_t time;

	enum suspense suspense;
	/* Of the last exception, until its handler has begun. */
	const char *exception_name;
	/* For SUSPENSE_EXCEPTION: its mark, and the context that it interrupted. */
	struct mark exception;
	struct context interrupted;
	/* For SUSPENSE_PAUSE, beside @interrupted. */
	uint64_t paused_at;

	/*
	 * The last sub-block's end, whether that called or jumped from outside a helper, and who
	 * last did.
	 */
	struct origin last, caller;
	bool may_enter_helper, calls_handler, calls_syscall;
	/* While it takes such a gap. */
	bool loses_trace;
};

struct masking {
	struct masking_options *options;
	struct memory memory;
	/* The oldest first. */
	struct frame frames[FRAMES_MAX];
	size_t frame_count;
	bool out_of_memory, must_restart;
	bool has_time, takes_whole_paths;
	uint64_t split_steps;
	/* By source. */
	struct cpu cpus[];
};

static enum irq_state state_of(const struct masking *masking, const struct cpu *cpu)
{
	enum bit masked = values_i_bit(&cpu->registers, &masking->memory, REGISTER_DAIF);
	int priority = masking->options->uses_priority ?
			       values_byte(&cpu->registers, REGISTER_PMR) :
			       PMR_OPEN;

	if (masked == BIT_SET || (priority >= 0 && priority < PMR_OPEN))
		return IRQS_OFF;
	return masked == BIT_CLEAR && priority >= 0 ? IRQS_ON : IRQS_UNKNOWN;
}

static void announce(struct masking *masking, struct cpu *cpu, enum irq_state state,
		     enum change_cause cause, struct origin origin)
{
	const struct masking_visitor *visitor = &masking->options->visitor;
	bool is_entry = cause == CAUSE_EXCEPTION || cause == CAUSE_INTERRUPT;
	struct irq_change news = {
		cpu->state, state,	     cause, origin, is_entry ? cpu->exception_name : NULL,
		cpu->time,  cpu->loses_trace
	};

	cpu->state = state;
	cpu->is_fresh = state != IRQS_ON;
	if (visitor->changed && !visitor->changed(visitor->context, cpu->position.source, &news))
		masking->out_of_memory = true;
}

static void change(struct masking *masking, struct cpu *cpu, enum irq_state state,
		   enum change_cause cause, struct origin origin)
{
	if (state != cpu->state)
		announce(masking, cpu, state, cause, origin);
}

static void review(struct masking *masking, struct cpu *cpu, enum change_cause cause,
		   struct origin origin)
{
	change(masking, cpu, state_of(masking, cpu), cause, origin);
}

static void forget(struct masking *masking, struct cpu *cpu)
{
	cpu->registers.known = 0;
	cpu->caller = (struct origin){ 0 };
	cpu->may_enter_helper = cpu->calls_handler = false;
	cpu->contexts = 0;
	announce(masking, cpu, IRQS_UNKNOWN, CAUSE_UNSEEN, (struct origin){ 0 });
}

static void assume_user_code(struct cpu *cpu)
{
	cpu->contexts = CONTEXT_TASK;
	cpu->registers.known = 0;
	values_set_byte(&cpu->registers, REGISTER_DAIF, 0);
	values_set_byte(&cpu->registers, REGISTER_PMR, PMR_OPEN);
}

static void drop_frame(struct masking *masking, size_t index)
{
	memmove(masking->frames + index, masking->frames + index + 1,
		(--masking->frame_count - index) * sizeof(struct frame));
}

/* Their returns may have gone unseen, and others' entries too. */
static void drop_frames_of(struct masking *masking, const struct cpu *cpu)
{
	size_t kept = 0;

	for (size_t i = 0; i < masking->frame_count; i++)
		if (masking->frames[i].cpu != cpu)
			masking->frames[kept++] = masking->frames[i];
	masking->frame_count = kept;
}

/* Linux keeps the tid in one or the other. */
static uint32_t id_of(const struct context *context)
{
	return context->context_id ^ context->vmid;
}

static void push_frame(struct masking *masking, const struct cpu *cpu)
{
	if (masking->frame_count == FRAMES_MAX)
		drop_frame(masking, 0);
	masking->frames[masking->frame_count++] =
		(struct frame){ cpu->exception.exception.address, id_of(&cpu->interrupted), cpu,
				cpu->caller, cpu->registers };
}

static bool pop_frame(struct masking *masking, struct cpu *cpu, uint64_t address)
{
	uint32_t id = id_of(&cpu->context);

	for (size_t i = masking->frame_count; i--;) {
		const struct frame *frame = &masking->frames[i];

		/* Every CPU has an idle thread with the id 0. */
		if (frame->return_address != address || frame->context_id != id ||
		    (!id && frame->cpu != cpu))
			continue;
		cpu->registers = frame->registers;
		cpu->caller = frame->caller;
		drop_frame(masking, i);
		return true;
	}
	return false;
}

static void finish_return(struct masking *masking, struct cpu *cpu, uint64_t address)
{
	/* If an interrupt comes at once, the trace may never give the level in between. */
	bool leaves_kernel_half = cpu->last.address >> 63 && !(address >> 63);

	cpu->contexts = context_after_return(cpu->contexts);
	if (is_user(&cpu->context) || (leaves_kernel_half && cpu->context.exception_level == 1)) {
		assume_user_code(cpu);
	} else if (!pop_frame(masking, cpu, address)) {
		values_copy(&cpu->registers, REGISTER_DAIF, REGISTER_SPSR);
		cpu->registers.known &= 1ULL << REGISTER_DAIF | 1ULL << REGISTER_PMR;
	}
	review(masking, cpu, CAUSE_INSTRUCTION, cpu->last);
}

/* An interrupt that is taken to the level that it interrupted proves that DAIF let it in. */
static void learn_from_interrupt(struct masking *masking, struct cpu *cpu)
{
	bool is_refuted = values_i_bit(&cpu->registers, &masking->memory, REGISTER_DAIF) == BIT_SET;

	if (is_refuted) {
		change(masking, cpu, IRQS_UNKNOWN, CAUSE_REFUTED, (struct origin){ 0 });
		cpu->registers.known = 0;
	}
	values_learn(&cpu->registers, &masking->memory, REGISTER_DAIF, false);
	review(masking, cpu, CAUSE_UNSEEN, (struct origin){ 0 });
}

static void enter_handler(struct masking *masking, struct cpu *cpu, unsigned number,
			  struct origin vector)
{
	bool is_interrupt = number == EXCEPTION_IRQ, is_fiq = number == EXCEPTION_FIQ;

	values_copy(&cpu->registers, REGISTER_SPSR, REGISTER_DAIF);
	values_set_byte(&cpu->registers, REGISTER_DAIF, DAIF_I);
	cpu->registers.known &= ~(uint64_t)UINT32_MAX;
	cpu->may_enter_helper = cpu->calls_handler = false;
	cpu->contexts = context_after_exception(cpu->contexts, is_interrupt || is_fiq);
	/* Only symbols show where an interrupt ends, and softirqs or a task go on. */
	if ((is_interrupt || is_fiq) && vector.site &&
	    !masking->options->sub_blocks->sites.items[vector.site].symbol)
		cpu->contexts = 0;
	review(masking, cpu, is_interrupt ? CAUSE_INTERRUPT : CAUSE_EXCEPTION, vector);
	cpu->exception_name = NULL;
}

static void finish_exception(struct masking *masking, struct cpu *cpu, struct origin vector)
{
	bool is_interrupt = cpu->exception.exception.number == EXCEPTION_IRQ;

	if (is_user(&cpu->interrupted)) {
		assume_user_code(cpu);
		review(masking, cpu, CAUSE_UNSEEN, (struct origin){ 0 });
	} else {
		if (is_interrupt &&
		    cpu->interrupted.exception_level == cpu->context.exception_level)
			learn_from_interrupt(masking, cpu);
		if (cpu->exception.exception.has_address &&
		    cpu->exception.exception.address >> 63 == vector.address >> 63)
			push_frame(masking, cpu);
	}
	enter_handler(masking, cpu, cpu->exception.exception.number, vector);
}

/* A vector table has sixteen entries of 128 bytes, the last eight for lower levels. */
static void come_back(struct masking *masking, struct cpu *cpu, struct origin place)
{
	static const uint8_t numbers[] = { EXCEPTION_CALL, EXCEPTION_IRQ, EXCEPTION_FIQ, 0 };

	if ((place.address & 0x47f) != 0x400) {
		drop_frames_of(masking, cpu);
		return;
	}
	assume_user_code(cpu);
	review(masking, cpu, CAUSE_UNSEEN, (struct origin){ 0 });
	enter_handler(masking, cpu, numbers[bit_field(place.address, 8, 7)], place);
}

/* Execution is next seen at @place, in the kernel. */
static NOINLINE void end_suspense(struct masking *masking, struct cpu *cpu, struct origin place)
{
	if (cpu->suspense == SUSPENSE_RETURN)
		finish_return(masking, cpu, place.address);
	else if (cpu->suspense == SUSPENSE_EXCEPTION)
		finish_exception(masking, cpu, place);
	else if (cpu->suspense == SUSPENSE_AWAY)
		come_back(masking, cpu, place);
	else if (cpu->suspense == SUSPENSE_PAUSE &&
		 (place.address != cpu->paused_at ||
		  id_of(&cpu->context) != id_of(&cpu->interrupted)))
		forget(masking, cpu);
	cpu->suspense = SUSPENSE_NONE;
}

static void take_exception(struct masking *masking, struct cpu *cpu, const struct mark *mark)
{
	bool was_away = cpu->suspense == SUSPENSE_AWAY;

	if (!was_away)
		end_suspense(masking, cpu, (struct origin){ .address = mark->exception.address });
	cpu->exception_name = exception_name(
		&masking->options->run->recording->sources.items[cpu->position.source],
		mark->exception.number,
		!was_away && !cpu->in_user_code &&
			cpu->last.address >> 63 == mark->exception.address >> 63);
	/* Where it came from was not traced, so it is as good as a trace-on at its vector. */
	if (was_away)
		return;
	cpu->suspense = SUSPENSE_EXCEPTION;
	cpu->exception = *mark;
	cpu->interrupted = cpu->context;
}

/* An ERET that leaves the trace is where its region ends, whatever came next. */
static void break_off(struct masking *masking, struct cpu *cpu)
{
	if (cpu->suspense == SUSPENSE_RETURN)
		change(masking, cpu, IRQS_UNKNOWN, CAUSE_INSTRUCTION, cpu->last);
	cpu->suspense = SUSPENSE_NONE;
	forget(masking, cpu);
}

/* Other targets are those of an exception or its return, which the next block shows too. */
static void take_target(struct cpu *cpu, uint64_t address)
{
	if (cpu->suspense != SUSPENSE_NONE || cpu->in_user_code)
		return;
	cpu->suspense = SUSPENSE_PAUSE;
	cpu->paused_at = address;
	cpu->interrupted = cpu->context;
}

static void take_trace_on(struct masking *masking, struct cpu *cpu)
{
	bool went_away = cpu->suspense != SUSPENSE_NONE || cpu->in_user_code;

	if (cpu->suspense == SUSPENSE_PAUSE)
		return;
	break_off(masking, cpu);
	if (went_away)
		cpu->suspense = SUSPENSE_AWAY;
	else
		drop_frames_of(masking, cpu);
}

/* Code that we lack changes no context, unless it may be the kernel's own. */
static bool is_module(const struct mark *mark)
{
	const struct code *code = mark->kind == MARK_GAP ? mark->gap.code : mark->skipped.code;

	return code && strncmp(code_name(code), "[kernel", strlen("[kernel")) != 0;
}

static void take_gap(struct masking *masking, struct cpu *cpu, const struct mark *mark)
{
	bool lacks_only_code = gap_concerns_code(mark->reason);
	context_stack_t contexts;

	if (lacks_only_code && mark->kind == MARK_GAP && !cpu->in_user_code)
		end_suspense(masking, cpu, (struct origin){ .address = mark->gap.address });
	if (mark->detour == DETOUR_QUIET) {
		cpu->registers.known &= 1ULL << REGISTER_DAIF | 1ULL << REGISTER_PMR;
		return;
	}
	contexts = cpu->contexts;
	cpu->loses_trace = !lacks_only_code;
	break_off(masking, cpu);
	cpu->loses_trace = false;
	if (!lacks_only_code)
		drop_frames_of(masking, cpu);
	else if (mark->reason != GAP_CODE_MISMATCH && is_module(mark))
		cpu->contexts = contexts;
}

static void take_context(struct masking *masking, struct cpu *cpu, const struct context *context)
{
	if (cpu->suspense == SUSPENSE_NONE && cpu->context.has_level && context->has_level &&
	    id_of(&cpu->context) != id_of(context))
		cpu->contexts = context_on_top(cpu->contexts) ? CONTEXT_TASK : 0;
	cpu->context = *context;
	cpu->in_user_code = is_user(context);
	if (!cpu->in_user_code)
		return;
	if (cpu->suspense == SUSPENSE_RETURN)
		finish_return(masking, cpu, 0);
	else if (cpu->state == IRQS_OFF || cpu->suspense == SUSPENSE_PAUSE)
		forget(masking, cpu);
	/* An exception's own packet may name the context that it came from. */
	if (cpu->suspense != SUSPENSE_EXCEPTION)
		cpu->suspense = SUSPENSE_NONE;
}

static void take_mark(struct masking *masking, struct cpu *cpu, const struct mark *mark)
{
	switch (mark->kind) {
	case MARK_CONTEXT:
		take_context(masking, cpu, &mark->context);
		break;
	case MARK_EXCEPTION:
		take_exception(masking, cpu, mark);
		break;
	case MARK_TARGET:
		take_target(cpu, mark->value);
		break;
	case MARK_TRACE_ON:
		take_trace_on(masking, cpu);
		break;
	case MARK_GAP:
	case MARK_SKIPPED:
		take_gap(masking, cpu, mark);
		break;
	default:
		break;
	}
}

static NOINLINE void take_mask_change(struct masking *masking, struct cpu *cpu,
				      const struct sub_block *sub_block)
{
	int priority = values_byte(&cpu->registers, REGISTER_PMR);
	enum irq_state state = state_of(masking, cpu);
	const struct effect *write =
		&masking->options->sub_blocks->effects.list
			 .items[sub_block->first_effect + sub_block->effect_count - 1];

	/* Other kernels write the mask too, but only to open it wide or to probe the hardware. */
	if (!masking->options->uses_priority && !masking->options->wants_everything &&
	    write->target == REGISTER_PMR && priority >= PMR_LOWEST_IN_USE && priority <= PMR_OPEN)
		masking->must_restart = true;
	if (state != cpu->state || state == IRQS_UNKNOWN)
		announce(masking, cpu, state, CAUSE_INSTRUCTION,
			 sub_block->role == ROLE_HELPER && cpu->caller.site ? cpu->caller :
									      cpu->last);
}

static inline enum cpu_context context_of(const struct cpu *cpu)
{
	enum cpu_context context = context_on_top(cpu->contexts);

	return context == CONTEXT_TASK && !cpu->context.thread->tid ? CONTEXT_IDLE : context;
}

static inline void run_sub_block(struct masking *masking, struct cpu *cpu,
				 struct sub_block_run *run)
{
	const struct masking_options *options = masking->options;
	const struct sub_block *sub_block = run->sub_block;
	const struct block *block = &sub_block->block;
	bool is_helper = sub_block->role == ROLE_HELPER, returns = block->last.flags & INSN_RETURN;

	cpu->is_fresh = false;
	run->position = cpu->position;
	cpu->position.instruction += block->instructions;
	if (cpu->in_user_code) {
		run->state = IRQS_ON;
		run->context = CONTEXT_USER;
		masking->out_of_memory |= !options->visitor.ran(options->visitor.context, run);
		return;
	}
	if (unlikely(sub_block->is_opaque))
		forget(masking, cpu);
	if (is_helper && cpu->may_enter_helper)
		cpu->caller = cpu->last;
	cpu->may_enter_helper = !is_helper && !returns;
	cpu->last = (struct origin){ sub_block->site,
				     run->address + block->size_bytes - block->last.size_bytes,
				     { cpu->position.instruction - 1, cpu->position.source } };
	cpu->contexts = context_in_role(cpu->contexts, sub_block->role);
	run->state = cpu->state;
	run->context = context_of(cpu);
	run->is_handler = cpu->calls_handler && sub_block->role != ROLE_OF_IRQ_CHIP;
	run->is_syscall = cpu->calls_handler && cpu->calls_syscall;
	cpu->calls_handler = sub_block->calls_handler;
	cpu->calls_syscall = sub_block->role == ROLE_CALLS_SYSCALL;
	if (unlikely(sub_block->role == ROLE_RUNS_SOFTIRQS) && returns)
		cpu->contexts >>= CONTEXT_BITS;
	masking->out_of_memory |= !options->visitor.ran(options->visitor.context, run);
	values_run(&cpu->registers, &masking->memory,
		   options->sub_blocks->effects.list.items + sub_block->first_effect,
		   sub_block->effect_count, sub_block->clobbered);
	if (unlikely(sub_block->changes_mask))
		take_mask_change(masking, cpu, sub_block);
	else if (sub_block->test.tested != REGISTER_NONE &&
		 values_learn_from_branch(&cpu->registers, &masking->memory, sub_block->test,
					  run->taken) &&
		 cpu->state == IRQS_UNKNOWN)
		review(masking, cpu, CAUSE_UNSEEN, (struct origin){ 0 });
}

/* How far a slice has been run. */
struct progress {
	const struct path_slice *slice;
	struct stream_place place;
	/* NULLs until it is needed. */
	struct clock_reading reading;
};

static inline const struct clock_reading *read_clock(struct progress *progress)
{
	if (!progress->reading.window)
		progress->reading = stream_clock_read(progress->slice->clock,
						      stream_place_index(progress->slice->start));
	return &progress->reading;
}

/* Of the next so many instructions, which end with a block. */
static inline void find_cycles(struct progress *progress, uint32_t instructions,
			       struct sub_block_run *run)
{
	const struct clock_window *window;

	run->fine_cycles = run->last_cycles = 0;
	if (!progress->slice->clock->counts_cycles)
		return;
	window = read_clock(progress)->window;
	if (progress->place.instructions + instructions - window->start.instructions ==
	    window->instructions)
		run->last_cycles = window->extra;
	run->fine_cycles = window->each * instructions + run->last_cycles;
}

static uint64_t find_time(struct progress *progress)
{
	const struct clock_reading *reading = read_clock(progress);

	return clock_interval_time(reading->interval,
				   clock_window_weight(reading->window, progress->place));
}

/* Returns the part after the block's last. */
static const struct path_part *run_block(struct masking *masking, struct cpu *cpu,
					 struct progress *progress, const struct path_part *part,
					 uint64_t bias)
{
	const struct sub_block *sub_block =
		&masking->options->sub_blocks->list.items[part->sub_block];
	struct sub_block_run run = { .thread = cpu->context.thread };
	uint32_t instructions = part->block_instructions;
	uint64_t cycles, cycles_left;

	if (cpu->is_fresh || cpu->suspense || cpu->state == IRQS_UNKNOWN ||
	    sub_block->changes_mask || sub_block->is_opaque || !masking->takes_whole_paths)
		run.time = find_time(progress);
	/* A region that a pause cuts off ends when that began. */
	if (cpu->suspense != SUSPENSE_PAUSE)
		cpu->time = run.time;
	if (unlikely(cpu->suspense) && !cpu->in_user_code)
		end_suspense(
			masking, cpu,
			(struct origin){ sub_block->site, part->address + bias, cpu->position });
	cpu->time = run.time;
	find_cycles(progress, instructions, &run);
	cycles = cycles_left = run.fine_cycles;
	run.last_cycles = 0;
	for (;; part++, sub_block++) {
		run.sub_block = sub_block;
		run.index = part->sub_block;
		run.address = part->address + bias;
		run.taken = part->taken;
		run.fine_cycles = sub_block->is_last ?
					  cycles_left :
					  cycles / instructions * sub_block->block.instructions;
		cycles_left -= run.fine_cycles;
		run_sub_block(masking, cpu, &run);
		if (sub_block->is_last)
			break;
	}
	if (unlikely(sub_block->block.last.flags & INSN_EXCEPTION_RETURN) &&
	    !sub_block->is_opaque && !cpu->in_user_code)
		cpu->suspense = SUSPENSE_RETURN;
	progress->place.instructions += instructions;
	progress->place.blocks++;
	return part + 1;
}

static NOINLINE void run_parts(struct masking *masking, struct cpu *cpu, struct progress *progress,
			       const struct sub_block *path, uint64_t bias)
{
	const struct path_part *part = masking->options->sub_blocks->parts.items + path->first_part;

	masking->split_steps++;
	for (const struct path_part *end = part + path->part_count; part < end;)
		part = run_block(masking, cpu, progress, part, bias);
}

static void show_whole(struct masking *masking, struct cpu *cpu, struct progress *progress,
		       struct path_step step)
{
	const struct masking_options *options = masking->options;
	const struct sub_block *path = &options->sub_blocks->list.items[step.path];
	struct sub_block_run run = { .sub_block = path,
				     .index = step.path,
				     .state = cpu->in_user_code ? IRQS_ON : cpu->state,
				     .context = cpu->in_user_code ? CONTEXT_USER : context_of(cpu),
				     .position = cpu->position,
				     .thread = cpu->context.thread,
				     .address = step.bias };

	if (run.state != IRQS_ON || options->wants_everything)
		find_cycles(progress, path->block.instructions, &run);
	masking->out_of_memory |= !options->visitor.ran(options->visitor.context, &run);
}

/* What run_parts() comes to, where the path is plain and the CPU is steady. */
static inline void run_whole(struct masking *masking, struct cpu *cpu, struct progress *progress,
			     struct path_step step)
{
	const struct masking_options *options = masking->options;
	const struct sub_block *path = &options->sub_blocks->list.items[step.path];

	cpu->position.instruction += path->block.instructions;
	progress->place.instructions += path->block.instructions;
	progress->place.blocks += path->part_count;
	if (cpu->in_user_code)
		return;
	cpu->may_enter_helper = !(path->block.last.flags & INSN_RETURN);
	cpu->last = (struct origin){ path->site,
				     path->last_address + step.bias,
				     { cpu->position.instruction - 1, cpu->position.source } };
	values_run(&cpu->registers, &masking->memory,
		   options->sub_blocks->effects.list.items + path->first_effect, path->effect_count,
		   path->clobbered);
}

static bool is_steady(const struct masking *masking, const struct cpu *cpu)
{
	return masking->takes_whole_paths &&
	       (cpu->in_user_code || (cpu->state != IRQS_UNKNOWN && !cpu->suspense &&
				      !cpu->is_fresh && !cpu->calls_handler));
}

/* A kernel has far more paths than a cache holds. Steps beyond the slice may have come too. */
static ALWAYS_INLINE void fetch_ahead(const struct sub_blocks *sub_blocks,
				      const struct path_step *step, const struct path_step *end)
{
	if (end - step > 2 * STEPS_AHEAD) {
		const struct sub_block *far = &sub_blocks->list.items[step[2 * STEPS_AHEAD].path];
		const struct sub_block *near = &sub_blocks->list.items[step[STEPS_AHEAD].path];

		__builtin_prefetch(far);
		__builtin_prefetch(&far->block.last);
		__builtin_prefetch(sub_blocks->effects.list.items + near->first_effect);
		__builtin_prefetch(sub_blocks->effects.list.items + near->first_effect +
				   near->effect_count);
	}
}

static bool visit_slice(void *context, size_t source, const struct path_slice *slice)
{
	struct masking *masking = context;
	struct cpu *cpu = &masking->cpus[source];
	struct progress progress = { .slice = slice, .place = slice->start };
	uint64_t *on_instructions = masking->options->visitor.on_instructions;
	bool steady = is_steady(masking, cpu);

	if (!masking->has_time && !masking->options->wants_everything) {
		masking->must_restart = true;
		return false;
	}
	cpu->position.instruction = slice->instructions_before;
	for (const struct path_step *step = slice->steps; step < slice->steps + slice->count;
	     step++) {
		const struct sub_block *path =
			&masking->options->sub_blocks->list.items[step->path];

		fetch_ahead(masking->options->sub_blocks, step, slice->held_end);
		if (likely(steady && path->is_plain)) {
			if (cpu->state == IRQS_ON && on_instructions)
				*on_instructions += path->block.instructions;
			else
				show_whole(masking, cpu, &progress, *step);
			run_whole(masking, cpu, &progress, *step);
		} else {
			run_parts(masking, cpu, &progress, path, step->bias);
			steady = is_steady(masking, cpu);
		}
	}
	return !masking->out_of_memory && !masking->must_restart;
}

static bool visit_mark(void *context, size_t source, const struct mark *mark, uint64_t time)
{
	struct masking *masking = context;
	struct cpu *cpu = &masking->cpus[source];

	if (cpu->suspense != SUSPENSE_PAUSE)
		cpu->time = time;
	if (mark)
		take_mark(masking, cpu, mark);
	else if (cpu->suspense != SUSPENSE_PAUSE)
		break_off(masking, cpu);
	return !masking->out_of_memory;
}

/* Sets @restart_ret if it has stopped, as it needs the time or the priority mask after all. */
static struct sl_error *follow(struct masking_options *options, bool has_time, bool *restart_ret,
			       struct ledger *ret)
{
	size_t cpu_count = options->run->recording->sources.count;
	struct masking *masking = calloc(1, sizeof(*masking) + cpu_count * sizeof(struct cpu));
	struct sl_error *error;

	if (!masking)
		return error_no_memory();
	masking->options = options;
	masking->has_time = has_time;
	masking->takes_whole_paths =
		!options->spans->count && !(options->run->fast_paths_off & FAST_PATHS);
	for (uint32_t i = 0; i < cpu_count; i++)
		masking->cpus[i].position.source = i;
	error = path_reader_run(&(struct path_reading){ options->run,
							options->sub_blocks,
							options->wants_everything,
							has_time,
							{ visit_slice, visit_mark, masking } },
				ret);
	for (size_t i = 0; i < cpu_count; i++)
		break_off(masking, &masking->cpus[i]);
	if (!error && masking->out_of_memory)
		error = error_no_memory();
	*restart_ret = masking->must_restart;
	options->uses_priority |= masking->must_restart && has_time;
	work_counts_add(options->run->work,
			&(struct work_counts){ .split_steps = masking->split_steps });
	free(masking);
	return error;
}

/* Dense timestamps are most of a trace, so they are passed over until there is kernel code. */
struct sl_error *masking_follow(struct masking_options *options, struct ledger *ret)
{
	bool has_time = options->wants_everything ?
				options->spans->count :
				trace_clock_of(options->run->recording, NULL) == TRACE_CLOCK_NONE;
	struct sl_error *error = NULL;

	for (bool restart = true; !error && restart; has_time = true) {
		options->spans->untimed_instructions = 0;
		sub_blocks_deinit(options->sub_blocks);
		error = options->visitor.begin(options->visitor.context) ?
				follow(options, has_time, &restart, ret) :
				error_no_memory();
	}
	return error || spans_add_untimed(options->spans, ret) ? error : error_no_memory();
}
