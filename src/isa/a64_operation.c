/*
 * Read from the encoding, not through Capstone: its version 4 knows neither the atomics
 * of Armv8.1 nor pointer authentication, and no version gives the size of an access.
 */
#include "isa/operation.h"

static bool bit(uint32_t word, unsigned at)
{
	return word >> at & 1;
}

static uint64_t signed_field(uint32_t word, unsigned high, unsigned low)
{
	uint64_t sign = 1ULL << (high - low);

	return (bit_field(word, high, low) ^ sign) - sign;
}

/* Number 31 is the stack pointer in some fields, and zero in the others. */
static uint8_t register_or_sp(uint32_t word, unsigned low)
{
	return (uint8_t)bit_field(word, low + 4, low);
}

static uint8_t register_or_zero(uint32_t word, unsigned low)
{
	return register_or_sp(word, low) == A64_SP ? NO_REGISTER : register_or_sp(word, low);
}

static void clobber(struct operation *operation, unsigned number)
{
	if (number < A64_SP)
		operation->clobbers |= 1U << number;
}

static struct sum scaled(unsigned base, unsigned index, int64_t scale, bool is_narrow)
{
	return (struct sum){ .base = (uint8_t)base,
			     .index = (uint8_t)index,
			     .scale = scale,
			     .has_narrow_index = is_narrow };
}

static struct sum address_of(uint64_t address)
{
	struct sum sum = sum_of(NO_REGISTER, address);

	sum.is_address = true;
	return sum;
}

/* A run of ones, rotated within an element that is repeated. */
static uint64_t logical_immediate(uint32_t word)
{
	unsigned sizes = (bit(word, 22) ? 0x40 : 0) | (~bit_field(word, 15, 10) & 0x3f);
	unsigned width = 1U << (31 - __builtin_clz(sizes | 2));
	unsigned last = bit_field(word, 15, 10) & (width - 1);
	unsigned turn = bit_field(word, 21, 16) & (width - 1);
	uint64_t value = (2ULL << last) - 1;

	for (; width < 64; width *= 2)
		value |= value << width;
	value = value >> turn | value << (-turn & 63);
	return bit(word, 31) ? value : (uint32_t)value;
}

static void logical_with_immediate(uint32_t word, struct operation *operation)
{
	unsigned opcode = bit_field(word, 30, 29);
	unsigned to = opcode == 3 ? register_or_zero(word, 0) : register_or_sp(word, 0);
	uint64_t mask = logical_immediate(word);

	if (opcode == 1 && register_or_zero(word, 5) == NO_REGISTER)
		operation_set(operation, EFFECT_SUM, to, sum_of(NO_REGISTER, mask));
	else
		operation_set(operation, EFFECT_MULTIPLE, to,
			      multiple_for_mask(opcode == 0 || opcode == 3 ? mask : 1));
}

static void move_wide(uint32_t word, struct operation *operation)
{
	unsigned shift = bit_field(word, 22, 21) * 16, to = register_or_zero(word, 0);
	uint64_t value = (uint64_t)bit_field(word, 20, 5) << shift;
	struct sum sum = sum_of(NO_REGISTER, bit(word, 30) ? value : ~value);

	if (bit(word, 29)) {
		sum.base = (uint8_t)to;
		sum.scale = 1LL << shift;
	}
	operation_set(operation, bit(word, 29) ? EFFECT_INSERT : EFFECT_SUM, to, sum);
}

/* Left shifts and extensions keep an index what it is; other moves of bits make a new number. */
static void move_bit_field(uint32_t word, struct operation *operation)
{
	unsigned width = bit(word, 31) ? 64 : 32, to = register_or_zero(word, 0);
	unsigned turn = bit_field(word, 21, 16), last = bit_field(word, 15, 10);
	unsigned shift = (width - turn) % width;

	if (bit(word, 29) || (turn && last >= turn) || shift > 30)
		clobber(operation, to);
	else if (last < 31 && last + 1 != turn)
		operation_set(operation, EFFECT_MULTIPLE, to, multiple_for_mask(1ULL << shift));
	else
		operation_set(
			operation, EFFECT_SUM, to,
			scaled(NO_REGISTER, register_or_zero(word, 5), 1LL << shift, last <= 31));
}

static void with_immediate(uint32_t word, uint64_t address, struct operation *operation)
{
	uint64_t distance = signed_field(word, 23, 5) << 2 | bit_field(word, 30, 29);
	uint64_t amount = (uint64_t)bit_field(word, 21, 10) << (bit(word, 22) ? 12 : 0);

	operation->is_narrow = !bit(word, 31);
	switch (bit_field(word, 25, 23)) {
	case 0:
	case 1:
		operation->is_narrow = false;
		operation_set(operation, EFFECT_SUM, register_or_zero(word, 0),
			      address_of(bit(word, 31) ? (address & ~0xfffULL) + (distance << 12) :
							 address + distance));
		break;
	case 2:
		operation_set(operation, EFFECT_SUM,
			      bit(word, 29) ? register_or_zero(word, 0) : register_or_sp(word, 0),
			      sum_of(register_or_sp(word, 5), bit(word, 30) ? -amount : amount));
		break;
	case 4:
		logical_with_immediate(word, operation);
		break;
	case 5:
		move_wide(word, operation);
		break;
	case 6:
		move_bit_field(word, operation);
		break;
	default:
		clobber(operation, register_or_zero(word, 0));
	}
}

static void with_registers(uint32_t word, struct operation *operation)
{
	unsigned to = register_or_zero(word, 0), first = register_or_zero(word, 5);
	unsigned second = register_or_zero(word, 16), shift = bit_field(word, 15, 10);
	int64_t sign = bit(word, 30) ? -1 : 1;

	operation->is_narrow = !bit(word, 31);
	if ((word & 0x7fe0ffe0) == 0x2a0003e0) { /* MOV */
		operation_set(operation, EFFECT_SUM, to, sum_of(second, 0));
	} else if ((word & 0x1fe00000) == 0x0b000000 && shift <= 30) { /* ADD, SUB with LSL */
		operation_set(operation, EFFECT_SUM, to,
			      scaled(first, second, sign * (1LL << shift), false));
	} else if ((word & 0x1fe00000) == 0x0b200000) { /* ADD, SUB with an extension */
		operation_set(operation, EFFECT_SUM, bit(word, 29) ? to : register_or_sp(word, 0),
			      scaled(register_or_sp(word, 5), second, sign * (1LL << (shift & 7)),
				     bit_field(word, 14, 13) != 3));
	} else if ((word & 0x7fe00c00) == 0x1a800000) { /* CSEL */
		operation_set(operation, EFFECT_CHOICE, to, scaled(first, second, 1, false));
	} else if ((word & 0x7f400000) == 0x1b000000) { /* MADD, MSUB and their long forms */
		operation->factor = (uint8_t)second;
		operation_set(operation, EFFECT_PRODUCT, to,
			      scaled(register_or_zero(word, 10), first, bit(word, 15) ? -1 : 1,
				     bit(word, 21)));
	} else if ((word & 0x1fe00000) != 0x1a400000) { /* CCMP and CCMN set only flags. */
		clobber(operation, to);
	}
}

static void touch(struct operation *operation, unsigned flags, unsigned size_bytes,
		  struct sum address)
{
	operation->memory.address = address;
	operation->memory.flags = (uint8_t)flags;
	operation->memory.size_bytes = (uint16_t)size_bytes;
	operation->memory.count = 1;
}

static unsigned direction_of(bool is_load)
{
	return is_load ? MEMORY_READ : MEMORY_WRITE;
}

/* Makes a general register the next part of the access. */
static void transfer(struct operation *operation, unsigned part, unsigned number)
{
	operation->memory.count = (uint8_t)(part + 1);
	if (operation->memory.size_bytes == 8)
		operation->memory.registers[part] = (uint8_t)number;
	else if (operation->memory.flags & MEMORY_READ)
		clobber(operation, number);
}

static void write_back(struct operation *operation, bool is_before)
{
	struct sum *address = &operation->memory.address;

	operation_set(operation, EFFECT_SUM, address->base, *address);
	if (!is_before)
		*address = sum_of(address->base, 0);
}

static void exclusive_or_ordered(uint32_t word, struct operation *operation)
{
	struct sum address = sum_of(register_or_sp(word, 5), 0);
	unsigned size_bytes = 1U << bit_field(word, 31, 30), status = register_or_zero(word, 16);

	if (bit(word, 21) && bit(word, 23)) { /* CAS */
		touch(operation, MEMORY_READ | MEMORY_WRITE, size_bytes, address);
		transfer(operation, 0, status);
	} else if (bit(word, 21) && !bit(word, 31)) { /* CASP */
		touch(operation, MEMORY_READ | MEMORY_WRITE, size_bytes * 4, address);
		operation->memory.count = 2;
		clobber(operation, status);
		clobber(operation, status + 1);
	} else {
		touch(operation, direction_of(bit(word, 22)), size_bytes, address);
		transfer(operation, 0, register_or_zero(word, 0));
		if (bit(word, 21))
			transfer(operation, 1, register_or_zero(word, 10));
		if (!bit(word, 22) && !bit(word, 23))
			clobber(operation, status);
	}
}

static void literal(uint32_t word, uint64_t address, struct operation *operation)
{
	unsigned opcode = bit_field(word, 31, 30);

	if (opcode == 3)
		return;
	touch(operation, MEMORY_READ, 4U << (bit(word, 26) ? opcode : opcode & 1),
	      address_of(address + (signed_field(word, 23, 5) << 2)));
	if (!bit(word, 26))
		transfer(operation, 0, register_or_zero(word, 0));
}

static void pair(uint32_t word, struct operation *operation)
{
	unsigned opcode = bit_field(word, 31, 30);
	bool stores_tag = opcode == 1 && !bit(word, 26) && !bit(word, 22);
	unsigned size_bytes = stores_tag ? 8 : 4U << (bit(word, 26) ? opcode : opcode >> 1);

	touch(operation, direction_of(bit(word, 22)), size_bytes,
	      sum_of(register_or_sp(word, 5),
		     signed_field(word, 21, 15) * (stores_tag ? 16 : size_bytes)));
	operation->memory.count = 2;
	if (!bit(word, 26)) {
		transfer(operation, 0, register_or_zero(word, 0));
		transfer(operation, 1, register_or_zero(word, 10));
	}
	if (bit(word, 23))
		write_back(operation, bit(word, 24));
}

static void atomic(uint32_t word, struct operation *operation)
{
	unsigned opcode = bit_field(word, 15, 12), flags = MEMORY_READ | MEMORY_WRITE;

	if (opcode == 12) /* LDAPR */
		flags = MEMORY_READ;
	else if (opcode > 8)
		flags |= MEMORY_VAGUE;
	touch(operation, flags, 1U << bit_field(word, 31, 30), sum_of(register_or_sp(word, 5), 0));
	transfer(operation, 0, register_or_zero(word, 0));
}

static void authenticated_load(uint32_t word, struct operation *operation)
{
	uint64_t words = bit_field(word, 20, 12) - (bit(word, 22) ? 512ULL : 0);

	touch(operation, MEMORY_READ, 8, sum_of(register_or_sp(word, 5), words * 8));
	transfer(operation, 0, register_or_zero(word, 0));
	if (bit(word, 11))
		write_back(operation, true);
}

static void single(uint32_t word, struct operation *operation)
{
	bool is_vector = bit(word, 26), is_unsigned = bit(word, 24) && bit(word, 29);
	unsigned shift = is_vector && bit(word, 23) ? 4 : bit_field(word, 31, 30);
	struct sum address = sum_of(register_or_sp(word, 5), signed_field(word, 20, 12));

	if (shift == 3 && bit(word, 23)) /* PRFM */
		return;
	if (is_unsigned)
		address.constant = (uint64_t)bit_field(word, 21, 10) << shift;
	else if (bit(word, 21))
		address = scaled(address.base, register_or_zero(word, 16),
				 bit(word, 12) ? 1LL << shift : 1, !bit(word, 13));
	touch(operation, direction_of(bit(word, 22) || (!is_vector && bit(word, 23))), 1U << shift,
	      address);
	if (!is_vector)
		transfer(operation, 0, register_or_zero(word, 0));
	if (!is_unsigned && bit(word, 10))
		write_back(operation, bit(word, 11));
}

/* LD1 to LD4 and ST1 to ST4. */
static void structures(uint32_t word, struct operation *operation)
{
	static const uint8_t vectors[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	unsigned size_bytes = vectors[bit_field(word, 15, 12)] * (bit(word, 30) ? 16 : 8);
	unsigned base = register_or_sp(word, 5), step = register_or_zero(word, 16);

	if (bit(word, 24)) {
		unsigned shift = bit_field(word, 15, 14);

		if (shift == 3)
			shift = bit_field(word, 11, 10);
		else if (shift == 2)
			shift += bit(word, 10);
		size_bytes = (bit(word, 13) * 2U + bit(word, 21) + 1) << shift;
	}
	if (!size_bytes)
		return;
	touch(operation, direction_of(bit(word, 22)), size_bytes, sum_of(base, 0));
	if (bit(word, 23))
		operation_set(operation, EFFECT_SUM, base,
			      step == NO_REGISTER ? sum_of(base, size_bytes) :
						    scaled(base, step, 1, false));
}

static void touch_vaguely(struct operation *operation, unsigned flags)
{
	touch(operation, flags | MEMORY_VAGUE, 0, sum_of(NO_REGISTER, 0));
}

static void load_or_store(uint32_t word, uint64_t address, struct operation *operation)
{
	if ((word & 0x3f000000) == 0x08000000) {
		exclusive_or_ordered(word, operation);
	} else if ((word & 0x3b000000) == 0x18000000) {
		literal(word, address, operation);
	} else if ((word & 0x3a000000) == 0x28000000) {
		pair(word, operation);
	} else if ((word & 0x3f200c00) == 0x38200000) {
		atomic(word, operation);
	} else if ((word & 0xff200400) == 0xf8200400) {
		authenticated_load(word, operation);
	} else if ((word & 0x3a000000) == 0x38000000 || (word & 0x3f200c00) == 0x19000000) {
		single(word, operation);
	} else if ((word & 0xbe000000) == 0x0c000000) {
		structures(word, operation);
	} else { /* Memory tags, and the instructions that copy and set. */
		touch_vaguely(operation, 0);
		clobber(operation, register_or_zero(word, 0));
		clobber(operation, register_or_zero(word, 5));
		clobber(operation, register_or_zero(word, 16));
	}
}

static void system_instruction(uint32_t word, struct operation *operation)
{
	struct sum thread = sum_of(NO_REGISTER, 0);

	thread.is_thread_relative = true;
	switch (word & ~0x1fU) {
	case 0xd53bd040: /* MRS from TPIDR_EL0, TPIDR_EL1 and TPIDR_EL2 */
	case 0xd538d080:
	case 0xd53cd040:
		operation_set(operation, EFFECT_SUM, register_or_zero(word, 0), thread);
		break;
	case 0xd5384100:
		operation_set(operation, EFFECT_TASK, register_or_zero(word, 0), thread);
		break;
	case 0xd50b7420: /* DC ZVA */
		touch_vaguely(operation, MEMORY_WRITE);
		break;
	case 0xd5032000:
		operation->control = CONTROL_NOP;
		break;
	default:
		if (bit(word, 21))
			clobber(operation, register_or_zero(word, 0));
	}
}

static void branch_or_system(uint32_t word, uint64_t address, struct operation *operation)
{
	if ((word & 0x7c000000) == 0x14000000) {
		operation->control = bit(word, 31) ? CONTROL_CALL : CONTROL_JUMP;
		operation->target = address + (signed_field(word, 25, 0) << 2);
	} else if ((word & 0x7c000000) == 0x34000000 || (word & 0xff000000) == 0x54000000) {
		operation->control = CONTROL_BRANCH;
		operation->target = address + (signed_field(word, bit(word, 25) ? 18 : 23, 5) << 2);
	} else if ((word & 0xfec00000) == 0xd6000000) {
		operation->control = bit(word, 21) ? CONTROL_CALL : CONTROL_JUMP;
		operation->target_register = register_or_sp(word, 5);
	} else if ((word & 0xffc00000) == 0xd5000000) {
		system_instruction(word, operation);
	} else if ((word & 0xffe00000) == 0xd4000000) { /* SVC, HVC and SMC */
		clobber(operation, 0);
	} else {
		operation->control = CONTROL_STOP;
	}
}

/* Conversions to an integer, FMOV, SMOV and UMOV. */
static bool moves_to_general(uint32_t word)
{
	unsigned opcode = bit_field(word, 18, 16);

	if ((word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000)
		return opcode != 2 && opcode != 3 && opcode != 7;
	return (word & 0xbfe0ec00) == 0x0e002c00;
}

static void scalable(uint32_t word, struct operation *operation)
{
	if (bit(word, 31))
		touch_vaguely(operation, direction_of(bit_field(word, 30, 29) != 3));
	else if ((word & 0xffa0f800) == 0x04205000) /* ADDVL and ADDPL */
		operation->clobbers = 1U << register_or_sp(word, 0);
	else /* Few write a general register, but to assume so is safe. */
		clobber(operation, register_or_zero(word, 0));
}

void a64_operation(uint32_t word, uint64_t address, struct operation *ret)
{
	unsigned group = bit_field(word, 28, 25);

	*ret = operation_of_size(4);
	if ((group & 0xe) == 0x8)
		with_immediate(word, address, ret);
	else if ((group & 0xe) == 0xa)
		branch_or_system(word, address, ret);
	else if ((group & 0x5) == 0x4)
		load_or_store(word, address, ret);
	else if ((group & 0x7) == 0x5)
		with_registers(word, ret);
	else if (group == 0x2)
		scalable(word, ret);
	else if (word >> 16 == 0)
		ret->control = CONTROL_STOP;
	else if ((group & 0x7) != 0x7 || moves_to_general(word))
		clobber(ret, register_or_zero(word, 0));
}
