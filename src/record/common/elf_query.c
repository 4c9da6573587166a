#include "record/common/elf_query.h"

#include "base/reader.h"

#define LOADER_HOOK "_dl_debug_state"

struct build_id notes_build_id(const void *notes, size_t notes_bytes)
{
	for (struct reader reader = reader_of(notes, notes_bytes); reader.left;) {
		uint64_t name_bytes = read_u32(&reader), size_bytes = read_u32(&reader);
		uint32_t type = read_u32(&reader);
		const uint8_t *name = read_bytes(&reader, (name_bytes + 3) & ~3ULL);
		const uint8_t *id = read_bytes(&reader, (size_bytes + 3) & ~3ULL);

		if (name && id && type == NT_GNU_BUILD_ID && name_bytes == 4 &&
		    !memcmp(name, "GNU", 4))
			return build_id_of(id, size_bytes);
	}
	return (struct build_id){ 0 };
}

const char *elf_file_interpreter(const struct elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_INTERP)
			continue;
		Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
						      segment.p_filesz, ELF_T_BYTE);

		if (data && data->d_size && memchr(data->d_buf, 0, data->d_size))
			return data->d_buf;
	}
	return NULL;
}

const char *elf_file_next_needed(const struct elf_file *file, int *entry)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_getdata(elf_file_section_of_type(file, SHT_DYNAMIC, &header), NULL);
	GElf_Dyn item;

	while (entries && gelf_getdyn(entries, (*entry)++, &item)) {
		if (item.d_tag == DT_NEEDED)
			return elf_strptr(file->elf, header.sh_link, item.d_un.d_val);
	}
	return NULL;
}

static bool code_offset(const struct elf_file *file, uint64_t address, uint64_t *ret)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*ret = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

static bool search_table(const struct elf_file *file, Elf_Data *table, size_t strings,
			 symbol_test *accepts, void *context, elf_functions *found)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		const char *text = elf_strptr(file->elf, strings, symbol.st_name);
		struct elf_function function = {
			.size_bytes = symbol.st_size,
			.is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
		};

		if (text && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) != STT_OBJECT &&
		    accepts(context, text, GELF_ST_TYPE(symbol.st_info)) &&
		    code_offset(file, symbol.st_value, &function.offset) &&
		    !vec_push(found, function))
			return false;
	}
	return true;
}

static int compare_offsets(const void *left, const void *right)
{
	const struct elf_function *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

void elf_functions_sort(elf_functions *functions)
{
	size_t kept = 0;

	vec_sort(functions, compare_offsets);
	vec_for_each(function, functions) {
		if (!kept || functions->items[kept - 1].offset != function->offset)
			functions->items[kept++] = *function;
	}
	functions->count = kept;
}

bool elf_file_select_functions(const struct elf_file *file, symbol_test *accepts, void *context,
			       elf_functions *ret)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    !search_table(file, elf_getdata(section, NULL), header.sh_link, accepts,
				  context, ret))
			return false;
	}
	elf_functions_sort(ret);
	return true;
}

static bool has_name(void *wanted, const char *name, UNUSED unsigned type)
{
	return !strcmp(name, wanted);
}

bool elf_file_find_functions(const struct elf_file *file, const char *name, elf_functions *ret)
{
	return elf_file_select_functions(file, has_name, (void *)name, ret);
}

bool elf_file_find_loader_hook(const struct elf_file *file, uint64_t *ret)
{
	elf_functions hooks = { 0 };
	/* Only a loader, or a static program, asks for no loader. */
	bool fits =
		elf_file_interpreter(file) || elf_file_find_functions(file, LOADER_HOOK, &hooks);

	*ret = hooks.count ? hooks.items[0].offset : 0;
	vec_deinit(&hooks);
	return fits;
}

uint64_t elf_file_version(const struct stat *status)
{
	return hash_pair(status->st_dev, hash_pair((uint64_t)status->st_mtim.tv_sec,
						   (uint64_t)status->st_mtim.tv_nsec));
}
