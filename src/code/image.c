#include "code/image.h"

#include "code/exports.h"
#include "code/site_reader.h"
#include "code/unpack.h"

#define MAGIC "ARM\x64"
#define MAGIC_OFFSET 56
/* A table in an Image is found if it has at least so many entries. */
#define TABLE_MIN_ENTRIES 64
#define ENTRIES_AHEAD 16

enum landmark {
	ALTERNATIVES,
	ALTERNATIVES_END,
	JUMPS,
	JUMPS_END,
	FTRACE_CALLER,
	FTRACE_CALL,
	FTRACE_GRAPH_CALL,
	FTRACE_GRAPH_CALLER,
	FTRACE_STUB,
	FREE_MODULE,
	FIRST_LOOSE_RETURN,
	FIRST_TRACER = FIRST_LOOSE_RETURN + LOOSE_RETURNS_MAX,
};

static const char *const landmark_names[] = {
	[ALTERNATIVES] = "__alt_instructions",
	[ALTERNATIVES_END] = "__alt_instructions_end",
	[JUMPS] = "__start___jump_table",
	[JUMPS_END] = "__stop___jump_table",
	[FTRACE_CALLER] = "ftrace_caller",
	[FTRACE_CALL] = "ftrace_call",
	[FTRACE_GRAPH_CALL] = "ftrace_graph_call",
	[FTRACE_GRAPH_CALLER] = "ftrace_graph_caller",
	[FTRACE_STUB] = "ftrace_stub",
	[FREE_MODULE] = "free_module",
	[FIRST_LOOSE_RETURN] = "ret_from_fork",
	"return_to_handler",
	"__kretprobe_trampoline",
	"kretprobe_trampoline",
	/* What ftrace calls. The first four call another of them in turn. */
	[FIRST_TRACER] = "arch_ftrace_ops_list_func",
	"ftrace_ops_list_func",
	"ftrace_ops_assist_func",
	"ftrace_pid_func",
	"ftrace_graph_func",
	"function_trace_call",
	"function_stack_trace_call",
	"function_no_repeats_trace_call",
	"function_stack_no_repeats_trace_call",
	"function_trace_probe_call",
	"function_profile_call",
	"stack_trace_call",
	"irqsoff_tracer_call",
	"wakeup_tracer_call",
	"perf_ftrace_function_call",
	"fprobe_handler",
	"klp_ftrace_handler",
	"call_direct_funcs",
};

#define LANDMARKS ARRAY_SIZE(landmark_names)

struct symbols {
	/* 0 for one that the kernel lacks. */
	uint64_t landmarks[LANDMARKS];
	VEC(uint64_t) functions;
	/* By length: a bit for each landmark with such a name. */
	uint64_t by_length[64];
	bool failed;
};

static void symbols_init(struct symbols *symbols)
{
	_Static_assert(LANDMARKS <= 64 && LANDMARKS - FIRST_TRACER <= TRACERS_MAX, "there is room");
	*symbols = (struct symbols){ 0 };
	for (unsigned i = 0; i < LANDMARKS; i++)
		symbols->by_length[strlen(landmark_names[i])] |= 1ULL << i;
}

static void take_symbol(struct symbols *symbols, struct text name, uint64_t address)
{
	uint64_t left =
		name.length < ARRAY_SIZE(symbols->by_length) ? symbols->by_length[name.length] : 0;

	for (; left; left &= left - 1) {
		const char *landmark = landmark_names[__builtin_ctzll(left)];

		if (landmark[0] == name.start[0] && !memcmp(landmark, name.start, name.length))
			symbols->landmarks[__builtin_ctzll(left)] = address;
	}
	if (!vec_push(&symbols->functions, address))
		symbols->failed = true;
}

static void take_listed(struct symbols *symbols, const struct kernel_listing *listing)
{
	vec_for_each(line, &listing->lines) {
		if (!line->module.length)
			take_symbol(symbols, line->name, line->address);
	}
}

static void take_linked(struct symbols *symbols, const struct elf_file *file, uint64_t slide)
{
	GElf_Shdr header = { 0 }, names_header;
	Elf_Data *all = elf_getdata(elf_file_section_of_type(file, SHT_SYMTAB, &header), NULL);
	const char *names = gelf_getshdr(elf_getscn(file->elf, header.sh_link), &names_header) ?
				    (const char *)elf_file_contents(file, &names_header) :
				    NULL;
	GElf_Sym symbol;

	for (int i = 0; names && gelf_getsym(all, i, &symbol); i++) {
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		const char *name = names + MIN(symbol.st_name, names_header.sh_size);
		size_t room = (size_t)(names + names_header.sh_size - name);

		/* Labels in assembly have no type. */
		if (room && (type == STT_FUNC || (type == STT_NOTYPE && name[0] != '$')))
			take_symbol(symbols, (struct text){ name, strnlen(name, room) },
				    symbol.st_value + slide);
	}
}

/* Bytes of the file, and where they were while the kernel ran. */
struct region {
	const uint8_t *bytes;
	uint64_t address, size_bytes;
};

/* The address in the 32-bit field that is @at so many bytes into @region. */
static uint64_t relative(struct region region, uint64_t at)
{
	return region.address + at + (uint64_t)(int64_t)(int32_t)load_u32(region.bytes + at);
}

static bool has_word(struct region region, uint64_t address)
{
	return address % 4 == 0 && address - region.address <= region.size_bytes - 4;
}

static bool is_alternative(struct region image, uint64_t at)
{
	uint8_t length = image.bytes[at + ALTERNATIVE_LENGTH];
	uint8_t new_length = image.bytes[at + ALTERNATIVE_NEW_LENGTH];
	struct region before = { image.bytes, image.address, at };

	return length && length % 4 == 0 && (!new_length || new_length == length) &&
	       has_word(before, relative(image, at)) &&
	       has_word(before, relative(image, at + ALTERNATIVE_REPLACEMENT));
}

static bool is_jump_entry(struct region image, uint64_t at)
{
	uint64_t address = relative(image, at), target = relative(image, at + JUMP_ENTRY_TARGET);

	return has_word(image, address) && has_word(image, target) &&
	       site_is_jump(load_u32(image.bytes + (address - image.address)), address, target);
}

/* kallsyms may list only functions. No other data looks like such a table for nearly as long. */
static struct region longest_table(struct region image, uint64_t entry_bytes,
				   bool (*is_entry)(struct region image, uint64_t at))
{
	uint64_t best = 0, best_bytes = 0, last = image.size_bytes - entry_bytes;

	for (uint64_t probe = MAGIC_OFFSET; probe < last;
	     probe += TABLE_MIN_ENTRIES * entry_bytes) {
		for (uint64_t at = probe; at < MIN(probe + entry_bytes, last); at += 4) {
			uint64_t start = at, end = at;

			while (end <= last && is_entry(image, end))
				end += entry_bytes;
			while (end > at && start > MAGIC_OFFSET &&
			       is_entry(image, start - entry_bytes))
				start -= entry_bytes;
			if (end - start > best_bytes) {
				best = start;
				best_bytes = end - start;
			}
			if (end - start >= TABLE_MIN_ENTRIES * entry_bytes) {
				probe = end;
				break;
			}
		}
	}
	return (struct region){ image.bytes + best, image.address + best,
				best_bytes >= TABLE_MIN_ENTRIES * entry_bytes ? best_bytes : 0 };
}

static struct region linked_table(const struct elf_file *file, uint64_t slide,
				  const uint64_t bounds[2])
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at)) && gelf_getshdr(at, &header);) {
		uint64_t skipped = bounds[0] - slide - header.sh_addr;

		if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_ALLOC) &&
		    skipped < header.sh_size && bounds[1] - bounds[0] <= header.sh_size - skipped &&
		    elf_file_contents(file, &header))
			return (struct region){ elf_file_contents(file, &header) + skipped,
						bounds[0], bounds[1] - bounds[0] };
	}
	return (struct region){ 0 };
}

/* Nearly every entry's word misses the caches. */
static void fetch_ahead(const struct site_reader *reader, struct region table, uint64_t at,
			uint64_t entry_bytes)
{
	if (at + (ENTRIES_AHEAD + 1) * entry_bytes <= table.size_bytes)
		site_reader_fetch(reader, relative(table, at + ENTRIES_AHEAD * entry_bytes));
}

static bool read_tables(const struct site_reader *reader, struct region alternatives,
			struct region jumps)
{
	bool ok = true;

	for (uint64_t at = 0; ok && at + ALTERNATIVE_BYTES <= alternatives.size_bytes;
	     at += ALTERNATIVE_BYTES) {
		fetch_ahead(reader, alternatives, at, ALTERNATIVE_BYTES);
		ok = site_reader_alternative(reader, alternatives.bytes + at,
					     relative(alternatives, at),
					     relative(alternatives, at + ALTERNATIVE_REPLACEMENT));
	}
	for (uint64_t at = 0; ok && at + JUMP_ENTRY_BYTES <= jumps.size_bytes;
	     at += JUMP_ENTRY_BYTES) {
		fetch_ahead(reader, jumps, at, JUMP_ENTRY_BYTES);
		ok = site_reader_jump(reader, relative(jumps, at),
				      relative(jumps, at + JUMP_ENTRY_TARGET),
				      jumps.address + at + JUMP_ENTRY_KEY +
					      load_u64(jumps.bytes + at + JUMP_ENTRY_KEY));
	}
	return ok;
}

static void note_branch_rules(const struct code *code, const uint64_t *landmarks)
{
	struct site_table *table = code->file->sites;
	struct branch_rules *rules = &table->rules;

	memcpy(rules->loose_returns, landmarks + FIRST_LOOSE_RETURN, sizeof(rules->loose_returns));
	memcpy(rules->tracers, landmarks + FIRST_TRACER,
	       (LANDMARKS - FIRST_TRACER) * sizeof(*landmarks));
	rules->free_module = landmarks[FREE_MODULE];
	/* ftrace_caller has labels of its own, and ftrace_stub comes after it. */
	rules->dispatchers[0].start = landmarks[FTRACE_CALLER];
	rules->dispatchers[0].end = landmarks[FTRACE_CALLER] ? landmarks[FTRACE_STUB] : 0;
	for (unsigned i = 1; i < DISPATCHERS_MAX; i++) {
		uint64_t start = rules->tracers[i - 1], end = start + 4 - code->address;

		while (end < table->size_bytes &&
		       !sites_have_bit(table, table->function_starts, end))
			end += 4;
		rules->dispatchers[i].start = start;
		rules->dispatchers[i].end = start ? end + code->address : 0;
	}
}

static bool read_functions(struct site_reader *reader, const struct symbols *symbols)
{
	const uint64_t *landmarks = symbols->landmarks;
	bool ok = site_reader_ftrace_hook(reader, landmarks[FTRACE_CALL], true,
					  landmarks + FIRST_TRACER, LANDMARKS - FIRST_TRACER) &&
		  site_reader_ftrace_hook(reader, landmarks[FTRACE_GRAPH_CALL], false,
					  landmarks + FTRACE_GRAPH_CALLER, 1);

	reader->ftrace_entries[0] = landmarks[FTRACE_CALLER];
	ok = ok &&
	     site_reader_functions(reader, symbols->functions.items, symbols->functions.count);
	note_branch_rules(reader->code, landmarks);
	return ok;
}

void image_read_sites(struct code *code, uint64_t slide)
{
	struct code_file *file = code->file;
	struct site_reader reader = { .code = code, .text = &file->text, .slide = slide };
	struct region alternatives, jumps;
	struct symbols symbols;

	symbols_init(&symbols);
	if (file->elf.elf) {
		take_linked(&symbols, &file->elf, slide);
		alternatives = linked_table(&file->elf, slide, symbols.landmarks + ALTERNATIVES);
		jumps = linked_table(&file->elf, slide, symbols.landmarks + JUMPS);
	} else {
		struct region image = { file->raw.bytes, file->text.items->address,
					file->raw.size_bytes };

		take_listed(&symbols, kallsyms_functions(file->store));
		alternatives = longest_table(image, ALTERNATIVE_BYTES, is_alternative);
		jumps = longest_table(image, JUMP_ENTRY_BYTES, is_jump_entry);
	}
	if (symbols.failed || !site_reader_begin(&reader) ||
	    !read_tables(&reader, alternatives, jumps) || !read_functions(&reader, &symbols))
		load_fail_no_memory(code);
	vec_deinit(&symbols.functions);
}

static bool has_build_id(const struct mapped_file *image, const struct build_id *id)
{
	uint8_t note[sizeof(ELF_NOTE_GNU) + sizeof(id->bytes)] = ELF_NOTE_GNU;

	memcpy(note + sizeof(ELF_NOTE_GNU), id->bytes, id->size_bytes);
	return !id->size_bytes ||
	       memmem(image->bytes, image->size_bytes, note, sizeof(ELF_NOTE_GNU) + id->size_bytes);
}

/* Where the first byte of the Image was; 0 if kallsyms or the recording does not tell. */
static uint64_t find_start(struct code *code)
{
	const struct kernel_listing *listing = kallsyms_functions(code->file->store);
	struct kernel_anchor anchor = kernel_anchor_of(code);

	if (!anchor.symbol || !listing->lines.count)
		return 0;
	vec_for_each(line, &listing->lines) {
		if (text_equals(line->name, "_text"))
			return line->address;
	}
	return strcmp(anchor.symbol, "_stext") != 0 ? anchor.address :
						      anchor.address - IMAGE_HEAD_BYTES;
}

static void take_image(struct code *code, const char *path)
{
	struct code_file *file = code->file;
	struct extent all = { .bytes = file->raw.bytes, .end = file->raw.size_bytes };
	char id[BUILD_ID_TEXT_BYTES];

	if (!has_build_id(&file->raw, &file->build_id))
		load_fail(
			code, GAP_WRONG_CODE,
			"build-id %s was recorded, but %s has another; pass --vmlinux FILE with the recorded build",
			build_id_text(&file->build_id, id), path);
	else if (!(all.address = find_start(code)))
		load_fail(
			code, GAP_MISSING_CODE,
			"%s has no symbols; pass --kallsyms FILE with a copy of that kernel's /proc/kallsyms or its System.map. The recording needs the kernel's address too (record as root, with kernel.kptr_restrict=0)",
			path);
	else if (!vec_push(&file->text, all) ||
		 !(file->found_path = arena_copy(&file->store->arena, path, strlen(path))))
		load_fail_no_memory(code);
}

bool image_has_magic(const struct mapped_file *file)
{
	return file->size_bytes > MAGIC_OFFSET + JUMP_ENTRY_BYTES &&
	       !memcmp(file->bytes + MAGIC_OFFSET, MAGIC, strlen(MAGIC));
}

bool image_attempt(struct code *code, const char *path)
{
	struct vfs *vfs = code->file->store->recording->vfs;
	struct mapped_file *raw = &code->file->raw;
	struct sl_error *error = vfs_peek(vfs, path, raw);
	const char *damage = error ? NULL : unpack(raw);

	/* The search for an ELF file meets the same error, and reports it. */
	sl_error_destroy(error);
	if (damage == unpack_no_memory) {
		load_fail_no_memory(code);
	} else if (damage) {
		load_fail(code, GAP_MISSING_CODE, "%s %s", path, damage);
	} else if (image_has_magic(raw)) {
		vfs_use(vfs, path, true);
		take_image(code, path);
	} else {
		file_unmap(raw);
		return false;
	}
	return true;
}
