/*
 * An lcov tracefile: for each source file, its functions, lines and conditional branches.
 * A line ran as often as its most executed instruction, summed over its copies.
 *
 * lcov 1 cannot read a function's last line, so none is written. lcov 2 then takes a function to
 * reach up to the next, and refuses one that never ran over a line that did. So inlined functions
 * are listed too. It also refuses a line that ran if none of its branches did.
 */
#include <inttypes.h>

#include "base/bisect.h"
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
	/* The inlined copies that have been added, and whether that was with a count. */
	struct map inlined;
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

/* A loop may begin at a function's first instruction, and its turns are no calls. */
static uint64_t count_calls(const struct binary *binary, const struct symbol *symbol)
{
	const struct counted_insn *end = binary_insn_from(binary, symbol->end);
	uint64_t calls = count_at(binary, symbol->start);

	for (const struct counted_insn *counted = binary_insn_from(binary, symbol->start);
	     calls && counted < end; counted++) {
		if (counted->insn.kind == INSN_DIRECT && !(counted->insn.flags & INSN_CALL) &&
		    counted->offset + (uint64_t)counted->insn.displacement == symbol->start)
			/* A gap may have taken the entry, but what ran was called. */
			calls -= MIN(calls - 1, counted->taken);
	}
	return calls;
}

/* As for gcov, the line that declares a function counts its entries. */
static bool add_entries(struct coverage *coverage, struct coverage_fact fact, const char *name,
			uint32_t first_line, uint64_t count)
{
	fact.line = first_line ? first_line : fact.line;
	fact.count = count;
	fact.name = name;
	if (!vec_push(&coverage->facts, fact))
		return false;
	fact.kind = FACT_FUNCTION;
	return vec_push(&coverage->facts, fact);
}

static bool add_function(struct coverage *coverage, struct coverage_fact fact,
			 const struct symbol *symbol, uint32_t first_line)
{
	coverage->function_end = symbol->end;
	return add_entries(coverage, fact, symbol->name, first_line,
			   count_calls(coverage->binary, symbol));
}

/* An inlined copy has no entry. The first of its stretches that ran stands for one. */
static bool add_inlined(struct coverage *coverage, struct coverage_fact fact,
			const struct inlined_call *call, uint64_t start, uint64_t end)
{
	const struct counted_insn *first = binary_insn_from(coverage->binary, start);
	uint64_t count = first < binary_insn_from(coverage->binary, end) ? first->count : 0;
	uint32_t has_count = map_get(&coverage->inlined, fact.copy, 0);

	if (!call->linkage_name || !call->first_line || has_count == 1 || (!has_count && !count))
		return true;
	return map_put(&coverage->inlined, fact.copy, 0, count != 0) &&
	       add_entries(coverage, fact, call->linkage_name, call->first_line, count);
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
	if (chain.count &&
	    !add_inlined(coverage, fact, &chain.calls[chain.count - 1], start, *offset))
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
	if (a->kind == FACT_FUNCTION)
		return strcmp(a->name, b->name);
	return a->copy != b->copy ? COMPARE(a->copy, b->copy) : COMPARE(b->count, a->count);
}

/* One source file, while it is written. */
struct source_file {
	struct output *output;
	/* Its facts of the last kind. */
	const struct coverage_fact *lines, *end;
	/* The hashes of the functions' names so far. */
	struct map names;
	bool out_of_memory;
	/* How many functions, branch directions and lines it has, and how many ran. */
	size_t found[FACT_LINE + 1], hit[FACT_LINE + 1];
};

static void add_total(struct source_file *file, enum fact_kind kind, uint64_t count)
{
	file->found[kind]++;
	file->hit[kind] += count != 0;
}

/* Whether any line from @first up to @end ran. */
static bool has_run(const struct source_file *file, uint32_t first, uint64_t end)
{
	size_t before = bisect(at, (size_t)(file->end - file->lines), file->lines[at].line < first);

	for (const struct coverage_fact *fact = file->lines + before;
	     fact < file->end && fact->line < end; fact++) {
		if (fact->count)
			return true;
	}
	return false;
}

/* A name can stand for only one line of a file, so the next lambda's operator() gets its own. */
static void put_function(struct source_file *file, const struct coverage_fact *fact, uint64_t calls)
{
	uint64_t hash = hash_text(fact->name);
	char suffix[16] = "";

	if (map_get(&file->names, hash, 0) != MAP_NONE)
		(void)snprintf(suffix, sizeof(suffix), ":%u", fact->line);
	file->out_of_memory |= !map_put(&file->names, hash, 0, 0);
	output_print(file->output, "FN:%u,", fact->line);
	export_plain(file->output, fact->name, ",");
	output_print(file->output, "%s\nFNDA:%" PRIu64 ",", suffix, calls);
	export_plain(file->output, fact->name, ",");
	output_print(file->output, "%s\n", suffix);
	add_total(file, FACT_FUNCTION, calls);
}

static void put_branch(struct source_file *file, const struct coverage_fact *fact, size_t number)
{
	struct output *output = file->output;

	for (size_t taken = 0; taken < 2; taken++) {
		uint64_t count = taken ? fact->taken : fact->count - fact->taken;

		output_print(output, "BRDA:%u,0,%zu,", fact->line, 2 * number + taken);
		if (fact->count)
			output_print(output, "%" PRIu64 "\n", count);
		else
			output_write(output, "-\n", 2);
		add_total(file, FACT_BRANCH, count);
	}
}

/* Whether lcov 2 would refuse the functions or branches from @facts up to @end, all of a line. */
static bool is_refused(const struct source_file *file, const struct coverage_fact *facts,
		       const struct coverage_fact *end)
{
	for (const struct coverage_fact *fact = facts; fact < end; fact++) {
		if (fact->count)
			return false;
	}
	if (facts->kind == FACT_BRANCH)
		return has_run(file, facts->line, facts->line + 1ULL);
	return facts->kind == FACT_FUNCTION &&
	       has_run(file, facts->line,
		       end < file->end && end->kind == FACT_FUNCTION ? end->line : UINT64_MAX);
}

/* Writes the facts that one line has of one kind. */
static void put_line(struct source_file *file, const struct coverage_fact *facts,
		     const struct coverage_fact *end)
{
	uint64_t sum = 0;

	for (const struct coverage_fact *fact = facts; fact < end; fact++) {
		if (fact->kind == FACT_BRANCH)
			put_branch(file, fact, (size_t)(fact - facts));
		else if (fact->kind == FACT_FUNCTION || fact == facts ||
			 fact->copy != fact[-1].copy)
			sum += fact->count;
		if (fact->kind == FACT_FUNCTION &&
		    (fact + 1 == end || strcmp(fact->name, fact[1].name) != 0)) {
			put_function(file, fact, sum);
			sum = 0;
		}
	}
	if (facts->kind != FACT_LINE)
		return;
	output_print(file->output, "DA:%u,%" PRIu64 "\n", facts->line, sum);
	add_total(file, FACT_LINE, sum);
}

/* False when memory runs out. */
static bool put_file(struct output *output, const struct coverage_fact *facts,
		     const struct coverage_fact *end)
{
	static const char *const prefixes[] = { "FN", "BR", "L" };
	size_t others = bisect(at, (size_t)(end - facts), facts[at].kind != FACT_LINE);
	struct source_file file = { .output = output, .lines = facts + others, .end = end };

	output_print(output, "TN:\nSF:");
	export_plain(output, facts->file, "");
	output_write(output, "\n", 1);
	for (const struct coverage_fact *next = facts; facts < end; facts = next) {
		while (next < end && next->kind == facts->kind && next->line == facts->line)
			next++;
		if (!is_refused(&file, facts, next))
			put_line(&file, facts, next);
	}
	for (size_t kind = 0; kind < ARRAY_SIZE(prefixes); kind++)
		output_print(output, "%sF:%zu\n%sH:%zu\n", prefixes[kind], file.found[kind],
			     prefixes[kind], file.hit[kind]);
	output_print(output, "end_of_record\n");
	map_deinit(&file.names);
	return !file.out_of_memory;
}

static bool put_files(struct output *output, const struct coverage_fact *facts, size_t count)
{
	bool fits = true;

	for (size_t at = 0, end = 0; fits && at < count; at = end) {
		while (end < count && facts[end].file == facts[at].file)
			end++;
		fits = put_file(output, facts + at, facts + end);
	}
	return fits;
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
	if (!error && !put_files(&job->output, coverage.facts.items, coverage.facts.count))
		error = error_no_memory();
	map_deinit(&coverage.inlined);
	vec_deinit(&coverage.facts);
	return error;
}

/* The advice is to build with -g, unless every file was. */
static struct sl_error *explain_emptiness(struct export_job *job,
					  const struct binary_profiles *profiles)
{
	const char *advice = NULL, *obstacle;

	vec_for_each(binary, &profiles->binaries) {
		if (!binary->code->file || binary->code->kind == MAP_KIND_VDSO)
			continue;
		struct sl_error *error =
			debug_obstacle(job->debug, binary->code, job->arena, &obstacle);

		if (error)
			return error;
		if (!obstacle) {
			advice = NULL;
			break;
		}
		if (!advice && !(advice = arena_format(job->arena, "as for %s, %s",
						       code_name(binary->code), obstacle)))
			return error_no_memory();
	}
	return error_create(SL_ERROR_INPUT, "%s: none of the decoded code has line information; %s",
			    job->run->recording->path,
			    advice ? advice :
				     "build it with -g, or pass its debug file with --code");
}

static struct sl_error *write_lcov(struct export_job *job)
{
	struct binary_profiles profiles;
	struct tally tally;
	struct sl_error *error = export_binary_profiles(job, 0, &tally, &profiles);

	for (size_t i = 0; !error && i < profiles.binaries.count; i++)
		error = write_binary(job, &profiles.binaries.items[i]);
	if (!error && !job->output.size_bytes)
		error = explain_emptiness(job, &profiles);
	binary_profiles_deinit(&profiles);
	tally_deinit(&tally);
	return error;
}

const struct export_format lcov_format = {
	.about = { "lcov", "line and branch coverage, for genhtml", "sightline.info" },
	.filter_keys = BINARY_PROFILES_FILTER_KEYS,
	.write = write_lcov,
};
