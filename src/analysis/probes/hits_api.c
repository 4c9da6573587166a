/* Listing and counting the hits of probes. */
#include "analysis/probes/hits.h"

#include "analysis/filter.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"
#include "symbols/shown_names.h"

struct owned_hits {
	struct sl_hits hits;
	VEC(struct sl_hit) rows;
	struct names names;
	struct arena arena;
};

struct counter {
	/* First, so that a visitor can find the rest. */
	struct hit_walk walk;
	struct sl_hits_options options;
	unsigned keys;
	struct owned_hits *owned;
	/* By two hashes of all that tells a row apart. */
	struct map row_of_hashes;
};

bool sl_recording_is_of_probes(const struct sl_recording *handle)
{
	return recording_is_of_probes(&handle->recording);
}

static struct sl_error *show_hit(struct hit_walk *walk, const struct sl_hit *hit)
{
	const struct counter *counter = (const struct counter *)walk;

	walk->stop = !counter->options.visit(counter->options.context, hit);
	return NULL;
}

/* A row that is being put together from a hit. */
struct draft {
	struct names *names;
	uint64_t hashes[2];
	bool out_of_memory;
};

static uint64_t mix(struct draft *draft, uint64_t value)
{
	draft->hashes[0] = hash_pair(draft->hashes[0], value);
	draft->hashes[1] = hash_pair(value, draft->hashes[1] + 1);
	return value;
}

static int32_t mix_id(struct draft *draft, bool wanted, int32_t id)
{
	return wanted ? (int32_t)mix(draft, (uint32_t)id) : SL_UNKNOWN;
}

static const char *mix_text(struct draft *draft, bool wanted, const char *text)
{
	const char *kept = wanted && text ? names_intern(draft->names, text, SIZE_MAX) : NULL;

	draft->out_of_memory |= wanted && text && !kept;
	mix(draft, (uintptr_t)kept);
	return kept;
}

/* Equal strings are one value wherever they lie, and so are equal numbers of any type. */
static struct sl_value mix_value(struct draft *draft, struct sl_value value)
{
	bool is_plain = value.kind == SL_VALUE_SIGNED && (int64_t)value.integer >= 0;

	if (value.is_string)
		return (struct sl_value){ .is_string = true,
					  .string = mix_text(draft, true, value.string) };
	mix(draft, is_plain ? SL_VALUE_UNSIGNED : value.kind);
	mix(draft, value.integer);
	return value;
}

static bool add_row(struct owned_hits *owned, struct sl_hit row, const struct sl_value *values)
{
	size_t count = row.argument_count;
	const void *copy =
		count ? arena_copy(&owned->arena, values, count * sizeof(*values)) : NULL;

	row.arguments = copy ? result_list(&owned->arena, copy, count, sizeof(*values)) : NULL;
	return (row.arguments || !count) && vec_push(&owned->rows, row);
}

static struct sl_error *count_hit(struct hit_walk *walk, const struct sl_hit *hit)
{
	struct counter *counter = (struct counter *)walk;
	struct owned_hits *owned = counter->owned;
	struct draft draft = { .names = &owned->names };
	struct sl_value values[SL_HIT_ARGUMENTS_MAX];
	struct sl_hit row = { .event = mix_text(&draft, true, hit->event) };

	row.comm = mix_text(&draft, counter->keys & KEY_BIT(SL_KEY_COMM), hit->comm);
	row.dso = mix_text(&draft, counter->keys & KEY_BIT(SL_KEY_DSO), hit->dso);
	row.symbol = mix_text(&draft, counter->keys & KEY_BIT(SL_KEY_SYMBOL), hit->symbol);
	row.pid = mix_id(&draft, counter->keys & KEY_BIT(SL_KEY_PID), hit->pid);
	row.tid = mix_id(&draft, counter->keys & KEY_BIT(SL_KEY_TID), hit->tid);
	row.cpu = mix_id(&draft, counter->keys & KEY_BIT(SL_KEY_CPU), hit->cpu);
	for (size_t i = 0; counter->options.argument_mask >> i; row.argument_count = ++i) {
		bool counts = counter->options.argument_mask >> i & 1 && i < hit->argument_count;

		values[i] = mix_value(&draft, counts ? *hit->arguments[i] : (struct sl_value){ 0 });
	}
	uint32_t index = map_get(&counter->row_of_hashes, draft.hashes[0], draft.hashes[1]);

	if (index == MAP_NONE) {
		index = (uint32_t)owned->rows.count;
		draft.out_of_memory |=
			!add_row(owned, row, values) ||
			!map_put(&counter->row_of_hashes, draft.hashes[0], draft.hashes[1], index);
	}
	if (draft.out_of_memory)
		return error_no_memory();
	owned->rows.items[index].count += hit->count;
	return NULL;
}

/* Of pointers into one array, so that equal counts stay in the order in which they came. */
static int compare_rows(const void *left, const void *right)
{
	const struct sl_hit *a = *(const struct sl_hit *const *)left;
	const struct sl_hit *b = *(const struct sl_hit *const *)right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a, b);
}

static struct sl_error *publish_rows(struct owned_hits *owned, const struct debug *debug)
{
	struct shown_names names = { .debug = debug, .arena = &owned->arena };
	size_t count = owned->rows.count;
	void *list = result_list(&owned->arena, owned->rows.items, count, sizeof(struct sl_hit));

	vec_for_each(row, &owned->rows)
		shown_names_add(&names, row->dso, &row->symbol);
	if (!shown_names_settle(&names) || !list)
		return error_no_memory();
	qsort(list, count, sizeof(void *), compare_rows);
	owned->hits.rows = list;
	owned->hits.row_count = count;
	return NULL;
}

static struct sl_error *read_options(struct counter *counter, const struct sl_hits_options *given)
{
	struct sl_hits_options *options = &counter->options;
	struct sl_error *error = options_read(given, sizeof(*options), options);

	for (size_t i = 0; !error && i < options->key_count; i++) {
		if ((unsigned)options->keys[i] > SL_KEY_SYMBOL)
			return error_create(
				SL_ERROR_USAGE,
				"hits can be counted by probe, argN, comm, pid, tid, cpu, dso and symbol");
		counter->keys |= KEY_BIT(options->keys[i]);
	}
	if (!error && options->argument_mask >> SL_HIT_ARGUMENTS_MAX)
		return error_create(SL_ERROR_USAGE, "a probe has %d arguments at most",
				    SL_HIT_ARGUMENTS_MAX);
	return error;
}

struct sl_error *sl_hits_create(struct sl_recording *handle, const struct sl_hits_options *given,
				struct sl_hits **ret)
{
	struct counter counter = { .owned = calloc(1, sizeof(struct owned_hits)) };
	struct owned_hits *owned = counter.owned;

	if (!owned)
		return error_no_memory();
	struct sl_error *error = read_options(&counter, given);

	counter.walk = (struct hit_walk){ .run = &handle->run,
					  .debug = handle->debug,
					  .filter = counter.options.filter,
					  .time = counter.options.time,
					  .in_order = counter.options.visit,
					  .visit = counter.options.visit ? show_hit : count_hit };
	if (!error)
		error = hits_walk(&counter.walk, &owned->arena, &owned->hits.ledger);
	if (!error)
		error = publish_rows(owned, handle->debug);
	map_deinit(&counter.row_of_hashes);
	if (error)
		sl_hits_destroy(&owned->hits);
	else
		*ret = &owned->hits;
	return error;
}

void sl_hits_destroy(struct sl_hits *hits)
{
	struct owned_hits *owned = (struct owned_hits *)hits;

	if (!owned)
		return;
	vec_deinit(&owned->rows);
	names_deinit(&owned->names);
	arena_deinit(&owned->arena);
	free(owned);
}
