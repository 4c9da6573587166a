/* The format is that of the Linux Standard Base, "Exception Frames". libdw finds the entries. */
#include "symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>

#include "base/map.h"
#include "base/reader.h"

#define FORM_MASK 0x0f

/* A value in the form that @encoding gives. One of varying length is taken as an overrun. */
static uint64_t read_encoded(struct reader *reader, const struct elf_file *file, unsigned encoding)
{
	switch (encoding & FORM_MASK) {
	case DW_EH_PE_absptr:
		return read_uint(reader, file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
	case DW_EH_PE_udata2:
		return read_u16(reader);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)read_u16(reader);
	case DW_EH_PE_udata4:
		return read_u32(reader);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)read_u32(reader);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_u64(reader);
	default:
		read_bytes(reader, UINT64_MAX);
		return 0;
	}
}

/* How the entries that refer to @cie encode addresses; DW_EH_PE_omit if that is not understood. */
static unsigned encoding_of(const struct elf_file *file, const Dwarf_CIE *cie)
{
	struct reader data = reader_of(cie->augmentation_data, cie->augmentation_data_size);
	const char *letter = cie->augmentation;

	if (*letter && *letter++ != 'z')
		return DW_EH_PE_omit;
	for (; *letter && *letter != 'R'; letter++) {
		if (*letter == 'P')
			read_encoded(&data, file, read_u8(&data));
		else if (*letter == 'L')
			read_u8(&data);
		else if (!strchr("SBG", *letter))
			return DW_EH_PE_omit;
	}
	unsigned encoding = *letter ? read_u8(&data) : DW_EH_PE_absptr;

	return data.overrun ? DW_EH_PE_omit : encoding;
}

/* @place is the address of the entry's first field. False if it cannot be read. */
static bool read_range(const struct elf_file *file, const Dwarf_FDE *fde, unsigned encoding,
		       uint64_t place, uint64_t *start_ret, uint64_t *size_ret)
{
	struct reader fields = reader_of(fde->start, (size_t)(fde->end - fde->start));
	unsigned base = encoding & ~FORM_MASK;

	*start_ret = read_encoded(&fields, file, encoding) + (base == DW_EH_PE_pcrel ? place : 0);
	*size_ret = read_encoded(&fields, file, encoding);
	return !fields.overrun && (base == DW_EH_PE_absptr || base == DW_EH_PE_pcrel);
}

bool eh_frame_load(struct name_table *table, const struct elf_file *file,
		   const struct name_table *symbols, struct arena *arena)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".eh_frame", &header);
	Elf_Data *data =
		section && file->header.e_type != ET_REL ? elf_rawdata(section, NULL) : NULL;
	struct map encodings = { 0 };
	Dwarf_CFI_Entry entry;
	bool ok = true;

	for (Dwarf_Off at = 0, next = 0;
	     ok && data && data->d_buf &&
	     !dwarf_next_cfi(file->header.e_ident, data, true, at, &next, &entry) && next > at;
	     at = next) {
		uint64_t start, size_bytes;

		if (dwarf_cfi_cie_p(&entry)) {
			ok = map_put(&encodings, at, 0, encoding_of(file, &entry.cie));
			continue;
		}
		uint32_t encoding = map_get(&encodings, entry.fde.CIE_pointer, 0);
		uint64_t place =
			header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);

		if (encoding == MAP_NONE ||
		    !read_range(file, &entry.fde, encoding, place, &start, &size_bytes) ||
		    table_find(symbols, start).name)
			continue;
		const char *name = arena_format(arena, "0x%" PRIx64, start);

		ok = name && table_add(table, start, size_bytes, name, NAME_SIZED);
	}
	map_deinit(&encodings);
	return ok && table_finish(table);
}
