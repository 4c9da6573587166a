#include "code/elf.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/bisect.h"

#define ALIGNMENT_MAX_BYTES 64

struct build_id build_id_of(const void *bytes, size_t size_bytes)
{
	struct build_id id = { .size_bytes = (uint8_t)MIN(size_bytes, sizeof(id.bytes)) };

	memcpy(id.bytes, bytes, id.size_bytes);
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	struct build_id x = build_id_of(a->bytes, a->size_bytes);
	struct build_id y = build_id_of(b->bytes, b->size_bytes);

	return !x.size_bytes == !y.size_bytes && memcmp(x.bytes, y.bytes, sizeof(x.bytes)) == 0;
}

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_BYTES])
{
	text[0] = '\0';
	for (size_t i = 0; i < MIN(id->size_bytes, sizeof(id->bytes)); i++)
		(void)snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

static bool build_id_in_notes(Elf_Data *notes, struct build_id *ret)
{
	size_t at = 0, name_at, value_at;
	GElf_Nhdr note;

	while (notes && (at = gelf_getnote(notes, at, &note, &name_at, &value_at))) {
		const char *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0) {
			*ret = build_id_of(bytes + value_at, note.n_descsz);
			return true;
		}
	}
	return false;
}

static void read_build_id(struct elf_file *file)
{
	GElf_Shdr section;
	GElf_Phdr segment;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
		if (gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE &&
		    build_id_in_notes(elf_getdata(at, NULL), &file->build_id))
			return;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE &&
		    build_id_in_notes(
			    elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
						 segment.p_filesz,
						 segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR),
			    &file->build_id))
			return;
}

bool elf_file_init(struct elf_file *file, struct mapped_file mapping, size_t offset,
		   size_t size_bytes)
{
	*file = (struct elf_file){ 0 };
	if (size_bytes < sizeof(Elf32_Ehdr) || memcmp(mapping.bytes + offset, ELFMAG, SELFMAG) != 0)
		return false;
	file->elf = elf_memory((char *)mapping.bytes + offset, size_bytes);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
		elf_file_deinit(file);
		return false;
	}
	file->mapping = mapping;
	file->bytes = mapping.bytes + offset;
	file->size_bytes = size_bytes;
	read_build_id(file);
	return true;
}

bool elf_file_fetch(struct elf_file *file, struct vfs *vfs, const char *path)
{
	struct mapped_file mapping;

	sl_error_destroy(vfs_peek(vfs, path, &mapping));
	if (elf_file_init(file, mapping, 0, mapping.size_bytes)) {
		vfs_use(vfs, path, true);
		return true;
	}
	file_unmap(&mapping);
	return false;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
	return elf_file_fetch(file, NULL, path);
}

void elf_file_deinit(struct elf_file *file)
{
	elf_end(file->elf);
	file_unmap(&file->mapping);
	*file = (struct elf_file){ 0 };
}

bool elf_file_make_writable(const struct elf_file *file)
{
	return mprotect((void *)file->mapping.bytes, file->mapping.size_bytes,
			PROT_READ | PROT_WRITE) == 0;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) == 0)
		name = elf_strptr(file->elf, names, header->sh_name);
	return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header_ret)
{
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
		if (gelf_getshdr(at, header_ret) && header_ret->sh_type != SHT_NOBITS &&
		    strcmp(elf_file_section_name(file, header_ret), name) == 0)
			return at;
	return NULL;
}

Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header_ret)
{
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
		if (gelf_getshdr(at, header_ret) && header_ret->sh_type == type)
			return at;
	return NULL;
}

bool elf_file_has_lines(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".debug_line", &header) ||
	       elf_file_section(file, ".zdebug_line", &header);
}

static const uint8_t *bytes_at(const struct elf_file *file, uint64_t offset, uint64_t size_bytes)
{
	if (offset > file->size_bytes || size_bytes > file->size_bytes - offset)
		return NULL;
	return file->bytes + offset;
}

const uint8_t *elf_file_contents(const struct elf_file *file, const GElf_Shdr *header)
{
	return bytes_at(file, header->sh_offset, header->sh_size);
}

bool elf_file_find_symbol(const struct elf_file *file, const char *name, uint64_t *ret)
{
	GElf_Shdr header = { 0 };
	Elf_Data *table = elf_getdata(elf_file_section_of_type(file, SHT_SYMTAB, &header), NULL);
	const Elf_Data *names = elf_getdata(elf_getscn(file->elf, header.sh_link), NULL);
	size_t size_bytes = strlen(name) + 1;
	GElf_Sym symbol;

	if (!table || !names || !names->d_buf || names->d_size < size_bytes)
		return false;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name <= names->d_size - size_bytes &&
		    !memcmp((const char *)names->d_buf + symbol.st_name, name, size_bytes)) {
			*ret = symbol.st_value;
			return true;
		}
	}
	return false;
}

static enum text_status add_extent(const struct elf_file *file, extent_list *extents,
				   uint64_t offset, uint64_t size_bytes, uint64_t address)
{
	const uint8_t *bytes = bytes_at(file, offset, size_bytes);

	if (!bytes)
		return TEXT_TRUNCATED;
	return vec_push(extents, (struct extent){ bytes, offset, offset + size_bytes, address }) ?
		       TEXT_PRESENT :
		       TEXT_NO_MEMORY;
}

/*
 * Sections are not cut down to the segments: the files of `perf inject --jit`
 * have no segment, or one that stops short of the end of the code.
 */
static enum text_status add_sections(const struct elf_file *file, extent_list *extents,
				     bool *has_text_ret)
{
	enum text_status status = TEXT_PRESENT;
	GElf_Shdr section;

	*has_text_ret = false;
	for (Elf_Scn *at = NULL; status == TEXT_PRESENT && (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &section) || !(section.sh_flags & SHF_EXECINSTR) ||
		    !(section.sh_flags & SHF_ALLOC) || !section.sh_size)
			continue;
		*has_text_ret = true;
		if (section.sh_type != SHT_NOBITS)
			status = add_extent(file, extents, section.sh_offset, section.sh_size,
					    section.sh_addr);
	}
	return status;
}

static enum text_status add_segments(const struct elf_file *file, extent_list *extents)
{
	enum text_status status = TEXT_PRESENT;
	GElf_Phdr segment;

	for (int i = 0; status == TEXT_PRESENT && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && segment.p_filesz)
			status = add_extent(file, extents, segment.p_offset, segment.p_filesz,
					    segment.p_vaddr);
	return status;
}

/*
 * Joins sections that only alignment keeps apart, such as .plt and .text. The decoder
 * links blocks only within one span, and branches between these are frequent.
 */
static void bridge_alignment(extent_list *extents)
{
	for (size_t i = 1; i < extents->count; i++) {
		struct extent *before = &extents->items[i - 1], *after = before + 1;

		if (after->start - before->end <= ALIGNMENT_MAX_BYTES &&
		    after->address - after->start == before->address - before->start)
			before->end = after->start;
	}
	extents_normalise(extents);
}

enum text_status elf_file_text(const struct elf_file *file, extent_list *extents)
{
	enum text_status status;
	bool has_text;

	extents->count = 0;
	status = add_sections(file, extents, &has_text);
	if (!has_text)
		status = add_segments(file, extents);
	if (status != TEXT_PRESENT)
		extents->count = 0;
	extents_normalise(extents);
	bridge_alignment(extents);
	return status == TEXT_PRESENT && !extents->count ? TEXT_ABSENT : status;
}

bool extents_copy(extent_list *to, const extent_list *from)
{
	to->count = 0;
	vec_for_each(extent, from)
		if (!vec_push(to, *extent))
			return false;
	return true;
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

void extents_normalise(extent_list *extents)
{
	struct extent *last = NULL;

	vec_sort(extents, compare_extents);
	vec_for_each(extent, extents) {
		if (last && extent->start < last->end)
			continue;
		if (last && extent->start == last->end &&
		    extent->bytes == last->bytes + (last->end - last->start) &&
		    extent->address - extent->start == last->address - last->start) {
			last->end = extent->end;
			continue;
		}
		last = last ? last + 1 : extents->items;
		*last = *extent;
	}
	extents->count = last ? (size_t)(last - extents->items) + 1 : 0;
}

const struct extent *extents_find(const extent_list *extents, uint64_t offset)
{
	size_t at = vec_first_above(extents, end, offset);

	return at < extents->count ? &extents->items[at] : NULL;
}
