#include "analysis/crash/describe.h"

#include "analysis/crash/last_steps.h"
#include "analysis/crash/threads.h"
#include "analysis/entries.h"
#include "api/results.h"
#include "symbols/disassembler.h"

#define SIGNAL_ABORT 6
/* How far to look through a handler that returned, and through the kernel after a fault. */
#define MAX_HANDLER_EVENTS ((size_t)1 << 22)
#define MAX_KERNEL_EVENTS ((size_t)1 << 18)

/* In A64. Only a stack pointer that has left its stack makes this fault. */
static bool stores_to_stack(uint32_t word)
{
	bool is_literal = (word & 0x3b000000) == 0x18000000;

	return (word & 0x0a4003e0) == 0x080003e0 && !is_literal;
}

static void set_kind(struct sl_crash *crash, const char *kind, const char *message)
{
	crash->kind = kind;
	crash->message = message;
}

static void classify_fault(const struct run_options *run, const struct finding *finding,
			   struct sl_crash *ret)
{
	const struct trap *trap = &finding->trap;

	if (finding->is_wild && trap->transfer == TRANSFER_RETURN)
		set_kind(ret, "stack_smash", "a return to an address with no code");
	else if (finding->is_wild && trap->transfer == TRANSFER_CALL)
		set_kind(ret, "wild_call", "a call to an address with no code");
	else if (finding->is_wild)
		set_kind(ret, "wild_jump", "a jump to an address with no code");
	else if (trap->number == EXCEPTION_INSTRUCTION_FAULT)
		set_kind(ret, "instruction_fault", "an instruction that could not be fetched");
	else if (trap->number == EXCEPTION_ALIGNMENT)
		set_kind(ret, "alignment", "a misaligned address");
	else if (trap->number != EXCEPTION_DATA_FAULT)
		set_kind(ret, "trap", "a trap, or an undefined instruction");
	else if (stores_to_stack(scene_word(run, finding->scene, trap->address)))
		set_kind(ret, "stack_overflow", "a stack overflow");
	else
		set_kind(ret, "data_fault", "a bad memory access");
}

static bool is_of_kernel(const struct finding *finding)
{
	return finding->role == CRASH_ROLE_OOPS || finding->role == CRASH_ROLE_PANIC;
}

bool crash_classify(struct arena *arena, const struct run_options *run,
		    const struct finding *finding, struct sl_crash *ret)
{
	if (trap_is_fault(&finding->trap))
		classify_fault(run, finding, ret);
	else if (finding->role == CRASH_ROLE_SMASH || finding->is_smash)
		set_kind(ret, "stack_smash", "a stack smash, which the stack protector found");
	else if (finding->role == CRASH_ROLE_ABORT || finding->signal == SIGNAL_ABORT)
		set_kind(ret, "abort", "an abort");
	else if (finding->signal)
		set_kind(ret, "signal", "a fatal signal that the thread sent to itself");
	if (!is_of_kernel(finding))
		return true;
	ret->cause = ret->kind;
	ret->kind = finding->role == CRASH_ROLE_OOPS ? "oops" : "panic";
	if (ret->cause)
		ret->message = arena_format(arena, "a kernel %s after %s", ret->kind, ret->message);
	else
		ret->message = arena_format(
			arena, "a kernel %s%s", ret->kind,
			finding->is_entered ? "" : ", whose start is not in the trace");
	return ret->message;
}

/* An event that was looked for. */
struct moment {
	struct sl_position position;
	uint64_t time;
	struct sl_point point;
	bool is_a64;
};

static bool is_trap(const struct sl_event *event, const struct trap *trap)
{
	return event->type == SL_EVENT_EXCEPTION && event->end == trap->address &&
	       event->value == trap->number;
}

static bool go_to_trap(struct trail *trail, const struct trap *trap, size_t max_events,
		       struct moment *ret)
{
	for (const struct sl_event *event; max_events-- && (event = trail_next(trail));) {
		if (is_trap(event, trap)) {
			*ret = (struct moment){ trail_tell(trail), event->time, event->from,
						event->context->is_64_bit };
			return true;
		}
	}
	return false;
}

/* To the start of the fatal function; or if the trace lacks that, to the last that it ran. */
static bool go_to_function(struct trail *trail, const struct finding *finding, struct moment *ret)
{
	for (const struct sl_event *event; (event = trail_next(trail));) {
		const struct sl_location *location = event->from.location;

		if (event->type == SL_EVENT_RANGE && location->symbol &&
		    (!location->symbol_offset || !finding->is_entered) &&
		    strcmp(location->symbol, finding->function) == 0) {
			*ret = (struct moment){ trail_tell(trail), event->time, event->from,
						event->context->is_64_bit };
			return true;
		}
	}
	return false;
}

static bool go_to_crash(struct trail *trail, const struct finding *finding, struct moment *ret)
{
	return finding->trap.depth ? go_to_trap(trail, &finding->trap, SIZE_MAX, ret) :
				     go_to_function(trail, finding, ret);
}

/* A handler may return with the signal's default action set, so that the fault comes again. */
static bool go_to_first_fault(struct trail *trail, const struct trap *trap, struct moment *ret)
{
	for (const struct sl_event *event; (event = trail_next(trail));) {
		if (is_kernel_address(event->from.address))
			continue;
		if (event->type == SL_EVENT_RANGE)
			break;
		if (event->type == SL_EVENT_EXCEPTION && event->value == EXCEPTION_CALL)
			return event->end != trap->address &&
			       go_to_trap(trail, trap, MAX_HANDLER_EVENTS, ret);
	}
	return false;
}

/* What the kernel did first about a program's fault, if that is in the trace. */
static enum crash_role kernel_answer(struct trail *trail, struct sl_position fault)
{
	const struct sl_event *event;

	trail_seek(trail, fault, false);
	for (size_t i = 0; i < MAX_KERNEL_EVENTS && (event = trail_next(trail)); i++) {
		enum crash_role role;

		if (event->type == SL_EVENT_GAP && strcmp(event->name, "ambiguous") != 0)
			break;
		if (event->type != SL_EVENT_RANGE)
			continue;
		if (!is_kernel_address(event->from.address))
			break;
		role = crash_role_of(event->from.location->symbol);
		if (role == CRASH_ROLE_FORCES_SIGNAL || role == CRASH_ROLE_TAKES_SIGNAL)
			return role;
	}
	return CRASH_ROLE_NONE;
}

/* Sets the position of @ret. False if the kernel's trace shows that it is no crash. */
static bool locate(struct trail *trail, const struct finding *finding, struct moment *moment,
		   struct sl_crash *ret)
{
	enum crash_role answer = CRASH_ROLE_NONE;

	trail_seek_fragment_end(trail);
	ret->has_position = go_to_crash(trail, finding, moment);
	/* Where time runs backwards, a fragment's last time is not after all of it. */
	if (!ret->has_position) {
		trail_seek(trail, (struct sl_position)SL_POSITION_END, true);
		ret->has_position = go_to_crash(trail, finding, moment);
	}
	if (ret->has_position && !finding->role && !finding->signal) {
		answer = kernel_answer(trail, moment->position);
		trail_seek(trail, moment->position, true);
		ret->ran_handler |= go_to_first_fault(trail, &finding->trap, moment);
	}
	if (answer == CRASH_ROLE_FORCES_SIGNAL && !finding->handling)
		ret->doubt = NULL;
	ret->position = moment->position;
	ret->time = moment->time;
	return answer != CRASH_ROLE_TAKES_SIGNAL;
}

/* The innermost frame that has a source line, or else a file, and is not of the fatal function. */
static const struct sl_site *own_frame(const struct sl_crash *crash, const char *fatal)
{
	const struct sl_site *found = NULL;
	size_t first = 0;

	for (size_t i = 0; fatal && i < crash->depth; i++)
		if (crash->stack[i]->symbol && strcmp(crash->stack[i]->symbol, fatal) == 0)
			first = i + 1;
	for (size_t i = first; i < crash->depth; i++) {
		if (crash->stack[i]->srcline)
			return crash->stack[i];
		if (!found && crash->stack[i]->dso)
			found = crash->stack[i];
	}
	return found;
}

static struct sl_error *find_last_steps(const struct namer *namer, struct trail *trail,
					const struct finding *finding, struct moment moment,
					size_t length, struct sl_crash *crash)
{
	bool is_fault = trap_is_fault(&finding->trap);
	const char *fatal = is_fault ? NULL : finding->function;
	struct steps_request request = { .length = length,
					 .is_of_kernel = is_of_kernel(finding),
					 .own = own_frame(crash, fatal),
					 .has_begun = is_fault && !finding->is_wild };

	trail_seek(trail, moment.position, true);
	/* What abort() itself does tells nothing. */
	if (!request.own || (fatal && finding->trap.depth && finding->is_entered &&
			     !go_to_function(trail, finding, &moment)))
		return NULL;
	request.next = moment.point;
	return last_steps_find(namer, trail, &request, crash);
}

static bool add_instruction(const struct namer *namer, struct scene scene, struct sl_crash *crash)
{
	uint64_t address = crash->depth ? crash->stack[0]->address : 0;
	uint32_t word = scene_word(&namer->handle->run, scene, address);
	struct disassembler disassembler = { 0 };

	if (word)
		crash->instruction = disassemble(&disassembler, namer->arena, ISA_A64,
						 (const uint8_t *)&word, sizeof(word), address);
	disassembler_deinit(&disassembler);
	return crash->instruction || !word;
}

/* Leaves @ret with no kind if it turns out to be no crash. */
static struct sl_error *describe(const struct namer *namer, struct trail *trail,
				 const struct finding *finding,
				 const struct sl_crashes_options *options, struct sl_crash *ret)
{
	const struct thread *thread = finding->scene.thread;
	struct moment moment = { 0 };
	struct sl_error *error;

	*ret = (struct sl_crash){ .doubt = finding->doubt,
				  .comm = thread->comm,
				  .pid = thread->pid,
				  .tid = thread->tid,
				  .cpu = finding->scene.source->cpu,
				  .ran_handler = finding->handling,
				  .has_target = finding->is_wild,
				  .target = finding->is_wild ? finding->trap.address : 0,
				  .omitted_frames = finding->stack.omitted_frames };
	if (!locate(trail, finding, &moment, ret))
		return NULL;
	if (!crash_classify(namer->arena, &namer->handle->run, finding, ret))
		return error_no_memory();
	/* The fatal function's own frame has gone on since. */
	if (!finding->trap.depth && ret->has_position && finding->stack.frames.count)
		finding->stack.frames.items->address = moment.point.address;
	error = sites_of_stack(namer, finding->scene, &finding->stack, &ret->stack, &ret->depth);
	if (!error && moment.is_a64 && !add_instruction(namer, finding->scene, ret))
		error = error_no_memory();
	if (!error && ret->has_position && options->history_length)
		error = find_last_steps(namer, trail, finding, moment, options->history_length,
					ret);
	if (!error && options->threads)
		error = (is_of_kernel(finding) ? other_cpus : other_threads)(namer, finding->scene,
									     ret);
	return error;
}

struct sl_error *crashes_describe(const struct namer *namer,
				  const struct sl_crashes_options *options, struct sl_crashes *ret)
{
	const struct watch *watch = namer->watch;
	size_t limit = MIN(watch->crashes.count, options->limit ? options->limit : SIZE_MAX);
	struct sl_crash *crashes = arena_alloc(namer->arena, (limit + 1) * sizeof(*crashes));
	struct sl_error *error = crashes ? NULL : error_no_memory();

	ret->total_crashes = watch->crashes.count;
	for (size_t i = 0; !error && i < watch->crashes.count && ret->crash_count < limit; i++) {
		struct sl_crash *crash = &crashes[ret->crash_count];
		struct sl_error *trail_error;
		struct trail trail;

		trail_init(&trail, namer->handle, watch, watch->crashes.items[i].scene);
		error = describe(namer, &trail, &watch->crashes.items[i], options, crash);
		trail_error = trail_deinit(&trail);
		if (trail_error) {
			sl_error_destroy(error);
			return trail_error;
		}
		ret->crash_count += crash->kind != NULL;
		ret->total_crashes -= !crash->kind;
	}
	if (!error && !(ret->crashes = result_list(namer->arena, crashes, ret->crash_count,
						   sizeof(*crashes))))
		error = error_no_memory();
	return error || ret->total_crashes || !options->threads ? error : all_threads(namer, ret);
}
