#include "symbols/zstd_sections.h"

#include <zstd.h>

#define COMPRESS_ZSTD 2
/* A 32-bit file's offsets reach no further. Only what is written takes memory. */
#define IMAGE_MAX_BYTES UINT32_MAX
#define SECTION_ALIGNMENT_BYTES 8

struct packed_section {
	GElf_Shdr header;
	const uint8_t *bytes;
	uint64_t packed_bytes, unpacked_bytes;
};

static bool is_64_bit(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64;
}

static bool is_packed(const struct elf_file *file, Elf_Scn *section, struct packed_section *ret)
{
	size_t skipped = is_64_bit(file) ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
	const uint8_t *contents;

	if (!gelf_getshdr(section, &ret->header) || !(ret->header.sh_flags & SHF_COMPRESSED) ||
	    ret->header.sh_size < skipped || !(contents = elf_file_contents(file, &ret->header)) ||
	    load_u32(contents) != COMPRESS_ZSTD)
		return false;
	ret->bytes = contents + skipped;
	ret->packed_bytes = ret->header.sh_size - skipped;
	ret->unpacked_bytes = is_64_bit(file) ? load_u64(contents + offsetof(Elf64_Chdr, ch_size)) :
						load_u32(contents + offsetof(Elf32_Chdr, ch_size));
	return true;
}

bool zstd_sections_exist(const struct elf_file *file)
{
	struct packed_section packed;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
		if (is_packed(file, at, &packed))
			return true;
	return false;
}

static bool put_header(const struct elf_file *file, uint8_t *image, size_t index,
		       const GElf_Shdr *wide)
{
	Elf32_Shdr narrow = { wide->sh_name,	  wide->sh_type,   wide->sh_flags, wide->sh_addr,
			      wide->sh_offset,	  wide->sh_size,   wide->sh_link,  wide->sh_info,
			      wide->sh_addralign, wide->sh_entsize };
	size_t size_bytes = is_64_bit(file) ? sizeof(*wide) : sizeof(narrow);

	if (file->header.e_shoff > file->size_bytes ||
	    index >= (file->size_bytes - file->header.e_shoff) / size_bytes)
		return false;
	memcpy(image + file->header.e_shoff + index * size_bytes,
	       is_64_bit(file) ? (const void *)wide : &narrow, size_bytes);
	return true;
}

/* They follow the file's own bytes. Gives the size of it all, or 0; with no @image, only that. */
static size_t append_sections(const struct elf_file *file, uint8_t *image)
{
	uint64_t end = file->size_bytes;
	struct packed_section packed;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!is_packed(file, at, &packed))
			continue;
		end += -end % SECTION_ALIGNMENT_BYTES;
		if (end > IMAGE_MAX_BYTES || packed.unpacked_bytes > IMAGE_MAX_BYTES - end)
			return 0;
		packed.header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		packed.header.sh_offset = end;
		packed.header.sh_size = packed.unpacked_bytes;
		if (image && (ZSTD_decompress(image + end, packed.unpacked_bytes, packed.bytes,
					      packed.packed_bytes) != packed.unpacked_bytes ||
			      !put_header(file, image, elf_ndxscn(at), &packed.header)))
			return 0;
		end += packed.unpacked_bytes;
	}
	return end;
}

void zstd_sections_unpack(const struct elf_file *file, struct elf_file *ret)
{
	size_t size_bytes = append_sections(file, NULL);
	struct mapped_file room;
	uint8_t *image = size_bytes ? file_allocate(size_bytes, &room) : NULL;

	*ret = (struct elf_file){ 0 };
	if (!image)
		return;
	memcpy(image, file->bytes, file->size_bytes);
	if (!append_sections(file, image) || !elf_file_init(ret, room, 0, size_bytes))
		file_unmap(&room);
}
