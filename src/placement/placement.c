#include "placement/placement.h"

#include <inttypes.h>
#include <strings.h>

#include "code/unpack.h"
#include "formats/memory_dumps.h"
#include "os/module_name.h"
#include "placement/placer.h"

#define PAGE_BYTES 4096
/* Linux gives CPU n the trace id 0x10 + 2n. */
#define FIRST_CPU_TRACE_ID 0x10

struct sl_error *placer_read(const struct placer *placer, const char *path, struct mapped_file *ret)
{
	struct sl_error *error = vfs_peek(placer->recording->vfs, path, ret);
	const char *damage = error ? NULL : unpack(ret);

	if (!damage)
		return error;
	file_unmap(ret);
	return damage == unpack_no_memory ? error_no_memory() :
					    error_create(SL_ERROR_INPUT, "%s %s", path, damage);
}

struct sl_error *placer_add_kernel_map(const struct placer *placer, struct map_event map)
{
	struct event event = { .kind = EVENT_MAP,
			       .pid = ID_UNKNOWN,
			       .tid = ID_UNKNOWN,
			       .cpu = ID_UNKNOWN,
			       .map = map };

	event.map.executable = true;
	event.map.name = names_intern(&placer->recording->names, map.name, SIZE_MAX);
	return event.map.name && vec_push(&placer->recording->events, event) ? NULL :
									       error_no_memory();
}

/* Opens the file of an --elf that has no address, if it is A64 code that can stand anywhere. */
static bool open_movable(const struct placer *placer, const char *argument, struct elf_file *ret)
{
	if (module_name_of_file(argument).length ||
	    !elf_file_fetch(ret, placer->recording->vfs, argument))
		return false;
	if (ret->header.e_type == ET_DYN && ret->header.e_machine == EM_AARCH64)
		return true;
	elf_file_deinit(ret);
	return false;
}

static struct sl_error *move_program(struct placer *placer, const char *path,
				     const extent_list *text)
{
	struct movable code = { text->items, text->count, .alignment_bytes = PAGE_BYTES };
	struct recording *recording = placer->recording;
	struct fit fit;

	if (fit_weigh(&code, &placer->sightings, 0) > 0)
		return NULL;
	fit = fit_search(&code, &placer->sightings, 0, UINT64_MAX);
	if (!fit_is_sure(fit, fit.tries))
		return recording_add_fact(
			recording, "program",
			"%s is position-independent, and the trace does not show where it was; give --elf %s@ADDRESS",
			path, path);
	vec_for_each(event, &recording->events) {
		if (event->kind == EVENT_MAP && event->map.kind == MAP_KIND_DUMP &&
		    !strcmp(event->map.name, path))
			event->map.start += fit.slide;
	}
	return recording_add_fact(recording, "program", "%s@0x%" PRIx64 ", found from the trace",
				  path, text->items->address - text->items->start + fit.slide);
}

static struct sl_error *place_programs(struct placer *placer, bool *has_gathered)
{
	struct sl_error *error = NULL;

	for (size_t i = 0; !error && i < placer->options->elf_count; i++) {
		const char *path = placer->options->elves[i];
		extent_list text = { 0 };
		enum text_status status;
		struct elf_file file;

		if (!path || !open_movable(placer, path, &file))
			continue;
		status = elf_file_text(&file, &text);
		if (status == TEXT_NO_MEMORY)
			error = error_no_memory();
		else if (!*has_gathered)
			error = sightings_gather(placer->recording, &placer->sightings);
		*has_gathered = true;
		if (!error && status == TEXT_PRESENT)
			error = move_program(placer, path, &text);
		vec_deinit(&text);
		elf_file_deinit(&file);
	}
	return error;
}

static bool name_tasks(struct placer *placer)
{
	struct recording *recording = placer->recording;
	struct event event = { .kind = EVENT_COMM, .cpu = ID_UNKNOWN, .comm = "swapper" };

	if (!vec_push(&recording->events, event))
		return false;
	vec_for_each(clue, &placer->log.clues) {
		if (clue->kind != CLUE_TASK || clue->boot != placer->boot || !clue->value)
			continue;
		event.pid = event.tid = (int32_t)clue->value;
		event.comm = names_intern(&recording->names, clue->name.start, clue->name.length);
		if (!event.comm || !vec_push(&recording->events, event))
			return false;
	}
	return true;
}

/* The made-up process that has the --elf files becomes the idle task, and all others its forks. */
static bool add_tasks(struct placer *placer)
{
	struct recording *recording = placer->recording;
	size_t kept = 0;

	vec_for_each(event, &recording->events) {
		if (event->pid != ID_UNKNOWN)
			event->pid = event->tid = 0;
		if (event->kind != EVENT_COMM)
			recording->events.items[kept++] = *event;
	}
	recording->events.count = kept;
	vec_for_each(source, &recording->sources)
		source->fixed_pid = ID_UNKNOWN;
	vec_for_each(fragment, &recording->fragments)
		fragment->pid = fragment->tid = ID_UNKNOWN;
	vec_for_each(tid, &placer->sightings.tids) {
		struct event fork = {
			.kind = EVENT_FORK, .pid = *tid, .tid = *tid, .cpu = ID_UNKNOWN
		};

		if (*tid && !vec_push(&recording->events, fork))
			return false;
	}
	return name_tasks(placer);
}

/* A snapshot's cores may have different memory, which one address space cannot stand for. */
static bool has_memory_by_core(const struct recording *recording)
{
	vec_for_each(event, &recording->events) {
		if (event->kind == EVENT_MAP && event->pid != ID_UNKNOWN)
			return recording->kind == RECORDING_SNAPSHOT;
	}
	return false;
}

static struct sl_error *place_tasks(struct placer *placer)
{
	struct recording *recording = placer->recording;

	if (!placer->sightings.tids.count)
		return recording_add_fact(recording, "context ids",
					  "none are traced, so tasks are not told apart");
	if (has_memory_by_core(recording))
		return recording_add_fact(recording, "context ids",
					  "ignored, as each core has its own memory");
	if (!add_tasks(placer))
		return error_no_memory();
	return recording_add_fact(recording, "context ids", "%zu, taken as thread ids",
				  placer->sightings.tids.count);
}

/* A snapshot's cores and the units of trace in memory have their numbers. */
static struct sl_error *number_cpus(struct recording *recording)
{
	vec_for_each(source, &recording->sources) {
		if (source->cpu != ID_UNKNOWN || source->trace_id < FIRST_CPU_TRACE_ID ||
		    source->trace_id % 2)
			return NULL;
	}
	vec_for_each(source, &recording->sources)
		source->cpu = (source->trace_id - FIRST_CPU_TRACE_ID) / 2;
	return recording_add_fact(recording, "cpus", "numbered by Linux's rule for trace ids");
}

static struct sl_error *place_linux(struct placer *placer)
{
	struct recording *recording = placer->recording;
	const char *log = placer->options->console_log;
	struct sl_error *error = log ? console_log_read(recording->vfs, log, &placer->log) : NULL;

	if (error || (error = place_kernel(placer)) || (error = place_modules(placer)) ||
	    (error = place_tasks(placer)) || (error = number_cpus(recording)))
		return error;
	if (!placer->sightings.step_back_offset || recording->kind != RECORDING_SINK_DUMP)
		return NULL;
	return recording_add_gap(
		recording, GAP_BUFFER_WRAPPED, 1, 0,
		"%s: time steps back before byte %" PRIu64
		", so this is a ring that wrapped, and its newest trace is not last; add the sink's RWP and DBA to --registers",
		recording->path, placer->sightings.step_back_offset);
}

/* NULL if all that was given can be used without a kernel. */
static const char *kernel_option(const struct placer *placer)
{
	for (size_t i = 0; i < placer->options->elf_count; i++) {
		if (memory_is_module(placer->options->elves[i]))
			return placer->options->elves[i];
	}
	return placer->options->console_log ? "--console-log" :
	       placer->store->kallsyms	    ? "--kallsyms" :
					      NULL;
}

static struct sl_error *place(struct placer *placer)
{
	struct recording *recording = placer->recording;
	bool has_kernel = placer->store->vmlinux, has_gathered = has_kernel;
	struct sl_error *error =
		has_kernel ? sightings_gather(recording, &placer->sightings) : NULL;

	if (!has_kernel && kernel_option(placer))
		return error_create(
			SL_ERROR_USAGE,
			"%s is of no use without the kernel's code; pass its vmlinux or Image with -k",
			kernel_option(placer));
	if (error || (error = place_programs(placer, &has_gathered)))
		return error;
	if (has_kernel)
		return place_linux(placer);
	if (!placer->store->symfs && !placer->store->catalogue.roots.count)
		return NULL;
	return recording_add_fact(
		recording, "code",
		"--code and --symfs give only debug files here; give code with --elf");
}

struct sl_error *placement_run(struct recording *recording, struct code_store *store,
			       const struct input_options *options)
{
	struct placer placer = { .recording = recording, .store = store, .options = options };
	bool is_dump =
		recording->kind == RECORDING_SINK_DUMP || recording->kind == RECORDING_SNAPSHOT;
	bool is_guessed =
		options->registers && (!options->framing || !strcasecmp(options->framing, "auto"));
	struct sl_error *error;

	if (!is_dump && options->console_log)
		return error_create(
			SL_ERROR_USAGE,
			"%s: says itself where the kernel was; --console-log is for a sink dump or a snapshot",
			recording->path);
	if (!is_dump)
		return NULL;
	error = is_guessed && recording->fragments.count ? check_framing(recording) : NULL;
	if (!error)
		error = place(&placer);
	vec_for_each(fragment, &recording->fragments)
		fragment->first_event = fragment->end_event = (uint32_t)recording->events.count;
	sightings_deinit(&placer.sightings);
	console_log_deinit(&placer.log);
	file_unmap(&placer.kallsyms);
	return vfs_check(recording->vfs, error);
}
