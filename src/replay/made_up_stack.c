#include "replay/made_up_stack.h"

#include "base/bisect.h"
#include "replay/symbol_file.h"

#define STACK_TOP 0x0057f00000000000ULL
/* From the stack pointer to x0 in Linux's struct rt_sigframe. sp and pc follow x30. */
#define SIGNAL_REGISTERS_OFFSET 312
#define SIGNAL_FRAME_BYTES 8192
#define SLOT_BYTES 8

void made_up_stack_deinit(struct made_up_stack *stack)
{
	vec_deinit(&stack->slots);
	vec_deinit(&stack->frames);
}

static bool add_frame(struct made_up_stack *stack, enum caller_kind kind, uint64_t address)
{
	return vec_push(&stack->frames, (struct caller){ .address = address, .kind = kind });
}

static bool list_frames(struct made_up_stack *stack, const struct timeline *timeline,
			const struct row *row, uint64_t moment)
{
	const struct life *life = &timeline->playback.lives.items[row->life];
	const struct caller *callers = timeline->windows->callers.items;
	const struct late_caller *late = life->late_callers.items;
	uint64_t number = MOMENT_ROW(moment);

	stack->frames.count = 0;
	if (!add_frame(stack, CALLER_INTERRUPTED, row_address(row, moment)))
		return false;
	for (uint32_t at = row->caller; at; at = callers[at].outer) {
		struct caller caller = callers[at];
		bool is_marker = caller.kind == CALLER_MARKER;

		/* gdb has its own words for a signal frame. */
		if (is_marker ? caller.address == MARKER_SIGNAL :
				!timeline_shows(timeline, life, caller.address))
			continue;
		if (!add_frame(stack, caller.kind, caller.address))
			return false;
	}
	for (size_t at = vec_first_above(&life->late_callers, end_row, number);
	     at < life->late_callers.count && late[at].first_row <= number; at++)
		if (!add_frame(stack, CALLER_WAITING, late[at].address))
			return false;
	return add_frame(stack, CALLER_MARKER, MARKER_NONE);
}

static void set_register(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= 1U << number;
}

/* Each is below all those of outer frames. */
static bool add_slot(struct made_up_stack *stack, uint64_t address, uint64_t value)
{
	struct slot *at;

	if (!vec_reserve(&stack->slots, 1))
		return false;
	at = stack->slots.items + stack->slots.count++;
	for (; at > stack->slots.items && at[-1].address < address; at--)
		at[0] = at[-1];
	*at = (struct slot){ address, value };
	return true;
}

static bool push_signal_frame(struct made_up_stack *stack, uint64_t pc)
{
	struct registers *registers = &stack->registers;
	uint64_t sp = registers->values[A64_SP] - SIGNAL_FRAME_BYTES;
	uint64_t saved = sp + SIGNAL_REGISTERS_OFFSET;

	if (!add_slot(stack, saved + (A64_SP + 1) * SLOT_BYTES, registers->pc))
		return false;
	for (unsigned number = A64_SP + 1; number--;)
		if ((registers->known >> number & 1) &&
		    !add_slot(stack, saved + number * SLOT_BYTES, registers->values[number]))
			return false;
	*registers = (struct registers){ .pc = pc };
	set_register(registers, A64_SP, sp);
	return true;
}

/* The registers are the caller's, and become those of a frame at @pc. */
static bool push_frame(struct made_up_stack *stack, const struct cfi_rule *rule, uint64_t pc)
{
	struct registers caller = stack->registers, *own = &stack->registers;
	uint64_t cfa = caller.values[A64_SP], base = cfa - (uint64_t)MAX(rule->cfa_offset, 0);
	/* A frame that is not found by sp has a size that only the program knew. */
	uint64_t sp = base - (rule->cfa_register == A64_SP ? 0 : PLAIN_FRAME_BYTES);

	set_register(&caller, A64_LINK, caller.pc);
	set_register(&caller, rule->return_register, caller.pc);
	own->known = 0;
	for (uint32_t left = caller.known & ~(1U << A64_SP); left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left);
		uint64_t value = caller.values[number];
		uint64_t address = cfa + (uint64_t)(int64_t)rule->places[number];

		if (rule->savings[number] == SAVED_NOWHERE)
			set_register(own, number, value);
		else if (rule->savings[number] == SAVED_IN_REGISTER)
			set_register(own, (unsigned)rule->places[number], value);
		else if (rule->savings[number] == SAVED_AT_OFFSET && address >= sp &&
			 address < cfa && !add_slot(stack, address, value))
			return false;
	}
	if (rule->cfa_register != NO_REGISTER)
		set_register(own, rule->cfa_register, base);
	set_register(own, A64_SP, sp);
	own->pc = pc;
	return true;
}

/* Whether gdb takes the frame at @pc for a signal frame, as the code that a handler returns to. */
static bool is_signal_return(const struct images *images, const struct row *row, uint64_t pc)
{
	uint64_t wanted = 0, found[2] = { 0 };

	images_read(images, row, SIGNAL_RETURN_ADDRESS, (uint8_t *)&wanted, sizeof(wanted));
	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		images_read(images, row, pc - i * INSTRUCTION_BYTES, (uint8_t *)&found[i],
			    sizeof(*found));
	return found[0] == wanted || found[1] == wanted;
}

static bool push(struct made_up_stack *stack, struct images *images, const struct row *row,
		 const struct caller *frame, bool is_above_interrupted)
{
	uint64_t pc = frame->kind == CALLER_MARKER ?
			      MARKER_ADDRESS(frame->address) + INSTRUCTION_BYTES :
			      frame->address;
	const struct cfi_rule *rule;

	if (is_above_interrupted && is_signal_return(images, row, pc))
		return push_signal_frame(stack, pc);
	if (is_above_interrupted && !push_signal_frame(stack, SIGNAL_RETURN_ADDRESS))
		return false;
	/* gdb unwinds only from code that it can read, and a recording may have just what ran. */
	if (frame->kind == CALLER_WAITING && !images_have_instruction(images, row, pc) &&
	    images_have_instruction(images, row, pc - INSTRUCTION_BYTES))
		pc -= INSTRUCTION_BYTES;
	rule = images_rule(images, row, pc - (frame->kind == CALLER_WAITING));
	return rule && push_frame(stack, rule, pc);
}

struct sl_error *made_up_stack_build(struct made_up_stack *stack, struct images *images,
				     const struct row *row, uint64_t moment)
{
	bool ok = list_frames(stack, images->timeline, row, moment), is_interrupted = false;

	stack->slots.count = 0;
	stack->registers = (struct registers){ 0 };
	set_register(&stack->registers, A64_SP, STACK_TOP);
	for (size_t i = stack->frames.count; ok && i--;) {
		ok = push(stack, images, row, &stack->frames.items[i], is_interrupted);
		is_interrupted = stack->frames.items[i].kind == CALLER_INTERRUPTED;
	}
	return ok ? NULL : error_no_memory();
}

size_t made_up_stack_read(const struct made_up_stack *stack, uint64_t address, uint8_t *bytes,
			  size_t size_bytes)
{
	const struct slot *slots = stack->slots.items;
	size_t index = bisect(at, stack->slots.count, slots[at].address > address);
	uint64_t offset = index < stack->slots.count ? address - slots[index].address : SLOT_BYTES;

	if (offset >= SLOT_BYTES)
		return 0;
	size_bytes = MIN(size_bytes, SLOT_BYTES - offset);
	memcpy(bytes, (const uint8_t *)&slots[index].value + offset, size_bytes);
	return size_bytes;
}
