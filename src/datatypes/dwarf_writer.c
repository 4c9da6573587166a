#include "datatypes/dwarf_writer.h"

#define UNIT_HEADER_BYTES 11
#define SECTION_NAMES "\0.shstrtab\0.debug_info\0.debug_abbrev"

struct attribute {
	uint8_t name, form;
	uint64_t value;
};

static void put(struct dwarf_writer *writer, dwarf_bytes *to, const void *bytes, size_t size_bytes)
{
	writer->out_of_memory |= !vec_append(to, bytes, size_bytes);
}

static void put_number(struct dwarf_writer *writer, dwarf_bytes *to, uint64_t value)
{
	do {
		uint8_t byte = (value & 0x7f) | (value > 0x7f) << 7;

		put(writer, to, &byte, 1);
	} while (value >>= 7);
}

static void put_code(struct dwarf_writer *writer, const struct dwarf_entry *entry,
		     const struct attribute *attributes, size_t count)
{
	uint64_t shape = entry->has_children;

	for (size_t i = 0; i < count; i++)
		shape = shape << 1 | !!attributes[i].value;
	uint32_t code = map_get(&writer->code_of_shape, entry->tag, shape);

	if (code == MAP_NONE) {
		code = ++writer->code_count;
		writer->out_of_memory |= !map_put(&writer->code_of_shape, entry->tag, shape, code);
		put_number(writer, &writer->abbreviations, code);
		put_number(writer, &writer->abbreviations, entry->tag);
		put_number(writer, &writer->abbreviations, entry->has_children);
		for (size_t i = 0; i < count; i++) {
			if (attributes[i].value)
				put(writer, &writer->abbreviations,
				    (uint8_t[]){ attributes[i].name, attributes[i].form }, 2);
		}
		put(writer, &writer->abbreviations, "\0", 2);
	}
	put_number(writer, &writer->info, code);
}

static void put_value(struct dwarf_writer *writer, const struct dwarf_entry *entry,
		      struct attribute attribute)
{
	dwarf_bytes *info = &writer->info;
	struct type_reference reference = { (uint32_t)info->count, entry->type_id };

	if (attribute.form == DW_FORM_string) {
		put(writer, info, entry->name, attribute.value + 1);
	} else if (attribute.form == DW_FORM_ref4) {
		writer->out_of_memory |= !vec_push(&writer->references, reference);
		put(writer, info, &reference.type_id, sizeof(reference.type_id));
	} else if (attribute.form == DW_FORM_addr) {
		put(writer, info, &attribute.value, sizeof(attribute.value));
	} else if (attribute.form == DW_FORM_exprloc) {
		put(writer, info, (uint8_t[]){ 1, DW_OP_reg0 + attribute.value - 1 }, 2);
	} else if (attribute.form == DW_FORM_udata) {
		put_number(writer, info, attribute.value);
	}
}

static void put_entry(struct dwarf_writer *writer, const struct dwarf_entry *entry)
{
	const struct attribute attributes[] = {
		{ DW_AT_language, DW_FORM_udata,
		  entry->tag == DW_TAG_compile_unit ? DW_LANG_C99 : 0 },
		{ DW_AT_name, DW_FORM_string, entry->name ? strlen(entry->name) : 0 },
		{ DW_AT_type, DW_FORM_ref4, entry->type_id },
		{ DW_AT_declaration, DW_FORM_flag_present, entry->is_declaration },
		{ DW_AT_byte_size, DW_FORM_udata, entry->size_bytes },
		{ DW_AT_count, DW_FORM_udata, entry->count },
		{ DW_AT_data_member_location, DW_FORM_udata, entry->offset_bytes },
		{ DW_AT_data_bit_offset, DW_FORM_udata, entry->bit_offset },
		{ DW_AT_bit_size, DW_FORM_udata, entry->bit_count },
		{ DW_AT_low_pc, DW_FORM_addr, entry->start },
		{ DW_AT_high_pc, DW_FORM_udata, entry->length_bytes },
		{ DW_AT_location, DW_FORM_exprloc, entry->in_register },
	};

	if (entry->id)
		writer->out_of_memory |=
			!map_put(&writer->offset_of_id, entry->id, 0, (uint32_t)writer->info.count);
	put_code(writer, entry, attributes, ARRAY_SIZE(attributes));
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		if (attributes[i].value)
			put_value(writer, entry, attributes[i]);
	}
}

void dwarf_write_entry(struct dwarf_writer *writer, struct dwarf_entry entry)
{
	/* The length, which comes later; the version; the abbreviations; an address's size. */
	static const uint8_t header[UNIT_HEADER_BYTES] = { 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8 };

	if (!writer->info.count) {
		put(writer, &writer->info, header, sizeof(header));
		put_entry(writer, &(struct dwarf_entry){ .tag = DW_TAG_compile_unit,
							 .has_children = true });
	}
	put_entry(writer, &entry);
}

void dwarf_end_children(struct dwarf_writer *writer)
{
	put_number(writer, &writer->info, 0);
}

static void link_unit(struct dwarf_writer *writer)
{
	uint32_t length_bytes = (uint32_t)writer->info.count - sizeof(length_bytes);

	memcpy(writer->info.items, &length_bytes, sizeof(length_bytes));
	/* One to a type that is absent points outside the unit, which libdw refuses. */
	vec_for_each(reference, &writer->references) {
		uint32_t offset = map_get(&writer->offset_of_id, reference->type_id, 0);

		memcpy(writer->info.items + reference->at, &offset, sizeof(offset));
	}
}

static bool make_file(const struct dwarf_writer *writer, struct elf_file *ret)
{
	const struct {
		const void *bytes;
		size_t size_bytes;
	} parts[] = { { SECTION_NAMES, sizeof(SECTION_NAMES) },
		      { writer->info.items, writer->info.count },
		      { writer->abbreviations.items, writer->abbreviations.count } };
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[1 + ARRAY_SIZE(parts)];
	} head = { .header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					    ELFDATA2LSB, EV_CURRENT },
			       .e_type = ET_EXEC,
			       .e_machine = EM_AARCH64,
			       .e_version = EV_CURRENT,
			       .e_shoff = sizeof(Elf64_Ehdr),
			       .e_ehsize = sizeof(Elf64_Ehdr),
			       .e_shentsize = sizeof(Elf64_Shdr),
			       .e_shnum = 1 + ARRAY_SIZE(parts),
			       .e_shstrndx = 1 } };
	size_t at = sizeof(head), name_at = 1;
	struct mapped_file copy;
	uint8_t *bytes = file_allocate(
		at + parts[0].size_bytes + parts[1].size_bytes + parts[2].size_bytes, &copy);

	if (!bytes)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		head.sections[i + 1] = (Elf64_Shdr){ .sh_name = (uint32_t)name_at,
						     .sh_type = i ? SHT_PROGBITS : SHT_STRTAB,
						     .sh_offset = at,
						     .sh_size = parts[i].size_bytes };
		memcpy(bytes + at, parts[i].bytes, parts[i].size_bytes);
		at += parts[i].size_bytes;
		name_at += strlen(&SECTION_NAMES[name_at]) + 1;
	}
	memcpy(bytes, &head, sizeof(head));
	if (elf_file_init(ret, copy, 0, copy.size_bytes))
		return true;
	file_unmap(&copy);
	return false;
}

bool dwarf_writer_finish(struct dwarf_writer *writer, struct elf_file *ret)
{
	bool is_empty = !writer->info.count;

	dwarf_end_children(writer);
	put_number(writer, &writer->abbreviations, 0);
	bool ok = !writer->out_of_memory;

	if (ok && !is_empty) {
		link_unit(writer);
		ok = make_file(writer, ret);
	}
	vec_deinit(&writer->info);
	vec_deinit(&writer->abbreviations);
	vec_deinit(&writer->references);
	map_deinit(&writer->code_of_shape);
	map_deinit(&writer->offset_of_id);
	return ok;
}
