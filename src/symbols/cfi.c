#include "symbols/cfi.h"

#include "symbols/dwarf_file.h"

struct cfi {
	struct code_store *store;
	Dwarf_CFI *eh_frame;
	/* The file and its debug file. Their DWARF is opened only if .eh_frame does not do. */
	const struct elf_file *files[2];
	struct dwarf_file dwarves[2];
	bool has_opened;
};

struct cfi *cfi_create(struct code_store *store, const struct elf_file *file,
		       const struct elf_file *debug_file)
{
	struct cfi *cfi = calloc(1, sizeof(*cfi));

	if (cfi)
		*cfi = (struct cfi){ .store = store,
				     .eh_frame = dwarf_getcfi_elf(file->elf),
				     .files = { file, debug_file } };
	return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	for (size_t i = 0; i < ARRAY_SIZE(cfi->dwarves); i++)
		dwarf_file_deinit(&cfi->dwarves[i]);
	free(cfi);
}

static void read_saving(Dwarf_Frame *frame, int number, struct cfi_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count) != 0 || !count)
		return;
	rule->savings[number] = SAVED_ELSEWHERE;
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst) {
		rule->savings[number] = SAVED_AT_OFFSET;
		rule->places[number] = (int32_t)ops[1].number;
	} else if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < A64_SP) {
		rule->savings[number] = SAVED_IN_REGISTER;
		rule->places[number] = (int32_t)ops[0].number;
	}
}

static bool find_in(Dwarf_CFI *table, uint64_t address, struct cfi_rule *ret)
{
	Dwarf_Frame *frame;
	Dwarf_Op *ops;
	size_t count;
	int column;

	if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
		return false;
	column = dwarf_frame_info(frame, NULL, NULL, NULL);
	*ret = (struct cfi_rule){ .cfa_register = NO_REGISTER,
				  .return_register =
					  column >= 0 && column < A64_SP ? column : A64_LINK };
	if (dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx &&
	    ops->number <= A64_SP) {
		ret->cfa_register = (uint8_t)ops->number;
		ret->cfa_offset = (int32_t)ops->number2;
	}
	for (int number = 0; number < A64_SP; number++)
		read_saving(frame, number, ret);
	free(frame);
	return true;
}

bool cfi_find(struct cfi *cfi, uint64_t address, struct cfi_rule *ret)
{
	GElf_Shdr header;

	if (find_in(cfi->eh_frame, address, ret))
		return true;
	for (size_t i = 0; !cfi->has_opened && i < ARRAY_SIZE(cfi->files); i++)
		if (cfi->files[i]->elf && elf_file_section(cfi->files[i], ".debug_frame", &header))
			dwarf_file_open(cfi->store, cfi->files[i], &cfi->dwarves[i]);
	cfi->has_opened = true;
	return find_in(dwarf_getcfi(cfi->dwarves[0].dwarf), address, ret) ||
	       find_in(dwarf_getcfi(cfi->dwarves[1].dwarf), address, ret);
}
