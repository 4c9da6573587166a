/*
 * The table starts with a magic number, two zeros, the size of the shortest instruction and that of
 * a pointer. Words of that size follow, which give the number of functions and where the parts are.
 * One part lists each function's address and the offset of its record, and then the last one's
 * end. A record has the address again, and then the offset of a name.
 */
#include "symbols/go_table.h"

#include "base/reader.h"

#define HEAD_BYTES 8
#define WORD_COUNT 8
#define TEXT_PADDING_MAX 32
#define MAGIC_1_16 0xfffffffaU
/* From here on, addresses are 32-bit offsets in the text. */
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

struct go_table {
	struct reader names, functions;
	uint64_t count, text_address;
	size_t field_bytes;
};

static struct reader from(struct reader reader, uint64_t offset)
{
	read_bytes(&reader, offset);
	return reader;
}

static uint64_t address_at(const struct go_table *go, uint64_t index)
{
	struct reader entry = from(go->functions, 2 * index * go->field_bytes);

	return go->text_address + read_uint(&entry, go->field_bytes);
}

/* False unless @bytes start with a table of functions that lie in @text. */
static bool parse(struct reader bytes, const GElf_Shdr *text, struct go_table *ret)
{
	struct reader head = bytes;
	uint32_t magic = read_u32(&head);
	bool is_relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;
	uint64_t words[WORD_COUNT];

	if ((!is_relative && magic != MAGIC_1_16) || read_u16(&head) || !read_u8(&head))
		return false;
	size_t word_bytes = read_u8(&head);

	if (word_bytes != 4 && word_bytes != 8)
		return false;
	for (size_t i = 0; i < WORD_COUNT; i++)
		words[i] = read_uint(&head, word_bytes);
	*ret = (struct go_table){ .names = from(bytes, words[2 + is_relative]),
				  .functions = from(bytes, words[6 + is_relative]),
				  .count = words[0],
				  .text_address = is_relative ? words[2] : 0,
				  .field_bytes = is_relative ? 4 : word_bytes };
	if (head.overrun || ret->count >= ret->functions.left / (2 * ret->field_bytes))
		return false;
	/* Where a loader is to fill the word in, only Go's own linker leaves no doubt. */
	if (is_relative && !ret->text_address) {
		if (text->sh_size - address_at(ret, ret->count) > TEXT_PADDING_MAX)
			return false;
		ret->text_address = text->sh_addr;
	}
	return address_at(ret, 0) - text->sh_addr < text->sh_size;
}

static bool find(const struct elf_file *file, struct go_table *ret)
{
	/* A C linker puts it among other data. */
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	GElf_Shdr text, header;

	if (!elf_file_section(file, ".go.buildinfo", &header) ||
	    !elf_file_section(file, ".text", &text))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		const uint8_t *contents = elf_file_section(file, sections[i], &header) ?
						  elf_file_contents(file, &header) :
						  NULL;

		for (uint64_t at = 0; contents && at + HEAD_BYTES < header.sh_size; at += 4)
			if (parse(reader_of(contents + at, header.sh_size - at), &text, ret))
				return true;
	}
	return false;
}

bool go_table_load(struct name_table *table, const struct elf_file *file)
{
	struct go_table go;

	if (!find(file, &go))
		return true;
	for (uint64_t i = 0; i < go.count; i++) {
		struct reader entry = from(go.functions, (2 * i + 1) * go.field_bytes);
		struct reader record = from(go.functions, read_uint(&entry, go.field_bytes));
		uint64_t start = go.text_address + read_uint(&record, go.field_bytes);
		struct reader names = from(go.names, read_u32(&record));
		const char *name = read_string(&names);
		uint64_t end = address_at(&go, i + 1);

		if (!record.overrun && *name && start == address_at(&go, i) && start < end &&
		    !table_add(table, start, end - start, name, NAME_SIZED | NAME_TYPED))
			return false;
	}
	return true;
}
