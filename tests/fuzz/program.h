/* A program of valid A64, A32 and T32 instructions, made from a fuzzer's choices. */
#ifndef FUZZ_PROGRAM_H
#define FUZZ_PROGRAM_H

#include "fuzz.h"
#include "isa/isa.h"

#define IMAGE_COUNT 6
/* Few enough for the shortest branch to reach any of them. */
#define IMAGE_INSTRUCTIONS_MAX 32

/* What an instruction does, as a mask. With none of them it is no waypoint. */
enum trait {
	DIRECT = 1 << 0,
	INDIRECT = 1 << 1,
	BARRIER = 1 << 2,
	/* A barrier to a unit that traces waits, and to others nothing. */
	WAITS = 1 << 3,
	CONDITIONAL = 1 << 4,
	CALLS = 1 << 5,
	LEAVES_EXCEPTION = 1 << 6,
};

struct instruction {
	uint64_t address;
	unsigned size_bytes, traits;
	enum isa isa;
	/* For a direct branch. */
	const struct instruction *target;
};

/* Its last instruction always branches away. */
struct image {
	struct instruction instructions[IMAGE_INSTRUCTIONS_MAX];
	size_t count;
	uint8_t bytes[4 * IMAGE_INSTRUCTIONS_MAX];
	size_t size_bytes;
};

/* A number below @count, which is at most 256. It is 0 once the choices have run out. */
static inline unsigned choose(struct reader *choices, size_t count)
{
	return (unsigned)(read_u8(choices) % count);
}

void program_make(struct reader *choices, struct image images[static IMAGE_COUNT]);
/* Any instruction that can run in that state. */
const struct instruction *program_choose(struct reader *choices,
					 const struct image images[static IMAGE_COUNT],
					 bool is_64_bit);

#endif
