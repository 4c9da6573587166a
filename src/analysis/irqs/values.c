#include "analysis/irqs/values.h"

#define NOTHING ((value_t)0)
#define SLOT_BYTES 8
#define NAME_BITS 30
/* In a symbolic flag: every bit but I is zero. */
#define SYMBOLIC_FLAG_IS_BARE 1

/* Bits 63:62. A name follows in 61:32, and then a stack's offset or the low byte. */
enum value_kind {
	VALUE_NOTHING,
	VALUE_BITS,
	VALUE_STACK,
	VALUE_SYMBOLIC_FLAG,
};

static inline enum value_kind kind_of(value_t value)
{
	return value >> 62;
}

static inline uint32_t name_of(value_t value)
{
	return bit_field(value, 31 + NAME_BITS, 32);
}

static inline value_t make_bits(unsigned known, unsigned bits)
{
	return (value_t)VALUE_BITS << 62 | (known & 0xff) << 8 | (bits & known & 0xff);
}

static value_t make_named(struct memory *memory, enum value_kind kind)
{
	memory->last_name = memory->last_name % ((1U << NAME_BITS) - 1) + 1;
	return (value_t)kind << 62 | (value_t)memory->last_name << 32;
}

static inline value_t moved(value_t address, int32_t distance)
{
	return (address & ~(value_t)UINT32_MAX) |
	       (uint32_t)((uint32_t)address + (uint32_t)distance);
}

static inline value_t get(const struct registers *registers, unsigned index)
{
	return registers->values[index] & -(registers->known >> index & 1);
}

static inline void set(struct registers *registers, unsigned index, value_t value)
{
	registers->known |= 1ULL << index;
	registers->values[index] = value;
}

static inline struct stack_slot *slot_at(struct memory *memory, value_t address)
{
	/* The odd multiple keeps the tops of different stacks apart. */
	return &memory->slots[((uint32_t)address / SLOT_BYTES + name_of(address) * 1237) %
			      STACK_SLOTS];
}

/* What is left of @value when only its low bytes are moved. */
static inline value_t narrowed(value_t value, unsigned size_bytes)
{
	return size_bytes < SLOT_BYTES && kind_of(value) == VALUE_STACK ? NOTHING : value;
}

static inline value_t load(struct memory *memory, value_t address, unsigned size_bytes)
{
	const struct stack_slot *slot = slot_at(memory, address);

	return narrowed(slot->value & -(value_t)(slot->address == address), size_bytes);
}

static NOINLINE void spoil(struct memory *memory, value_t address, unsigned size_bytes)
{
	int32_t skew = (int32_t)(address % SLOT_BYTES);

	for (int32_t at = -skew; at < (int32_t)size_bytes; at += SLOT_BYTES)
		*slot_at(memory, moved(address, at)) = (struct stack_slot){ 0 };
}

static inline void store(struct memory *memory, value_t address, unsigned size_bytes, value_t value)
{
	if (unlikely(address % SLOT_BYTES || size_bytes > SLOT_BYTES))
		spoil(memory, address, size_bytes);
	else
		*slot_at(memory, address) =
			(struct stack_slot){ address, narrowed(value, size_bytes) };
}

static value_t combine_symbolic_flag(value_t symbolic_flag, enum effect_kind kind, unsigned operand)
{
	if (kind == EFFECT_AND)
		return !(operand & DAIF_I) ?
			       NOTHING :
			       symbolic_flag | (operand == DAIF_I ? SYMBOLIC_FLAG_IS_BARE : 0);
	if (operand & DAIF_I)
		return kind == EFFECT_OR ? make_bits(DAIF_I, DAIF_I) : NOTHING;
	return operand ? symbolic_flag & ~(value_t)SYMBOLIC_FLAG_IS_BARE : symbolic_flag;
}

static inline value_t combine(value_t value, enum effect_kind kind, unsigned operand)
{
	unsigned known = bit_field(value, 15, 8), bits = bit_field(value, 7, 0);

	if (unlikely(kind_of(value) == VALUE_SYMBOLIC_FLAG))
		return combine_symbolic_flag(value, kind, operand);
	if (kind_of(value) != VALUE_BITS)
		known = 0;
	if (kind == EFFECT_AND)
		return make_bits(known | ~operand, bits & operand);
	if (kind == EFFECT_OR)
		return make_bits(known | operand, bits | operand);
	return make_bits(known, bits ^ operand);
}

/* SP and DAIF get names as they are read, so that their copies can be told again. */
static inline value_t read_base(struct registers *registers, struct memory *memory, unsigned index)
{
	value_t value = get(registers, index);

	if (likely(index < REGISTER_SP) ||
	    likely(index == REGISTER_SP && kind_of(value) == VALUE_STACK))
		return value;
	if (index == REGISTER_ZERO)
		return make_bits(0xff, 0);
	if (index == REGISTER_SP)
		set(registers, index, make_named(memory, VALUE_STACK));
	else if (index == REGISTER_DAIF && kind_of(value) != VALUE_SYMBOLIC_FLAG &&
		 values_i_bit(registers, memory, index) == BIT_UNKNOWN)
		set(registers, index, make_named(memory, VALUE_SYMBOLIC_FLAG));
	return get(registers, index);
}

static void answer(struct memory *memory, value_t symbolic_flag, bool is_set)
{
	memory->answers[name_of(symbolic_flag) % SYMBOLIC_FLAG_ANSWERS].symbolic_flag =
		name_of(symbolic_flag);
	memory->answers[name_of(symbolic_flag) % SYMBOLIC_FLAG_ANSWERS].is_set = is_set;
}

static inline bool learn_from_test(struct memory *memory, value_t value, bool is_whole, bool is_set)
{
	if (likely(kind_of(value) != VALUE_SYMBOLIC_FLAG) ||
	    (is_whole && !(value & SYMBOLIC_FLAG_IS_BARE)))
		return false;
	answer(memory, value, is_set);
	return true;
}

static inline void transfer(struct registers *registers, struct memory *memory,
			    const struct effect *effect, value_t address)
{
	unsigned index = effect->target, end = index + effect->size_bytes / SLOT_BYTES;

	if (effect->kind == EFFECT_SAVE) {
		for (; index < end; index++, address = moved(address, SLOT_BYTES))
			store(memory, address, SLOT_BYTES, get(registers, index));
		return;
	}
	registers->known |= (1ULL << end) - (1ULL << index);
	for (; index < end; index++, address = moved(address, SLOT_BYTES))
		registers->values[index] = load(memory, address, SLOT_BYTES);
}

static inline void run_effect(struct registers *registers, struct memory *memory,
			      const struct effect *effect)
{
	value_t base = read_base(registers, memory, effect->base), result;
	bool on_stack = kind_of(base) == VALUE_STACK;

	if (effect->kind >= EFFECT_RESTORE) {
		transfer(registers, memory, effect, moved(base, effect->operand));
		return;
	}
	if (effect->kind == EFFECT_STORE) {
		if (on_stack)
			store(memory, moved(base, effect->operand), effect->size_bytes,
			      effect->target == REGISTER_ZERO ? make_bits(0xff, 0) :
								get(registers, effect->target));
		return;
	}
	if (effect->kind == EFFECT_TEST) {
		learn_from_test(memory, base, effect->size_bytes, effect->operand);
		return;
	}
	if (effect->kind == EFFECT_LOAD)
		result = on_stack ? load(memory, moved(base, effect->operand), effect->size_bytes) :
				    NOTHING;
	else if (effect->kind == EFFECT_ADD)
		result = on_stack ? moved(base, effect->operand) : effect->operand ? NOTHING : base;
	else
		result = combine(base, effect->kind, (unsigned)effect->operand);
	set(registers, effect->target, result);
}

void values_run(struct registers *restrict registers, struct memory *restrict memory,
		const struct effect *restrict effects, size_t count, uint32_t clobbered_after)
{
	for (const struct effect *effect = effects; effect < effects + count; effect++) {
		registers->known &= ~(uint64_t)effect->clobbered;
		run_effect(registers, memory, effect);
	}
	registers->known &= ~(uint64_t)clobbered_after;
}

enum bit values_i_bit(const struct registers *registers, const struct memory *memory,
		      unsigned index)
{
	value_t value = get(registers, index);
	unsigned answer = name_of(value) % SYMBOLIC_FLAG_ANSWERS;

	if (kind_of(value) == VALUE_BITS && (value >> 8 & DAIF_I))
		return value & DAIF_I ? BIT_SET : BIT_CLEAR;
	if (kind_of(value) == VALUE_SYMBOLIC_FLAG &&
	    memory->answers[answer].symbolic_flag == name_of(value))
		return memory->answers[answer].is_set ? BIT_SET : BIT_CLEAR;
	return BIT_UNKNOWN;
}

int values_byte(const struct registers *registers, unsigned index)
{
	value_t value = get(registers, index);

	return value == make_bits(0xff, (unsigned)value) ? (uint8_t)value : -1;
}

void values_set_byte(struct registers *registers, unsigned index, uint8_t byte)
{
	set(registers, index, make_bits(0xff, byte));
}

void values_copy(struct registers *registers, unsigned target, unsigned source)
{
	set(registers, target, get(registers, source));
}

void values_learn(struct registers *registers, struct memory *memory, unsigned index, bool is_set)
{
	if (kind_of(get(registers, index)) == VALUE_SYMBOLIC_FLAG)
		answer(memory, get(registers, index), is_set);
	set(registers, index, make_bits(DAIF_I, is_set ? DAIF_I : 0));
}

bool values_learn_from_branch(struct registers *registers, struct memory *memory,
			      struct flag_test test, bool taken)
{
	return learn_from_test(memory, get(registers, test.tested), test.is_whole,
			       taken == test.taken_if_set);
}
