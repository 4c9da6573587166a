/*
 * What A64 code shows of a system call. Trace has no register values, but a call's
 * number, and often its protection, is a constant that was loaded just before.
 */
#include "versions/spans.h"

#include <elf.h>

#define WORDS_MAX 96
/* How far from its ISB a cache flush has its IC IVAU. */
#define FLUSH_REACH_BYTES 128
#define SVC_0 0xd4000001
#define ZERO_REGISTER 31
#define NUMBER_REGISTER 8
#define PROTECTION_REGISTER 2
#define LINUX_PROT_EXEC 4

/* Instructions, the last to run first. */
struct words {
	uint32_t items[WORDS_MAX];
	unsigned count;
};

static bool is_branch_or_system(uint32_t word)
{
	return bit_field(word, 28, 26) == 5;
}

/* It errs towards true. */
static bool may_write(uint32_t word, unsigned reg)
{
	bool is_first = bit_field(word, 4, 0) == reg, is_base = bit_field(word, 9, 5) == reg;
	bool is_second = bit_field(word, 14, 10) == reg;

	if (is_branch_or_system(word))
		return reg == 30 || (is_first && (word & 0xffe00000) == 0xd5200000);
	if ((word & 0x0a000000) != 0x08000000)
		return is_first;
	/* Loads and stores: with an unsigned offset, of a pair, and all the others. */
	if ((word & 0x3b000000) == 0x39000000)
		return is_first && bit_field(word, 23, 22);
	if ((word & 0x3a000000) == 0x28000000)
		return is_base || (bit_field(word, 22, 22) && (is_first || is_second));
	return is_first || is_base || is_second || bit_field(word, 20, 16) == reg;
}

static bool find_constant(const struct words *words, unsigned reg, uint32_t *ret)
{
	*ret = 0;
	for (unsigned i = 0; i < words->count && reg != ZERO_REGISTER; i++) {
		uint32_t word = words->items[i];

		if (!may_write(word, reg))
			continue;
		if ((word & 0x7fe00000) == 0x52800000) { /* mov reg, #constant */
			*ret = bit_field(word, 20, 5);
			return true;
		}
		if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov reg, reg */
			reg = bit_field(word, 20, 16);
		else if ((word & 0xfffffc00) == 0x93407c00) /* sxtw */
			reg = bit_field(word, 9, 5);
		else
			return false;
	}
	return reg == ZERO_REGISTER;
}

static uint32_t word_at(const struct code_span *span, uint64_t offset)
{
	return load_u32(span->bytes + (offset - span->start));
}

static void read_trail(const struct trail *trail, struct words *ret)
{
	for (unsigned i = trail->count; i--;) {
		const struct block *block = &trail->blocks[i];
		struct code_span span;

		if (block->isa != ISA_A64 || code_span_at(block->code, block->offset, &span))
			return;
		for (uint32_t at = block->size_bytes; at >= 4; at -= 4) {
			if (ret->count == WORDS_MAX)
				return;
			ret->items[ret->count++] = word_at(&span, block->offset + at - 4);
		}
	}
}

/* Reads back from the instruction before @address to the branch before that. */
static struct code *read_straight(const struct space *space, const struct view *view,
				  uint64_t address, struct words *ret)
{
	struct placement place;
	struct code_span span;
	uint64_t offset;

	if (space_find(space, view, address - 4, &place))
		return NULL;
	offset = address - place.bias;
	if (code_span_at(place.code, offset - 4, &span) || offset > span.end)
		return NULL;
	for (; ret->count < WORDS_MAX && offset - span.start >= 4; offset -= 4) {
		uint32_t word = word_at(&span, offset - 4);

		if (ret->count && is_branch_or_system(word))
			break;
		ret->items[ret->count++] = word;
	}
	return ret->count ? place.code : NULL;
}

static enum act act_of_number(uint32_t number)
{
	switch (number) {
	case 56: /* openat */
	case 437: /* openat2 */
		return ACT_OPEN;
	case 57:
		return ACT_CLOSE;
	case 63:
	case 67: /* pread64 */
		return ACT_READ;
	case 64:
	case 66: /* writev */
		return ACT_WRITE;
	case 93:
	case 94: /* exit_group */
		return ACT_EXIT;
	case 220:
	case 435: /* clone3 */
		return ACT_CLONE;
	case 221:
	case 281: /* execveat */
		return ACT_EXECVE;
	case 222:
		return ACT_MAP;
	case 226:
	case 288: /* pkey_mprotect */
		return ACT_PROTECT;
	case 196: /* shmat, which can map code too */
		return ACT_UNKNOWN;
	default:
		return ACT_NONE;
	}
}

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* A dynamic linker that loads one library at a time. */
static bool resolution_is_serial_loader(const char *name)
{
	name = file_name(name);
	return (!strncmp(name, "ld-", 3) || !strncmp(name, "ld.", 3)) && strstr(name, ".so");
}

bool resolution_is_loader(const char *name)
{
	return resolution_is_serial_loader(name) || !strcmp(file_name(name), "linker64");
}

enum act resolution_call_at(const struct space *space, const struct view *view, uint64_t address,
			    const struct trail *trail, bool *in_loader_ret)
{
	struct words straight = { 0 }, executed = { 0 };
	struct code *code = read_straight(space, view, address, &straight);
	const struct words *words = &straight;
	uint32_t number, protection;
	enum act act;

	*in_loader_ret = code && resolution_is_serial_loader(code_name(code));
	if (!code || straight.items[0] != SVC_0)
		return ACT_UNKNOWN;
	read_trail(trail, &executed);
	if (executed.count && executed.items[0] == SVC_0)
		words = &executed;
	if (!find_constant(words, NUMBER_REGISTER, &number) &&
	    !find_constant(&straight, NUMBER_REGISTER, &number))
		return ACT_UNKNOWN;
	act = act_of_number(number);
	if ((act != ACT_MAP && act != ACT_PROTECT) ||
	    !find_constant(words, PROTECTION_REGISTER, &protection))
		return act;
	if (!(protection & LINUX_PROT_EXEC))
		return ACT_NONE;
	return act == ACT_MAP ? ACT_MAP_CODE : ACT_PROTECT_CODE;
}

bool resolution_is_flush(const struct block *block)
{
	uint64_t end = block->offset + block->size_bytes;
	struct code_span span;

	if (block->isa != ISA_A64 || block->last.kind != INSN_BARRIER ||
	    code_span_at(block->code, block->offset, &span) ||
	    (word_at(&span, end - 4) & 0xfffff0ff) != 0xd50330df) /* isb */
		return false;
	for (uint64_t at = end - MIN((end - span.start) & ~3ULL, FLUSH_REACH_BYTES);
	     at + 4 <= MIN(span.end, end + FLUSH_REACH_BYTES); at += 4) {
		if ((word_at(&span, at) & 0xffffffe0) == 0xd50b7520) /* ic ivau */
			return true;
	}
	return false;
}

/* A loader's text is linked at its file offset, and a static program's at its address. */
static bool is_entry_point(const struct space *space, const struct view *view, uint64_t address)
{
	struct placement place;
	uint64_t entry;

	if (space_find(space, view, address, &place))
		return false;
	entry = code_entry_point(place.code);
	return entry && (entry == address || entry == address - place.bias);
}

bool resolution_is_birth(const struct space *space, const struct view *view, uint64_t address)
{
	bool in_loader;

	return resolution_call_at(space, view, address, &(struct trail){ 0 }, &in_loader) ==
		       ACT_CLONE ||
	       is_entry_point(space, view, address);
}
