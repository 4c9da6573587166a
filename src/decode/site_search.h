/*
 * Which versions of the kernel's patched sites (code/sites.h) a piece of trace allows.
 *
 * A leg is the trace from one address to the next. The search follows its atoms through the code,
 * once for each way to choose the versions of the open sites on the way. A way fits if
 *
 *   - each branch can have its atom, and a PLT entry leads where it says;
 *   - the atoms run out at an indirect branch, or at the address of the exception or the sync;
 *   - a return goes to where the leg made the call, or else to just after some call;
 *   - an indirect call goes to the start of a function, which is one of ftrace's tracers if and
 *     only if ftrace makes the call.
 *
 * A way that breaks only the last two rules is odd, and counts only if no other fits. One that gets
 * into code that we lack always fits. What all fitting ways agree on is proved, and nothing else.
 * The answer depends on the leg and the code alone, so it is the same on any thread.
 */
#ifndef DECODE_SITE_SEARCH_H
#define DECODE_SITE_SEARCH_H

#include "code/sites.h"
#include "decode/walker.h"

/* A longer leg is cut. Syncs, which give an address, come far more often. */
#define LEG_MAX_ATOMS ((size_t)1 << 20)

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static inline struct trace_point walker_trace_point(const struct walker *walker)
{
	return (struct trace_point){ walker->tape.fragment, walker->tape.source, walker->position };
}

enum leg_ending {
	/* The trace broke off, or does not say where it went on. */
	LEG_CUT,
	LEG_AT_ADDRESS,
	LEG_AT_EXCEPTION,
};

/* A trace unit's return stack, oldest first. */
struct return_addresses {
	uint64_t items[RETURN_STACK_DEPTH];
	unsigned count;
	/* The unit has no others in the kernel. */
	bool is_whole;
};

struct leg {
	uint64_t start, end;
	enum leg_ending ending;
	/* The oldest is bit 0 of the first. Bits past the last are clear. */
	VEC(uint64_t) atoms;
	size_t atom_count;
};

/* @count is at most 32, and @atoms has no other bits. False when memory runs out. */
static inline bool leg_add_atoms(struct leg *leg, uint32_t atoms, unsigned count)
{
	size_t at = leg->atom_count / 64;
	unsigned used = leg->atom_count % 64;

	if (!vec_reserve(&leg->atoms, 2))
		return false;
	leg->atoms.items[at] = (used ? leg->atoms.items[at] : 0) | (uint64_t)atoms << used;
	leg->atoms.items[at + 1] = (uint64_t)atoms >> 1 >> (63 - used);
	leg->atom_count += count;
	leg->atoms.count = (leg->atom_count + 63) / 64;
	return true;
}

static inline void leg_begin(struct leg *leg, uint64_t start)
{
	leg->start = start;
	leg->atom_count = leg->atoms.count = 0;
}

struct site_choice {
	struct site *site;
	uint32_t variable;
	/* A mask: one version for a way, and all that they have for several. */
	uint32_t versions;
};

/* What the fitting ways have in common on their way to one atom, or from the last to the end. */
struct meeting {
	/* The instructions that all of them ran last. @last is 0 if they have none in common. */
	uint64_t first, last;
	/* A hash of the calls that have not returned. */
	uint64_t calls;
	/* The lowest address at which any of them may have masked or unmasked interrupts. */
	uint64_t first_masking;
};

#define RIVALS_MAX 16
#define RIVAL_MAX_CHOICES 32

/* Ways that end in calls from different places, so that the return will tell them apart. */
struct rivals {
	unsigned count;
	struct rival {
		uint64_t return_address;
		unsigned choice_count;
		struct site_choice choices[RIVAL_MAX_CHOICES];
	} items[RIVALS_MAX];
};

struct site_verdict {
	/* Whether any way fits, as far as was searched; and whether those are odd. */
	bool fits, is_odd;
	/* The sites that all of them meet. It lasts until the next search. */
	const struct site_choice *agreed;
	size_t agreed_count;
	/* The kernel image, if all of them call its free_module(); otherwise NULL. */
	struct code *freeing_image;
	/* Unless meetings are asked for: all that fit, if they are several and rivals. Or NULL. */
	const struct rivals *rivals;
	/* If asked for, and several ways fit: one for each atom, and one more. Otherwise NULL. */
	const struct meeting *meetings;
	/* After the leg, as far as the ways agree. */
	struct return_addresses returns;
};

/* One thread's. It is of no use once sites have been closed. NULL when memory runs out. */
struct site_search *site_search_create(const struct space *space, bool wants_meetings);
void site_search_destroy(struct site_search *search);

/*
 * For a leg of A64 trace from @walker, which gives only its view and rules. @returns is NULL unless
 * the unit has the return stack on. False when memory runs out.
 */
bool site_search_run(struct site_search *search, const struct walker *walker, const struct leg *leg,
		     const struct return_addresses *returns, struct site_verdict *ret);

/* What stands at @address for @walker; its code is NULL if that is not one known thing. */
const struct placement *site_search_place(struct site_search *search, const struct walker *walker,
					  uint64_t address);

/* Whether a choice for @a holds for @b. While a key flips its sites differ, so it is not tied. */
static inline bool sites_are_tied(const struct site *a, const struct site *b)
{
	return a == b || (a->kind == SITE_ALTERNATIVE && a->cause && a->cause == b->cause);
}

#endif
