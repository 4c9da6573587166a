#include "analysis/irqs/effects.h"

#define LINK_REGISTER 30
/* x0 to x17: what firmware or a hypervisor may answer in. */
#define CALL_RESULTS 0x3ffffU

/* Bits 19:5 of MRS and MSR. */
enum system_register {
	SYSTEM_SPSR_EL1 = 0x4200,
	SYSTEM_PMR = 0x4230,
	SYSTEM_DAIF = 0x5a11,
	SYSTEM_SPSR_EL2 = 0x6200,
	SYSTEM_SPSR_EL3 = 0x7200,
};

/* A register field in which 31 is SP. */
static uint8_t or_sp(uint32_t word, unsigned low)
{
	return (uint8_t)bit_field(word, low + 4, low);
}

/* One in which 31 reads as zero. */
static uint8_t or_zero(uint32_t word, unsigned low)
{
	return or_sp(word, low) == 31 ? REGISTER_ZERO : or_sp(word, low);
}

static int32_t signed_field(uint32_t word, unsigned high, unsigned low)
{
	int32_t sign = 1 << (high - low);

	return ((int32_t)bit_field(word, high, low) ^ sign) - sign;
}

static void clobber(struct effects *effects, unsigned target)
{
	if (target <= REGISTER_SP)
		effects->clobbered |= 1U << target;
}

static void add(struct effects *effects, struct effect effect)
{
	if (effect.target == REGISTER_ZERO && effect.kind != EFFECT_STORE)
		return;
	/* What is loaded there is a return address. */
	if (effect.target == LINK_REGISTER && effect.kind == EFFECT_LOAD) {
		clobber(effects, LINK_REGISTER);
		return;
	}
	effect.clobbered = effects->clobbered;
	effects->clobbered = 0;
	effects->out_of_memory |= !vec_push(&effects->list, effect);
}

static void compute(struct effects *effects, enum effect_kind kind, uint8_t target, uint8_t base,
		    int32_t operand)
{
	add(effects,
	    (struct effect){ .kind = kind, .target = target, .base = base, .operand = operand });
}

/* The low byte of a logical instruction's immediate, with bit 8 set if any higher bit is. */
static int32_t logical_operand(uint32_t word)
{
	unsigned rotation = bit_field(word, 21, 16), length = bit_field(word, 15, 10);
	unsigned size = 64, width = bit_field(word, 31, 31) ? 64 : 32;
	int32_t operand = 0;

	if (!bit_field(word, 22, 22))
		for (size = 32; size > 2 && (length & size); size /= 2)
			;
	for (unsigned bit = 0; bit < width; bit++)
		if ((bit + rotation) % size <= length % size)
			operand |= 1 << MIN(bit, 8);
	return operand;
}

static void add_immediate_arithmetic(struct effects *effects, uint32_t word)
{
	static const enum effect_kind logical[] = { EFFECT_AND, EFFECT_OR, EFFECT_XOR, EFFECT_AND };
	unsigned opcode = bit_field(word, 30, 29), group = bit_field(word, 25, 23);
	int32_t amount = (int32_t)(bit_field(word, 21, 10) << 12 * bit_field(word, 22, 22));
	int32_t low_byte = bit_field(word, 22, 21) ? 0 : (int32_t)bit_field(word, 12, 5);

	if (group == 2 && bit_field(word, 31, 31) && !(opcode & 1))
		compute(effects, EFFECT_ADD, or_sp(word, 0), or_sp(word, 5),
			opcode ? -amount : amount);
	else if (group == 4)
		compute(effects, logical[opcode], opcode == 3 ? or_zero(word, 0) : or_sp(word, 0),
			or_zero(word, 5), logical_operand(word));
	else if (group == 5 && opcode != 3)
		compute(effects, EFFECT_OR, or_zero(word, 0), REGISTER_ZERO,
			opcode ? low_byte : ~low_byte);
	else
		clobber(effects, (group == 2 || group == 3) && !(opcode & 1) ? or_sp(word, 0) :
									       or_zero(word, 0));
}

static void add_register_arithmetic(struct effects *effects, uint32_t word)
{
	bool is_move = (word & 0x7fe0ffe0) == 0x2a0003e0;
	bool is_conditional_compare = (word & 0x1fe00000) == 0x1a400000;
	bool can_write_sp = (word & 0x3f200000) == 0x0b200000;

	if (is_move)
		compute(effects, bit_field(word, 31, 31) ? EFFECT_ADD : EFFECT_OR, or_zero(word, 0),
			or_zero(word, 16), 0);
	else if (!is_conditional_compare)
		clobber(effects, can_write_sp ? or_sp(word, 0) : or_zero(word, 0));
}

static bool add_system_move(struct effects *effects, uint32_t word)
{
	unsigned system = bit_field(word, 19, 5);
	uint8_t general = or_zero(word, 0);
	uint8_t ours = system == SYSTEM_DAIF	 ? REGISTER_DAIF :
		       system == SYSTEM_PMR	 ? REGISTER_PMR :
		       system == SYSTEM_SPSR_EL1 ? REGISTER_SPSR :
						   REGISTER_NONE;

	if (bit_field(word, 21, 21)) {
		if (ours == REGISTER_NONE)
			clobber(effects, general);
		else
			compute(effects, EFFECT_OR, general, ours, 0);
		return false;
	}
	if (ours != REGISTER_NONE)
		compute(effects, EFFECT_OR, ours, general, 0);
	else if (system == SYSTEM_SPSR_EL2 || system == SYSTEM_SPSR_EL3)
		compute(effects, EFFECT_OR, REGISTER_SPSR, REGISTER_NONE, 0);
	return ours == REGISTER_DAIF || ours == REGISTER_PMR;
}

static bool add_control(struct effects *effects, uint32_t word)
{
	/* MSR DAIFSet or DAIFClr, with I among its bits. */
	if ((word & 0xfffff2df) == 0xd50342df) {
		compute(effects, EFFECT_OR, REGISTER_DAIF, REGISTER_ZERO,
			bit_field(word, 5, 5) ? 0 : DAIF_I);
		return true;
	}
	if ((word & 0xffd00000) == 0xd5100000)
		return add_system_move(effects, word);
	if ((word & 0xfc000000) == 0x94000000 || (word & 0xfee00000) == 0xd6200000)
		clobber(effects, LINK_REGISTER);
	else if ((word & 0xffe00000) == 0xd4000000)
		effects->clobbered |= CALL_RESULTS;
	else if ((word & 0xffa00000) == 0xd5200000)
		clobber(effects, or_zero(word, 0));
	return false;
}

/* One or two registers, to or from a base register and a constant. */
struct transfer {
	uint8_t first, second, base, size_bytes;
	bool is_load, is_pair, is_post_index, writes_back;
	int32_t offset;
};

static void add_transfer(struct effects *effects, struct transfer transfer)
{
	struct effect first = { .kind = transfer.is_load ? EFFECT_LOAD : EFFECT_STORE,
				.target = transfer.first,
				.base = transfer.base,
				.size_bytes = transfer.size_bytes,
				.operand = transfer.is_post_index ? 0 : transfer.offset };
	struct effect second = first;
	/* A load may overwrite its own base. */
	bool second_first = transfer.is_pair && transfer.first == transfer.base;

	second.target = transfer.second;
	second.operand += transfer.size_bytes;
	if (!transfer.is_load || transfer.first != REGISTER_NONE) {
		add(effects, second_first ? second : first);
		if (transfer.is_pair)
			add(effects, second_first ? first : second);
	}
	if (transfer.writes_back)
		compute(effects, EFFECT_ADD, transfer.base, transfer.base, transfer.offset);
}

static void add_pair(struct effects *effects, uint32_t word)
{
	unsigned opcode = bit_field(word, 31, 30), mode = bit_field(word, 24, 23);
	bool is_vector = bit_field(word, 26, 26), is_load = bit_field(word, 22, 22);
	/* STGP stores two doublewords, and counts its offset in pairs. */
	bool has_tag = !is_vector && opcode == 1 && !is_load;
	uint8_t size_bytes = is_vector ? 4 << MIN(opcode, 2) : opcode >= 2 || has_tag ? 8 : 4;

	add_transfer(effects,
		     (struct transfer){ .first = is_vector ? REGISTER_NONE : or_zero(word, 0),
					.second = is_vector ? REGISTER_NONE : or_zero(word, 10),
					.base = or_sp(word, 5),
					.size_bytes = size_bytes,
					.is_load = is_load,
					.is_pair = true,
					.is_post_index = mode == 1,
					.writes_back = mode & 1,
					.offset = signed_field(word, 21, 15) *
						  (has_tag ? 16 : size_bytes) });
}

static void add_single(struct effects *effects, uint32_t word)
{
	unsigned size = bit_field(word, 31, 30), opcode = bit_field(word, 23, 22),
		 mode = bit_field(word, 11, 10);
	bool is_vector = bit_field(word, 26, 26), is_scaled = bit_field(word, 24, 24);
	bool is_prefetch = !is_vector && size == 3 && opcode == 2;
	struct transfer transfer = { .first = is_vector || is_prefetch ? REGISTER_NONE :
									 or_zero(word, 0),
				     .base = or_sp(word, 5),
				     .size_bytes = is_vector && opcode >= 2 ? 16 : 1 << size,
				     .is_load = is_vector ? opcode & 1 : opcode };

	if (is_scaled) {
		transfer.offset = (int32_t)bit_field(word, 21, 10) * transfer.size_bytes;
	} else if (!bit_field(word, 21, 21)) {
		transfer.offset = signed_field(word, 20, 12);
		transfer.is_post_index = mode == 1;
		transfer.writes_back = mode & 1;
	} else {
		/* A register offset, or else an atomic or an authenticated load. */
		if (mode != 2)
			clobber(effects, or_zero(word, 0));
		else if (transfer.is_load)
			clobber(effects, transfer.first);
		if (mode == 3)
			clobber(effects, transfer.base);
		return;
	}
	add_transfer(effects, transfer);
}

static void add_memory_access(struct effects *effects, uint32_t word)
{
	bool is_vector = bit_field(word, 26, 26);

	switch (bit_field(word, 29, 28)) {
	case 0:
		/* Vector structures; or exclusives, ordered accesses and compare-and-swap. */
		if (is_vector && bit_field(word, 23, 23))
			clobber(effects, or_sp(word, 5));
		if (is_vector)
			break;
		clobber(effects, or_zero(word, 0));
		clobber(effects, or_zero(word, 10));
		clobber(effects, or_zero(word, 16));
		if ((word & 0xbfa00000) == 0x08200000)
			clobber(effects, or_zero(word | 1U << 16, 16));
		break;
	case 1:
		/* Literals; or unscaled ordered accesses, tags, and memory copies. */
		if (!is_vector || bit_field(word, 24, 24))
			clobber(effects, or_zero(word, 0));
		if (bit_field(word, 24, 24) && bit_field(word, 11, 10)) {
			clobber(effects, or_sp(word, 5));
			clobber(effects, or_zero(word, 16));
		}
		break;
	case 2:
		add_pair(effects, word);
		break;
	default:
		add_single(effects, word);
		break;
	}
}

/* Conversions to integers and fixed point, and moves from a vector's lane. */
static bool vector_writes_general(uint32_t word)
{
	return (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000 ||
	       (word & 0xbfe0ec00) == 0x0e002c00;
}

bool effects_add(struct effects *effects, uint32_t word)
{
	unsigned group = bit_field(word, 28, 25);

	if ((group & 0xe) == 0xa)
		return add_control(effects, word);
	if ((group & 0xe) == 0x8)
		add_immediate_arithmetic(effects, word);
	else if ((group & 0x7) == 0x5)
		add_register_arithmetic(effects, word);
	else if ((group & 0x5) == 0x4)
		add_memory_access(effects, word);
	else if ((group & 0x7) != 0x7)
		/* SVE and SME. Few of these write a general register, but that errs on the safe
		 * side. */
		clobber(effects, or_sp(word, 0));
	else if (vector_writes_general(word))
		clobber(effects, or_zero(word, 0));
	return false;
}

struct flag_test effects_flag_test(uint32_t word)
{
	bool is_whole = (word & 0x7e000000) == 0x34000000;
	bool is_bit_7 = (word & 0xfef80000) == 0x36380000;

	return (struct flag_test){ is_whole || is_bit_7 ? or_zero(word, 0) : REGISTER_NONE,
				   is_whole, bit_field(word, 24, 24) };
}

void effects_repeat(struct effects *effects, size_t first, size_t count, uint32_t clobbered_after)
{
	for (size_t i = first; i < first + count; i++) {
		effects->clobbered |= effects->list.items[i].clobbered;
		add(effects, effects->list.items[i]);
	}
	effects->clobbered |= clobbered_after;
}

void effects_add_test(struct effects *effects, struct flag_test test, bool taken)
{
	if (test.tested < REGISTER_SP)
		add(effects, (struct effect){ .kind = EFFECT_TEST,
					      .target = REGISTER_NONE,
					      .base = test.tested,
					      .size_bytes = test.is_whole,
					      .operand = taken == test.taken_if_set });
}

/* Of x0 to x30; 0 for any other. */
static uint32_t bit_of(unsigned index)
{
	return index < REGISTER_SP ? 1U << index : 0;
}

static uint32_t written_by(const struct effect *effect)
{
	return effect->kind == EFFECT_STORE ? 0 : bit_of(effect->target);
}

/* Nothing comes of an address, a sum or a test that starts from an unknown register. */
static void prune_unknown(struct effects *effects, size_t first)
{
	uint32_t unknown = 0, clobbered = 0;
	size_t kept = first;

	for (size_t i = first; i < effects->list.count; i++) {
		struct effect effect = effects->list.items[i];
		bool is_logical = effect.kind >= EFFECT_AND && effect.kind <= EFFECT_XOR;

		unknown |= effect.clobbered;
		clobbered |= effect.clobbered;
		if ((unknown & bit_of(effect.base)) && !is_logical &&
		    effect.target != REGISTER_SP) {
			unknown |= written_by(&effect);
			clobbered |= written_by(&effect);
			continue;
		}
		unknown &= ~written_by(&effect);
		effect.clobbered = clobbered;
		clobbered = 0;
		effects->list.items[kept++] = effect;
	}
	effects->list.count = kept;
	effects->clobbered |= clobbered;
}

/* A result that is overwritten unread is not worked out, unless that gives SP or DAIF a name. */
static void prune_unread(struct effects *effects, size_t first)
{
	struct effect *items = effects->list.items;
	uint32_t unread = effects->clobbered, *clobbered_next = &effects->clobbered;
	size_t start = effects->list.count;

	for (size_t i = effects->list.count; i-- > first;) {
		struct effect effect = items[i];

		if ((unread & written_by(&effect)) &&
		    (effect.base < REGISTER_SP || effect.base == REGISTER_ZERO)) {
			*clobbered_next |= effect.clobbered;
		} else {
			unread |= written_by(&effect);
			unread &= ~(bit_of(effect.base) |
				    (effect.kind == EFFECT_STORE ? bit_of(effect.target) : 0));
			items[--start] = effect;
			clobbered_next = &items[start].clobbered;
		}
		unread |= effect.clobbered;
	}
	memmove(items + first, items + start, (effects->list.count - start) * sizeof(*items));
	effects->list.count -= start - first;
}

static bool can_join(const struct effect *effect)
{
	return (effect->kind == EFFECT_LOAD || effect->kind == EFFECT_STORE) &&
	       effect->base == REGISTER_SP && effect->target < REGISTER_SP &&
	       effect->size_bytes == 8;
}

/* Prologues and epilogues are most of all effects. */
static void join_transfers(struct effects *effects, size_t first)
{
	struct effect *items = effects->list.items;
	size_t kept = first;

	for (size_t i = first; i < effects->list.count; i++) {
		struct effect effect = items[i], *last = kept > first ? &items[kept - 1] : NULL;

		if (!can_join(&effect)) {
			items[kept++] = effect;
			continue;
		}
		effect.kind = effect.kind == EFFECT_LOAD ? EFFECT_RESTORE : EFFECT_SAVE;
		if (last && last->kind == effect.kind && !effect.clobbered &&
		    effect.target == last->target + last->size_bytes / 8 &&
		    effect.operand == last->operand + last->size_bytes)
			last->size_bytes += 8;
		else
			items[kept++] = effect;
	}
	effects->list.count = kept;
}

void effects_prune(struct effects *effects, size_t first)
{
	prune_unknown(effects, first);
	prune_unread(effects, first);
	join_transfers(effects, first);
}
