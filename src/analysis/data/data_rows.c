#include "analysis/data/data_rows.h"

#include <stdio.h>

#include "api/results.h"
#include "symbols/shown_names.h"

#define NO_NUMBER UINT64_MAX

/* An instruction that accesses data. */
struct site {
	const char *dso, *symbol, *srcline;
	bool passes;
};

struct owned_row {
	struct sl_data_row row;
	struct sl_data_counts counts;
	size_t key_count;
};

static bool is_text(enum sl_data_key key)
{
	return key < SL_DATA_PID || key > SL_DATA_LATENCY;
}

void data_rows_init(struct data_rows *rows)
{
	static const unsigned bits[DATA_KEY_COUNT] = {
		[SL_DATA_DSO] = KEY_BIT(SL_KEY_DSO),
		[SL_DATA_SYMBOL] = KEY_BIT(SL_KEY_SYMBOL),
		[SL_DATA_SRCLINE] = KEY_BIT(SL_KEY_SRCLINE),
		[SL_DATA_COMM] = KEY_BIT(SL_KEY_COMM),
		[SL_DATA_PID] = KEY_BIT(SL_KEY_PID),
		[SL_DATA_TID] = KEY_BIT(SL_KEY_TID),
		[SL_DATA_CPU] = KEY_BIT(SL_KEY_CPU),
	};

	rows->needed = rows->filtered = filter_keys(rows->options->filter);
	for (size_t i = 0; i < rows->options->key_count; i++)
		rows->needed |= bits[rows->options->keys[i]];
}

void data_rows_deinit(struct data_rows *rows)
{
	vec_deinit(&rows->counts);
	vec_deinit(&rows->values);
	map_deinit(&rows->row_of_values);
	vec_deinit(&rows->texts);
	map_deinit(&rows->text_of_address);
	vec_deinit(&rows->sites);
	map_deinit(&rows->site_of_offset);
}

static const char *copy_text(struct data_rows *rows, const char *text)
{
	const char *copy = text ? names_intern(rows->names, text, SIZE_MAX) : NULL;

	rows->out_of_memory |= text && !copy;
	return copy;
}

/* For text that stays as it is, and so can be known by its address. */
static const char *lasting_text(struct data_rows *rows, const char *text)
{
	if (!text)
		return NULL;
	uint32_t index = map_get(&rows->text_of_address, (uintptr_t)text, 0);

	if (index != MAP_NONE)
		return rows->texts.items[index];
	const char *copy = copy_text(rows, text);

	if (!vec_push(&rows->texts, copy) ||
	    !map_put(&rows->text_of_address, (uintptr_t)text, 0, (uint32_t)rows->texts.count - 1))
		rows->out_of_memory = true;
	return copy;
}

static struct sl_error *describe_site(struct data_rows *rows, const struct counted_access *access,
				      struct site *ret)
{
	struct source_line line = { 0 };
	struct symbol symbol = { 0 };
	struct sl_error *error = NULL;

	if (access->code && rows->needed & KEY_BIT(SL_KEY_SYMBOL))
		error = debug_symbol(rows->debug, access->code, access->offset, &symbol);
	if (!error && access->code && rows->needed & KEY_BIT(SL_KEY_SRCLINE))
		error = debug_line(rows->debug, access->code, access->offset, &line);
	if (error)
		return error;
	struct keys keys = { .dso = access->code ? code_name(access->code) : NULL,
			     .symbol = symbol.distinct,
			     .file = line.file,
			     .line = line.line };
	char *srcline = NULL;

	if (line.file && asprintf(&srcline, "%s:%u", line.file, line.line) < 0)
		return error_no_memory();
	*ret = (struct site){ lasting_text(rows, keys.dso), lasting_text(rows, keys.symbol),
			      copy_text(rows, srcline),
			      filter_passes_code(rows->options->filter, rows->debug, KEYS_OF_CODE,
						 &keys) };
	free(srcline);
	return NULL;
}

static struct sl_error *find_site(struct data_rows *rows, const struct counted_access *access,
				  struct site *ret)
{
	uint32_t index = map_get(&rows->site_of_offset, (uintptr_t)access->code, access->offset);

	if (index != MAP_NONE) {
		*ret = rows->sites.items[index];
		return NULL;
	}
	struct sl_error *error = describe_site(rows, access, ret);

	if (!error && (!vec_push(&rows->sites, *ret) ||
		       !map_put(&rows->site_of_offset, (uintptr_t)access->code, access->offset,
				(uint32_t)rows->sites.count - 1)))
		return error_no_memory();
	return error;
}

static const char *text_of_name(struct data_rows *rows, const struct access *access,
				enum sl_data_key key)
{
	static const char *const storages[] = { [STORAGE_POINTED_TO] = "pointer",
						[STORAGE_GLOBAL] = "global",
						[STORAGE_THREAD] = "thread",
						[STORAGE_STACK] = "stack" };
	static const char *const ways[] = { [WAY_ADDRESS] = "address",
					    [WAY_REGISTERS] = "registers",
					    [WAY_INSTRUCTION] = "instruction" };
	const struct data_place *place = access->place;
	char text[EXPRESSION_MAX_BYTES];

	switch (key) {
	case SL_DATA_VARIABLE:
		return lasting_text(rows, place->variable);
	case SL_DATA_TYPE:
		return lasting_text(rows, place->type);
	case SL_DATA_MEMBER:
		return lasting_text(rows, place->member);
	case SL_DATA_EXPRESSION:
		return copy_text(rows, access_text(access, text, sizeof(text)));
	case SL_DATA_STORAGE:
		return storages[place->storage];
	default:
		return ways[access->way];
	}
}

static const char *text_of_sample(struct data_rows *rows, const struct sample *sample,
				  enum sl_data_key key)
{
	char room[LEVEL_NAME_BYTES];

	if (key == SL_DATA_EVENT)
		return lasting_text(rows, sample->event->name);
	if (key == SL_DATA_TLB)
		return memory_tlb_name(&sample->memory);
	const char *level = memory_level_name(sample->memory.level, room);

	return level == room ? copy_text(rows, level) : level;
}

static const char *text_of(struct data_rows *rows, const struct counted_access *access,
			   const struct site *site, enum sl_data_key key)
{
	unsigned direction = access->named.direction;

	switch (key) {
	case SL_DATA_REASON:
		return access->reason ? data_reason_name(access->reason) : NULL;
	case SL_DATA_OPERATION:
		return memory_operation_name(direction & ACCESS_READ, direction & ACCESS_WRITE);
	case SL_DATA_DSO:
		return site->dso;
	case SL_DATA_SYMBOL:
		return site->symbol;
	case SL_DATA_SRCLINE:
		return site->srcline;
	case SL_DATA_COMM:
		return lasting_text(rows, access->keys.comm);
	case SL_DATA_LEVEL:
	case SL_DATA_TLB:
	case SL_DATA_EVENT:
		return text_of_sample(rows, &access->placed->sample, key);
	default:
		return access->named.place ? text_of_name(rows, &access->named, key) : NULL;
	}
}

static uint64_t number_of_id(int32_t id)
{
	return id < 0 ? NO_NUMBER : (uint64_t)id;
}

static uint64_t number_of(const struct data_rows *rows, const struct counted_access *access,
			  enum sl_data_key key)
{
	switch (key) {
	case SL_DATA_PID:
		return number_of_id(access->keys.pid);
	case SL_DATA_TID:
		return number_of_id(access->keys.tid);
	case SL_DATA_CPU:
		return number_of_id(access->keys.cpu);
	case SL_DATA_CACHELINE:
		return access->has_address ? access->address & -rows->options->line_bytes :
					     NO_NUMBER;
	case SL_DATA_ADDRESS:
		return access->has_address ? access->address : NO_NUMBER;
	case SL_DATA_IP:
		return access->ip;
	default:
		return access->placed->sample.weight ?
			       1ULL << (63 - __builtin_clzll(access->placed->sample.weight)) :
			       NO_NUMBER;
	}
}

/* @values are those after the last row's, and become a new row's if none has them. MAP_NONE when
 * memory runs out. */
static uint32_t row_of(struct data_rows *rows, const uint64_t *values)
{
	size_t count = rows->options->key_count;
	uint64_t hash = 0, collisions = 0;
	uint32_t index;

	for (size_t i = 0; i < count; i++)
		hash = hash_pair(hash, values[i]);
	index = map_find(&rows->row_of_values, hash, collisions, at,
			 !memcmp(&rows->values.items[at * count], values, count * sizeof(*values)));
	if (index != MAP_NONE)
		return index;
	if (!vec_extend(&rows->counts, rows->counts.count + 1) ||
	    !map_put(&rows->row_of_values, hash, collisions, (uint32_t)rows->counts.count - 1))
		return MAP_NONE;
	rows->values.count += count;
	return (uint32_t)rows->counts.count - 1;
}

struct sl_error *data_rows_find(struct data_rows *rows, const struct counted_access *access,
				uint32_t *ret)
{
	const struct sl_data_options *options = rows->options;
	struct site site = { .passes = true };
	struct sl_error *error =
		rows->needed & KEYS_OF_CODE ? find_site(rows, access, &site) : NULL;

	*ret = MAP_NONE;
	if (error || !site.passes ||
	    (rows->filtered & ~KEYS_OF_CODE &&
	     !filter_passes(options->filter, ~KEYS_OF_CODE, &access->keys)))
		return error;
	if (!vec_reserve(&rows->values, options->key_count + 1))
		return error_no_memory();
	uint64_t *values = rows->values.items + rows->values.count;

	for (size_t i = 0; i < options->key_count; i++)
		values[i] = is_text(options->keys[i]) ?
				    (uintptr_t)text_of(rows, access, &site, options->keys[i]) :
				    number_of(rows, access, options->keys[i]);
	*ret = row_of(rows, values);
	return *ret != MAP_NONE && !rows->out_of_memory ? NULL : error_no_memory();
}

/* What is unknown comes last. */
static int compare_values(const struct sl_data_value *a, const struct sl_data_value *b)
{
	if (a->known != b->known)
		return COMPARE(b->known, a->known);
	if (a->text && b->text && a->text != b->text)
		return strcmp(a->text, b->text);
	return COMPARE(a->number, b->number);
}

static int compare_rows(const void *left, const void *right)
{
	const struct owned_row *a = *(const struct owned_row *const *)left;
	const struct owned_row *b = *(const struct owned_row *const *)right;
	int order = COMPARE(b->counts.latency_cycles, a->counts.latency_cycles);

	if (!order)
		order = COMPARE(b->counts.samples, a->counts.samples);
	for (size_t i = 0; !order && i < a->key_count; i++)
		order = compare_values(&a->row.values[i], &b->row.values[i]);
	return order;
}

static struct sl_data_value public_value(enum sl_data_key key, uint64_t value)
{
	const char *text;

	if (!is_text(key))
		return (struct sl_data_value){ value != NO_NUMBER, NULL,
					       value != NO_NUMBER ? value : 0 };
	text = (const char *)(uintptr_t)value; /* NOLINT(performance-no-int-to-ptr) */
	return (struct sl_data_value){ text, text, 0 };
}

/* False when memory runs out. */
static bool settle_symbols(const struct data_rows *rows, struct arena *arena,
			   struct sl_data_value *values)
{
	const struct sl_data_options *options = rows->options;
	struct shown_names names = { .debug = rows->debug, .arena = arena };

	for (size_t i = 0; i < rows->counts.count; i++, values += options->key_count) {
		const char *dso = NULL;

		for (size_t key = 0; key < options->key_count; key++)
			dso = options->keys[key] == SL_DATA_DSO ? values[key].text : dso;
		for (size_t key = 0; rows->counts.items[i].samples && key < options->key_count;
		     key++)
			if (options->keys[key] == SL_DATA_SYMBOL)
				shown_names_add(&names, dso, &values[key].text);
	}
	return shown_names_settle(&names);
}

struct sl_error *data_rows_publish(const struct data_rows *rows, struct arena *arena,
				   struct sl_data *ret)
{
	size_t count = rows->counts.count, key_count = rows->options->key_count;
	struct owned_row *owned = arena_alloc(arena, (count + 1) * sizeof(*owned));
	struct sl_data_value *values =
		arena_alloc(arena, (count * key_count + 1) * sizeof(*values));
	struct sl_data_counts *total = arena_alloc(arena, sizeof(*total));
	void *list = owned ? result_list(arena, owned, count, sizeof(*owned)) : NULL;

	if (!values || !total || !list)
		return error_no_memory();
	for (size_t i = 0; i < count * key_count; i++)
		values[i] = public_value(rows->options->keys[i % key_count], rows->values.items[i]);
	if (!settle_symbols(rows, arena, values))
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		owned[i] = (struct owned_row){ { &values[i * key_count], &owned[i].counts },
					       rows->counts.items[i],
					       key_count };
		counts_add(total, &owned[i].counts);
	}
	qsort(list, count, sizeof(void *), compare_rows);
	ret->rows = list;
	/* A row may have been looked up and never counted in. */
	while (count && !ret->rows[count - 1]->counts->samples)
		count--;
	ret->row_count = count;
	ret->total = total;
	return NULL;
}
