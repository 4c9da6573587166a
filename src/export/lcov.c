/*
 * An lcov tracefile: for each source file, its functions, lines and conditional branches.
 * A line ran as often as its most executed instruction, summed over its copies.
 */
#include <inttypes.h>

#include "code/store.h"
#include "export/binaries.h"

/* In the order in which they are written. */
enum fact_kind {
	FACT_FUNCTION,
	FACT_BRANCH,
	FACT_LINE,
};

struct coverage_fact {
	const char *file;
	enum fact_kind kind;
	uint32_t line;
	/* Tells apart the copies of a line, and is a branch's offset. */
	uint64_t copy;
	uint64_t count, taken;
	const char *name;
};

struct coverage {
	struct debug *debug;
	const struct binary *binary;
	VEC(struct coverage_fact) facts;
	/* Of the last function that was added. */
	uint64_t function_end;
};

static uint64_t count_at(const struct binary *binary, uint64_t offset)
{
	const struct counted_insn *counted = binary_insn_at(binary, offset);

	return counted ? counted->count : 0;
}

/* Only in A64 can code that never ran be told from data and from the other instruction set. */
static bool add_idle_branches(struct coverage *coverage, struct coverage_fact fact,
			      const struct extent *text, uint64_t start, uint64_t end)
{
	if (coverage->binary->code->file->elf.header.e_machine != EM_AARCH64)
		return true;
	fact.kind = FACT_BRANCH;
	for (fact.copy = start; fact.copy < end; fact.copy += 4) {
		struct insn insn;

		if (isa_decode(ISA_A64, 0, text->bytes + (fact.copy - text->start),
			       text->end - fact.copy, fact.copy, &insn) &&
		    insn_is_branch(&insn) && insn.flags & INSN_CONDITIONAL &&
		    !count_at(coverage->binary, fact.copy) && !vec_push(&coverage->facts, fact))
			return false;
	}
	return true;
}

/* Adds the line of @fact, for the code in [@start, @end), and the branches that ran there. */
static bool add_line(struct coverage *coverage, struct coverage_fact fact, uint64_t start,
		     uint64_t end)
{
	const struct counted_insn *last = binary_insn_from(coverage->binary, end);

	for (const struct counted_insn *counted = binary_insn_from(coverage->binary, start);
	     counted < last; counted++) {
		struct coverage_fact branch = {
			fact.file,	FACT_BRANCH,	fact.line, counted->offset,
			counted->count, counted->taken, NULL
		};

		fact.count = MAX(fact.count, counted->count);
		if (insn_is_conditional(counted) && !vec_push(&coverage->facts, branch))
			return false;
	}
	return vec_push(&coverage->facts, fact);
}

/* As for gcov, the line that declares a function counts its entries. */
static bool add_function(struct coverage *coverage, struct coverage_fact fact,
			 const struct symbol *symbol, uint32_t first_line)
{
	coverage->function_end = symbol->end;
	fact.line = first_line ? first_line : fact.line;
	fact.count = count_at(coverage->binary, symbol->start);
	fact.name = symbol->name;
	if (!vec_push(&coverage->facts, fact))
		return false;
	fact.kind = FACT_FUNCTION;
	return vec_push(&coverage->facts, fact);
}

/* Adds the stretch of one line that starts at @offset, and moves that to its end. */
static struct sl_error *add_stretch(struct coverage *coverage, const struct extent *text,
				    uint64_t *offset)
{
	struct code *code = coverage->binary->code;
	uint64_t start = *offset;
	struct inline_chain chain;
	struct source_line line;
	struct symbol symbol;
	struct sl_error *error = debug_line(coverage->debug, code, start, &line);

	*offset = MIN(line.end, text->end);
	if (error || !line.file || (error = debug_inlines(coverage->debug, code, start, &chain)) ||
	    (error = debug_linker_symbol(coverage->debug, code, start, &symbol)))
		return error;
	*offset = MIN(*offset, MIN(chain.end, symbol.end));
	struct coverage_fact fact = { line.file, FACT_LINE, line.line,
				      .copy = symbol.name ? symbol.start : 0 };

	for (size_t i = 0; i < chain.count; i++)
		fact.copy = hash_pair(fact.copy, chain.calls[i].instance);
	if (symbol.name && !chain.count && start >= coverage->function_end &&
	    !strstr(symbol.name, ".cold") &&
	    !add_function(coverage, fact, &symbol, chain.function.first_line))
		return error_no_memory();
	return add_line(coverage, fact, start, *offset) &&
			       add_idle_branches(coverage, fact, text, start, *offset) ?
		       NULL :
		       error_no_memory();
}

static int compare_facts(const void *left, const void *right)
{
	const struct coverage_fact *a = left, *b = right;

	if (a->file != b->file)
		return strcmp(a->file, b->file);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	return a->copy != b->copy ? COMPARE(a->copy, b->copy) : COMPARE(b->count, a->count);
}

/* How many of a file's functions, branch directions and lines there are, and how many ran. */
struct totals {
	size_t found[FACT_LINE + 1], hit[FACT_LINE + 1];
};

static void add_total(struct totals *totals, enum fact_kind kind, uint64_t count)
{
	totals->found[kind]++;
	totals->hit[kind] += count != 0;
}

static void put_function(struct output *output, const struct coverage_fact *fact,
			 struct totals *totals)
{
	output_print(output, "FN:%u,", fact->line);
	export_plain(output, fact->name, ",");
	output_print(output, "\nFNDA:%" PRIu64 ",", fact->count);
	export_plain(output, fact->name, ",");
	output_write(output, "\n", 1);
	add_total(totals, FACT_FUNCTION, fact->count);
}

static void put_branch(struct output *output, const struct coverage_fact *fact, size_t number,
		       struct totals *totals)
{
	for (size_t taken = 0; taken < 2; taken++) {
		uint64_t count = taken ? fact->taken : fact->count - fact->taken;

		output_print(output, "BRDA:%u,0,%zu,", fact->line, 2 * number + taken);
		if (fact->count)
			output_print(output, "%" PRIu64 "\n", count);
		else
			output_write(output, "-\n", 2);
		add_total(totals, FACT_BRANCH, count);
	}
}

/* Writes the @count facts that one line has of one kind. */
static void put_line(struct output *output, const struct coverage_fact *facts, size_t count,
		     struct totals *totals)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		if (facts->kind == FACT_FUNCTION)
			put_function(output, &facts[i], totals);
		else if (facts->kind == FACT_BRANCH)
			put_branch(output, &facts[i], i, totals);
		else if (!i || facts[i].copy != facts[i - 1].copy)
			sum += facts[i].count;
	}
	if (facts->kind != FACT_LINE)
		return;
	output_print(output, "DA:%u,%" PRIu64 "\n", facts->line, sum);
	add_total(totals, FACT_LINE, sum);
}

static void put_files(struct output *output, const struct coverage_fact *facts, size_t count)
{
	static const char *const prefixes[] = { "FN", "BR", "L" };

	for (size_t at = 0; at < count;) {
		const char *file = facts[at].file;
		struct totals totals = { 0 };

		output_print(output, "TN:\nSF:");
		export_plain(output, file, "");
		output_write(output, "\n", 1);
		for (size_t end = at; at < count && facts[at].file == file; at = end) {
			while (end < count && facts[end].file == file &&
			       facts[end].kind == facts[at].kind &&
			       facts[end].line == facts[at].line)
				end++;
			put_line(output, facts + at, end - at, &totals);
		}
		for (size_t kind = 0; kind < ARRAY_SIZE(prefixes); kind++)
			output_print(output, "%sF:%zu\n%sH:%zu\n", prefixes[kind],
				     totals.found[kind], prefixes[kind], totals.hit[kind]);
		output_print(output, "end_of_record\n");
	}
}

static struct sl_error *write_binary(struct export_job *job, struct binary *binary)
{
	struct coverage coverage = { .debug = job->debug, .binary = binary };
	bool is_linked;
	struct sl_error *error = export_check_linked(job, binary, &is_linked);

	if (error || !is_linked)
		return error;
	error = binary_find_insns(binary) ? export_check_lines(job, binary) : error_no_memory();
	vec_for_each(text, &binary->code->file->linked)
		for (uint64_t offset = text->start; !error && offset < text->end;)
			error = add_stretch(&coverage, text, &offset);
	vec_sort(&coverage.facts, compare_facts);
	put_files(&job->output, coverage.facts.items, coverage.facts.count);
	vec_deinit(&coverage.facts);
	return error;
}

static struct sl_error *write_lcov(struct export_job *job)
{
	struct binary_profiles profiles;
	struct tally tally;
	struct sl_error *error = export_binary_profiles(job, 0, &tally, &profiles);

	for (size_t i = 0; !error && i < profiles.binaries.count; i++)
		error = write_binary(job, &profiles.binaries.items[i]);
	binary_profiles_deinit(&profiles);
	tally_deinit(&tally);
	if (error || job->output.size_bytes)
		return error;
	return error_create(
		SL_ERROR_INPUT,
		"%s: none of the decoded code has line information; build it with -g, or pass its debug file with --code",
		job->run->recording->path);
}

const struct export_format lcov_format = {
	.about = { "lcov", "line and branch coverage, for genhtml", "sightline.info" },
	.filter_keys = BINARY_PROFILES_FILTER_KEYS,
	.write = write_lcov,
};
