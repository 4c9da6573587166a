#include "datatypes/location.h"

#define GENERAL_REGISTERS 32
#define STACK_DEPTH 4

struct term {
	uint64_t offset;
	uint64_t base;
};

static bool indexed_constant(Dwarf_Attribute *attribute, Dwarf_Op *op, uint64_t *ret)
{
	Dwarf_Attribute entry;

	return dwarf_getlocation_attr(attribute, op, &entry) == 0 &&
	       (dwarf_formaddr(&entry, ret) == 0 || dwarf_formudata(&entry, ret) == 0);
}

/* False if @op does not simply push a term. */
static bool term_of(Dwarf_Attribute *attribute, Dwarf_Op *op, struct term *ret)
{
	unsigned atom = op->atom;

	*ret = (struct term){ op->number, BASE_NONE };
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		ret->offset = atom - DW_OP_lit0;
	else if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
		*ret = (struct term){ 0, atom - DW_OP_reg0 };
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		ret->base = atom - DW_OP_breg0;
	else if (atom == DW_OP_bregx && op->number < GENERAL_REGISTERS)
		*ret = (struct term){ op->number2, op->number };
	else if (atom == DW_OP_fbreg)
		ret->base = BASE_FRAME;
	else if (atom == DW_OP_call_frame_cfa)
		*ret = (struct term){ 0, BASE_CFA };
	else if (atom == DW_OP_addrx || atom == DW_OP_constx || atom == DW_OP_GNU_addr_index ||
		 atom == DW_OP_GNU_const_index)
		return indexed_constant(attribute, op, &ret->offset);
	else
		return atom == DW_OP_addr || (atom >= DW_OP_const1u && atom <= DW_OP_consts);
	return true;
}

/* Applies an operator to the stack, which is not empty. */
static bool apply(const Dwarf_Op *op, struct term *stack, size_t *depth, struct dwarf_location *ret)
{
	struct term *top = &stack[*depth - 1];

	switch (op->atom) {
	case DW_OP_plus_uconst:
		top->offset += op->number;
		return true;
	case DW_OP_plus:
	case DW_OP_minus:
		if (*depth < 2 || top->base != BASE_NONE)
			return false;
		top[-1].offset += op->atom == DW_OP_plus ? top->offset : -top->offset;
		--*depth;
		return true;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		top->base = BASE_THREAD;
		return true;
	case DW_OP_stack_value:
		ret->is_value = true;
		return true;
	default:
		return false;
	}
}

static bool evaluate(Dwarf_Attribute *attribute, Dwarf_Op *ops, size_t count,
		     struct dwarf_location *ret)
{
	struct term stack[STACK_DEPTH];
	size_t depth = 0;

	for (Dwarf_Op *op = ops; op < ops + count; op++) {
		ret->is_value |= op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;
		if (depth < STACK_DEPTH && term_of(attribute, op, &stack[depth]))
			depth++;
		else if (!depth || !apply(op, stack, &depth, ret))
			return false;
	}
	if (depth != 1)
		return false;
	ret->base = (uint8_t)stack[0].base;
	ret->offset = stack[0].offset;
	return true;
}

bool location_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *ret)
{
	if (!dwarf_attr(die, name, ret))
		return false;
	/* Go still writes a block in DWARF 4. A short one has the very bytes of an expression. */
	if (ret->form == DW_FORM_block || (ret->form == DW_FORM_block1 && *ret->valp < 0x80))
		ret->form = DW_FORM_exprloc;
	return true;
}

bool location_next(struct location_reader *reader, struct dwarf_location *ret)
{
	while (reader->count) {
		Dwarf_Op *ops = reader->ops;
		size_t length = 0, taken;

		for (; length < reader->count && ops[length].atom != DW_OP_piece; length++)
			if (ops[length].atom == DW_OP_bit_piece)
				return false;
		*ret = (struct dwarf_location){
			.piece_offset_bytes = reader->piece_offset_bytes,
			.piece_bytes = length < reader->count ? ops[length].number : 0,
		};
		taken = MIN(length + 1, reader->count);
		reader->piece_offset_bytes += ret->piece_bytes;
		reader->ops += taken;
		reader->count -= taken;
		if (evaluate(reader->attribute, ops, length, ret))
			return true;
	}
	return false;
}
