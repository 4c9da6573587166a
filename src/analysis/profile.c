/*
 * Tally rows are many and names are few, so rows are first summed by the
 * addresses of their names. Only those groups are filtered and compared as text.
 */
#include "analysis/profile.h"

#include <inttypes.h>

#include "analysis/contexts.h"
#include "analysis/filter.h"
#include "analysis/sampling.h"
#include "api/results.h"
#include "symbols/shown_names.h"

struct group {
	struct keys keys;
	uint64_t instructions, untimed_instructions, cycles, executions, taken_branches, samples,
		period;
};

/* Offsets [start, end) of @code all have these names. */
struct named_span {
	const struct code *code;
	uint64_t start, end;
	const char *dso, *symbol, *file;
	uint32_t line;
};

struct profile {
	const struct sl_report_options *options;
	struct debug *debug;
	/* The KEY_BITs that are sorted or filtered by. */
	unsigned needed;
	bool has_cycles;
	VEC(struct group) groups;
	struct map group_index;
	/* The last ones used: neighbouring rows tend to share them. */
	struct named_span span;
	uint32_t group;
	/* For samples; the periods are by event. */
	struct sampling sampling;
	VEC(uint64_t) periods;
};

static unsigned sort_keys(const struct sl_report_options *options)
{
	unsigned mask = 0;

	for (size_t i = 0; i < options->key_count; i++)
		mask |= KEY_BIT(options->keys[i]);
	return mask;
}

unsigned profile_splits(const struct sl_report_options *options)
{
	unsigned needed = sort_keys(options) | filter_keys(options->filter);

	return (needed & KEYS_OF_THREAD ? TALLY_BY_THREAD : 0) |
	       (needed & KEY_BIT(SL_KEY_CPU) ? TALLY_BY_CPU : 0);
}

static struct sl_error *find_span(struct profile *profile, struct code *code, uint64_t offset)
{
	struct source_line line = { .end = UINT64_MAX };
	struct symbol symbol = { .end = UINT64_MAX };
	struct sl_error *error = NULL;

	if (code == profile->span.code && offset >= profile->span.start &&
	    offset < profile->span.end)
		return NULL;
	if (profile->needed & KEY_BIT(SL_KEY_SYMBOL))
		error = debug_symbol(profile->debug, code, offset, &symbol);
	if (!error && (profile->needed & KEY_BIT(SL_KEY_SRCLINE)))
		error = debug_line(profile->debug, code, offset, &line);
	profile->span = (struct named_span){ .code = code,
					     .start = offset,
					     .end = MIN(symbol.end, line.end),
					     .dso = code_name(code),
					     .symbol = symbol.distinct,
					     .file = line.file,
					     .line = line.file ? line.line : 0 };
	return error;
}

static bool is_group(const struct profile *profile, uint32_t index, const struct keys *keys)
{
	return index < profile->groups.count &&
	       memcmp(&profile->groups.items[index].keys, keys, sizeof(*keys)) == 0;
}

/* NULL when memory runs out. */
static struct group *find_group(struct profile *profile, const struct keys *keys)
{
	uint64_t hash, collisions = 0;
	uint32_t index;

	if (is_group(profile, profile->group, keys))
		return &profile->groups.items[profile->group];
	hash = hash_bytes(keys, sizeof(*keys));
	index = map_find(&profile->group_index, hash, collisions, at, is_group(profile, at, keys));
	if (index == MAP_NONE) {
		index = (uint32_t)profile->groups.count;
		if (!vec_push(&profile->groups, (struct group){ .keys = *keys }) ||
		    !map_put(&profile->group_index, hash, collisions, index))
			return NULL;
	}
	profile->group = index;
	return &profile->groups.items[index];
}

uint32_t block_step_to_border(const struct block *block, uint64_t border, uint32_t left,
			      uint64_t *offset)
{
	uint32_t count = 0;

	if (border >= block->offset + block->size_bytes)
		return left;
	do {
		*offset += block_instruction_bytes(block, *offset);
		count++;
	} while (count < left && *offset < border);
	return count;
}

static struct keys keys_of(const struct tally_row *row, const struct named_span *span)
{
	struct keys keys = KEYS_UNKNOWN;

	if (row->thread) {
		keys.comm = row->thread->comm;
		keys.pid = row->thread->pid;
		keys.tid = row->thread->tid;
	}
	keys.cpu = row->cpu;
	keys.context = context_name(row->context);
	keys.dso = span->dso;
	keys.symbol = span->symbol;
	keys.file = span->file;
	keys.line = span->line;
	return keys;
}

uint64_t row_cycles_until(const struct tally_row *row, uint32_t done)
{
	if (done == row->block.instructions)
		return row->cycles;
	return (uint64_t)((unsigned __int128)row->cycles * done / row->block.instructions);
}

static struct sl_error *name_block(const struct profile *profile, const struct block *block,
				   struct keys *keys)
{
	uint64_t piece_start = 0;
	struct symbol symbol;
	struct sl_error *error;

	if (!(profile->needed & KEY_BIT(SL_KEY_BLOCK)))
		return NULL;
	error = debug_symbol(profile->debug, block->code, block->offset, &symbol);
	if (error)
		return error;
	/* The pieces of the kernel's live text share a dso, and each has offsets of its own. */
	code_unpatched(block->code, &piece_start);
	keys->block_start = piece_start + block->offset;
	keys->block_end = keys->block_start + block->size_bytes;
	keys->block_symbol = symbol.distinct;
	keys->block_base = symbol.name ? piece_start + symbol.start : 0;
	return NULL;
}

static struct sl_error *add_row(struct profile *profile, const struct tally_row *row)
{
	const struct block *block = &row->block;
	uint64_t offset = block->offset, given_cycles = 0;

	for (uint32_t done = 0; done < block->instructions;) {
		struct sl_error *error = find_span(profile, block->code, offset);
		struct group *group;
		struct keys keys;
		uint64_t cycles;
		uint32_t count;

		keys = keys_of(row, &profile->span);
		if (!error)
			error = name_block(profile, block, &keys);
		if (error)
			return error;
		group = find_group(profile, &keys);
		if (!group)
			return error_no_memory();
		count = block_step_to_border(block, profile->span.end, block->instructions - done,
					     &offset);
		group->executions += done ? 0 : row->count;
		done += count;
		if (done == block->instructions &&
		    (block->last.kind == INSN_DIRECT || block->last.kind == INSN_INDIRECT))
			group->taken_branches += row->taken;
		cycles = row_cycles_until(row, done);
		group->instructions += row->count * count;
		group->untimed_instructions += profile->has_cycles ? row->untimed * count : 0;
		group->cycles += cycles - given_cycles;
		given_cycles = cycles;
	}
	return NULL;
}

static struct keys only_keys(const struct keys *keys, unsigned mask)
{
	return (struct keys){
		.comm = mask & KEY_BIT(SL_KEY_COMM) ? keys->comm : NULL,
		.dso = mask & (KEY_BIT(SL_KEY_DSO) | KEY_BIT(SL_KEY_BLOCK)) ? keys->dso : NULL,
		.symbol = mask & KEY_BIT(SL_KEY_SYMBOL) ? keys->symbol : NULL,
		.file = mask & KEY_BIT(SL_KEY_SRCLINE) ? keys->file : NULL,
		.line = mask & KEY_BIT(SL_KEY_SRCLINE) ? keys->line : 0,
		.pid = mask & KEY_BIT(SL_KEY_PID) ? keys->pid : SL_UNKNOWN,
		.tid = mask & KEY_BIT(SL_KEY_TID) ? keys->tid : SL_UNKNOWN,
		.cpu = mask & KEY_BIT(SL_KEY_CPU) ? keys->cpu : SL_UNKNOWN,
		.context = mask & KEY_BIT(SL_KEY_CONTEXT) ? keys->context : NULL,
		.block_start = keys->block_start,
		.block_end = keys->block_end,
		.block_base = keys->block_base,
		.block_symbol = keys->block_symbol,
		.event = keys->event,
	};
}

static void apply_filter(struct profile *profile)
{
	size_t kept = 0;

	vec_for_each(group, &profile->groups) {
		if (filter_passes_code(profile->options->filter, profile->debug, profile->needed,
				       &group->keys))
			profile->groups.items[kept++] = *group;
	}
	profile->groups.count = kept;
}

/* Leaves the keys that are sorted by, as they are shown. False when memory runs out. */
static bool settle_keys(struct profile *profile)
{
	struct shown_names names = { .debug = profile->debug };
	unsigned mask = sort_keys(profile->options);

	vec_for_each(group, &profile->groups) {
		const char *dso = group->keys.dso;

		group->keys = only_keys(&group->keys, mask);
		shown_names_add(&names, dso, &group->keys.symbol);
		shown_names_add(&names, dso, &group->keys.block_symbol);
	}
	return shown_names_settle(&names);
}

/* Unknown names come last. */
static int compare_names(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static int compare_key(enum sl_key key, const struct keys *a, const struct keys *b)
{
	int order;

	switch (key) {
	case SL_KEY_COMM:
		return compare_names(a->comm, b->comm);
	case SL_KEY_PID:
		return COMPARE(a->pid, b->pid);
	case SL_KEY_TID:
		return COMPARE(a->tid, b->tid);
	case SL_KEY_CPU:
		return COMPARE(a->cpu, b->cpu);
	case SL_KEY_DSO:
		return compare_names(a->dso, b->dso);
	case SL_KEY_SYMBOL:
		return compare_names(a->symbol, b->symbol);
	case SL_KEY_CONTEXT:
		return compare_names(a->context, b->context);
	case SL_KEY_SRCLINE:
		order = compare_names(a->file, b->file);
		return order ? order : COMPARE(a->line, b->line);
	case SL_KEY_BLOCK:
		order = compare_names(a->dso, b->dso);
		order = order ? order : compare_names(a->block_symbol, b->block_symbol);
		order = order ? order : COMPARE(a->block_start, b->block_start);
		return order ? order : COMPARE(a->block_end, b->block_end);
	}
	return 0;
}

static int compare_by_keys(const void *left, const void *right, void *context)
{
	const struct sl_report_options *options = ((const struct profile *)context)->options;
	const struct group *a = left, *b = right;
	int order = COMPARE(a->keys.event, b->keys.event);

	for (size_t i = 0; !order && i < options->key_count; i++)
		order = compare_key(options->keys[i], &a->keys, &b->keys);
	return order;
}

static void merge_equal_groups(struct profile *profile)
{
	struct group *groups = profile->groups.items;
	size_t last = 0;

	if (!profile->groups.count)
		return;
	qsort_r(groups, profile->groups.count, sizeof(*groups), compare_by_keys, profile);
	for (size_t i = 1; i < profile->groups.count; i++) {
		if (compare_by_keys(&groups[last], &groups[i], profile)) {
			groups[++last] = groups[i];
			continue;
		}
		groups[last].instructions += groups[i].instructions;
		groups[last].untimed_instructions += groups[i].untimed_instructions;
		groups[last].cycles += groups[i].cycles;
		groups[last].executions += groups[i].executions;
		groups[last].taken_branches += groups[i].taken_branches;
		groups[last].samples += groups[i].samples;
		groups[last].period += groups[i].period;
	}
	profile->groups.count = last + 1;
}

/* The rows lie in the order of their keys, so their addresses break ties. */
static int compare_by_weight(const void *left, const void *right)
{
	const struct sl_row *a = *(const struct sl_row *const *)left;
	const struct sl_row *b = *(const struct sl_row *const *)right;

	if (a->event != b->event)
		return COMPARE(a, b);
	if (a->period != b->period)
		return COMPARE(b->period, a->period);
	if (a->cycles != b->cycles)
		return COMPARE(b->cycles, a->cycles);
	if (a->instructions != b->instructions)
		return COMPARE(b->instructions, a->instructions);
	return COMPARE(a, b);
}

static bool make_row(struct arena *arena, const struct profile *profile, const struct group *group,
		     struct sl_row *ret)
{
	const struct keys *keys = &group->keys;

	*ret = (struct sl_row){ .comm = keys->comm,
				.dso = keys->dso,
				.symbol = keys->symbol,
				.context = keys->context,
				.pid = keys->pid,
				.tid = keys->tid,
				.cpu = keys->cpu,
				.instructions = group->instructions,
				.untimed_instructions = group->untimed_instructions,
				.cycles = group->cycles,
				.taken_branches = group->taken_branches,
				.samples = group->samples,
				.period = group->period };
	if (keys->event) {
		ret->event = keys->event->name;
		ret->event_period = profile->periods.items[keys->event->index];
	}
	if (keys->file)
		ret->srcline = arena_format(arena, "%s:%u", keys->file, keys->line);
	if (keys->block_end) {
		ret->executions = group->executions;
		ret->block = arena_format(
			arena, "%s%s0x%" PRIx64 "..0x%" PRIx64,
			keys->block_symbol ? keys->block_symbol : "", keys->block_symbol ? "+" : "",
			keys->block_start - keys->block_base, keys->block_end - keys->block_base);
	}
	return (!keys->file || ret->srcline) && (!keys->block_end || ret->block);
}

static struct sl_error *make_rows(struct arena *arena, const struct profile *profile,
				  struct sl_report *ret)
{
	size_t count = profile->groups.count;
	struct sl_row *rows = arena_alloc(arena, (count + 1) * sizeof(*rows));
	void *list = rows ? result_list(arena, rows, count, sizeof(*rows)) : NULL;

	if (!list)
		return error_no_memory();
	for (size_t i = 0; i < count; i++)
		if (!make_row(arena, profile, &profile->groups.items[i], &rows[i]))
			return error_no_memory();
	qsort(list, count, sizeof(void *), compare_by_weight);
	ret->rows = list;
	ret->row_count = count;
	return NULL;
}

/* Makes the rows unless there is an @error already, and frees the profile. */
static struct sl_error *finish(struct arena *arena, struct profile *profile, struct sl_error *error,
			       struct sl_report *ret)
{
	if (!error) {
		apply_filter(profile);
		error = settle_keys(profile) ? NULL : error_no_memory();
	}
	if (!error) {
		merge_equal_groups(profile);
		error = make_rows(arena, profile, ret);
	}
	vec_deinit(&profile->groups);
	map_deinit(&profile->group_index);
	sampling_deinit(&profile->sampling);
	vec_deinit(&profile->periods);
	return error;
}

struct sl_error *profile_rows(struct arena *arena, struct debug *debug, const struct tally *tally,
			      const struct sl_report_options *options, struct sl_report *ret)
{
	struct profile profile = { .options = options,
				   .debug = debug,
				   .needed = sort_keys(options) | filter_keys(options->filter) };
	struct sl_error *error = NULL;

	profile.has_cycles = tally->ledger.cycles;
	vec_for_each(row, &tally->rows)
		profile.has_cycles |= row->cycles != 0;
	for (size_t i = 0; !error && i < tally->rows.count; i++)
		error = add_row(&profile, &tally->rows.items[i]);
	return finish(arena, &profile, error, ret);
}

static struct sl_error *add_sample(void *context, const struct placed_sample *placed)
{
	struct profile *profile = context;
	const struct sample *sample = &placed->sample;
	struct placement text = sampling_locate_ip(&profile->sampling, placed);
	uint64_t period = MAX(sample->period, 1), *total;
	struct keys keys = sample_keys(placed);

	if (text.code) {
		struct sl_error *error = find_span(profile, text.code, sample->ip - text.bias);

		if (error)
			return error;
		keys.dso = profile->span.dso;
		keys.symbol = profile->span.symbol;
		keys.file = profile->span.file;
		keys.line = profile->span.line;
		if (profile->needed & KEY_BIT(SL_KEY_SYMBOL) && !keys.symbol)
			sampling_note_unnamed(&profile->sampling, text.code);
	}
	keys.event = sample->event;
	/* A filter finds a symbol's other names by its dso. */
	keys = only_keys(&keys, profile->needed | KEY_BIT(SL_KEY_DSO));
	struct group *group = find_group(profile, &keys);

	if (!group || !vec_extend(&profile->periods, sample->event->index + 1U))
		return error_no_memory();
	group->samples++;
	group->period += period;
	total = &profile->periods.items[sample->event->index];
	if (__builtin_add_overflow(*total, period, total))
		return error_create(
			SL_ERROR_INPUT,
			"the periods of the samples add up to more than 64 bits hold, so the recording is damaged; `sightline script` lists them");
	return NULL;
}

struct sl_error *profile_samples(struct arena *arena, struct debug *debug,
				 const struct run_options *run,
				 const struct sl_report_options *options, struct sl_report *ret)
{
	struct profile profile = { .options = options,
				   .debug = debug,
				   .needed = sort_keys(options) | filter_keys(options->filter) };
	struct sl_error *error;

	if (profile.needed & KEY_BIT(SL_KEY_BLOCK))
		return error_create(
			SL_ERROR_INPUT,
			"%s: holds samples, and only a trace has blocks; sort by srcline instead",
			run->recording->path);
	if (options->contexts || profile.needed & KEY_BIT(SL_KEY_CONTEXT))
		return error_create(
			SL_ERROR_INPUT,
			"%s: holds samples, and only a trace shows the context; sort by dso instead",
			run->recording->path);
	error = sampling_run(&profile.sampling, run, options->time, false, add_sample, &profile);
	if (!error)
		error = sampling_ledger(&profile.sampling, arena, &ret->ledger);
	return finish(arena, &profile, error, ret);
}
