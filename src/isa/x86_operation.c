#include <capstone.h>

#include "isa/operation.h"

struct x86_decoder {
	csh handle;
	cs_insn *insn;
	/* By Capstone's number, for a general register or any part of one. */
	uint8_t numbers[X86_REG_ENDING];
};

#define LETTERED(x)                                                                              \
	{                                                                                        \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H \
	}
#define POINTING(x)                                                     \
	{                                                               \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L \
	}
#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}

static const x86_reg parts[16][5] = {
	LETTERED(A),  LETTERED(D),  LETTERED(C),  LETTERED(B),	POINTING(SI), POINTING(DI),
	POINTING(BP), POINTING(SP), NUMBERED(8),  NUMBERED(9),	NUMBERED(10), NUMBERED(11),
	NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};

bool x86_decoder_create(struct x86_decoder **ret)
{
	struct x86_decoder *decoder = calloc(1, sizeof(*decoder));

	*ret = NULL;
	if (!decoder)
		return false;
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) != CS_ERR_OK) {
		free(decoder);
		return !cs_support(CS_ARCH_X86);
	}
	cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->insn = cs_malloc(decoder->handle);
	if (!decoder->insn) {
		x86_decoder_destroy(decoder);
		return false;
	}
	memset(decoder->numbers, NO_REGISTER, sizeof(decoder->numbers));
	for (size_t number = 0; number < ARRAY_SIZE(parts); number++)
		for (size_t i = 0; i < ARRAY_SIZE(parts[0]) && parts[number][i]; i++)
			decoder->numbers[parts[number][i]] = (uint8_t)number;
	*ret = decoder;
	return true;
}

void x86_decoder_destroy(struct x86_decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->insn)
		cs_free(decoder->insn, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

/* @prefixes ends with NULL. */
static bool name_starts(const struct x86_decoder *decoder, const char *const *prefixes)
{
	const char *name = cs_insn_name(decoder->handle, decoder->insn->id);

	for (; name && *prefixes; prefixes++)
		if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

/* What happens to the first operand. Capstone's own flags call many vector stores reads. */
static unsigned first_operand_use(const struct x86_decoder *decoder)
{
	static const char *const writers[] = {
		"mov",	  "vmov",      "set",	    "pop",	  "fst",      "fist",	   "fnst",
		"fbstp",  "stos",      "pextr",	    "vpextr",	  "extract",  "vextract",  "kmov",
		"vpmov",  "vcvtps2ph", "vmaskmov",  "vpmaskmov",  "stmxcsr",  "vstmxcsr",  "xsave",
		"fxsave", "fnsave",    "vcompress", "vpcompress", "vscatter", "vpscatter", NULL,
	};
	static const char *const readers[] = { "cmp",	   "test",   "push", "call", "jmp",
					       "mul",	   "div",    "idiv", "f",    "ldmxcsr",
					       "vldmxcsr", "xrstor", NULL };

	switch (decoder->insn->id) {
	case X86_INS_CMPXCHG:
	case X86_INS_CMPXCHG8B:
	case X86_INS_CMPXCHG16B:
	case X86_INS_MULX:
		return MEMORY_READ | MEMORY_WRITE;
	case X86_INS_BT:
		return MEMORY_READ;
	case X86_INS_IMUL:
		return decoder->insn->detail->x86.op_count == 1 ? MEMORY_READ : MEMORY_WRITE;
	default:
		if (name_starts(decoder, writers))
			return MEMORY_WRITE;
		return name_starts(decoder, readers) ? MEMORY_READ : MEMORY_READ | MEMORY_WRITE;
	}
}

static struct sum address_in(const struct x86_decoder *decoder, const x86_op_mem *operand)
{
	struct sum sum = {
		.base = decoder->numbers[operand->base],
		.index = decoder->numbers[operand->index],
		.scale = operand->scale,
		.constant = (uint64_t)operand->disp,
		.is_address = operand->base == X86_REG_RIP,
		.is_thread_relative =
			operand->segment == X86_REG_FS || operand->segment == X86_REG_GS,
	};

	if (sum.is_address)
		sum.constant += decoder->insn->address + decoder->insn->size;
	return sum;
}

static bool is_string_instruction(const cs_x86 *x86)
{
	return x86->opcode[0] >= 0xa4 && x86->opcode[0] <= 0xaf && (x86->opcode[0] & 0xfe) != 0xa8;
}

static void find_memory(const struct x86_decoder *decoder, struct memory_use *memory)
{
	static const char *const idle[] = { "lea", "nop", "prefetch", "clflush", "clwb", NULL };
	const cs_x86 *x86 = &decoder->insn->detail->x86;

	for (unsigned i = 0; i < x86->op_count; i++) {
		const cs_x86_op *operand = &x86->operands[i];

		if (operand->type != X86_OP_MEM || name_starts(decoder, idle))
			continue;
		memory->address = address_in(decoder, &operand->mem);
		memory->size_bytes = operand->size;
		memory->count = 1;
		memory->flags |= i ? MEMORY_READ : first_operand_use(decoder);
		if (decoder->insn->id == X86_INS_XCHG)
			memory->flags |= MEMORY_WRITE;
		if (is_string_instruction(x86) || !operand->size ||
		    (operand->mem.index && memory->address.index == NO_REGISTER))
			memory->flags |= MEMORY_VAGUE;
		if (memory->flags == MEMORY_READ && operand->size == 8)
			memory->registers[0] = REGISTER_LOADED;
	}
}

static void clobber(const struct x86_decoder *decoder, unsigned name, struct operation *operation)
{
	if (name < X86_REG_ENDING && decoder->numbers[name] != NO_REGISTER)
		operation->clobbers |= 1U << decoder->numbers[name];
}

static void find_clobbers(const struct x86_decoder *decoder, struct operation *operation)
{
	const cs_detail *detail = decoder->insn->detail;
	unsigned id = decoder->insn->id;
	bool writes_both = id == X86_INS_XCHG || id == X86_INS_XADD || id == X86_INS_MULX;

	for (unsigned i = 0; i < detail->regs_write_count; i++)
		clobber(decoder, detail->regs_write[i], operation);
	for (unsigned i = 0; i < detail->x86.op_count && i < 2; i++)
		if (detail->x86.operands[i].type == X86_OP_REG &&
		    (i ? writes_both : first_operand_use(decoder) & MEMORY_WRITE))
			clobber(decoder, detail->x86.operands[i].reg, operation);
	if (id == X86_INS_CMPXCHG || id == X86_INS_SYSCALL)
		clobber(decoder, X86_REG_RAX, operation);
}

/* The register that holds an operand of 32 or 64 bits, or NO_REGISTER. */
static uint8_t register_of(const struct x86_decoder *decoder, const cs_x86_op *operand)
{
	if (operand->type == X86_OP_MEM && operand->size == 8)
		return REGISTER_LOADED;
	return operand->type == X86_OP_REG && operand->size >= 4 ? decoder->numbers[operand->reg] :
								   NO_REGISTER;
}

static void use_stack(struct operation *operation, unsigned flags, unsigned base, int offset_bytes)
{
	operation->memory = (struct memory_use){
		.address = sum_of(base, (uint64_t)(int64_t)offset_bytes),
		.size_bytes = 8,
		.count = 1,
		.flags = (uint8_t)(flags | MEMORY_LINKAGE),
		.registers = { NO_REGISTER, NO_REGISTER },
	};
}

static void find_stack_effect(const struct x86_decoder *decoder, struct operation *operation)
{
	switch (decoder->insn->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		if (!operation->memory.count)
			use_stack(operation, MEMORY_WRITE, X86_RSP, -8);
		operation_set(operation, EFFECT_SUM, X86_RSP, sum_of(X86_RSP, -8ULL));
		break;
	case X86_INS_POP:
	case X86_INS_POPFQ:
	case X86_INS_RET:
		if (!operation->memory.count)
			use_stack(operation, MEMORY_READ, X86_RSP, 0);
		operation_set(operation, EFFECT_SUM, X86_RSP, sum_of(X86_RSP, 8));
		break;
	case X86_INS_LEAVE:
		use_stack(operation, MEMORY_READ, X86_RBP, 0);
		operation_set(operation, EFFECT_SUM, X86_RSP, sum_of(X86_RBP, 8));
		break;
	case X86_INS_CALL:
		if (!operation->memory.count)
			use_stack(operation, MEMORY_WRITE, X86_RSP, -8);
		operation->clobbers = 0;
		break;
	default:
		break;
	}
}

static struct sum scaled(unsigned base, unsigned index, int64_t scale)
{
	return (struct sum){ .base = (uint8_t)base, .index = (uint8_t)index, .scale = scale };
}

static void with_immediate(const struct x86_decoder *decoder, unsigned to, uint64_t value,
			   struct operation *operation)
{
	const cs_x86 *x86 = &decoder->insn->detail->x86;
	unsigned from = register_of(decoder, &x86->operands[x86->op_count - 2]);

	switch (decoder->insn->id) {
	case X86_INS_MOV:
	case X86_INS_MOVABS:
		operation_set(operation, EFFECT_SUM, to, sum_of(NO_REGISTER, value));
		break;
	case X86_INS_ADD:
		operation_set(operation, EFFECT_SUM, to, sum_of(to, value));
		break;
	case X86_INS_SUB:
		operation_set(operation, EFFECT_SUM, to, sum_of(to, -value));
		break;
	case X86_INS_AND:
		operation_set(operation, EFFECT_MULTIPLE, to, multiple_for_mask(value));
		break;
	case X86_INS_SHL:
		if (value <= 30)
			operation_set(operation, EFFECT_SUM, to,
				      scaled(NO_REGISTER, to, 1LL << value));
		break;
	case X86_INS_IMUL:
		if (from != NO_REGISTER)
			operation_set(operation, EFFECT_SUM, to,
				      scaled(NO_REGISTER, from, (int32_t)value));
		break;
	default:
		break;
	}
}

static void with_register(const struct x86_decoder *decoder, unsigned to, unsigned from,
			  struct operation *operation)
{
	switch (decoder->insn->id) {
	case X86_INS_MOVSXD:
		operation->is_narrow = true;
		/* fallthrough */
	case X86_INS_MOV:
		operation_set(operation, EFFECT_SUM, to, sum_of(from, 0));
		break;
	case X86_INS_ADD:
		operation_set(operation, EFFECT_SUM, to, scaled(to, from, 1));
		break;
	case X86_INS_SUB:
		operation_set(operation, EFFECT_SUM, to, scaled(to, from, -1));
		break;
	case X86_INS_XOR:
		if (to == from)
			operation_set(operation, EFFECT_SUM, to, sum_of(NO_REGISTER, 0));
		break;
	case X86_INS_IMUL:
		operation->factor = (uint8_t)from;
		operation_set(operation, EFFECT_PRODUCT, to, scaled(NO_REGISTER, to, 1));
		break;
	default:
		if (name_starts(decoder, (const char *const[]){ "cmov", NULL }))
			operation_set(operation, EFFECT_CHOICE, to, scaled(to, from, 1));
	}
}

static void find_effect(const struct x86_decoder *decoder, struct operation *operation)
{
	const cs_x86 *x86 = &decoder->insn->detail->x86;
	const cs_x86_op *first = x86->operands, *last = first + MAX(x86->op_count, 1) - 1;
	unsigned id = decoder->insn->id;
	unsigned to = x86->op_count ? register_of(decoder, first) : NO_REGISTER;

	if (to == REGISTER_LOADED && id == X86_INS_MOV)
		operation->memory.registers[0] = register_of(decoder, last);
	if (to >= REGISTER_LOADED)
		return;
	operation->is_narrow = first->size == 4;
	if (id == X86_INS_LEA)
		operation_set(operation, EFFECT_SUM, to, address_in(decoder, &last->mem));
	else if (id == X86_INS_INC || id == X86_INS_DEC)
		operation_set(operation, EFFECT_SUM, to, sum_of(to, id == X86_INS_INC ? 1 : -1ULL));
	else if (last->type == X86_OP_IMM)
		with_immediate(decoder, to, (uint64_t)last->imm, operation);
	else if (x86->op_count == 2 && register_of(decoder, last) != NO_REGISTER)
		with_register(decoder, to, register_of(decoder, last), operation);
}

static void find_control(const struct x86_decoder *decoder, struct operation *operation)
{
	const cs_insn *insn = decoder->insn;
	const cs_x86_op *operand = insn->detail->x86.operands;

	if (insn->id == X86_INS_NOP) {
		operation->control = CONTROL_NOP;
	} else if (insn->id == X86_INS_RET || insn->id == X86_INS_UD2 || insn->id == X86_INS_INT3) {
		operation->control = CONTROL_STOP;
	} else if (insn->id == X86_INS_CALL || insn->id == X86_INS_JMP) {
		operation->control = insn->id == X86_INS_CALL ? CONTROL_CALL : CONTROL_JUMP;
		operation->target_register = register_of(decoder, operand);
	} else if (cs_insn_group(decoder->handle, insn, CS_GRP_BRANCH_RELATIVE)) {
		operation->control = CONTROL_BRANCH;
	}
	if (insn->detail->x86.op_count && operand->type == X86_OP_IMM)
		operation->target = (uint64_t)operand->imm;
}

bool x86_operation(struct x86_decoder *decoder, const uint8_t *bytes, size_t size_bytes,
		   uint64_t address, struct operation *ret)
{
	if (!decoder ||
	    !cs_disasm_iter(decoder->handle, &bytes, &size_bytes, &address, decoder->insn))
		return false;
	*ret = operation_of_size(decoder->insn->size);
	find_memory(decoder, &ret->memory);
	find_clobbers(decoder, ret);
	find_effect(decoder, ret);
	find_stack_effect(decoder, ret);
	find_control(decoder, ret);
	return true;
}
