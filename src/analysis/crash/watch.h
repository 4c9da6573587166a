/*
 * Watches the stacks for crashes, as they are followed on all cores.
 *
 * A crash is what never returns, so its marks stay on the stack: a frame that a fault interrupted
 * and that nothing took up again, or a frame of abort(), die() or panic(). A page fault that was
 * served leaves none, nor does a handler that returned or jumped out. So the watch does nothing
 * for a call or a block. It keeps the exceptions that each stack's frames wait under, looks at new
 * frames between subtrees, and takes a copy of a stack just before that ends or is lost.
 *
 * What it finds in a program is only a suspicion, which verdict.h settles.
 */
#ifndef ANALYSIS_CRASH_WATCH_H
#define ANALYSIS_CRASH_WATCH_H

#include "analysis/crash/roles.h"
#include "analysis/stacks/stacks.h"
#include "engine/run.h"

#define KEPT_INNER_FRAMES 224
#define KEPT_OUTER_FRAMES 32

/* As ETMv4 numbers them. */
enum {
	EXCEPTION_TRAP = 3,
	EXCEPTION_INSTRUCTION_DEBUG = 6,
	EXCEPTION_ALIGNMENT = 10,
	EXCEPTION_INSTRUCTION_FAULT = 11,
	EXCEPTION_DATA_FAULT = 12,
};

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* Who ran, and in which stream. */
struct scene {
	const struct thread *thread;
	const struct trace_source *source;
	const struct fragment *fragment;
};

/* An exception that a frame waits under. All zeros is none. */
struct trap {
	struct scene scene;
	uint64_t address;
	uint32_t depth;
	uint16_t number;
	/* An enum transfer: how execution came to @address. */
	uint8_t transfer;
	bool is_in_kernel, has_handler_returned;
};

struct kept_frame {
	/* Of the instruction that it had reached; 0 if unknown. */
	uint64_t address;
	/* An index into the stacks' functions. With @is_beyond, only a guess or MARKER_NONE. */
	uint32_t function;
	/* The instruction had not begun, so it may be in another function. */
	bool is_beyond;
};

struct kept_stack {
	/* Innermost first. */
	VEC(struct kept_frame) frames;
	uint64_t omitted_frames;
};

enum handling {
	HANDLING_NONE,
	HANDLING_UNDER_WAY,
	/* The handler returned, and the thread got no further than the call that ends a signal. */
	HANDLING_OVER,
};

/* All zeros is none. */
struct finding {
	struct scene scene;
	/* The fatal function, with CRASH_ROLE_NONE for a program's fault. */
	enum crash_role role;
	const char *function;
	/* The trace shows its start; in the kernel, it is for a changed canary. */
	bool is_entered, is_smash;
	/* The fault; for an abort, the last system call. There may be none. */
	struct trap trap;
	enum handling handling;
	/* No code could run at the fault's address. */
	bool is_wild;
	struct kept_stack stack;
	uint64_t order;

	/* From the verdict: a signal that the thread sent to itself, or 0; see struct sl_crash. */
	unsigned signal;
	const char *doubt;
};

/* How one thread's trace ends. */
struct ending {
	struct scene scene;
	/* The exception by which it last left its own code, if it has not come back. */
	struct trap trap;
	struct kept_stack stack;
	struct finding suspicion;
	/* The kernel is seen to end it. */
	bool has_exited;
	uint64_t order;

	/* From the verdict; see struct sl_thread_state. With no state, the thread was renamed. */
	const char *state, *syscall;
};

struct watched_stack {
	struct ending ending;
	/* Outermost first. One counts only while its frame is interrupted. */
	VEC(struct trap) traps;
	/* The frames up to this depth have been looked at. */
	uint32_t seen_depth;
	/* Its oops or panic that is under way: an index into the crashes, plus 1. */
	uint32_t kernel_crash;
	bool is_closing;
};

struct visit {
	int32_t tid;
	uint32_t fragment;
};

/* All zeros may be deinitialised. It must not move. */
struct watch {
	const struct run_options *run;
	struct stacks stacks;
	struct stack_watcher watcher;
	/* Beside the stacks. */
	VEC(struct watched_stack) watched;
	/* Beside the functions: an enum crash_role plus 1, or 0 until it is needed. */
	VEC(uint8_t) roles;
	/* Beside the sources: whether anything ran there. */
	VEC(bool) has_run;
	/* Who ran in which fragments. */
	VEC(struct visit) visits;
	/* The kernel's; the verdict adds those of programs. */
	VEC(struct finding) crashes;
	struct ledger ledger;
	uint64_t order;
	bool failed;
};

/* Goes through the trace that @run chooses. watch_deinit() is due even on failure. */
struct sl_error *watch_run(struct watch *watch, const struct run_options *run, struct debug *debug);
void watch_deinit(struct watch *watch);

bool trap_is_fault(const struct trap *trap);
/* What stood at @address in the scene. If the kernel changed meanwhile, what stood there last. */
enum gap_reason scene_find(const struct run_options *run, struct scene scene, uint64_t address,
			   struct placement *ret);
/* The four bytes there, or 0. */
uint32_t scene_word(const struct run_options *run, struct scene scene, uint64_t address);

#endif
