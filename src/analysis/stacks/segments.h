/* Blocks as a call stack sees them: which function runs, and how it is left. */
#ifndef ANALYSIS_STACKS_SEGMENTS_H
#define ANALYSIS_STACKS_SEGMENTS_H

#include <pthread.h>

#include "base/names.h"
#include "decode/tape.h"
#include "sightline_stacks.h"
#include "symbols/debug.h"

/* The first entries in a table of functions. */
enum marker {
	/* It holds the place of callers that are not known yet, and is never shown. */
	MARKER_NONE,
	MARKER_GAP,
	MARKER_NOT_TRACED,
	MARKER_SIGNAL,
	MARKER_SYSCALL,
	MARKER_INTERRUPT,
	MARKER_EXCEPTION,
	MARKER_DEEPER,
	/* The program has switched to another stack, whose outer frames are not known. */
	MARKER_SWITCH,
	/* Stacks that were too rare to keep: those that the filter on code passes, and the rest. */
	MARKER_FOLDED,
	MARKER_FOLDED_UNCHOSEN,
	MARKER_COUNT,
};

static inline bool marker_is_folded(uint32_t function)
{
	return function == MARKER_FOLDED || function == MARKER_FOLDED_UNCHOSEN;
}

enum trait {
	/* No symbol covers it, so nothing is known of where it starts. */
	TRAIT_UNNAMED = 1 << 0,
	/*
	 * A PLT entry, whose jump is a tail call wherever it leads. Or a hook that the kernel makes
	 * a function return to, and that returns in its stead.
	 */
	TRAIT_STUB = 1 << 1,
	/* Only of a segment: it begins at its function's first instruction. */
	TRAIT_AT_START = 1 << 2,
	/* A JIT wrote it, and need not pair its calls with returns. */
	TRAIT_GENERATED = 1 << 3,
};

/* What else the rules need to know of a function. It is kept in the upper half of its traits. */
enum quirk {
	QUIRK_NONE,
	QUIRK_EXEC,
	/* Its indirect jump goes on in another stack. This one is not saved. */
	QUIRK_SWITCH,
	/* It saves the stack of its caller, and jumps to another or has that done. */
	QUIRK_SWAP,
	/* The same, with a return instruction for that jump. */
	QUIRK_SWAP_BY_RETURN,
	/* Go's morestack: unless it comes to the scheduler, it switches back to its caller. */
	QUIRK_GROWS_STACK,
	/* It calls Go's scheduler, and is not to go on from there. */
	QUIRK_NEVER_RESUMES,
	/* A signal handler makes a goroutine call it. Its indirect jump is its return. */
	QUIRK_PREEMPTS,
	/* Only of a segment: a process starts here. */
	QUIRK_ENTRY_POINT,
	/* Only of a segment: no call is known to come just before it. */
	QUIRK_AFTER_NO_CALL,

	/* A call to any of the rest does more than open a frame. */

	/* A longjmp can come back to its caller. */
	QUIRK_SETJMP,
	/* _Unwind_Resume: the exception is done with its caller. */
	QUIRK_RETHROWS,
	/* Go's mcall: it saves the stack of its caller, and runs on the scheduler's. */
	QUIRK_YIELDS,
	/* Above morestack, it shows that the goroutine has been taken off its thread. */
	QUIRK_DESCHEDULES,
	/* The JVM's stub that calls it goes on in the frame below its own. */
	QUIRK_TAKES_OVER,
	/* Only of a segment: LuaJIT's exit handler, which a trace reaches by two calls for good. */
	QUIRK_TRACE_EXIT,
};

#define QUIRK_SHIFT 4

static inline enum quirk quirk_of(unsigned traits)
{
	return traits >> QUIRK_SHIFT;
}

static inline bool is_plain_callee(unsigned traits)
{
	return traits < QUIRK_SETJMP << QUIRK_SHIFT;
}

static inline bool switches_stacks(unsigned traits)
{
	return quirk_of(traits) >= QUIRK_SWITCH && quirk_of(traits) <= QUIRK_SWAP_BY_RETURN;
}

struct function {
	/* Equal names are equal pointers. The last is as in struct symbol. */
	const char *dso, *symbol, *distinct;
	/* For inlined code: what it was inlined into, unless that is the real function. */
	uint32_t outer;
	/* The entry that has the same name and no @outer. */
	uint32_t plain;
	uint8_t kind, traits;
	/* It is a call site, which is a scope with no name. */
	bool is_site;
	/* Where that call is, or else where the function starts; NULL if unknown. */
	struct code *code;
	uint64_t offset;
};

enum transfer {
	/* On to the next instruction, or a direct jump. */
	TRANSFER_ONWARD,
	TRANSFER_JUMP,
	TRANSFER_CALL,
	TRANSFER_RETURN,
	TRANSFER_EXCEPTION_RETURN,
	/* No instruction does the rest. An exception has been taken. */
	TRANSFER_EXCEPTION,
	/* Execution comes back from somewhere that was not seen. */
	TRANSFER_RESUME,
	/* There is no stack yet. */
	TRANSFER_START,
};

/* Instructions of one function, of which only the last can call or return. */
struct segment {
	/* Of the first; an offset in the code until a bias is added. */
	uint64_t address;
	/* From there to the address after the last. */
	int32_t end : 24;
	/* How many blocks end in it. */
	uint32_t blocks : 8;
	uint32_t function;
	/* The innermost inlined function, or 0. */
	uint32_t scope;
	uint16_t instructions;
	uint8_t transfer, traits;
};

typedef VEC(struct segment) segment_list;

/* A part of a segment_list. All zeros is one that is not made yet. */
struct slice {
	uint32_t first, count;
};

/* Zero all but the first two. */
struct functions {
	struct debug *debug;
	bool inlined;
	/* A segment that ends in a call has that call's site for its scope. Not with @inlined. */
	bool has_sites;
	/* Around any use of @debug or of the rest, while there are several threads. */
	pthread_mutex_t lock;
	VEC(struct function) list;
	struct map index;
	/* From a symbol's name, as it was given, to its function. */
	struct map of_symbol;
	struct names names;
};

/* False when memory runs out. */
bool functions_init(struct functions *functions);
void functions_deinit(struct functions *functions);

/*
 * Appends the segments of @block, as they are when its last instruction is executed.
 * It takes the lock.
 */
struct sl_error *segments_of_block(struct functions *functions, const struct block *block,
				   segment_list *segments, struct slice *ret);

#endif
