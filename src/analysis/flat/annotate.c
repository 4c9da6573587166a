#include "analysis/flat/annotate.h"

#include "analysis/filter.h"
#include "analysis/flat/binary_profiles.h"
#include "api/results.h"
#include "symbols/disassembler.h"
#include "symbols/shown_names.h"
#include "symbols/sources.h"

/* The most lines without code that are shown between two that have some. */
#define MAX_LINES_BETWEEN 12
#define MAX_LINE_BYTES 500
/* A longer stretch that never ran is left out: a symbol without a size may cover anything. */
#define MAX_IDLE_BYTES ((uint64_t)1 << 20)

struct candidate {
	const struct binary *binary;
	struct symbol symbol;
	uint64_t instructions, cycles;
	size_t order;
};

struct listed {
	struct sl_instruction instruction;
	struct source_line line;
};

struct annotator {
	struct arena *arena;
	struct debug *debug;
	struct sources sources;
	struct disassembler disassembler;
	VEC(struct candidate) candidates;
	/* Of the function in hand. */
	VEC(struct listed) listed;
	VEC(struct listed *) by_line;
	VEC(struct sl_source_line *) lines;
};

static bool is_of_row(const struct sl_row *row, const struct symbol *symbol)
{
	return symbol->name && row->symbol &&
	       (!strcmp(symbol->name, row->symbol) || !strcmp(symbol->distinct, row->symbol));
}

static bool is_wanted(const struct annotator *annotator, const struct sl_annotate_options *options,
		      const struct code *code, const struct symbol *symbol)
{
	if (options->row)
		return is_of_row(options->row, symbol);
	return symbol->name &&
	       filter_passes_code(
		       options->filter, annotator->debug, KEY_BIT(SL_KEY_SYMBOL),
		       &(struct keys){ .dso = code_name(code), .symbol = symbol->distinct });
}

/* Keeps the blocks that reach into the function of @options->row, so that the rest cost little. */
static struct sl_error *narrow_tally(struct debug *debug, const struct tally *tally,
				     const struct sl_annotate_options *options, struct tally *ret)
{
	const struct sl_row *row = options->row;
	/* Where the function was last found not to be: neighbouring rows tend to be there too. */
	const struct code *passed_code = NULL;
	struct symbol passed = { 0 };

	vec_for_each(counted, &tally->rows) {
		const struct block *block = &counted->block;
		uint64_t end = block->offset + block->size_bytes;
		struct symbol symbol = { .end = block->offset };

		if ((block->code == passed_code && block->offset >= passed.start &&
		     end <= passed.end) ||
		    !row->dso || strcmp(code_name(block->code), row->dso) != 0 ||
		    (row->tid != SL_UNKNOWN &&
		     (!counted->thread || counted->thread->tid != row->tid)) ||
		    !binary_profiles_pass(options->filter, NULL, counted->thread, counted->cpu))
			continue;
		while (symbol.end < end && !is_of_row(row, &symbol)) {
			struct sl_error *error =
				debug_symbol(debug, block->code, symbol.end, &symbol);

			if (error)
				return error;
		}
		if (!is_of_row(row, &symbol)) {
			passed_code = block->code;
			passed = (struct symbol){ .start = block->offset, .end = symbol.end };
		} else if (!vec_push(&ret->rows, *counted)) {
			return error_no_memory();
		}
	}
	return NULL;
}

static struct sl_error *find_candidates(struct annotator *annotator, struct binary *binary,
					const struct sl_annotate_options *options)
{
	struct symbol symbol = { 0 };
	bool wanted = false;

	if (!binary_find_insns(binary))
		return error_no_memory();
	vec_for_each(counted, &binary->insns) {
		if (counted->offset >= symbol.end) {
			struct sl_error *error = debug_symbol(annotator->debug, binary->code,
							      counted->offset, &symbol);
			struct candidate candidate = { binary, symbol,
						       .order = annotator->candidates.count };

			if (error)
				return error;
			wanted = is_wanted(annotator, options, binary->code, &symbol);
			if (wanted && !vec_push(&annotator->candidates, candidate))
				return error_no_memory();
		}
		if (wanted) {
			vec_last(&annotator->candidates)->instructions += counted->count;
			vec_last(&annotator->candidates)->cycles += counted->cycles;
		}
	}
	return NULL;
}

/* A row with a plain name is of the function that has no other, if that ran beside namesakes. */
static void drop_namesakes(struct annotator *annotator, const struct sl_row *row)
{
	size_t kept = 0;

	vec_for_each(candidate, &annotator->candidates)
		if (!strcmp(candidate->symbol.distinct, row->symbol))
			annotator->candidates.items[kept++] = *candidate;
	if (kept || debug_shows_distinct(annotator->debug))
		annotator->candidates.count = kept;
}

/* False when memory runs out. */
static bool settle_names(struct annotator *annotator)
{
	struct shown_names names = { .debug = annotator->debug };

	vec_for_each(candidate, &annotator->candidates) {
		candidate->symbol.name = candidate->symbol.distinct;
		shown_names_add(&names, code_name(candidate->binary->code),
				&candidate->symbol.name);
	}
	return shown_names_settle(&names);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->cycles != b->cycles)
		return COMPARE(b->cycles, a->cycles);
	return a->instructions != b->instructions ? COMPARE(b->instructions, a->instructions) :
						    COMPARE(a->order, b->order);
}

/* The bytes of @counted, and what they are; NULL if there are none. */
static const uint8_t *read_insn(const struct counted_insn *counted, struct insn *ret)
{
	uint64_t patch_start = 0, offset;
	struct code_span span;

	code_unpatched(counted->code, &patch_start);
	offset = counted->offset - patch_start;
	if (code_span_at(counted->code, offset, &span) ||
	    !isa_decode(counted->isa, 0, span.bytes + (offset - span.start), span.end - offset,
			offset, ret))
		return NULL;
	return span.bytes + (offset - span.start);
}

static struct sl_error *name_target(struct annotator *annotator, const struct candidate *function,
				    const struct counted_insn *counted, const char **ret)
{
	uint64_t target = counted->offset + (uint64_t)counted->insn.displacement;
	struct symbol symbol = { 0 };
	struct sl_error *error = NULL;

	if (counted->insn.kind == INSN_DIRECT &&
	    (target < function->symbol.start || target >= function->symbol.end ||
	     counted->insn.flags & INSN_CALL))
		error = debug_symbol(annotator->debug, function->binary->code, target, &symbol);
	*ret = debug_shows_distinct(annotator->debug) ? symbol.distinct : symbol.name;
	return error;
}

static struct sl_error *list_insn(struct annotator *annotator, const struct candidate *function,
				  const struct counted_insn *counted, const uint8_t *bytes)
{
	struct code *code = function->binary->code;
	struct listed listed = { .instruction = { .address = counted->offset,
						  .executions = counted->count,
						  .cycles = counted->cycles,
						  .taken = counted->taken } };
	struct sl_instruction *instruction = &listed.instruction;
	struct sl_error *error = debug_line(annotator->debug, code, counted->offset, &listed.line);

	if (!error)
		error = name_target(annotator, function, counted, &instruction->target);
	if (error)
		return error;
	code_link_address(code, counted->offset, &instruction->address);
	instruction->conditional = insn_is_conditional(counted);
	if (bytes)
		instruction->text =
			disassemble(&annotator->disassembler, annotator->arena, counted->isa, bytes,
				    counted->insn.size_bytes, instruction->address);
	return (!bytes || instruction->text) && vec_push(&annotator->listed, listed) ?
		       NULL :
		       error_no_memory();
}

/* Lists [@start, @end), which never ran, as the same kind of code as @neighbour. */
static struct sl_error *list_idle(struct annotator *annotator, const struct candidate *function,
				  const struct counted_insn *neighbour, uint64_t start,
				  uint64_t end)
{
	struct counted_insn counted = { .offset = start, .isa = neighbour->isa };
	struct sl_error *error = NULL;

	while (!error && counted.offset < end && end - start <= MAX_IDLE_BYTES) {
		const uint8_t *bytes;

		counted.code = neighbour->code;
		if (!(bytes = read_insn(&counted, &counted.insn))) {
			counted.code = function->binary->code;
			bytes = read_insn(&counted, &counted.insn);
		}
		if (!bytes || counted.offset + counted.insn.size_bytes > end)
			break;
		error = list_insn(annotator, function, &counted, bytes);
		counted.offset += counted.insn.size_bytes;
	}
	return error;
}

static struct sl_error *list_function(struct annotator *annotator, const struct candidate *function)
{
	const struct counted_insn *counted =
		binary_insn_from(function->binary, function->symbol.start);
	const struct counted_insn *end = binary_insn_from(function->binary, function->symbol.end);
	uint64_t offset = function->symbol.start;
	struct sl_error *error = NULL;
	struct insn unused;

	annotator->listed.count = 0;
	for (; !error && counted < end; counted++) {
		error = list_idle(annotator, function, counted, offset, counted->offset);
		if (!error)
			error = list_insn(annotator, function, counted,
					  read_insn(counted, &unused));
		offset = counted->offset + counted->insn.size_bytes;
	}
	return error ? error :
		       list_idle(annotator, function, end - 1, offset, function->symbol.end);
}

static int compare_lines(const void *left, const void *right, void *own_file)
{
	const struct source_line *a = &(*(struct listed *const *)left)->line;
	const struct source_line *b = &(*(struct listed *const *)right)->line;

	if (a->file == b->file)
		return COMPARE(a->line, b->line);
	return a->file == own_file ? -1 : b->file == own_file ? 1 : strcmp(a->file, b->file);
}

/* A line without code is added only if there is text to show. */
static bool add_line(struct annotator *annotator, const char *file, uint32_t number, bool has_code)
{
	struct sl_source_line *line;
	struct text text;

	if (!sources_line(&annotator->sources, file, number, &text))
		return false;
	if (!text.start && !has_code)
		return true;
	line = arena_alloc(annotator->arena, sizeof(*line));
	if (!line)
		return false;
	*line = (struct sl_source_line){ .file = file, .number = number, .has_code = has_code };
	if (text.start)
		line->text =
			arena_copy(annotator->arena, text.start, MIN(text.length, MAX_LINE_BYTES));
	return (!text.start || line->text) && vec_push(&annotator->lines, line);
}

/* Makes @wanted the last of the lines. */
static bool reach_line(struct annotator *annotator, const struct source_line *wanted)
{
	const struct sl_source_line *last =
		annotator->lines.count ? *vec_last(&annotator->lines) : NULL;
	uint32_t number = wanted->line;

	if (last && last->file == wanted->file && number - last->number <= MAX_LINES_BETWEEN + 1)
		number = last->number + 1;
	for (; number && number <= wanted->line; number++)
		if (!add_line(annotator, wanted->file, number, number == wanted->line))
			return false;
	return true;
}

static bool sum_lines(struct annotator *annotator)
{
	annotator->by_line.count = annotator->lines.count = 0;
	vec_for_each(listed, &annotator->listed)
		if (listed->line.file && listed->line.line &&
		    !vec_push(&annotator->by_line, listed))
			return false;
	if (annotator->by_line.count)
		qsort_r((void *)annotator->by_line.items, annotator->by_line.count, sizeof(void *),
			compare_lines, (void *)annotator->by_line.items[0]->line.file);
	vec_for_each(listed, &annotator->by_line) {
		struct sl_instruction *instruction = &(*listed)->instruction;
		struct sl_source_line *line;

		if (!reach_line(annotator, &(*listed)->line))
			return false;
		instruction->line = line = *vec_last(&annotator->lines);
		line->executions = MAX(line->executions, instruction->executions);
		line->instructions += instruction->executions;
		line->cycles += instruction->cycles;
	}
	return true;
}

static struct sl_error *describe(struct annotator *annotator, const struct candidate *function,
				 struct sl_function *ret)
{
	struct sl_error *error = list_function(annotator, function);
	size_t count = annotator->listed.count;
	const struct listed *kept;

	if (error || !sum_lines(annotator))
		return error ? error : error_no_memory();
	kept = arena_copy(annotator->arena, annotator->listed.items, count * sizeof(*kept));
	*ret = (struct sl_function){
		.dso = code_name(function->binary->code),
		.symbol = function->symbol.name,
		.executed_instructions = function->instructions,
		.cycles = function->cycles,
		.instructions =
			kept ? result_list(annotator->arena, kept, count, sizeof(*kept)) : NULL,
		.instruction_count = count,
		.lines = arena_copy(annotator->arena, (void *)annotator->lines.items,
				    annotator->lines.count * sizeof(void *)),
		.line_count = annotator->lines.count,
	};
	return ret->instructions && ret->lines ? NULL : error_no_memory();
}

static struct sl_error *describe_hottest(struct annotator *annotator, size_t most,
					 struct sl_annotation *ret)
{
	size_t count = MIN(annotator->candidates.count, most ? most : SIZE_MAX);
	struct sl_function *functions =
		arena_alloc(annotator->arena, (count + 1) * sizeof(*functions));
	struct sl_error *error = NULL;

	ret->functions =
		functions ? result_list(annotator->arena, functions, count, sizeof(*functions)) :
			    NULL;
	if (!ret->functions)
		return error_no_memory();
	ret->function_count = count;
	vec_sort(&annotator->candidates, compare_candidates);
	for (size_t i = 0; !error && i < count; i++)
		error = describe(annotator, &annotator->candidates.items[i], &functions[i]);
	return error;
}

struct sl_error *annotate_functions(struct arena *arena, struct code_store *store,
				    struct debug *debug, const struct tally *tally,
				    const struct sl_annotate_options *options,
				    struct sl_annotation *ret)
{
	struct annotator annotator = { .arena = arena, .debug = debug, .sources.store = store };
	struct binary_profiles profiles = { 0 };
	struct tally narrow = { 0 };
	struct sl_error *error = options->row ? narrow_tally(debug, tally, options, &narrow) : NULL;

	if (!error)
		error = options->row ? binary_profiles_take(&narrow, NULL, &profiles) :
				       binary_profiles_take(tally, options->filter, &profiles);
	for (size_t i = 0; !error && i < profiles.binaries.count; i++)
		error = find_candidates(&annotator, &profiles.binaries.items[i], options);
	if (options->row)
		drop_namesakes(&annotator, options->row);
	if (!error && !settle_names(&annotator))
		error = error_no_memory();
	if (!error)
		error = describe_hottest(&annotator, options->max_functions, ret);
	binary_profiles_deinit(&profiles);
	vec_deinit(&narrow.rows);
	sources_deinit(&annotator.sources);
	disassembler_deinit(&annotator.disassembler);
	vec_deinit(&annotator.candidates);
	vec_deinit(&annotator.listed);
	vec_deinit(&annotator.by_line);
	vec_deinit(&annotator.lines);
	return error;
}
