#include "code/module.h"

#include "code/exports.h"
#include "os/module_name.h"

/* The address of a section whose place is not known. */
#define UNPLACED (1ULL << 48)
/* No kernel's PLT entry is larger, or its PLT more strictly aligned. */
#define PLT_ENTRY_MAX_BYTES 20
#define PLT_ALIGN_MAX_BYTES 256
#define TRAMPOLINE_MAX_ENTRIES 2
/* Since Linux 5.0 the PLT is aligned to a cache line, and an entry is ADRP, ADD and BR. */
#define PLT_SINCE_LINUX 5
#define PLT_ALIGN_BYTES 64
#define PLT_ENTRY_WORDS 3
/* How far a branch with 26 bits reaches, either way. */
#define BRANCH_REACH_BYTES (1ULL << 27)

typedef VEC(uint64_t) offset_list;

/* The loader resizes these, and makes them executable whatever the file says. */
#define PLT_NAME ".plt"
#define TRAMPOLINE_NAME ".text.ftrace_trampoline"

/* The least and the most that the next free offset can be. */
struct layout {
	uint64_t least, most;
	bool ends_with_plt;
};

struct linker {
	struct code *code;
	struct code_store *store;
	const struct elf_file *file;
	uint64_t base;
	/* Of the kernel that it was built for. The version is 0 if the file does not say. */
	long linux_version;
	bool can_unload;
	/* The modules that it depends on. */
	VEC(const struct code *) providers;
	Elf_Data *symbols;
	size_t names_section;
	/* From the module's start, or UNPLACED. */
	uint64_t plt_offset;
	VEC(uint32_t) plt;
	uint64_t last_plt_target;
	/* How many entries the loader makes room for; and whether ftrace's come straight after. */
	size_t plt_room;
	bool has_trampoline;
	/* The most that its code can take, with all that the loader adds. */
	uint64_t most_bytes;
	/* The offsets of branches that lead to an unknown place. */
	offset_list unresolved;
};

/* The value of one of the strings KEY=VALUE that describe a module, or NULL. */
static const char *modinfo(const struct elf_file *file, const char *key)
{
	GElf_Shdr header;
	const char *all = elf_file_section(file, ".modinfo", &header) ?
				  (const char *)elf_file_contents(file, &header) :
				  NULL;

	if (!all || !header.sh_size || all[header.sh_size - 1])
		return NULL;
	for (const char *at = all; at < all + header.sh_size; at += strlen(at) + 1) {
		if (!strncmp(at, key, strlen(key)) && at[strlen(key)] == '=')
			return at + strlen(key) + 1;
	}
	return NULL;
}

/* Reads the text "6.1.0-9-arm64 SMP mod_unload ...". */
static void read_version(struct linker *linker)
{
	const char *text = modinfo(linker->file, "vermagic");

	if (!text)
		return;
	linker->linux_version = strtol(text, NULL, 10);
	linker->can_unload = strstr(text, " mod_unload ");
}

/* Of several loads, the last before this module's own; or else the first. */
static struct code *find_module(const struct linker *linker, const char *name, size_t length)
{
	struct code *found = NULL;

	vec_for_each(code, &linker->store->codes) {
		if ((*code)->kind == MAP_KIND_MODULE &&
		    module_names_equal(module_name_of((*code)->name),
				       (struct text){ name, length }) &&
		    (!found || (*code)->index < linker->code->index))
			found = *code;
	}
	return found;
}

/* False when memory runs out. */
static bool load_providers(struct linker *linker)
{
	const char *list = modinfo(linker->file, "depends");
	bool ok = true;

	linker->code->file->is_linking = true;
	for (size_t length; ok && list && *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		struct code *provider = find_module(linker, list, length);

		if (provider && !provider->file->is_linking &&
		    code_load_locked(provider)->linked.count)
			ok = vec_push(&linker->providers, provider);
	}
	linker->code->file->is_linking = false;
	return ok;
}

/* In a module whose sections have been placed. Leaves @ret alone if it has none of that name. */
static bool find_function(const struct elf_file *file, struct text wanted, bool only_global,
			  uint64_t *ret)
{
	GElf_Shdr header = { 0 }, section;
	Elf_Data *symbols = elf_getdata(elf_file_section_of_type(file, SHT_SYMTAB, &header), NULL);
	GElf_Sym symbol;

	for (int i = only_global ? (int)header.sh_info : 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC ?
					   elf_strptr(file->elf, header.sh_link, symbol.st_name) :
					   NULL;

		if (name && text_equals(wanted, name) &&
		    gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section) &&
		    section.sh_addr != UNPLACED) {
			*ret = section.sh_addr + symbol.st_value;
			return true;
		}
	}
	return false;
}

static uint64_t imported_address(const struct linker *linker, const char *name)
{
	uint64_t address = exports_find(linker->store, name);

	for (size_t i = 0; !address && i < linker->providers.count; i++)
		find_function(&linker->providers.items[i]->file->elf,
			      (struct text){ name, strlen(name) }, true, &address);
	return address;
}

static uint64_t aligned(uint64_t value, uint64_t alignment)
{
	return alignment ? (value + alignment - 1) / alignment * alignment : value;
}

static bool is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & SHF_EXECINSTR) && (header->sh_flags & SHF_ALLOC);
}

/* The relocations in @section if they are for code, whose header goes to @target_ret. */
static Elf_Data *code_relocations(const struct elf_file *file, Elf_Scn *section,
				  GElf_Shdr *target_ret)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
	    !gelf_getshdr(elf_getscn(file->elf, header.sh_info), target_ret) ||
	    !is_code(target_ret))
		return NULL;
	return elf_getdata(section, NULL);
}

/* The loader makes at most one PLT entry for each relocation, and one more. */
static uint64_t plt_max_bytes(const struct elf_file *file)
{
	uint64_t entries = 1;
	GElf_Shdr target;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		const Elf_Data *relocations = code_relocations(file, at, &target);

		entries += relocations ? relocations->d_size / sizeof(Elf64_Rela) : 0;
	}
	return entries * PLT_ENTRY_MAX_BYTES;
}

/* Sections follow each other in the file's order, but some have a size that only the loader knows.
 */
static uint64_t place_section(struct linker *linker, struct layout *layout, const char *name,
			      const GElf_Shdr *header, uint64_t plt_bytes)
{
	bool is_plt = strcmp(name, PLT_NAME) == 0;
	uint64_t address = aligned(layout->least, header->sh_addralign);
	uint64_t latest = aligned(layout->most, header->sh_addralign);

	if (is_plt && linker->linux_version >= PLT_SINCE_LINUX && layout->least == layout->most)
		linker->plt_offset = aligned(layout->least, PLT_ALIGN_BYTES);
	if (strcmp(name, TRAMPOLINE_NAME) == 0)
		linker->has_trampoline = layout->ends_with_plt && linker->plt_offset != UNPLACED;
	if (is_plt || strcmp(name, TRAMPOLINE_NAME) == 0) {
		layout->ends_with_plt = is_plt;
		layout->least += is_plt;
		layout->most = aligned(layout->most, PLT_ALIGN_MAX_BYTES) +
			       (is_plt ? plt_bytes :
					 (uint64_t)TRAMPOLINE_MAX_ENTRIES * PLT_ENTRY_MAX_BYTES);
		return UNPLACED;
	}
	if (!is_code(header) || strncmp(name, ".init", 5) == 0)
		return UNPLACED;
	layout->ends_with_plt = false;
	layout->most = latest + header->sh_size;
	/* A kernel that cannot unload modules leaves these out. */
	if (strncmp(name, ".exit", 5) == 0 && !linker->can_unload)
		return UNPLACED;
	layout->least = address + header->sh_size;
	return address == latest && address < UNPLACED ? address : UNPLACED;
}

static enum text_status place_sections(struct linker *linker, extent_list *placed)
{
	const struct elf_file *file = linker->file;
	uint64_t plt_bytes = plt_max_bytes(file);
	struct layout layout = { 0 };
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		struct extent extent;

		if (!gelf_getshdr(at, &header))
			continue;
		uint64_t offset = place_section(
			linker, &layout, elf_file_section_name(file, &header), &header, plt_bytes);

		header.sh_addr = offset == UNPLACED ? UNPLACED : linker->base + offset;
		gelf_update_shdr(at, &header);
		if (offset == UNPLACED || header.sh_type == SHT_NOBITS || !header.sh_size)
			continue;
		extent = (struct extent){ elf_file_contents(file, &header), offset,
					  offset + header.sh_size, header.sh_addr };
		if (!extent.bytes)
			return TEXT_TRUNCATED;
		if (!vec_push(placed, extent))
			return TEXT_NO_MEMORY;
	}
	linker->most_bytes = layout.most;
	extents_normalise(placed);
	return placed->count ? TEXT_PRESENT : TEXT_ABSENT;
}

/* The bits of an instruction that hold a branch's distance in words; 0 for other relocations. */
static uint32_t branch_field(uint64_t type)
{
	switch (type) {
	case R_AARCH64_JUMP26:
	case R_AARCH64_CALL26:
		return 0x03ffffff;
	case R_AARCH64_CONDBR19:
		return 0x00ffffe0;
	case R_AARCH64_TSTBR14:
		return 0x0007ffe0;
	default:
		return 0;
	}
}

static bool symbol_of(const struct linker *linker, const GElf_Rela *relocation, GElf_Sym *ret)
{
	return gelf_getsym(linker->symbols, (int)GELF_R_SYM(relocation->r_info), ret);
}

/* False if its place is not known. */
static bool find_target(struct linker *linker, const GElf_Rela *relocation, uint64_t *ret)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	if (!symbol_of(linker, relocation, &symbol))
		return false;
	if (symbol.st_shndx == SHN_UNDEF) {
		const char *name =
			elf_strptr(linker->file->elf, linker->names_section, symbol.st_name);
		uint64_t address = name ? imported_address(linker, name) : 0;

		*ret = address + (uint64_t)relocation->r_addend;
		return address;
	}
	if (!gelf_getshdr(elf_getscn(linker->file->elf, symbol.st_shndx), &section))
		return false;
	*ret = section.sh_addr + symbol.st_value + (uint64_t)relocation->r_addend;
	return is_code(&section) && section.sh_addr != UNPLACED;
}

/* The address of an entry that leads to @target; 0 when memory runs out. */
static uint64_t plt_entry(struct linker *linker, uint64_t target)
{
	uint64_t next = linker->base + linker->plt_offset + linker->plt.count * sizeof(uint32_t);
	uint64_t pages = (target >> 12) - (next >> 12);

	if (linker->plt.count && target == linker->last_plt_target)
		return next - PLT_ENTRY_WORDS * sizeof(uint32_t);
	linker->last_plt_target = target;
	/* By way of x16. */
	return vec_push(&linker->plt,
			0x90000010 | bit_field(pages, 1, 0) << 29 | bit_field(pages, 20, 2) << 5) &&
			       vec_push(&linker->plt, 0x91000210 | bit_field(target, 11, 0)
									   << 10) &&
			       vec_push(&linker->plt, 0xd61f0200) ?
		       next :
		       0;
}

static bool is_near(uint64_t address, uint64_t target)
{
	return target - address + BRANCH_REACH_BYTES < 2 * BRANCH_REACH_BYTES;
}

/* False when memory runs out. */
static bool relocate_branch(struct linker *linker, const GElf_Rela *relocation,
			    const GElf_Shdr *section)
{
	uint32_t field = branch_field(GELF_R_TYPE(relocation->r_info));
	uint64_t address = section->sh_addr + relocation->r_offset, target = 0;

	if (!field || relocation->r_offset > section->sh_size - 4)
		return true;
	bool is_known = find_target(linker, relocation, &target);
	bool is_far = !is_near(address, target);

	if (!is_known || (is_far && linker->plt_offset == UNPLACED))
		return vec_push(&linker->unresolved, address - linker->base);
	if (is_far && !(target = plt_entry(linker, target)))
		return false;
	uint8_t *bytes = (uint8_t *)linker->file->bytes + section->sh_offset + relocation->r_offset;
	uint32_t word = (load_u32(bytes) & ~field) |
			((uint32_t)((target - address) >> 2 << __builtin_ctz(field)) & field);

	memcpy(bytes, &word, sizeof(word));
	return true;
}

static bool leaves_section(const struct linker *linker, const GElf_Rela *relocation, size_t section)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	GElf_Sym symbol;

	return (type == R_AARCH64_JUMP26 || type == R_AARCH64_CALL26) &&
	       symbol_of(linker, relocation, &symbol) && symbol.st_shndx != section;
}

static int compare_targets(const void *left, const void *right)
{
	const GElf_Rela *a = left, *b = right;

	return a->r_info != b->r_info ? COMPARE(a->r_info, b->r_info) :
					COMPARE(a->r_addend, b->r_addend);
}

/*
 * The order of the PLT is that in which the loader takes the branches that leave a section.
 * It gathers them from both ends of the list and sorts them, except for one at which the
 * two ends meet: that comes last.
 */
static size_t gather_calls(const struct linker *linker, GElf_Rela *all, size_t count,
			   size_t section)
{
	size_t gathered = 0;

	for (size_t end = count; gathered + 1 < end;) {
		GElf_Rela first = all[gathered];

		if (leaves_section(linker, &first, section)) {
			gathered++;
		} else if (!leaves_section(linker, &all[end - 1], section)) {
			end--;
		} else {
			all[gathered] = all[end - 1];
			all[end - 1] = first;
		}
	}
	return gathered;
}

static bool relocate_code(struct linker *linker, Elf_Data *data, const GElf_Shdr *section,
			  size_t index)
{
	VEC(GElf_Rela) all = { 0 };
	GElf_Rela relocation;
	bool ok = true;

	for (int i = 0; ok && gelf_getrela(data, i, &relocation); i++)
		ok = vec_push(&all, relocation);
	if (all.count)
		qsort(all.items, gather_calls(linker, all.items, all.count, index),
		      sizeof(*all.items), compare_targets);
	vec_for_each(each, &all) {
		linker->plt_room +=
			leaves_section(linker, each, index) &&
			(each == all.items || each->r_addend || compare_targets(each, each - 1));
		ok = ok && relocate_branch(linker, each, section);
	}
	vec_deinit(&all);
	return ok;
}

static bool relocate(struct linker *linker)
{
	const struct elf_file *file = linker->file;
	GElf_Shdr header = { 0 }, section;

	linker->symbols = elf_getdata(elf_file_section_of_type(file, SHT_SYMTAB, &header), NULL);
	linker->names_section = header.sh_link;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) || header.sh_type != SHT_RELA ||
		    !gelf_getshdr(elf_getscn(file->elf, header.sh_info), &section) ||
		    section.sh_size < 4 || !elf_file_contents(file, &section))
			continue;
		if (section.sh_addr != UNPLACED &&
		    !relocate_code(linker, elf_getdata(at, NULL), &section, header.sh_info))
			return false;
	}
	return true;
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool leave_out(const extent_list *placed, const offset_list *holes, extent_list *text)
{
	size_t next = 0;

	vec_for_each(whole, placed) {
		for (uint64_t at = whole->start; at < whole->end;) {
			bool has_hole = next < holes->count && holes->items[next] < whole->end;
			uint64_t end = has_hole ? holes->items[next++] : whole->end;

			if (at < end &&
			    !vec_push(text,
				      (struct extent){ whole->bytes + (at - whole->start), at, end,
						       whole->address + (at - whole->start) }))
				return false;
			at = MAX(at, end + 4);
		}
	}
	return true;
}

static bool add_plt(const struct linker *linker, extent_list *text)
{
	size_t size_bytes = linker->plt.count * sizeof(uint32_t);

	if (!size_bytes)
		return true;
	struct extent plt = { arena_copy(&linker->store->arena, linker->plt.items, size_bytes),
			      linker->plt_offset, linker->plt_offset + size_bytes,
			      linker->base + linker->plt_offset };

	if (!plt.bytes || !vec_push(text, plt))
		return false;
	extents_normalise(text);
	return true;
}

/* Where a function of the module calls ftrace: directly, or by entries that follow the PLT. */
static bool find_ftrace_entries(struct linker *linker, uint64_t entries[FTRACE_ENTRIES])
{
	static const char *const names[] = { "ftrace_caller", "ftrace_regs_caller" };
	size_t room_words = (linker->plt_room + 1) * PLT_ENTRY_WORDS;

	for (size_t i = 0; i < FTRACE_ENTRIES; i++) {
		uint64_t target = exports_find(linker->store, names[i]);

		if (!target || is_near(linker->base, target)) {
			entries[i] = i ? 0 : target;
		} else if (linker->has_trampoline &&
			   linker->plt.count <= room_words + i * PLT_ENTRY_WORDS) {
			linker->last_plt_target = 0;
			if (!vec_extend(&linker->plt, room_words) ||
			    !(entries[i] = plt_entry(linker, target)))
				return false;
		}
	}
	return true;
}

static uint64_t resolve_in_table(void *context, const GElf_Rela *relocation)
{
	struct linker *linker = context;
	uint64_t address;
	GElf_Sym symbol;

	if (find_target(linker, relocation, &address))
		return address;
	if (!symbol_of(linker, relocation, &symbol))
		return 0;
	uint64_t place = symbol.st_shndx == SHN_UNDEF ? symbol.st_name : ~(uint64_t)symbol.st_shndx;

	return (hash_pair(linker->code->index, place) >> 8 << 3) + symbol.st_value +
	       (uint64_t)relocation->r_addend;
}

/* False when memory runs out. */
static bool read_sites(struct linker *linker)
{
	struct site_reader reader = { .code = linker->code, .text = &linker->code->file->linked };

	return linker->code->file->is_captured ||
	       (find_ftrace_entries(linker, reader.ftrace_entries) &&
		module_read_sites(&reader, &(struct module_tables){ resolve_in_table, linker }));
}

enum text_status module_place_at_zero(const struct elf_file *file, extent_list *text,
				      uint64_t *most_bytes_ret)
{
	struct linker linker = { .file = file, .plt_offset = UNPLACED };
	enum text_status status;

	if (!elf_file_make_writable(file))
		return TEXT_NO_MEMORY;
	read_version(&linker);
	status = place_sections(&linker, text);
	*most_bytes_ret = linker.most_bytes;
	return status;
}

bool module_find_function(const struct elf_file *file, struct text name, uint64_t *ret)
{
	return find_function(file, name, false, ret);
}

enum text_status module_link(struct code *code)
{
	struct code_file *file = code->file;
	struct linker linker = { .code = code,
				 .store = file->store,
				 .file = &file->elf,
				 .base = code->address,
				 .plt_offset = UNPLACED };
	enum text_status status;

	if (!elf_file_make_writable(&file->elf))
		return TEXT_NO_MEMORY;
	read_version(&linker);
	status = place_sections(&linker, &file->linked);
	if (status == TEXT_PRESENT &&
	    !(load_providers(&linker) && relocate(&linker) && read_sites(&linker)))
		status = TEXT_NO_MEMORY;
	vec_sort(&linker.unresolved, compare_offsets);
	if (status == TEXT_PRESENT && !(leave_out(&file->linked, &linker.unresolved, &file->text) &&
					add_plt(&linker, &file->text)))
		status = TEXT_NO_MEMORY;
	file->has_unresolved_calls = linker.unresolved.count;
	vec_deinit(&linker.unresolved);
	vec_deinit(&linker.plt);
	vec_deinit(&linker.providers);
	if (status != TEXT_PRESENT)
		file->linked.count = file->text.count = 0;
	return status;
}
