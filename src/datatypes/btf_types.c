#include "datatypes/btf_types.h"

#include <linux/btf.h>

#include "datatypes/dwarf_writer.h"
#include "os/btf.h"
#include "symbols/listing.h"
#include "symbols/symtab.h"

/* The magic number, the version, no flags and the header's size. */
#define HEADER_START "\x9f\xeb\x01\0\x18\0\0"
#define A64_ARGUMENT_REGISTERS 8

struct blob {
	const uint8_t *bytes;
	size_t size_bytes;
};

struct translation {
	struct image *image;
	/* A module's types and strings are numbered on from the kernel's. */
	struct btf kernel, module;
	/* Functions by the hash of their names. One that shares its name has no size. */
	VEC(struct symbol) functions;
	struct map function_of_name;
	struct dwarf_writer writer;
};

static struct blob section_of(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	const uint8_t *bytes =
		elf_file_section(file, name, &header) ? elf_file_contents(file, &header) : NULL;

	return (struct blob){ bytes, bytes ? header.sh_size : 0 };
}

/* An Image may also hold the BTF of built-in BPF programs, which is far smaller. */
static struct blob largest_in(struct mapped_file image)
{
	const uint8_t *end = image.bytes + image.size_bytes;
	struct btf_header header;
	struct blob best = { 0 };

	for (const uint8_t *at = image.bytes;
	     at && (at = memmem(at, end - at, HEADER_START, sizeof(HEADER_START))) &&
	     (size_t)(end - at) >= sizeof(header);
	     at++) {
		memcpy(&header, at, sizeof(header));
		size_t size_bytes = sizeof(header) + header.str_off + header.str_len;

		if (header.str_off == header.type_len && size_bytes <= (size_t)(end - at) &&
		    size_bytes > best.size_bytes)
			best = (struct blob){ at, size_bytes };
	}
	return best;
}

static struct blob kernel_btf(struct code *kernel)
{
	const struct code_file *file = kernel && kernel->file ? code_load(kernel) : NULL;

	if (!file)
		return (struct blob){ 0 };
	return file->elf.elf ? section_of(&file->elf, ".BTF") : largest_in(file->raw);
}

bool btf_is_in_raw_image(struct code *code)
{
	return code->kind == MAP_KIND_KERNEL && !code_load(code)->elf.elf && kernel_btf(code).bytes;
}

static const char *text_at(const struct translation *from, uint32_t offset)
{
	if (offset < from->kernel.strings_bytes)
		return from->kernel.strings + offset;
	offset -= from->kernel.strings_bytes;
	return offset < from->module.strings_bytes ? from->module.strings + offset : "";
}

/* Returns what follows the type's common part; void and unknown ids give NULL, and zeros. */
static const uint8_t *read_type(const struct translation *from, uint32_t id, struct btf_type *ret)
{
	size_t index = id - 1, kernel_count = from->kernel.types.count;
	const uint8_t *bytes = NULL;

	if (index < kernel_count)
		bytes = from->kernel.types.items[index];
	else if (index - kernel_count < from->module.types.count)
		bytes = from->module.types.items[index - kernel_count];
	*ret = (struct btf_type){ 0 };
	if (bytes)
		memcpy(ret, bytes, sizeof(*ret));
	return bytes ? bytes + sizeof(*ret) : NULL;
}

static bool is_qualifier(unsigned kind)
{
	return kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE || kind == BTF_KIND_RESTRICT ||
	       kind == BTF_KIND_TYPE_TAG;
}

static bool takes_one_register(const struct translation *from, uint32_t id)
{
	struct btf_type type;

	for (unsigned i = 0; i < TYPE_MAX_DEPTH && read_type(from, id, &type); i++) {
		unsigned kind = BTF_INFO_KIND(type.info);

		if (kind == BTF_KIND_INT || kind == BTF_KIND_ENUM || kind == BTF_KIND_ENUM64)
			return type.size <= sizeof(uint64_t);
		if (kind != BTF_KIND_TYPEDEF && !is_qualifier(kind))
			return kind == BTF_KIND_PTR;
		id = type.type;
	}
	return false;
}

static void list_functions(struct translation *from)
{
	struct pool *pool = &from->image->shop->pool;

	vec_for_each(extent, &from->image->text) {
		uint64_t end = extent->address + (extent->end - extent->start);

		for (uint64_t at = extent->address; at < end && !pool->is_exhausted;) {
			struct symbol symbol = image_function_symbol(from->image, at);
			uint64_t hash = hash_text(symbol.name);
			uint32_t known = map_get(&from->function_of_name, hash, 0);

			if (symbol.name && known != MAP_NONE)
				from->functions.items[known].end =
					from->functions.items[known].start;
			else if (symbol.name && pool_push(pool, &from->functions, symbol))
				pool_check(pool, map_put(&from->function_of_name, hash, 0,
							 (uint32_t)from->functions.count - 1));
			at = symbol.end > at ? symbol.end : end;
		}
	}
}

/* BTF may describe either of two functions of one name, and a recording lists only one that ran. */
static void drop_namesakes(struct translation *from)
{
	struct image *image = from->image;
	struct pool *pool = &image->shop->pool;
	struct name_table all = { 0 };
	struct arena arena = { 0 };
	struct map seen = { 0 };
	uint64_t slide;
	struct sl_error *error = image->is_raw ? listing_load_kallsyms(image->code->file->store,
								       &all, &arena, &slide) :
						 NULL;

	pool_check(pool,
		   error != error_no_memory() &&
			   (image->is_raw || symtab_load(&all, image->file, SHT_SYMTAB, false)));
	sl_error_destroy(error);
	vec_for_each(entry, &all.entries) {
		uint64_t hash = hash_text(entry->name);
		uint32_t index = map_get(&from->function_of_name, hash, 0);

		if (index != MAP_NONE && map_get(&seen, hash, 0) != MAP_NONE)
			from->functions.items[index].end = from->functions.items[index].start;
		else if (index != MAP_NONE)
			pool_check(pool, map_put(&seen, hash, 0, 0));
	}
	map_deinit(&seen);
	table_deinit(&all);
	arena_deinit(&arena);
}

/* With @in_registers, they end at the first whose place the calling convention makes harder. */
static void write_parameters(struct translation *from, struct btf_type prototype,
			     const uint8_t *tail, bool in_registers)
{
	for (unsigned i = 0; i < BTF_INFO_VLEN(prototype.info); i++) {
		struct btf_param parameter;

		memcpy(&parameter, tail + i * sizeof(parameter), sizeof(parameter));
		if (in_registers && (!from->image->is_a64 || i == A64_ARGUMENT_REGISTERS ||
				     !takes_one_register(from, parameter.type)))
			break;
		dwarf_write_entry(&from->writer,
				  (struct dwarf_entry){ .tag = DW_TAG_formal_parameter,
							.name = text_at(from, parameter.name_off),
							.type_id = parameter.type,
							.in_register = in_registers ? i + 1 : 0 });
	}
	dwarf_end_children(&from->writer);
}

/* A clone such as f.isra.0 may take other arguments, and is left out by its name. */
static void write_function(struct translation *from, const char *name, uint32_t prototype_id)
{
	uint32_t index = map_get(&from->function_of_name, hash_text(name), 0);
	struct btf_type prototype;
	const uint8_t *tail = read_type(from, prototype_id, &prototype);

	if (index == MAP_NONE || BTF_INFO_KIND(prototype.info) != BTF_KIND_FUNC_PROTO)
		return;
	struct symbol symbol = from->functions.items[index];
	struct dwarf_entry entry = { .tag = DW_TAG_subprogram,
				     .has_children = true,
				     .name = name,
				     .type_id = prototype.type,
				     .start = symbol.start,
				     .length_bytes = symbol.end - symbol.start };

	if (!entry.length_bytes)
		return;
	dwarf_write_entry(&from->writer, entry);
	/* Where the arguments are is known only at the first instruction. */
	dwarf_write_entry(&from->writer, (struct dwarf_entry){ .tag = DW_TAG_lexical_block,
							       .has_children = true,
							       .start = symbol.start,
							       .length_bytes = 1 });
	write_parameters(from, prototype, tail, true);
	dwarf_end_children(&from->writer);
}

static void write_members(struct translation *from, struct btf_type type, const uint8_t *tail)
{
	for (unsigned i = 0; i < BTF_INFO_VLEN(type.info); i++) {
		struct btf_member member;

		memcpy(&member, tail + i * sizeof(member), sizeof(member));
		bool is_packed = BTF_INFO_KFLAG(type.info);
		uint32_t first_bit =
			is_packed ? BTF_MEMBER_BIT_OFFSET(member.offset) : member.offset;
		uint32_t bit_count = is_packed ? BTF_MEMBER_BITFIELD_SIZE(member.offset) : 0;

		dwarf_write_entry(
			&from->writer,
			(struct dwarf_entry){ .tag = DW_TAG_member,
					      .name = text_at(from, member.name_off),
					      .type_id = member.type,
					      .offset_bytes = bit_count ? 0 : first_bit / 8,
					      .bit_offset = bit_count ? first_bit : 0,
					      .bit_count = bit_count });
	}
	dwarf_end_children(&from->writer);
}

static void write_array(struct translation *from, uint32_t id, const uint8_t *tail)
{
	struct btf_array array;

	memcpy(&array, tail, sizeof(array));
	dwarf_write_entry(&from->writer, (struct dwarf_entry){ .tag = DW_TAG_array_type,
							       .has_children = true,
							       .id = id,
							       .type_id = array.type });
	dwarf_write_entry(&from->writer, (struct dwarf_entry){ .tag = DW_TAG_subrange_type,
							       .count = array.nelems });
	dwarf_end_children(&from->writer);
}

static void write_type(struct translation *from, uint32_t id, bool is_own)
{
	/* Of the kinds that have a size, and then of those that have a type. */
	static const uint16_t sized[32] = {
		[BTF_KIND_INT] = DW_TAG_base_type,
		[BTF_KIND_FLOAT] = DW_TAG_base_type,
		[BTF_KIND_ENUM] = DW_TAG_enumeration_type,
		[BTF_KIND_ENUM64] = DW_TAG_enumeration_type,
		[BTF_KIND_STRUCT] = DW_TAG_structure_type,
		[BTF_KIND_UNION] = DW_TAG_union_type,
	};
	static const uint16_t typed[32] = {
		[BTF_KIND_PTR] = DW_TAG_pointer_type,
		[BTF_KIND_TYPEDEF] = DW_TAG_typedef,
		[BTF_KIND_FUNC_PROTO] = DW_TAG_subroutine_type,
		[BTF_KIND_VAR] = DW_TAG_variable,
	};
	struct btf_type type;
	const uint8_t *tail = read_type(from, id, &type);
	unsigned kind = BTF_INFO_KIND(type.info);
	bool has_members = kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION;
	struct dwarf_entry entry = { .tag = sized[kind] | typed[kind],
				     .has_children = has_members || kind == BTF_KIND_FUNC_PROTO,
				     .name = text_at(from, type.name_off),
				     .id = id,
				     .type_id = typed[kind] ? type.type : 0,
				     .size_bytes = sized[kind] ? type.size : 0 };

	if (is_qualifier(kind)) {
		entry = (struct dwarf_entry){ DW_TAG_const_type, .id = id, .type_id = type.type };
	} else if (kind == BTF_KIND_FWD) {
		entry.tag = BTF_INFO_KFLAG(type.info) ? DW_TAG_union_type : DW_TAG_structure_type;
		entry.is_declaration = true;
	}
	if (entry.tag && (is_own || kind != BTF_KIND_VAR))
		dwarf_write_entry(&from->writer, entry);
	if (has_members)
		write_members(from, type, tail);
	else if (kind == BTF_KIND_FUNC_PROTO)
		write_parameters(from, type, tail, false);
	else if (kind == BTF_KIND_ARRAY)
		write_array(from, id, tail);
	else if (kind == BTF_KIND_FUNC && is_own)
		write_function(from, entry.name, type.type);
}

/* Of the kernel's types, a module needs those that its own lead to. Each may refer to more. */
static void write_types_referred_to(struct translation *from)
{
	size_t kernel_count = from->kernel.types.count;
	bool *is_written = calloc(kernel_count + 1, sizeof(*is_written));

	pool_check(&from->image->shop->pool, is_written);
	for (size_t i = 0; is_written && i < from->writer.references.count; i++) {
		uint32_t id = from->writer.references.items[i].type_id;

		if (id > kernel_count || is_written[id])
			continue;
		is_written[id] = true;
		write_type(from, id, false);
	}
	free(is_written);
}

void btf_describe(struct image *image, struct elf_file *ret)
{
	struct translation from = { .image = image };
	struct pool *pool = &image->shop->pool;
	struct blob kernel = { 0 }, module = { 0 };

	if (image->is_module) {
		module = section_of(image->file, ".BTF");
		/* A module that was built outside the kernel's tree may bring its own base. */
		kernel = section_of(image->file, ".BTF.base");
		if (!module.bytes)
			return;
	}
	if (!kernel.bytes)
		kernel = kernel_btf(image->code->file->store->kernel);
	if (pool_check(pool, btf_init(&from.kernel, kernel.bytes, kernel.size_bytes) &&
				     btf_init(&from.module, module.bytes, module.size_bytes)) &&
	    from.kernel.types.count) {
		size_t kernel_count = from.kernel.types.count;

		list_functions(&from);
		drop_namesakes(&from);
		for (uint32_t id = image->is_module ? kernel_count + 1 : 1;
		     id <= kernel_count + from.module.types.count; id++)
			write_type(&from, id, true);
		if (image->is_module)
			write_types_referred_to(&from);
		pool_check(pool, dwarf_writer_finish(&from.writer, ret));
	}
	btf_deinit(&from.kernel);
	btf_deinit(&from.module);
	vec_deinit(&from.functions);
	map_deinit(&from.function_of_name);
}
