#include "recording/recording.h"

#include <stdarg.h>
#include <stdio.h>

void recording_deinit(struct recording *recording)
{
	vec_for_each(file, &recording->files)
		file_unmap(file);
	vec_deinit(&recording->files);
	vec_deinit(&recording->sources);
	vec_deinit(&recording->sinks);
	vec_deinit(&recording->fragments);
	vec_deinit(&recording->events);
	vec_deinit(&recording->gaps);
	vec_deinit(&recording->facts);
	vec_deinit(&recording->command);
	vec_deinit(&recording->record_counts);
	vec_deinit(&recording->sampled_events);
	map_deinit(&recording->event_of_id);
	vec_deinit(&recording->event_places);
	vec_deinit(&recording->spe.fragments);
	map_deinit(&recording->spe.midr_of_cpu);
	vec_deinit(&recording->switches);
	vec_deinit(&recording->owner_changes);
	names_deinit(&recording->names);
	arena_deinit(&recording->arena);
	vfs_destroy(recording->vfs);
}

struct sl_error *recording_keep_file(struct recording *recording, struct mapped_file file)
{
	if (vec_push(&recording->files, file))
		return NULL;
	file_unmap(&file);
	return error_no_memory();
}

/* NULL when memory runs out. */
PRINTF_LIKE(2, 0)
static const char *keep_text(struct recording *recording, const char *format, va_list args)
{
	const char *kept;
	char *text;
	int length = vasprintf(&text, format, args);

	if (length < 0)
		return NULL;
	kept = arena_copy(&recording->arena, text, (size_t)length);
	free(text);
	return kept;
}

struct sl_error *recording_add_fact(struct recording *recording, const char *name,
				    const char *format, ...)
{
	struct fact fact = { .name = names_intern(&recording->names, name, SIZE_MAX) };
	va_list args;

	va_start(args, format);
	fact.value = keep_text(recording, format, args);
	va_end(args);
	if (!fact.name || !fact.value || !vec_push(&recording->facts, fact))
		return error_no_memory();
	return NULL;
}

struct sl_error *recording_add_gap(struct recording *recording, enum gap_reason reason,
				   uint64_t count, uint64_t size_bytes, const char *format, ...)
{
	struct input_gap gap = { .reason = reason, .count = count, .size_bytes = size_bytes };
	va_list args;

	va_start(args, format);
	gap.message = keep_text(recording, format, args);
	va_end(args);
	return gap.message && vec_push(&recording->gaps, gap) ? NULL : error_no_memory();
}

const char *recording_fact(const struct recording *recording, const char *name)
{
	vec_for_each(fact, &recording->facts)
		if (!strcmp(fact->name, name))
			return fact->value;
	return NULL;
}

bool recording_is_sampled(const struct recording *recording)
{
	return !recording->fragments.count &&
	       (recording->samples || recording->spe.fragments.count);
}

uint64_t recording_sample_fields(const struct recording *recording)
{
	uint64_t fields = 0;

	if (recording->spe.fragments.count)
		fields = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
			 PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_WEIGHT;
	vec_for_each(event, &recording->sampled_events)
		fields |= recording->samples ? event->sample_type : 0;
	return fields;
}

const char *protocol_name(enum trace_protocol protocol)
{
	static const char *const names[] = { [PROTOCOL_ETMV3] = "ETMv3",
					     [PROTOCOL_PTM] = "PTM",
					     [PROTOCOL_ETMV4] = "ETMv4",
					     [PROTOCOL_ETE] = "ETE" };

	return names[protocol];
}

bool source_counts_cycles(const struct trace_source *source)
{
	return source->protocol >= PROTOCOL_ETMV4 ? bit_field(source->etm4.configr, 4, 4) :
						    bit_field(source->etm3.cr, 12, 12);
}

bool source_has_timestamps(const struct trace_source *source)
{
	return source->protocol >= PROTOCOL_ETMV4 ? bit_field(source->etm4.configr, 11, 11) :
						    bit_field(source->etm3.cr, 28, 28);
}

uint64_t clock_to_ns(const struct clock_conversion *clock, uint64_t timestamp)
{
	if (clock->is_short)
		timestamp = clock->cycles + ((timestamp - clock->cycles) & clock->mask);
	return clock->zero +
	       (uint64_t)(((unsigned __int128)timestamp * clock->mult) >> (clock->shift & 63));
}
