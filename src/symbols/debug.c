/* Chooses where the names of each kind of code come from, and turns offsets into addresses and
 * back. */
#include "symbols/debug.h"

#include "symbols/aliases.h"
#include "symbols/companion.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_lines.h"
#include "symbols/eh_frame.h"
#include "symbols/forms.h"
#include "symbols/go_table.h"
#include "symbols/jit_lines.h"
#include "symbols/listing.h"
#include "symbols/namesakes.h"
#include "symbols/relocate.h"
#include "symbols/symtab.h"

enum fallback {
	FALLBACK_PLT,
	FALLBACK_JITDUMP,
	FALLBACK_EH_FRAME,
	FALLBACK_COUNT,
};

/* What has been loaded about one ELF file. */
struct program {
	bool has_symbols, has_debug_file, has_recorded, has_numbers, has_listed_numbers;
	struct name_table symbols, recorded;
	/* For where there is no symbol; each is loaded once those before it have had no name. */
	struct name_table fallbacks[FALLBACK_COUNT];
	unsigned fallback_count;
	/* Among @symbols; and among @recorded, or its part of kallsyms. */
	struct namesakes namesakes, listed_namesakes;
	struct elf_file debug_file, mini_debug_info;
	struct dwarf_lines *lines;
};

struct debug {
	struct code_store *store;
	/* Each map gives an index into the list that follows it: by code index, or by pid. */
	struct map program_of_code;
	VEC(struct program) programs;
	struct map lines_of_code;
	VEC(jit_lines) jit_lines;
	struct map perf_map_of_pid;
	VEC(struct name_table) perf_maps;

	bool has_kallsyms;
	struct name_table kallsyms;
	uint64_t kallsyms_slide;

	struct demangler demangler;
	struct aliases aliases;
	/* What debug_symbol() has given, and an index into that by each name's place. */
	VEC(struct met_function) met;
	struct map met_index;
	/* Of those that have namesakes, by the hash and the length of the distinct name. */
	VEC(const char *) plain_names;
	struct map plain_of_distinct;
	bool shows_distinct;
	struct names file_names;
	struct arena arena;
};

/* Offsets [start, end) have the addresses from @address on. */
struct code_extent {
	uint64_t start, end, address;
};

struct sl_error *debug_create(struct code_store *store, struct debug **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->store = store;
	return NULL;
}

void debug_destroy(struct debug *debug)
{
	if (!debug)
		return;
	vec_for_each(program, &debug->programs) {
		table_deinit(&program->symbols);
		for (size_t i = 0; i < FALLBACK_COUNT; i++)
			table_deinit(&program->fallbacks[i]);
		namesakes_deinit(&program->namesakes);
		namesakes_deinit(&program->listed_namesakes);
		table_deinit(&program->recorded);
		dwarf_lines_destroy(program->lines);
		elf_file_deinit(&program->debug_file);
		elf_file_deinit(&program->mini_debug_info);
	}
	vec_for_each(lines, &debug->jit_lines)
		vec_deinit(lines);
	vec_for_each(table, &debug->perf_maps)
		table_deinit(table);
	vec_deinit(&debug->programs);
	vec_deinit(&debug->jit_lines);
	vec_deinit(&debug->perf_maps);
	map_deinit(&debug->program_of_code);
	map_deinit(&debug->lines_of_code);
	map_deinit(&debug->perf_map_of_pid);
	table_deinit(&debug->kallsyms);
	aliases_deinit(&debug->aliases);
	vec_deinit(&debug->met);
	map_deinit(&debug->met_index);
	vec_deinit(&debug->plain_names);
	map_deinit(&debug->plain_of_distinct);
	demangler_deinit(&debug->demangler);
	names_deinit(&debug->file_names);
	arena_deinit(&debug->arena);
	free(debug);
}

static uint64_t address_in(struct code_extent extent, uint64_t offset)
{
	return extent.address + (offset - extent.start);
}

/* Turns a range of addresses, which meets the extent, into the offsets that it shares with it. */
static void to_offsets(struct code_extent extent, uint64_t *start, uint64_t *end)
{
	*start = extent.start + (*start > extent.address ? *start - extent.address : 0);
	*end = extent.start + MIN(*end - extent.address, extent.end - extent.start);
}

static struct symbol symbol_in(struct code_extent extent, struct table_answer answer)
{
	to_offsets(extent, &answer.start, &answer.end);
	return (struct symbol){ .name = answer.name, .start = answer.start, .end = answer.end };
}

/* False outside executable bytes, and then @end_ret is where the next ones start. */
static bool linked_extent(const struct code_file *file, uint64_t offset, struct code_extent *ret,
			  uint64_t *end_ret)
{
	const struct extent *extent = extents_find(&file->linked, offset);

	if (!extent || offset < extent->start) {
		*end_ret = extent ? extent->start : UINT64_MAX;
		return false;
	}
	*ret = (struct code_extent){ extent->start, extent->end, extent->address };
	return true;
}

static struct program *program_of(struct debug *debug, const struct code *code)
{
	uint32_t index = map_get(&debug->program_of_code, code->index, 0);

	if (index != MAP_NONE)
		return &debug->programs.items[index];
	if (!vec_push(&debug->programs, (struct program){ 0 }) ||
	    !map_put(&debug->program_of_code, code->index, 0, (uint32_t)debug->programs.count - 1))
		return NULL;
	return vec_last(&debug->programs);
}

static const struct elf_file *debug_file_of(struct program *program, const struct code *code)
{
	if (!program->has_debug_file)
		companion_debug_file(code, &program->debug_file);
	program->has_debug_file = true;
	return &program->debug_file;
}

/* Its namesakes are numbered even where its file is at hand, so that kallsyms gives the same. */
static bool is_kernels(const struct code *code)
{
	return code->kind == MAP_KIND_KERNEL || code->kind == MAP_KIND_MODULE;
}

static bool load_table(struct program *program, const struct code *code,
		       const struct elf_file *file, uint32_t type, bool complete)
{
	return symtab_load(&program->symbols, file, type, complete) &&
	       (is_kernels(code) || namesakes_add(&program->namesakes, file, type));
}

static bool load_symbols(struct program *program, const struct code *code)
{
	const struct elf_file *file = &code->file->elf;
	GElf_Shdr header;

	/* Memory may have run out half way through an earlier try. */
	table_deinit(&program->symbols);
	namesakes_deinit(&program->namesakes);
	if (code->kind == MAP_KIND_MODULE || elf_file_section_of_type(file, SHT_SYMTAB, &header))
		return load_table(program, code, file, SHT_SYMTAB, true);
	if (elf_file_section_of_type(debug_file_of(program, code), SHT_SYMTAB, &header))
		return load_table(program, code, &program->debug_file, SHT_SYMTAB, true);
	/* MiniDebugInfo holds just the functions that .dynsym lacks. */
	return companion_mini_debug_info(file, &program->mini_debug_info) &&
	       load_table(program, code, &program->mini_debug_info, SHT_SYMTAB, true) &&
	       load_table(program, code, file, SHT_DYNSYM, program->mini_debug_info.elf != NULL) &&
	       go_table_load(&program->symbols, file);
}

/* A load names a part of the file only if it has the same bytes. */
static bool load_logged(struct name_table *table, const struct code_file *file)
{
	vec_for_each(logged, &file->logged) {
		const struct extent *extent = extents_find(&file->linked, logged->offset);
		const struct code *load = logged->load;

		if (!extent || logged->offset < extent->start || !load->jit->symbol[0] ||
		    load->size_bytes > extent->end - logged->offset ||
		    memcmp(extent->bytes + (logged->offset - extent->start), load->bytes,
			   load->size_bytes) != 0)
			continue;
		if (!table_add(table, extent->address + (logged->offset - extent->start),
			       load->size_bytes, load->jit->symbol, NAME_SIZED))
			return false;
	}
	return table_finish(table);
}

static bool load_fallback(struct debug *debug, struct program *program, const struct code *code)
{
	struct name_table *table = &program->fallbacks[program->fallback_count];
	const struct elf_file *file = &code->file->elf;
	bool ok;

	if (program->fallback_count == FALLBACK_PLT)
		ok = plt_load(table, file, &program->symbols, &debug->arena);
	else if (program->fallback_count == FALLBACK_JITDUMP)
		ok = load_logged(table, code->file);
	else
		ok = eh_frame_load(table, file, &program->symbols, &debug->arena);
	program->fallback_count += ok;
	return ok;
}

static struct sl_error *program_symbol(struct debug *debug, const struct code *code,
				       uint64_t offset, struct symbol *ret)
{
	struct program *program = program_of(debug, code);
	struct table_answer answer;
	struct code_extent extent;

	if (!linked_extent(code->file, offset, &extent, &ret->end))
		return NULL;
	if (!program || (!program->has_symbols &&
			 !(load_symbols(program, code) && table_finish(&program->symbols))))
		return error_no_memory();
	program->has_symbols = true;
	answer = table_find(&program->symbols, address_in(extent, offset));
	for (unsigned i = 0; !answer.name && i < FALLBACK_COUNT; i++) {
		uint64_t next_name = answer.end;

		if (i == program->fallback_count && !load_fallback(debug, program, code))
			return error_no_memory();
		answer = table_find(&program->fallbacks[i], address_in(extent, offset));
		answer.end = MIN(answer.end, next_name);
	}
	*ret = symbol_in(extent, answer);
	return NULL;
}

static struct sl_error *perf_map_symbol(struct debug *debug, const struct code *code,
					uint64_t offset, struct symbol *ret)
{
	struct code_extent extent = { 0, code->file ? UINT64_MAX : code->size_bytes,
				      code->address };
	uint32_t index = map_get(&debug->perf_map_of_pid, (uint64_t)code->pid, 0);

	if (index == MAP_NONE) {
		struct sl_error *error;

		index = (uint32_t)debug->perf_maps.count;
		if (!vec_push(&debug->perf_maps, (struct name_table){ 0 }))
			return error_no_memory();
		error = listing_load_perf_map(debug->store, code->pid, vec_last(&debug->perf_maps),
					      &debug->arena);
		if (error)
			return error;
		if (!map_put(&debug->perf_map_of_pid, (uint64_t)code->pid, 0, index))
			return error_no_memory();
	}
	*ret = symbol_in(extent,
			 table_find(&debug->perf_maps.items[index], address_in(extent, offset)));
	return NULL;
}

static struct sl_error *kallsyms_symbol(struct debug *debug, const struct code *code,
					uint64_t offset, struct symbol *ret)
{
	struct code_extent extent = { 0, code->size_bytes, code->address };
	struct table_answer answer;

	if (!debug->has_kallsyms) {
		struct sl_error *error = listing_load_kallsyms(
			debug->store, &debug->kallsyms, &debug->arena, &debug->kallsyms_slide);

		if (error) {
			table_deinit(&debug->kallsyms);
			return error;
		}
		debug->has_kallsyms = true;
	}
	/* In another boot the image moved as a whole, but modules went anywhere. */
	if (code->kind != MAP_KIND_KERNEL && debug->kallsyms_slide)
		return NULL;
	extent.end = MIN(extent.end, ret->end);
	extent.address -= debug->kallsyms_slide;
	answer = table_find(&debug->kallsyms, address_in(extent, offset));
	/* A name from before a module belongs to another one. */
	if (code->kind == MAP_KIND_MODULE && answer.start < extent.address)
		answer.name = NULL;
	*ret = symbol_in(extent, answer);
	return NULL;
}

/* From the names that the recording holds for the kernel image or a module. */
static struct sl_error *recorded_symbol(struct debug *debug, const struct code *code,
					uint64_t offset, struct symbol *ret)
{
	struct code_extent extent = { 0, code->size_bytes, code->address };
	struct program *program = program_of(debug, code);

	if (!program)
		return error_no_memory();
	if (!program->has_recorded) {
		vec_for_each(symbol, &code->file->symbols) {
			if (!table_add(&program->recorded, (*symbol)->start, (*symbol)->size_bytes,
				       (*symbol)->name, NAME_SIZED))
				return error_no_memory();
		}
		if (!table_finish(&program->recorded))
			return error_no_memory();
		program->has_recorded = true;
	}
	*ret = symbol_in(extent, table_find(&program->recorded, address_in(extent, offset)));
	return NULL;
}

static bool has_program(struct code *code)
{
	return code->file && code_load(code)->linked.count;
}

/* The kernel code that @code is a patch of, and its place in it; or NULL. */
static struct code *patched_image(const struct code *code, struct code_extent *ret)
{
	if (code->patched)
		*ret = (struct code_extent){ 0, code->size_bytes,
					     code->address - code->patched->address };
	return code->patched;
}

/* Code that has a size has no names beyond it. */
static bool is_beyond(const struct code *code, uint64_t offset)
{
	return code->size_bytes && offset >= code->size_bytes;
}

static struct sl_error *own_symbol(struct debug *debug, struct code *code, uint64_t offset,
				   struct symbol *ret)
{
	*ret = (struct symbol){ .name = NULL, .start = offset, .end = UINT64_MAX };
	if (is_beyond(code, offset))
		return NULL;
	if (code->jit || code->kind == MAP_KIND_KSYMBOL) {
		const char *name = code->jit ? code->jit->symbol : code->name;

		*ret = (struct symbol){ .name = name[0] ? name : NULL,
					.start = 0,
					.end = code->size_bytes };
		return NULL;
	}
	if (code->pid != ID_UNKNOWN)
		return perf_map_symbol(debug, code, offset, ret);
	if (code->file && code->file->symbols.count)
		return recorded_symbol(debug, code, offset, ret);
	if (has_program(code)) {
		struct sl_error *error = program_symbol(debug, code, offset, ret);

		/* Only some sections of a module have a known place, and kallsyms knows the rest.
		 */
		if (error || ret->name || code->kind != MAP_KIND_MODULE)
			return error;
	}
	return code->size_bytes ? kallsyms_symbol(debug, code, offset, ret) : NULL;
}

static struct sl_error *find_symbol(struct debug *debug, struct code *code, uint64_t offset,
				    struct symbol *ret)
{
	struct code_extent patch;
	struct code *image = is_beyond(code, offset) ? NULL : patched_image(code, &patch);
	struct sl_error *error = image ? own_symbol(debug, image, address_in(patch, offset), ret) :
					 own_symbol(debug, code, offset, ret);

	if (error || !image)
		return error;
	uint64_t start = ret->start - patch.address;

	to_offsets(patch, &ret->start, &ret->end);
	ret->start = ret->name ? start : ret->start;
	return NULL;
}

struct sl_error *debug_linker_symbol(struct debug *debug, struct code *code, uint64_t offset,
				     struct symbol *ret)
{
	struct sl_error *error = find_symbol(debug, code, offset, ret);

	if (!error && symbol_is_address(ret->name))
		*ret = (struct symbol){ .name = NULL, .start = offset, .end = ret->end };
	return error;
}

/* A table that names a function, and the part of it that is of the function's code. */
struct origin {
	const struct name_table *table;
	struct table_answer found;
	uint64_t start, end;
};

static bool is_in_table(const struct name_table *table, const char *name, uint64_t address,
			struct origin *ret)
{
	*ret = (struct origin){ table, table_find(table, address), 0, UINT64_MAX };
	return ret->found.name == name;
}

/* False for a name from elsewhere, such as a JIT. */
static bool find_origin(const struct debug *debug, const struct program *program, struct code *code,
			const char *name, uint64_t start, struct origin *ret)
{
	uint64_t address;

	if (program->has_symbols && code_link_address(code, start, &address) &&
	    is_in_table(&program->symbols, name, address, ret))
		return true;
	if (is_in_table(&program->recorded, name, code->address + start, ret))
		return true;
	address = code->address - debug->kallsyms_slide;
	if (!is_in_table(&debug->kallsyms, name, address + start, ret))
		return false;
	ret->start = address;
	ret->end = address + MIN(code->size_bytes, ~address);
	return true;
}

/* NULL when memory runs out. */
static struct namesakes *namesakes_of(struct debug *debug, struct program *program,
				      const struct code *code, const struct origin *origin)
{
	bool is_own = origin->table == &program->symbols;
	struct namesakes *namesakes = is_own ? &program->namesakes : &program->listed_namesakes;
	bool *is_done = is_own ? &program->has_numbers : &program->has_listed_numbers;

	if (*is_done || (is_own && !is_kernels(code)))
		return namesakes;
	namesakes_deinit(namesakes);
	if (origin->table == &program->recorded) {
		vec_for_each(given, &code->file->distinct_names) {
			struct table_answer found = table_find(origin->table, (*given)->start);

			if (found.name && !namesakes_give(namesakes, found, (*given)->name))
				return NULL;
		}
	}
	*is_done = !is_kernels(code) || namesakes_number(namesakes, &debug->demangler,
							 origin->table, origin->start, origin->end);
	return *is_done ? namesakes : NULL;
}

static bool note_plain_name(struct debug *debug, const char *distinct, size_t distinct_length,
			    const char *plain)
{
	return plain && vec_push(&debug->plain_names, plain) &&
	       map_put(&debug->plain_of_distinct, hash_bytes(distinct, distinct_length),
		       distinct_length, (uint32_t)debug->plain_names.count - 1);
}

static bool note_namesake(struct debug *debug, const struct met_function *met)
{
	size_t length = strlen(met->distinct), whole_length = symbol_whole_length(met->distinct);

	return note_plain_name(debug, met->distinct, length, met->plain) &&
	       (whole_length == length ||
		note_plain_name(
			debug, met->distinct, whole_length,
			arena_copy(&debug->arena, met->plain, symbol_whole_length(met->plain))));
}

/* Of @name, whose function starts at @start. False when memory runs out. */
static bool meet(struct debug *debug, struct code *code, const char *name, uint64_t start,
		 struct met_function *ret)
{
	const char *plain = demangle(&debug->demangler, name);
	struct namesakes *namesakes;
	struct program *program;
	struct origin origin;

	*ret = (struct met_function){ code_name(code), plain, plain, name, .program = MAP_NONE };
	if (!plain || code->jit || code->kind == MAP_KIND_KSYMBOL)
		return plain;
	program = program_of(debug, code);
	if (!program || !find_origin(debug, program, code, name, start, &origin))
		return program;
	namesakes = namesakes_of(debug, program, code, &origin);
	ret->address = origin.found.start;
	ret->program = (uint32_t)(program - debug->programs.items);
	ret->distinct =
		namesakes ? namesakes_distinct(namesakes, &debug->demangler, name, ret->address) :
			    NULL;
	return ret->distinct && (ret->distinct == plain || note_namesake(debug, ret)) &&
	       aliases_note(&debug->aliases, &debug->demangler, ret->dso, origin.table,
			    origin.found, ret->distinct);
}

struct sl_error *debug_symbol(struct debug *debug, struct code *code, uint64_t offset,
			      struct symbol *ret)
{
	struct sl_error *error = find_symbol(debug, code, offset, ret);
	uint64_t start = ret->start;
	uint32_t index;

	if (error || !ret->name)
		return error;
	code = code_unpatched(code, &start);
	index = map_get(&debug->met_index, (uintptr_t)ret->name, start);
	if (index == MAP_NONE) {
		struct met_function met;

		index = (uint32_t)debug->met.count;
		if (!meet(debug, code, ret->name, start, &met) || !vec_push(&debug->met, met) ||
		    !map_put(&debug->met_index, (uintptr_t)ret->name, start, index))
			return error_no_memory();
	}
	ret->name = debug->met.items[index].plain;
	ret->distinct = debug->met.items[index].distinct;
	return NULL;
}

bool debug_has_met_namesakes(const struct debug *debug)
{
	return debug->plain_names.count;
}

const char *debug_plain_name(const struct debug *debug, const char *distinct)
{
	size_t length = strlen(distinct);
	uint32_t index = map_get(&debug->plain_of_distinct, hash_bytes(distinct, length), length);

	return index == MAP_NONE ? distinct : debug->plain_names.items[index];
}

enum likeness debug_liken(const struct debug *debug, const char *plain, const char *distinct)
{
	enum likeness best = LIKENESS_NONE;
	size_t length = strlen(plain);

	vec_for_each(met, &debug->met) {
		if (met->program == MAP_NONE || strncmp(met->distinct, plain, length) != 0 ||
		    symbol_stem_length(met->distinct) != length)
			continue;
		enum likeness likeness =
			namesakes_liken(&debug->programs.items[met->program].namesakes, met->listed,
					met->address, distinct);

		best = likeness > best ? likeness : best;
	}
	return best;
}

bool debug_show_distinct(struct debug *debug, bool is_on)
{
	bool was_on = debug->shows_distinct;

	debug->shows_distinct = is_on;
	return was_on;
}

bool debug_shows_distinct(const struct debug *debug)
{
	return debug->shows_distinct;
}

const struct met_function *debug_met_functions(const struct debug *debug, size_t *count_ret)
{
	*count_ret = debug->met.count;
	return debug->met.items;
}

bool debug_has_alias(const struct debug *debug, const char *dso, const char *distinct,
		     bool (*matches)(const char *name, const char *wanted), const char *wanted)
{
	for (uint32_t at = aliases_first(&debug->aliases, dso, distinct); at != MAP_NONE;
	     at = debug->aliases.list.items[at].next) {
		if (matches(debug->aliases.list.items[at].name, wanted))
			return true;
	}
	return false;
}

/* False when memory runs out. */
static bool link_dwarf(const struct code *module, const struct elf_file *described)
{
	struct module_layout layout = { 0 };
	bool ok = module_lay_out(module, &layout);

	if (ok)
		module_relocate_dwarf(&layout, described);
	map_deinit(&layout.sections);
	return ok;
}

/* NULL when memory runs out. */
static struct dwarf_lines *lines_of(struct debug *debug, const struct code *code)
{
	struct program *program = program_of(debug, code);
	const struct code_file *file = code->file;

	if (!program || program->lines)
		return program ? program->lines : NULL;
	const struct elf_file *described =
		elf_file_has_lines(&file->elf) ? &file->elf : debug_file_of(program, code);

	if (code->kind != MAP_KIND_MODULE || link_dwarf(code, described))
		program->lines = dwarf_lines_create(debug->store, described, &file->linked);
	return program->lines;
}

static bool program_line(struct debug *debug, const struct code *code, uint64_t offset,
			 struct source_line *ret)
{
	struct dwarf_lines *lines;
	struct code_extent extent;

	if (!linked_extent(code->file, offset, &extent, &ret->end))
		return true;
	lines = lines_of(debug, code);
	if (!lines || !dwarf_lines_find(lines, address_in(extent, offset), &debug->file_names, ret))
		return false;
	to_offsets(extent, &ret->start, &ret->end);
	return true;
}

static bool jit_line(struct debug *debug, const struct code *code, uint64_t offset,
		     struct source_line *ret)
{
	uint32_t index = map_get(&debug->lines_of_code, code->index, 0);

	if (index == MAP_NONE) {
		index = (uint32_t)debug->jit_lines.count;
		if (!vec_push(&debug->jit_lines, (jit_lines){ 0 }) ||
		    !jit_lines_load(vec_last(&debug->jit_lines), code, &debug->file_names) ||
		    !map_put(&debug->lines_of_code, code->index, 0, index))
			return false;
	}
	*ret = jit_lines_find(&debug->jit_lines.items[index], offset);
	return true;
}

struct sl_error *debug_line(struct debug *debug, struct code *code, uint64_t offset,
			    struct source_line *ret)
{
	struct code_extent patch;
	struct code *image = patched_image(code, &patch);
	bool ok = true;

	*ret = (struct source_line){ .start = offset, .end = UINT64_MAX };
	if (is_beyond(code, offset))
		return NULL;
	if (code->jit && code->jit->lines_bytes) {
		ok = jit_line(debug, code, offset, ret);
	} else if (has_program(code)) {
		ok = program_line(debug, code, offset, ret);
	} else if (image && has_program(image)) {
		ret->start = address_in(patch, offset);
		ok = program_line(debug, image, ret->start, ret);
		to_offsets(patch, &ret->start, &ret->end);
	}
	return ok ? NULL : error_no_memory();
}

static struct sl_error *program_inlines(struct debug *debug, struct code *code, uint64_t offset,
					struct inline_chain *ret)
{
	struct dwarf_lines *lines;
	struct code_extent extent;
	uint64_t start = 0;

	if (!has_program(code) || !linked_extent(code->file, offset, &extent, &ret->end))
		return NULL;
	lines = lines_of(debug, code);
	if (!lines || !dwarf_lines_find_inlines(lines, address_in(extent, offset), ret))
		return error_no_memory();
	to_offsets(extent, &start, &ret->end);
	for (struct inlined_call *call = ret->calls; call < ret->calls + ret->count; call++)
		if (call->name && !(call->name = demangle(&debug->demangler, call->name)))
			return error_no_memory();
	return NULL;
}

struct sl_error *debug_inlines(struct debug *debug, struct code *code, uint64_t offset,
			       struct inline_chain *ret)
{
	struct code_extent patch;
	struct code *image = patched_image(code, &patch);
	struct sl_error *error;
	uint64_t start = 0;

	ret->count = 0;
	ret->function = (struct inlined_call){ 0 };
	ret->end = UINT64_MAX;
	if (is_beyond(code, offset))
		return NULL;
	if (!image)
		return program_inlines(debug, code, offset, ret);
	error = program_inlines(debug, image, address_in(patch, offset), ret);
	to_offsets(patch, &start, &ret->end);
	return error;
}

bool debug_is_split(const struct debug *debug, const struct code *code)
{
	uint32_t index = map_get(&debug->program_of_code, code->index, 0);
	const struct dwarf_lines *lines =
		index == MAP_NONE ? NULL : debug->programs.items[index].lines;

	return lines && dwarf_lines_are_split(lines);
}

struct sl_error *debug_obstacle(struct debug *debug, struct code *code, struct arena *arena,
				const char **ret)
{
	const struct dwarf_lines *lines;
	GElf_Shdr header;

	*ret = NULL;
	if (!has_program(code))
		return NULL;
	lines = lines_of(debug, code);
	if (!lines || !dwarf_file_obstacle(dwarf_lines_file(lines), arena, ret))
		return error_no_memory();
	if (!*ret && !dwarf_lines_file(lines)->dwarf &&
	    elf_file_section(&code->file->elf, ".gnu_debuglink", &header))
		*ret = "its DWARF was moved to a debug file that was not found; install its debug package, set DEBUGINFOD_URLS, or pass that file with --code";
	return NULL;
}
