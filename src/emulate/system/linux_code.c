/* The code of the guest's kernel: its image, its modules, and what it generates. */
#include <stdio.h>
#include <sys/mman.h>

#include "emulate/system/linux.h"
#include "os/module_name.h"
#include "record/common/elf_query.h"
#include "symbols/listing.h"
#include "symbols/symtab.h"

#define MODULE_NAME_BYTES 56
#define SYMBOL_NAME_BYTES 512

/* Takes the region's symbols over. */
static bool map_file(struct linux_kernel *kernel, struct text_region region, uint64_t offset,
		     struct build_id build_id)
{
	struct record_origin origin = linux_change(kernel, ID_UNKNOWN, 0);

	perf_write_mapping(linux_writer(kernel), &origin,
			   &(struct writer_mapping){ .start = region.start,
						     .size_bytes = region.end - region.start,
						     .offset = offset,
						     .prot = PROT_READ | PROT_EXEC,
						     .flags = MAP_PRIVATE,
						     .build_id = build_id,
						     .path = region.path });
	return text_map(kernel->blocks->text, kernel->blocks->kernel, region);
}

bool linux_describe_image(struct linux_kernel *kernel, uint64_t start, uint64_t end)
{
	const byte_vec *kallsyms = &kernel->files[LINUX_KALLSYMS];
	const byte_vec *notes = &kernel->files[LINUX_NOTES];
	/* The name ends with the symbol whose address is the offset. */
	struct text_region region = { .start = start,
				      .end = end,
				      .path = "[kernel.kallsyms]_stext" };

	if (listing_parse_kallsyms((const char *)kallsyms->items, kallsyms->count, &region.symbols,
				   &kernel->names.arena))
		return map_file(kernel, region, start, notes_build_id(notes->items, notes->count));
	table_deinit(&region.symbols);
	return false;
}

/* The loader's copy of the file, whose section headers give the addresses. Closed if unreadable. */
static bool read_module(struct linux_kernel *kernel, uint64_t address, struct elf_file *ret)
{
	struct mapped_file copy;
	Elf64_Ehdr header;

	*ret = (struct elf_file){ 0 };
	if (!remote_read(kernel->remote, address, &header, sizeof(header)))
		return true;
	uint8_t *bytes = file_allocate(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr), &copy);

	if (!bytes)
		return false;
	remote_read(kernel->remote, address, bytes, copy.size_bytes);
	if (!elf_file_init(ret, copy, 0, copy.size_bytes))
		file_unmap(&copy);
	return true;
}

/* A module from the host goes by its path there, so that a reader finds its source lines. */
static const char *module_path(struct linux_kernel *kernel, const struct build_id *id,
			       const char *name, const char *suffix)
{
	char bracketed[MODULE_NAME_BYTES + sizeof("[.init]")];

	vec_for_each(source, &kernel->root->files) {
		if (id->size_bytes && build_id_equal(id, &source->build_id) &&
		    module_name_of_file(source->host_path).length)
			return names_intern(&kernel->names, source->host_path, SIZE_MAX);
	}
	(void)snprintf(bracketed, sizeof(bracketed), "[%s%s]", name, suffix);
	return names_intern(&kernel->names, bracketed, SIZE_MAX);
}

/* The code that stays, or the code that is freed once the module has started. */
static bool map_module_part(struct linux_kernel *kernel, const struct elf_file *file,
			    const char *name, bool is_init)
{
	/* A reader would take a map that leads to the file for the start of the module. */
	struct build_id id = is_init ? (struct build_id){ 0 } : file->build_id;
	struct text_region region = {
		.start = UINT64_MAX, .path = module_path(kernel, &id, name, is_init ? ".init" : "")
	};
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    !(header.sh_flags & SHF_ALLOC) || !header.sh_size ||
		    is_init != !strncmp(elf_file_section_name(file, &header), ".init", 5))
			continue;
		region.start = MIN(region.start, header.sh_addr);
		region.end = MAX(region.end, header.sh_addr + header.sh_size);
	}
	if (!region.end)
		return true;
	bool ok = region.path && symtab_load(&region.symbols, file, SHT_SYMTAB, true);

	vec_for_each(entry, &region.symbols.entries) {
		entry->name = names_intern(&kernel->names, entry->name, SYMBOL_NAME_BYTES);
		ok = ok && entry->name;
	}
	if (ok && table_finish(&region.symbols) &&
	    (is_init || !kernel->filter || linux_filter_module(kernel, name, &region)))
		return map_file(kernel, region, 0, id);
	table_deinit(&region.symbols);
	return false;
}

/* module_finalize(file, sections, module) */
bool linux_loaded_module(struct linux_kernel *kernel, const uint64_t *arguments)
{
	char name[MODULE_NAME_BYTES];
	struct elf_file file;

	remote_text(kernel->remote, arguments[2] + kernel->offsets[MODULE_NAME], name,
		    sizeof(name));
	if (!read_module(kernel, arguments[0], &file))
		return false;
	bool ok = !file.elf || (map_module_part(kernel, &file, name, false) &&
				map_module_part(kernel, &file, name, true));

	elf_file_deinit(&file);
	return ok;
}

static bool map_generated(struct linux_kernel *kernel, uint16_t type, uint64_t start, uint64_t end,
			  uint64_t name_address)
{
	struct record_origin origin = linux_change(kernel, ID_UNKNOWN, 0);
	char name[SYMBOL_NAME_BYTES];

	remote_text(kernel->remote, name_address, name, sizeof(name));
	struct text_region region = { .start = start,
				      .end = end,
				      .path = names_intern(&kernel->names, name, SIZE_MAX) };

	perf_write_ksymbol(linux_writer(kernel), &origin, type, start, end - start, name);
	return region.path && text_map(kernel->blocks->text, kernel->blocks->kernel, region);
}

/* bpf_ksym_add(symbol) */
bool linux_loaded_bpf(struct linux_kernel *kernel, const uint64_t *arguments)
{
	return map_generated(kernel, PERF_RECORD_KSYMBOL_TYPE_BPF,
			     linux_member(kernel, arguments[0], BPF_START),
			     linux_member(kernel, arguments[0], BPF_END),
			     arguments[0] + kernel->offsets[BPF_NAME]);
}

/* perf_event_ksymbol(type, address, size, is_gone, name) */
bool linux_generated_code(struct linux_kernel *kernel, const uint64_t *arguments)
{
	return (uint16_t)arguments[0] != PERF_RECORD_KSYMBOL_TYPE_OOL || (arguments[3] & 1) ||
	       map_generated(kernel, PERF_RECORD_KSYMBOL_TYPE_OOL, arguments[1],
			     arguments[1] + (uint32_t)arguments[2], arguments[4]);
}

/* module_memfree(address): whatever runs there next is announced anew. */
bool linux_freed_code(struct linux_kernel *kernel, const uint64_t *arguments)
{
	text_unmap(kernel->blocks->text, kernel->blocks->kernel, arguments[0],
		   arguments[0] + LINK_PAGE_BYTES);
	return true;
}
