#include "datatypes/image.h"

#include "base/bisect.h"
#include "datatypes/btf_types.h"
#include "datatypes/location.h"
#include "symbols/companion.h"
#include "symbols/forms.h"
#include "symbols/symtab.h"

/* On arm64 the thread pointer points to this much of the C library's own. */
#define A64_THREAD_HEADER_BYTES 16

static uint64_t rounded_up(uint64_t value, uint64_t unit)
{
	return unit ? (value + unit - 1) / unit * unit : value;
}

/* A static PIE has no interpreter, and the C library has one. */
static bool is_executable(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section_of_type(file, SHT_DYNAMIC, &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_DEBUG)
			return true;
	return file->header.e_type == ET_EXEC;
}

static void read_segments(struct image *image)
{
	uint64_t start = UINT64_MAX, end = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->file->elf, i, &segment); i++) {
		/* An x86 kernel links its per-CPU variables at 0. */
		if (segment.p_type == PT_LOAD && (segment.p_vaddr || !image->is_kernel)) {
			start = MIN(start, segment.p_vaddr);
			end = MAX(end, segment.p_vaddr + segment.p_memsz);
		} else if (segment.p_type == PT_TLS && is_executable(image->file)) {
			image->thread_block = (struct address_span){
				image->is_a64 ?
					rounded_up(A64_THREAD_HEADER_BYTES, segment.p_align) :
					-rounded_up(segment.p_memsz, segment.p_align),
				segment.p_memsz
			};
		}
	}
	if (start < end)
		image->loaded = (struct address_span){ start, end - start };
}

static struct address_span section_span(const struct image *image, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(image->file, name, &header);

	if (!section)
		return (struct address_span){ 0 };
	if (image->is_module)
		header.sh_addr =
			module_section_address(&image->module, image->file, elf_ndxscn(section));
	return (struct address_span){ header.sh_addr, header.sh_size };
}

struct image *image_create(struct workshop *shop, struct code *code)
{
	static const struct elf_file no_sections = { .header = { .e_type = ET_DYN,
								 .e_machine = EM_AARCH64 } };
	const struct code_file *file = code->file ? code_load(code) : NULL;
	bool is_raw = file && file->text.count && btf_is_in_raw_image(code);
	struct image *image;

	if (!is_raw && (!file || !file->elf.elf || !file->linked.count ||
			file->elf.header.e_ident[EI_CLASS] != ELFCLASS64))
		return NULL;
	const struct elf_file *elf = is_raw ? &no_sections : &file->elf;

	image = pool_alloc(&shop->pool, sizeof(*image));
	if (!image)
		return NULL;
	*image = (struct image){
		.shop = shop,
		.code = code,
		.file = elf,
		.is_raw = is_raw,
		.is_a64 = elf->header.e_machine == EM_AARCH64,
		.is_x86 = elf->header.e_machine == EM_X86_64,
		.is_kernel = code->kind == MAP_KIND_KERNEL || code->kind == MAP_KIND_MODULE,
		.is_module = code->kind == MAP_KIND_MODULE,
		.is_fixed = elf->header.e_type != ET_DYN,
		.index.pool = &shop->pool,
		.types.index = &image->index,
	};
	pool_check(&shop->pool, extents_copy(&image->text, is_raw ? &file->text : &file->linked));
	if (image->is_module) {
		pool_check(&shop->pool, module_lay_out(code, &image->module));
		module_relocate_text(&shop->pool, &image->module, image->file, &image->text);
		image->loaded = (struct address_span){ image->module.start,
						       image->module.end - image->module.start };
	} else {
		read_segments(image);
	}
	image->per_cpu = section_span(image, ".data..percpu");
	image->got_section = section_span(image, ".got");
	return image;
}

/* False if @file has no table of that @type. */
static bool load_symbols(struct image *image, const struct elf_file *file, uint32_t type)
{
	struct symtab symtab;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!symtab_init(&symtab, file, elf_file_section_of_type(file, type, &header)))
		return false;
	for (int i = 0; gelf_getsym(symtab.symbols, i, &symbol); i++) {
		unsigned kind = GELF_ST_TYPE(symbol.st_info);
		const char *name = symtab_name(&symtab, &symbol);

		if (!name || (kind != STT_OBJECT && kind != STT_TLS) || !symbol.st_shndx ||
		    symbol.st_shndx == SHN_ABS)
			continue;
		if (image->is_module)
			symbol.st_value +=
				module_section_address(&image->module, file, symbol.st_shndx);
		pool_check(&image->shop->pool,
			   table_add(kind == STT_TLS ? &image->thread_symbols : &image->symbols,
				     symbol.st_value, symbol.st_size, name, NAME_SIZED));
	}
	return true;
}

static enum got_kind got_kind_of(const struct image *image, uint64_t type)
{
	if (type == (image->is_a64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE) ||
	    type == (image->is_a64 ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT))
		return GOT_ADDRESS;
	if (type == (image->is_a64 ? R_AARCH64_TLS_TPREL : R_X86_64_TPOFF64))
		return GOT_THREAD_OFFSET;
	if (type == (image->is_a64 ? R_AARCH64_TLSDESC : R_X86_64_TLSDESC))
		return GOT_THREAD_DESCRIPTOR;
	if (type == (image->is_a64 ? R_AARCH64_TLS_DTPMOD : R_X86_64_DTPMOD64))
		return GOT_THREAD_MODULE;
	return GOT_OTHER;
}

/* What the linker put in a slot; 0 if there is none. */
static uint64_t got_contents(const struct image *image, uint64_t address)
{
	GElf_Shdr header;
	const uint8_t *bytes = elf_file_section(image->file, ".got", &header) ?
				       elf_file_contents(image->file, &header) :
				       NULL;

	if (!bytes || header.sh_size < 8 || address - header.sh_addr > header.sh_size - 8)
		return 0;
	return load_u64(bytes + (address - header.sh_addr));
}

static void add_got_entry(struct image *image, const struct symtab *symtab, const GElf_Rela *from)
{
	struct got_entry entry = { .address = from->r_offset,
				   .value = (uint64_t)from->r_addend,
				   .kind = got_kind_of(image, GELF_R_TYPE(from->r_info)) };
	GElf_Sym symbol;

	if (entry.kind != GOT_THREAD_DESCRIPTOR && !span_has(image->got_section, entry.address))
		return;
	if (!GELF_R_SYM(from->r_info)) {
		if (entry.kind == GOT_THREAD_MODULE)
			entry.value = got_contents(image, entry.address + 8);
	} else if (!gelf_getsym(symtab->symbols, (int)GELF_R_SYM(from->r_info), &symbol)) {
		entry.kind = GOT_OTHER;
	} else if (symbol.st_shndx) {
		entry.value += symbol.st_value;
	} else {
		entry.name = symtab_name(symtab, &symbol);
		entry.kind = entry.kind == GOT_ADDRESS && entry.name ? GOT_EXTERN : GOT_OTHER;
	}
	pool_push(&image->shop->pool, &image->got, entry);
}

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(((const struct got_entry *)left)->address,
		       ((const struct got_entry *)right)->address);
}

static void load_got(struct image *image)
{
	Elf *elf = image->file->elf;
	struct symtab symtab;
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *at = NULL; !image->is_kernel && (at = elf_nextscn(elf, at));) {
		if (!gelf_getshdr(at, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		symtab_init(&symtab, image->file, elf_getscn(elf, header.sh_link));
		for (int i = 0; gelf_getrela(elf_getdata(at, NULL), i, &entry); i++)
			add_got_entry(image, &symtab, &entry);
	}
	vec_sort(&image->got, compare_entries);
}

void image_load(struct image *image)
{
	const struct elf_file *described = image->file;

	if (image->is_loaded)
		return;
	image->is_loaded = true;
	if (!image->is_raw && !elf_file_has_lines(image->file)) {
		companion_debug_file(image->code, &image->debug_file);
		described = &image->debug_file;
	}
	if (!load_symbols(image, image->file, SHT_SYMTAB) &&
	    !load_symbols(image, &image->debug_file, SHT_SYMTAB))
		load_symbols(image, image->file, SHT_DYNSYM);
	if (!pool_check(&image->shop->pool,
			table_finish(&image->symbols) && table_finish(&image->thread_symbols))) {
		table_deinit(&image->symbols);
		table_deinit(&image->thread_symbols);
	}
	load_got(image);
	if (image->is_module)
		module_relocate_dwarf(&image->module, described);
	else
		image->unwinding = dwarf_getcfi_elf(image->file->elf);
	if (image->is_kernel && !elf_file_has_lines(described)) {
		btf_describe(image, &image->btf_file);
		described = &image->btf_file;
	}
	dwarf_file_open(image->code->file->store, described, &image->dwarf);
	dwarf_index_load(&image->index, &image->dwarf);
}

void image_deinit(struct image *image)
{
	memo_deinit(&image->objects);
	memo_deinit(&image->callees);
	memo_deinit(&image->functions);
	memo_deinit(&image->layouts);
	vec_deinit(&image->got);
	vec_deinit(&image->text);
	map_deinit(&image->module.sections);
	table_deinit(&image->symbols);
	table_deinit(&image->thread_symbols);
	types_deinit(&image->types);
	dwarf_index_deinit(&image->index);
	dwarf_cfi_end(image->unwinding);
	dwarf_file_deinit(&image->dwarf);
	elf_file_deinit(&image->btf_file);
	elf_file_deinit(&image->debug_file);
}

bool image_address_of(const struct image *image, uint64_t offset, uint64_t *ret)
{
	const struct extent *extent = extents_find(&image->text, offset);

	if (!extent || offset < extent->start)
		return false;
	*ret = extent->address + (offset - extent->start);
	return true;
}

static const struct extent *extent_at(const struct image *image, uint64_t address)
{
	vec_for_each(extent, &image->text)
		if (address - extent->address < extent->end - extent->start)
			return extent;
	return NULL;
}

bool image_decode(const struct image *image, uint64_t address, struct operation *ret)
{
	const struct extent *extent = extent_at(image, address);
	uint64_t skipped, left_bytes;

	if (!extent)
		return false;
	skipped = address - extent->address;
	left_bytes = extent->end - extent->start - skipped;
	if (image->is_x86)
		return x86_operation(image->shop->x86, extent->bytes + skipped, left_bytes, address,
				     ret);
	if (!image->is_a64 || left_bytes < 4)
		return false;
	a64_operation(load_u32(extent->bytes + skipped), address, ret);
	return true;
}

struct symbol image_function_symbol(const struct image *image, uint64_t address)
{
	const struct extent *extent = extent_at(image, address);
	struct symbol symbol = { 0 };
	struct sl_error *error;
	uint64_t distance;

	if (!extent)
		return symbol;
	distance = extent->address - extent->start;
	error = debug_symbol(image->shop->debug, image->code, address - distance, &symbol);
	if (error) {
		/* Without the name a function is only less well understood. */
		pool_check(&image->shop->pool, error != error_no_memory());
		sl_error_destroy(error);
		return (struct symbol){ 0 };
	}
	if (symbol_is_address(symbol.name))
		symbol.name = NULL;
	symbol.start += distance;
	symbol.end += distance;
	return symbol;
}

static bool cfa_in(Dwarf_CFI *unwinding, uint64_t address, struct sum *ret)
{
	struct location_reader reader = { 0 };
	struct dwarf_location location;
	Dwarf_Frame *frame;
	bool found;

	if (!unwinding || dwarf_cfi_addrframe(unwinding, address, &frame) != 0)
		return false;
	found = dwarf_frame_cfa(frame, &reader.ops, &reader.count) == 0 &&
		location_next(&reader, &location) && location.base < REGISTER_LOADED;
	if (found)
		*ret = sum_of(location.base, location.offset);
	free(frame);
	return found;
}

bool image_cfa(const struct image *image, uint64_t address, struct sum *ret)
{
	return cfa_in(image->unwinding, address, ret) ||
	       cfa_in(dwarf_getcfi(image->dwarf.dwarf), address, ret);
}

bool image_got_entry(const struct image *image, uint64_t address, struct got_entry *ret)
{
	size_t after = vec_first_above(&image->got, address, address);

	if (after && image->got.items[after - 1].address == address) {
		*ret = image->got.items[after - 1];
		return true;
	}
	if (!span_has(image->got_section, address))
		return false;
	*ret = (struct got_entry){ .address = address, .value = got_contents(image, address) };
	ret->kind = ret->value && span_has(image->loaded, ret->value) ? GOT_ADDRESS : GOT_OTHER;
	return true;
}
