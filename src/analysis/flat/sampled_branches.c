#include "analysis/flat/sampled_branches.h"

#include "code/store.h"

/* No code runs straight for longer. Beyond it, two entries do not belong together. */
#define RUN_MAX_BYTES (64U << 10)
#define A64_BYTES 4
#define X86_CALL 0xe8
#define X86_RETURN 0xc3
/* For a branch that was sampled alone. */
#define START_UNKNOWN UINT64_MAX
/* The filters that leave taken branches out of a stack. */
#define SOME_BRANCHES                                                                      \
	(PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |                     \
	 PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_CALL | \
	 PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL_STACK)

/* A branch, with the code that ran straight up to it. It has no padding, so it can be hashed. */
struct sampled_run {
	const struct thread *thread;
	int32_t cpu;
	uint32_t is_taken;
	struct jump_end from, to;
	uint64_t start;
	/* All before this is its identity. */
	uint64_t count;
};

struct gatherer {
	struct sampling *sampling;
	unsigned splits;
	VEC(struct sampled_run) runs;
	struct map index;
	/* For branches that were sampled alone: by label_key(), an index into @arrivals. */
	struct map labels;
	VEC(uint64_t) arrivals;
	bool has_branches;
	struct branch_fit *fit;
	struct tally *tally;
};

static struct jump_end locate(struct gatherer *gatherer, const struct placed_sample *placed,
			      uint64_t address)
{
	struct placement placement = sampling_locate(gatherer->sampling, placed, address);

	return (struct jump_end){ placement.code, placement.code ? address - placement.bias : 0 };
}

static bool count_run(struct gatherer *gatherer, const struct placed_sample *placed,
		      struct sampled_run run)
{
	const size_t key_bytes = offsetof(struct sampled_run, count);
	uint64_t collisions = 0;

	run.thread = gatherer->splits & TALLY_BY_THREAD ? placed->thread : NULL;
	run.cpu = gatherer->splits & TALLY_BY_CPU ? placed->sample.cpu : ID_UNKNOWN;
	uint64_t hash = hash_bytes(&run, key_bytes);
	uint32_t index = map_find(&gatherer->index, hash, collisions, at,
				  !memcmp(&gatherer->runs.items[at], &run, key_bytes));

	if (index == MAP_NONE) {
		index = (uint32_t)gatherer->runs.count;
		if (!vec_push(&gatherer->runs, run) ||
		    !map_put(&gatherer->index, hash, collisions, index))
			return false;
	}
	gatherer->runs.items[index].count++;
	return true;
}

static bool take_stack(struct gatherer *gatherer, const struct placed_sample *placed)
{
	const struct reader *stack = &placed->sample.branches;

	for (size_t at = 0; at + 2ULL * SAMPLE_BRANCH_BYTES <= stack->left;
	     at += SAMPLE_BRANCH_BYTES) {
		const uint8_t *entry = stack->at + at, *earlier = entry + SAMPLE_BRANCH_BYTES;
		uint64_t from = load_u64(entry), start = load_u64(earlier + 8);
		struct sampled_run run = { .is_taken = true,
					   .from = locate(gatherer, placed, from),
					   .to = locate(gatherer, placed, load_u64(entry + 8)) };

		gatherer->has_branches = true;
		/* An end at a level that was not recorded is 0. */
		if (!run.from.code || !start)
			continue;
		run.start = run.from.offset - (from - start);
		if (from - start > MIN(RUN_MAX_BYTES, run.from.offset))
			gatherer->fit->misfits++;
		else if (!count_run(gatherer, placed, run))
			return false;
	}
	return true;
}

static bool take_branch(struct gatherer *gatherer, const struct placed_sample *placed)
{
	const struct sampled_branch *branch = &placed->sample.branch;
	struct sampled_run run = { .is_taken = branch->is_taken,
				   .from = locate(gatherer, placed, placed->sample.ip),
				   .start = START_UNKNOWN };

	gatherer->has_branches = true;
	if (branch->is_taken)
		run.to = locate(gatherer, placed, branch->target);
	return !run.from.code || branch->is_speculative || count_run(gatherer, placed, run);
}

static struct sl_error *take_sample(void *context, const struct placed_sample *placed)
{
	struct gatherer *gatherer = context;
	const struct sample *sample = &placed->sample;
	uint64_t filters = sample->event->branch_sample_type;

	if (sample->branches.left && filters & SOME_BRANCHES && !(filters & PERF_SAMPLE_BRANCH_ANY))
		return error_create(
			SL_ERROR_INPUT,
			"%s: the branch stacks of %s leave some kinds of branch out, so they do not show what ran; record with -j any",
			gatherer->sampling->walk.recording->path, sample->event->name);
	bool fits = sample->branch.is_branch ? take_branch(gatherer, placed) :
					       take_stack(gatherer, placed);

	return fits ? NULL : error_no_memory();
}

/* That of the ELF file that the code is from; EM_NONE if there is none at hand. */
static unsigned machine_of(struct code *code)
{
	uint64_t offset = 0;

	code = code_unpatched(code, &offset);
	return code->file && !code_load(code)->gap ? code->file->elf.header.e_machine : EM_NONE;
}

static bool read_insn(struct code *code, uint64_t offset, struct insn *ret)
{
	struct code_span span;

	return offset % A64_BYTES == 0 && !code_span_at(code, offset, &span) &&
	       isa_decode(ISA_A64, 0, span.bytes + (offset - span.start), span.end - offset, offset,
			  ret) &&
	       ret->kind != INSN_UNDEFINED;
}

static bool is_branch(const struct insn *insn)
{
	return insn->kind == INSN_DIRECT || insn->kind == INSN_INDIRECT;
}

/* Whether the A64 instruction at the end of @run is a branch that can do what was sampled. */
static bool ends_as_sampled(const struct sampled_run *run, struct insn *ret)
{
	if (!read_insn(run->from.code, run->from.offset, ret) || !is_branch(ret))
		return false;
	if (!run->is_taken)
		return ret->flags & INSN_CONDITIONAL;
	return ret->kind == INSN_INDIRECT || run->to.code != run->from.code ||
	       run->to.offset == run->from.offset + (uint64_t)ret->displacement;
}

/* A row for the code from @start up to and including @last, which is at @end. */
static bool add_row(struct gatherer *gatherer, const struct sampled_run *run, uint64_t start,
		    uint64_t end, struct insn last, uint64_t count, uint64_t taken)
{
	uint32_t size_bytes = (uint32_t)(end - start) + last.size_bytes;
	struct tally_row row = {
		.block = { .code = run->from.code,
			   .offset = start,
			   .size_bytes = size_bytes,
			   .instructions = size_bytes / last.size_bytes,
			   .last = last },
		.thread = run->thread,
		.cpu = run->cpu,
		.count = count,
		.taken = taken,
	};

	return vec_push(&gatherer->tally->rows, row);
}

/* Those of direct branches follow from the rows. */
static bool add_jump(struct gatherer *gatherer, const struct sampled_run *run,
		     const struct insn *branch)
{
	gatherer->fit->counted += run->count;
	return branch->kind != INSN_INDIRECT ||
	       vec_push(&gatherer->tally->jumps,
			(struct tally_jump){ run->from, run->to, run->thread, run->cpu,
					     run->count });
}

static bool add_x86_run(struct gatherer *gatherer, const struct sampled_run *run)
{
	struct insn last = { .kind = INSN_INDIRECT, .size_bytes = 1 };
	struct code_span span;

	if (code_span_at(run->from.code, run->from.offset, &span) || run->start < span.start) {
		gatherer->fit->misfits += run->count;
		return true;
	}
	uint8_t opcode = span.bytes[run->from.offset - span.start];

	last.flags = opcode == X86_CALL ? INSN_CALL : opcode == X86_RETURN ? INSN_RETURN : 0;
	if (opcode == X86_CALL && run->to.code == run->from.code) {
		last.kind = INSN_DIRECT;
		last.displacement = (int32_t)(run->to.offset - run->from.offset);
	}
	return add_row(gatherer, run, run->start, run->from.offset, last, run->count, run->count) &&
	       add_jump(gatherer, run, &last);
}

static bool add_a64_run(struct gatherer *gatherer, const struct sampled_run *run)
{
	size_t rows_before = gatherer->tally->rows.count;
	uint64_t start = run->start;
	struct insn last, insn;
	bool is_sound = ends_as_sampled(run, &last);

	for (uint64_t at = start; is_sound && at < run->from.offset; at += A64_BYTES) {
		is_sound = read_insn(run->from.code, at, &insn) &&
			   (!is_branch(&insn) || insn.flags & INSN_CONDITIONAL);
		if (!is_sound || !is_branch(&insn))
			continue;
		if (!add_row(gatherer, run, start, at, insn, run->count, 0))
			return false;
		start = at + A64_BYTES;
	}
	if (is_sound)
		return add_row(gatherer, run, start, run->from.offset, last, run->count,
			       run->count) &&
		       add_jump(gatherer, run, &last);
	gatherer->tally->rows.count = rows_before;
	gatherer->fit->misfits += run->count;
	return true;
}

static uint64_t label_key(const struct sampled_run *run, const struct code *code)
{
	return hash_pair(hash_pair((uintptr_t)run->thread, (uint32_t)run->cpu), (uintptr_t)code);
}

static bool note_arrival(struct gatherer *gatherer, const struct sampled_run *run)
{
	uint64_t key = label_key(run, run->to.code);
	uint32_t index = map_get(&gatherer->labels, key, run->to.offset);

	if (index != MAP_NONE) {
		gatherer->arrivals.items[index] += run->count;
		return true;
	}
	return map_put(&gatherer->labels, key, run->to.offset,
		       (uint32_t)gatherer->arrivals.count) &&
	       vec_push(&gatherer->arrivals, run->count);
}

/* Counts back from the branch of @run, which was sampled @count times, to the branch before it. */
static bool add_lead_up(struct gatherer *gatherer, const struct sampled_run *run, struct insn last,
			uint64_t count, uint64_t taken)
{
	uint64_t key = label_key(run, run->from.code), end = run->from.offset;

	for (uint64_t at = end; count; at -= A64_BYTES) {
		uint32_t label = map_get(&gatherer->labels, key, at);
		struct insn before;
		bool is_first = !at || run->from.offset - at >= RUN_MAX_BYTES ||
				!read_insn(run->from.code, at - A64_BYTES, &before) ||
				is_branch(&before);

		if (label == MAP_NONE && !is_first)
			continue;
		if (!add_row(gatherer, run, at, end, last, count, taken))
			return false;
		count -= is_first ? count : MIN(count, gatherer->arrivals.items[label]);
		end = at - A64_BYTES;
		last = (struct insn){ .kind = INSN_PLAIN, .size_bytes = A64_BYTES };
		taken = 0;
	}
	return true;
}

static int compare_sites(const void *left, const void *right)
{
	const struct sampled_run *a = left, *b = right;

	if (a->from.code != b->from.code)
		return COMPARE(code_index(a->from.code), code_index(b->from.code));
	if (a->from.offset != b->from.offset)
		return COMPARE(a->from.offset, b->from.offset);
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->thread != b->thread ? COMPARE((uintptr_t)a->thread, (uintptr_t)b->thread) :
					COMPARE(a->cpu, b->cpu);
}

/* @runs are those of one branch that was sampled alone: one for each way that it went. */
static bool add_lone_branch(struct gatherer *gatherer, const struct sampled_run *runs, size_t ways)
{
	uint64_t count = 0, taken = 0;
	struct insn last = { 0 };

	for (const struct sampled_run *run = runs; run < runs + ways; run++) {
		if (!ends_as_sampled(run, &last)) {
			gatherer->fit->misfits += run->count;
			continue;
		}
		if (!add_jump(gatherer, run, &last))
			return false;
		count += run->count;
		taken += run->is_taken ? run->count : 0;
	}
	return add_lead_up(gatherer, runs, last, count, taken);
}

static bool add_runs(struct gatherer *gatherer)
{
	const struct sampled_run *runs = gatherer->runs.items;
	bool fits = true;

	vec_sort(&gatherer->runs, compare_sites);
	vec_for_each(run, &gatherer->runs)
		fits = fits && (run->start != START_UNKNOWN || !run->to.code ||
				note_arrival(gatherer, run));
	for (size_t at = 0, end = 1; fits && at < gatherer->runs.count; at = end++) {
		const struct sampled_run *run = &runs[at];
		unsigned machine = machine_of(run->from.code);

		while (run->start == START_UNKNOWN && end < gatherer->runs.count &&
		       !compare_sites(run, &runs[end]))
			end++;
		if (machine == EM_NONE)
			sampling_note_unnamed(gatherer->sampling, run->from.code);
		else if (machine == EM_AARCH64 && run->start == START_UNKNOWN)
			fits = add_lone_branch(gatherer, run, end - at);
		else if (machine == EM_AARCH64)
			fits = add_a64_run(gatherer, run);
		else if ((machine == EM_X86_64 || machine == EM_386) && run->start != START_UNKNOWN)
			fits = add_x86_run(gatherer, run);
		else
			gatherer->fit->misfits += run->count;
	}
	return fits;
}

struct sl_error *tally_sampled_branches(const struct run_options *run, unsigned splits,
					struct sampling *sampling, struct branch_fit *fit_ret,
					struct tally *ret)
{
	struct gatherer gatherer = {
		.sampling = sampling, .splits = splits, .fit = fit_ret, .tally = ret
	};

	*ret = (struct tally){ 0 };
	*fit_ret = (struct branch_fit){ 0 };
	struct sl_error *error = sampling_run(sampling, run, NULL, false, take_sample, &gatherer);

	if (!error && !gatherer.has_branches)
		error = error_create(
			SL_ERROR_INPUT,
			"%s: holds samples, but no branches; record a trace, branch stacks (perf record -j any) or -e arm_spe/branch_filter/",
			run->recording->path);
	if (!error && !add_runs(&gatherer))
		error = error_no_memory();
	vec_deinit(&gatherer.runs);
	vec_deinit(&gatherer.arrivals);
	map_deinit(&gatherer.index);
	map_deinit(&gatherer.labels);
	return error;
}
