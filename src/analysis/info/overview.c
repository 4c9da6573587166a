#include "analysis/info/overview.h"

#include <stdio.h>

#include "api/results.h"

static bool list_facts(struct arena *arena, const struct recording *recording, struct sl_info *info)
{
	size_t count = recording->facts.count;
	struct sl_fact *facts = arena_alloc(arena, (count + 1) * sizeof(*facts));

	if (!facts)
		return false;
	vec_for_each(fact, &recording->facts)
		facts[info->fact_count++] = (struct sl_fact){ fact->name, fact->value };
	info->facts = result_list(arena, facts, count, sizeof(*facts));
	return info->facts;
}

static bool list_record_types(struct arena *arena, const struct recording *recording,
			      struct sl_info *info)
{
	size_t count = recording->record_counts.count;
	struct sl_record_type *types = arena_alloc(arena, (count + 1) * sizeof(*types));

	if (!types)
		return false;
	vec_for_each(type, &recording->record_counts)
		types[info->record_type_count++] =
			(struct sl_record_type){ type->name, type->count };
	info->record_types = result_list(arena, types, count, sizeof(*types));
	return info->record_types;
}

static const char *unit_options(struct arena *arena, const struct trace_source *source)
{
	/* The bits of ETMCR and of TRCCONFIGR. */
	static const struct {
		const char *name;
		uint32_t etm3, etm4;
	} options[] = {
		{ "cycles", 1U << 12, 1U << 4 },	{ "timestamps", 1U << 28, 1U << 11 },
		{ "context ids", 3U << 14, 1U << 6 },	{ "VMIDs", 1U << 30, 1U << 7 },
		{ "return stack", 1U << 29, 1U << 12 }, { "branch broadcast", 1U << 8, 1U << 3 },
		{ "Q elements", 0, 3U << 13 },
	};
	const char *text = "";

	for (size_t i = 0; text && i < ARRAY_SIZE(options); i++)
		if (source->protocol >= PROTOCOL_ETMV4 ? source->etm4.configr & options[i].etm4 :
							 source->etm3.cr & options[i].etm3)
			text = arena_format(arena, "%s%s%s", text, *text ? ", " : "",
					    options[i].name);
	return text;
}

static const char *unit_registers(struct arena *arena, const struct trace_source *source)
{
	if (source->protocol < PROTOCOL_ETMV4)
		return arena_format(arena, "ETMCR=0x%x,ETMCCER=0x%x,ETMIDR=0x%x", source->etm3.cr,
				    source->etm3.ccer, source->etm3.idr);
	return arena_format(
		arena,
		"TRCCONFIGR=0x%x,TRCIDR0=0x%x,TRCIDR1=0x%x,TRCIDR2=0x%x,TRCIDR8=0x%x,TRCDEVARCH=0x%x",
		source->etm4.configr, source->etm4.idr0, source->etm4.idr1, source->etm4.idr2,
		source->etm4.idr8, source->etm4.devarch);
}

static bool list_units(struct arena *arena, const struct recording *recording, struct sl_info *info)
{
	size_t count = recording->sources.count;
	struct sl_unit *units = arena_alloc(arena, (count + 1) * sizeof(*units));

	if (!units)
		return false;
	vec_for_each(source, &recording->sources) {
		struct sl_unit *unit = &units[info->unit_count++];

		*unit = (struct sl_unit){ .name = source->name,
					  .protocol = protocol_name(source->protocol),
					  .cpu = source->cpu,
					  .trace_id = source->trace_id,
					  .options = unit_options(arena, source),
					  .registers = unit_registers(arena, source) };
		if (!unit->options || !unit->registers)
			return false;
	}
	info->units = result_list(arena, units, count, sizeof(*units));
	return info->units;
}

/* A list of the items in @vec, which is not kept. NULL when memory runs out. */
#define keep_list(arena, vec) keep_items(arena, (vec)->items, (vec)->count, sizeof(*(vec)->items))

static void *keep_items(struct arena *arena, const void *items, size_t count, size_t item_bytes)
{
	const void *copy = count ? arena_copy(arena, items, count * item_bytes) : "";

	return copy ? result_list(arena, copy, count, item_bytes) : NULL;
}

static int compare_buffers(const void *left, const void *right)
{
	const struct sl_buffer *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	if (a->tid != b->tid)
		return COMPARE(a->tid, b->tid);
	return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static bool list_buffers(struct arena *arena, const struct recording *recording,
			 struct sl_info *info)
{
	VEC(struct sl_buffer) buffers = { 0 };
	struct map index = { 0 };
	bool ok = true;

	vec_for_each(fragment, &recording->fragments) {
		struct sl_buffer buffer = {
			.name = fragment->buffer_name,
			.cpu = fragment->cpu,
			.tid = fragment->cpu == ID_UNKNOWN ? fragment->tid : SL_UNKNOWN,
			.framed = fragment->framing == FRAMING_FRAMES,
		};
		uint64_t name = hash_text(buffer.name);
		uint64_t owner = (uint64_t)(uint32_t)buffer.cpu << 32 | (uint32_t)buffer.tid;
		uint32_t at = map_get(&index, name, owner);

		if (at == MAP_NONE) {
			at = (uint32_t)buffers.count;
			ok = vec_push(&buffers, buffer) && map_put(&index, name, owner, at);
		}
		if (!ok || !buffers.items)
			break;
		buffers.items[at].fragments++;
		buffers.items[at].size_bytes += fragment->size_bytes;
	}
	vec_sort(&buffers, compare_buffers);
	info->buffers = ok ? keep_list(arena, &buffers) : NULL;
	info->buffer_count = buffers.count;
	vec_deinit(&buffers);
	map_deinit(&index);
	return info->buffers;
}

struct needed_code {
	struct sl_code code;
	uint32_t order;
};

struct needed_codes {
	VEC(struct needed_code) codes;
	struct map index;
};

static bool describe_code(struct arena *arena, struct code *code, struct sl_code *ret)
{
	const struct build_id *id = code_build_id(code_unpatched(code, &(uint64_t){ 0 }));
	char hex[2 * sizeof(id->bytes) + 1];

	*ret = (struct sl_code){ .dso = code_name(code),
				 .path = code_found_path(code),
				 .problem = code_problem(code) };
	if (!id->size_bytes)
		return true;
	for (size_t i = 0; i < id->size_bytes; i++)
		(void)snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	ret->build_id = arena_copy(arena, hex, 2 * (size_t)id->size_bytes);
	return ret->build_id;
}

/* The pieces in which a recording has the kernel's text, or a module's, count as that. */
static bool need_code(struct arena *arena, struct needed_codes *needed, struct code *code,
		      uint64_t instructions)
{
	struct code *whole = code_unpatched(code, &(uint64_t){ 0 });
	struct needed_code entry = { .order = code_index(whole) };
	uint32_t at = map_get(&needed->index, entry.order, 0);

	if (at < needed->codes.count) {
		struct sl_code *listed = &needed->codes.items[at].code;

		listed->instructions += instructions;
		if (code == whole) {
			listed->path = code_found_path(code);
			listed->problem = code_problem(code);
		}
		return true;
	}
	if (!describe_code(arena, code, &entry.code))
		return false;
	entry.code.instructions = instructions;
	return map_put(&needed->index, entry.order, 0, (uint32_t)needed->codes.count) &&
	       vec_push(&needed->codes, entry);
}

static int compare_codes(const void *left, const void *right)
{
	const struct needed_code *a = left, *b = right;
	int order = COMPARE(b->code.instructions, a->code.instructions);

	if (!order)
		order = strcmp(a->code.dso, b->code.dso);
	return order ? order : COMPARE(a->order, b->order);
}

static bool list_codes(struct arena *arena, const struct tally *tally, struct sl_info *info)
{
	struct needed_codes needed = { 0 };
	bool ok = true;

	vec_for_each(row, &tally->rows)
		ok = ok && need_code(arena, &needed, row->block.code,
				     row->count * row->block.instructions);
	vec_for_each(gap, &tally->ledger.gaps)
		ok = ok && (!gap->code || need_code(arena, &needed, gap->code, 0));
	vec_sort(&needed.codes, compare_codes);
	info->codes = ok ? keep_list(arena, &needed.codes) : NULL;
	info->code_count = needed.codes.count;
	vec_deinit(&needed.codes);
	map_deinit(&needed.index);
	return info->codes;
}

struct sl_error *overview_describe(struct arena *arena, const struct recording *recording,
				   const struct tally *tally, struct sl_info *ret)
{
	static const char *const kinds[] = { [RECORDING_PERF] = "perf",
					     [RECORDING_SNAPSHOT] = "snapshot",
					     [RECORDING_SINK_DUMP] = "sink_dump",
					     [RECORDING_PROFILE] = "profile" };

	ret->kind = kinds[recording->kind];
	ret->no_trace = recording->no_trace_message;
	ret->records = recording->records;
	ret->samples = recording->samples;
	if (list_facts(arena, recording, ret) && list_record_types(arena, recording, ret) &&
	    list_units(arena, recording, ret) && list_buffers(arena, recording, ret) &&
	    list_codes(arena, tally, ret))
		return NULL;
	return error_no_memory();
}
