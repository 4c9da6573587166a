/*
 * What an A64 or x86-64 instruction does to memory and to the general registers, as
 * far as following pointers needs it. Registers have their DWARF numbers.
 */
#ifndef ISA_OPERATION_H
#define ISA_OPERATION_H

#include "base/util.h"

enum {
	X86_RAX = 0,
	X86_RDX = 1,
	X86_RDI = 5,
	X86_RBP = 6,
	X86_RSP = 7,
	A64_LINK = 30,
	A64_SP = 31,
	/* Holds what an x86 instruction has read from memory, for its own effect. */
	REGISTER_LOADED = 32,
	REGISTER_COUNT,
	/* Reads as 0. */
	NO_REGISTER = 0xff,
};

/* base + index * scale + constant */
struct sum {
	int64_t scale;
	uint64_t constant;
	uint8_t base, index;
	/* Only the low 32 bits of the index count, or fewer. */
	bool has_narrow_index;
	/* The constant came from the program counter. */
	bool is_address;
	/* The thread pointer is added; in the kernel, the per-CPU offset. */
	bool is_thread_relative;
};

enum memory_flag {
	MEMORY_READ = 1,
	MEMORY_WRITE = 2,
	/* The operand does not tell which bytes: a string, scalable or gathering instruction. */
	MEMORY_VAGUE = 4,
	/* A push, pop, call or return. */
	MEMORY_LINKAGE = 8,
};

struct memory_use {
	struct sum address;
	/* Of each of @count consecutive parts. @count is 0 if memory is not touched. */
	uint16_t size_bytes;
	uint8_t count;
	uint8_t flags;
	/* For each part, the register that is loaded or stored, if all 64 bits of one are. */
	uint8_t registers[2];
};

enum effect {
	EFFECT_NONE,
	EFFECT_SUM,
	/* The sum, with its index also multiplied by the register @factor. */
	EFFECT_PRODUCT,
	/* Either the sum's base or its index. */
	EFFECT_CHOICE,
	/* Some multiple of the sum's scale. */
	EFFECT_MULTIPLE,
	/* The base, with the 16 bits that have the weight @scale replaced by the constant. */
	EFFECT_INSERT,
	/* SP_EL0, where Linux keeps the running task. */
	EFFECT_TASK,
};

enum control {
	CONTROL_NEXT,
	/* Does nothing, and may be padding. */
	CONTROL_NOP,
	CONTROL_BRANCH,
	CONTROL_JUMP,
	CONTROL_CALL,
	/* A return or a trap. */
	CONTROL_STOP,
};

struct operation {
	struct memory_use memory;
	/* What @effect puts in @destination, from the registers as they were before. */
	struct sum sum;
	uint64_t target;
	/* A bit for each register that gets a value which nothing here describes. */
	uint32_t clobbers;
	uint8_t size_bytes;
	uint8_t effect, destination, factor;
	/* The result has only 32 bits. */
	bool is_narrow;
	uint8_t control;
	/* Where an indirect jump or call goes; NO_REGISTER if it goes to @target. */
	uint8_t target_register;
};

static inline struct sum sum_of(unsigned base, uint64_t constant)
{
	return (struct sum){ .base = (uint8_t)base, .index = NO_REGISTER, .constant = constant };
}

static inline struct operation operation_of_size(size_t size_bytes)
{
	return (struct operation){ .size_bytes = (uint8_t)size_bytes,
				   .memory.registers = { NO_REGISTER, NO_REGISTER },
				   .target_register = NO_REGISTER };
}

static inline void operation_set(struct operation *operation, enum effect effect,
				 unsigned destination, struct sum sum)
{
	operation->effect = destination == NO_REGISTER ? EFFECT_NONE : effect;
	operation->destination = (uint8_t)destination;
	operation->sum = sum;
}

/* What `x & mask` is a multiple of. */
static inline struct sum multiple_for_mask(uint64_t mask)
{
	return (struct sum){ .scale = 1LL << __builtin_ctzll(mask | 1U << 30) };
}

void a64_operation(uint32_t word, uint64_t address, struct operation *ret);

struct x86_decoder;

/* False when memory runs out. In a build without Capstone the decoder is NULL. */
bool x86_decoder_create(struct x86_decoder **ret);
void x86_decoder_destroy(struct x86_decoder *decoder);
/* False if the bytes are no instruction that @decoder, which may be NULL, knows. */
bool x86_operation(struct x86_decoder *decoder, const uint8_t *bytes, size_t size_bytes,
		   uint64_t address, struct operation *ret);

#endif
