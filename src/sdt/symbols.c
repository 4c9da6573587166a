#include "sdt/symbols.h"

#include "base/bisect.h"
#include "sdt/anchors.h"

/* Stands for the source file of a symbol that every file sees, or of code of unknown origin. */
#define ANY_SOURCE 0
/* A large block has a further anchor after each such distance. */
#define ANCHOR_REACH_BYTES 4352
#define PAGE_BYTES 4096

struct definition {
	const char *name;
	uint64_t value;
	/* The index of the STT_FILE symbol that it follows, if it is local. */
	uint32_t source;
	/* The one before it with the same hash, or MAP_NONE. */
	uint32_t previous;
};

/* Code that is known to come from one source file. */
struct source_code {
	uint64_t start, end;
	uint32_t source;
};

/* Where one source file's variables start in a section, and where that section ends. */
struct data_block {
	uint64_t source, start, limit;
};

struct resolver {
	const struct elf_file *file;
	bool loaded;
	VEC(struct definition) definitions;
	struct map last_of_hash;
	VEC(struct source_code) code;

	/* For arm64. The blocks are by source. */
	VEC(struct data_block) blocks;
	struct map object_size_at;
	/* The anchors found so far: by source and label, and the reverse by address. */
	VEC(uint64_t) anchors;
	struct map anchor_of_label, anchor_at;
	bool out_of_memory;
};

/* The assembler marks where each source file's code and data begin, with $x and $d. */
static bool add_arm64_symbol(struct resolver *resolver, const char *name, const GElf_Sym *symbol,
			     uint32_t source)
{
	uint64_t start = symbol->st_value;
	GElf_Shdr section;

	if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size)
		return map_put(&resolver->object_size_at, start, 0,
			       (uint32_t)MIN(symbol->st_size, INT32_MAX));
	if (!strncmp(name, "$x", 2))
		return vec_push(&resolver->code, (struct source_code){ start, UINT64_MAX, source });
	if (strcmp(name, "$d") != 0 || source == ANY_SOURCE ||
	    !gelf_getshdr(elf_getscn(resolver->file->elf, symbol->st_shndx), &section) ||
	    (section.sh_flags & (SHF_ALLOC | SHF_TLS | SHF_EXECINSTR)) != SHF_ALLOC)
		return true;
	return vec_push(&resolver->blocks,
			(struct data_block){ source, start, section.sh_addr + section.sh_size });
}

static bool add_symbol(struct resolver *resolver, const char *name, const GElf_Sym *symbol,
		       uint32_t source)
{
	/* A copy of a library's variable is listed as name@version. */
	uint64_t hash = hash_bytes(name, strcspn(name, "@"));
	struct definition definition = { name, symbol->st_value, source,
					 map_get(&resolver->last_of_hash, hash, 0) };
	struct source_code code = { symbol->st_value, symbol->st_value + symbol->st_size, source };

	if (resolver->file->header.e_machine == EM_AARCH64 ?
		    !add_arm64_symbol(resolver, name, symbol, source) :
		    source != ANY_SOURCE && GELF_ST_TYPE(symbol->st_info) == STT_FUNC &&
			    !vec_push(&resolver->code, code))
		return false;
	return map_put(&resolver->last_of_hash, hash, 0, (uint32_t)resolver->definitions.count) &&
	       vec_push(&resolver->definitions, definition);
}

static int compare_code(const void *left, const void *right)
{
	const struct source_code *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static bool load(struct resolver *resolver)
{
	const struct elf_file *file = resolver->file;
	GElf_Shdr header = { 0 };
	Elf_Scn *section = elf_file_section_of_type(file, SHT_SYMTAB, &header);
	Elf_Data *table = elf_getdata(
		section ? section : elf_file_section_of_type(file, SHT_DYNSYM, &header), NULL);
	uint32_t source = ANY_SOURCE;
	GElf_Sym symbol;

	resolver->loaded = true;
	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		bool is_shared = GELF_ST_BIND(symbol.st_info) != STB_LOCAL ||
				 GELF_ST_VISIBILITY(symbol.st_other) != STV_DEFAULT;

		/* The linker lists hidden symbols under a file with no name. */
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			source = name && *name ? (uint32_t)i : ANY_SOURCE;
		else if (name && *name && symbol.st_shndx != SHN_UNDEF &&
			 !add_symbol(resolver, name, &symbol, is_shared ? ANY_SOURCE : source))
			return false;
	}
	vec_sort(&resolver->code, compare_code);
	return true;
}

static uint32_t source_at(const struct resolver *resolver, uint64_t address)
{
	size_t after = vec_first_above(&resolver->code, start, address);

	return after && address < resolver->code.items[after - 1].end ?
		       resolver->code.items[after - 1].source :
		       ANY_SOURCE;
}

/* Returns a problem, or NULL. Static variables of different source files may share a name. */
static const char *look_up(const struct resolver *resolver, struct text name, uint32_t source,
			   uint64_t *ret)
{
	uint32_t at = map_get(&resolver->last_of_hash, hash_bytes(name.start, name.length), 0);
	bool found = false, ambiguous = false;

	for (; at < resolver->definitions.count; at = resolver->definitions.items[at].previous) {
		const struct definition *definition = &resolver->definitions.items[at];
		bool has_sources = source != ANY_SOURCE && definition->source != ANY_SOURCE;

		if (strncmp(definition->name, name.start, name.length) != 0 ||
		    !strchr("@", definition->name[name.length]) ||
		    (has_sources && definition->source != source))
			continue;
		ambiguous |= found && *ret != definition->value;
		found = true;
		*ret = definition->value;
		if (has_sources)
			return NULL;
	}
	if (found)
		return ambiguous ? "several variables have its symbol's name" : NULL;
	return name.length > 2 && !memcmp(name.start, ".L", 2) ?
		       "its label is not in the symbol table; assemble with -Wa,-L and link with -Wl,--discard-none" :
		       "its symbol is not in the file; use a build that is not stripped";
}

/* The one block of @source that the operand's anchor can be at; 0 if there is not just one. */
static uint64_t only_block(const struct resolver *resolver, uint32_t source, uint64_t page,
			   const struct sdt_operand *operand)
{
	uint64_t found = 0;

	for (size_t i = vec_first_above(&resolver->blocks, source, source - 1);
	     i < resolver->blocks.count && resolver->blocks.items[i].source == source; i++) {
		const struct data_block *block = &resolver->blocks.items[i];
		uint32_t object_bytes = map_get(&resolver->object_size_at, block->start, 0);
		uint64_t steps = page > block->start ?
					 (page - block->start - 1) / ANCHOR_REACH_BYTES + 1 :
					 1;
		uint64_t further = block->start + steps * ANCHOR_REACH_BYTES;

		if (object_bytes == MAP_NONE)
			continue;
		if (further < block->limit && (!page || further - page < PAGE_BYTES))
			return 0;
		if ((page && block->start - page >= PAGE_BYTES) ||
		    object_bytes < operand->size_bytes ||
		    map_get(&resolver->anchor_at, block->start, 0) != MAP_NONE)
			continue;
		if (found && found != block->start)
			return 0;
		found = block->start;
	}
	return found;
}

/* 0 if the operand has no anchor, or that cannot be placed yet. */
static uint64_t find_anchor(struct resolver *resolver, const struct sdt_site *site, uint32_t source,
			    const struct sdt_operand *operand)
{
	uint64_t label = hash_bytes(operand->symbol.start, operand->symbol.length);
	uint32_t index = map_get(&resolver->anchor_of_label, source, label);

	if (operand->symbol_use != SDT_SYMBOL_LOW_BITS || operand->displacement ||
	    strncmp(operand->symbol.start, ANCHOR_PREFIX, strlen(ANCHOR_PREFIX)) != 0)
		return 0;
	if (index < resolver->anchors.count)
		return resolver->anchors.items[index];
	struct anchor_clues clues = anchor_clues_at(resolver->file, site, (unsigned)operand->base);

	if (source == ANY_SOURCE)
		return clues.address;
	uint64_t address =
		clues.address ? clues.address : only_block(resolver, source, clues.page, operand);

	index = (uint32_t)resolver->anchors.count;
	resolver->out_of_memory |=
		address && !(vec_push(&resolver->anchors, address) &&
			     map_put(&resolver->anchor_of_label, source, label, index) &&
			     map_put(&resolver->anchor_at, address, 0, index));
	return address;
}

/* On x86_64, a program's thread-local block ends at the thread pointer. */
static const char *move_below_thread_pointer(const struct elf_file *file, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_TLS)
			continue;
		uint64_t padding = -(segment.p_vaddr + segment.p_memsz) % MAX(segment.p_align, 1);

		*offset -= segment.p_memsz + padding;
		return NULL;
	}
	return "it is thread-local, and the file has no thread-local segment";
}

static void resolve(struct resolver *resolver, const struct sdt_site *site,
		    struct sdt_operand *operand)
{
	uint32_t source = source_at(resolver, site->address);
	uint64_t value = 0;

	operand->problem = look_up(resolver, operand->symbol, source, &value);
	if (operand->problem) {
		value = find_anchor(resolver, site, source, operand);
		if (!value)
			return;
	}
	operand->problem = NULL;
	operand->symbol.length = 0;
	operand->displacement += value;
	switch (operand->symbol_use) {
	case SDT_SYMBOL_ADDRESS:
		operand->displacement -= site->address;
		operand->adds_ip = true;
		break;
	case SDT_SYMBOL_LOW_BITS:
		operand->displacement &= 0xfff;
		break;
	case SDT_SYMBOL_THREAD_OFFSET:
		operand->problem =
			move_below_thread_pointer(resolver->file, &operand->displacement);
		break;
	case SDT_SYMBOL_BLOCK_OFFSET:
		break;
	}
}

static void resolve_all(struct resolver *resolver, struct sdt_notes *notes)
{
	vec_for_each(site, &notes->sites) {
		for (unsigned i = 0; !resolver->out_of_memory && i < site->operand_count; i++) {
			const struct sdt_operand *operand = &site->operands[i];

			if (!operand->symbol.length)
				continue;
			resolver->out_of_memory = !resolver->loaded && !load(resolver);
			if (!resolver->out_of_memory)
				resolve(resolver, site, &site->operands[i]);
		}
	}
}

bool sdt_resolve_symbols(const struct elf_file *file, struct sdt_notes *notes)
{
	struct resolver resolver = { .file = file };

	resolve_all(&resolver, notes);
	/* An anchor that one site gave away may settle those before it. */
	if (resolver.anchors.count)
		resolve_all(&resolver, notes);
	vec_deinit(&resolver.definitions);
	vec_deinit(&resolver.code);
	vec_deinit(&resolver.blocks);
	vec_deinit(&resolver.anchors);
	map_deinit(&resolver.last_of_hash);
	map_deinit(&resolver.object_size_at);
	map_deinit(&resolver.anchor_of_label);
	map_deinit(&resolver.anchor_at);
	return !resolver.out_of_memory;
}
