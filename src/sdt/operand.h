/*
 * The arguments of an SDT probe, as compilers write them: [-]SIZE[f]@OPERAND.
 *
 * Every operand of both architectures is one sum,
 *
 *	displacement + base + (index << scale) + the probe's address + the thread pointer
 *
 * in which any term may be absent, and which is either the value or its address.
 * Whatever fetches an argument needs to know only that.
 */
#ifndef SDT_OPERAND_H
#define SDT_OPERAND_H

#include "base/lines.h"

#define SDT_ARGUMENTS_MAX 12
#define SDT_NO_REGISTER (-1)

enum sdt_arch {
	SDT_ARCH_OTHER,
	SDT_ARCH_ARM64,
	SDT_ARCH_X86_64,
};

/* A register's number is its position in the kernel's struct pt_regs, in words. */
enum {
	SDT_ARM64_LR = 30,
	SDT_ARM64_SP = 31,
	SDT_ARM64_PC = 32,
	SDT_X86_64_IP = 16,
	SDT_X86_64_SP = 19,
};

/* What a symbol adds to the displacement. */
enum sdt_symbol_use {
	SDT_SYMBOL_ADDRESS,
	/* The low 12 bits of the symbol plus the displacement. The base holds the rest. */
	SDT_SYMBOL_LOW_BITS,
	/* A thread-local one: its distance from the thread pointer, or from its file's block. */
	SDT_SYMBOL_THREAD_OFFSET,
	SDT_SYMBOL_BLOCK_OFFSET,
};

struct sdt_operand {
	/* As written in the note. */
	struct text spec;
	/* NULL if it can be fetched; otherwise why not. */
	const char *problem;
	/* The problem is that it is outside the grammar. */
	bool malformed;
	uint8_t size_bytes;
	bool is_signed, is_float;

	bool in_memory, adds_ip, adds_thread_pointer;
	int8_t base, index;
	/* Only these bits of the index count. */
	uint8_t index_low_bit, index_bits;
	bool index_is_signed;
	uint8_t scale;
	uint64_t displacement;
	/* Empty if there is none. sdt_resolve_symbols() moves it into the displacement. */
	struct text symbol;
	enum sdt_symbol_use symbol_use;
};

struct sdt_arguments {
	struct sdt_operand list[SDT_ARGUMENTS_MAX];
	unsigned count;
	/* The end of the text, from where it stops being arguments; NULL if it never does. */
	const char *unread;
};

/* @text must outlive @ret. */
void sdt_parse_arguments(enum sdt_arch arch, const char *text, struct sdt_arguments *ret);
/* As uprobe_events spells it. */
const char *sdt_register_name(enum sdt_arch arch, int number, char buffer[static 8]);

/* The operand's sum, from the registers of a thread that is at the probe at @ip. */
uint64_t sdt_operand_sum(const struct sdt_operand *operand, const uint64_t *registers, uint64_t ip,
			 uint64_t thread_pointer);

/* The low @bits of @value, from 1 to 64, widened again. */
static inline uint64_t sdt_extend(uint64_t value, unsigned bits, bool is_signed)
{
	value <<= 64 - bits;
	return is_signed ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 - bits);
}

#endif
