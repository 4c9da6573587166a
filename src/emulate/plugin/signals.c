/*
 * Telling a signal from a branch. QEMU delivers a signal between two blocks and
 * says nothing, so the outcome of the branch before it is only in the signal
 * frame, and finding that takes the stack pointer.
 */
#include "emulate/plugin/plugin.h"

#define SIGNALS 65
/* In the arm64 signal frame, after the siginfo, the head of the ucontext and the fault address. */
#define FRAME_REGISTERS_AT (128 + 176 + 8)
#define NESTING_MAX 64

bool handler_hints[HANDLER_HINTS];
static _Atomic uint64_t handlers[SIGNALS];

struct saved_registers {
	uint64_t x[32], pc;
};

void signals_note_action(uint64_t signal, uint64_t action_address)
{
	uint64_t handler;

	/* 0 and 1 are SIG_DFL and SIG_IGN. A handler may still be on its way when they are set. */
	if (signal < SIGNALS && action_address &&
	    peek(from_guest(action_address), &handler, sizeof(handler)) && handler > 1) {
		handlers[signal] = handler;
		handler_hints[handler_hint(handler)] = true;
	}
}

/* Whether these are the registers with which a handler starts. */
static bool at_handler_entry(const uint64_t *x, uint32_t address_low)
{
	/* mov x8, #139; svc #0 */
	static const uint32_t sigreturn[] = { 0xd2801168, 0xd4000001 };
	uint32_t code[2];

	return x[0] < SIGNALS && (uint32_t)handlers[x[0]] == address_low &&
	       peek(from_guest(x[LINK_REGISTER]), code, sizeof(code)) &&
	       !memcmp(code, sigreturn, sizeof(code));
}

static bool read_frame(uint64_t frame, struct saved_registers *ret)
{
	return peek(from_guest(frame + FRAME_REGISTERS_AT), ret, sizeof(*ret));
}

bool signals_entered_handler(uint32_t address_low, uint64_t *ret)
{
	struct saved_registers saved;

	if (!registers_read(saved.x) || !at_handler_entry(saved.x, address_low))
		return false;
	uint64_t frame = saved.x[STACK_POINTER], last_frame = self.frame;

	if (!read_frame(frame, &saved))
		return false;
	/* A handler may branch to its own start. */
	if (frame == last_frame && saved.pc == self.frame_return && !self.ring->risky)
		return false;
	self.frame = frame;
	self.frame_return = saved.pc;
	/* Signals delivered together: each interrupts a handler that has not begun. */
	for (unsigned i = 0; i < NESTING_MAX && saved.x[STACK_POINTER] != last_frame &&
			     at_handler_entry(saved.x, (uint32_t)saved.pc);
	     i++) {
		if (!read_frame(saved.x[STACK_POINTER], &saved))
			return false;
	}
	*ret = saved.pc;
	return true;
}
