/*
 * A perf.data of samples with branch stacks, as `perf inject --itrace=i1000il64 --strip` makes.
 * A process's mappings are written when a sample needs them, from what the decoder found
 * there, so perf sees the right library even where several took turns at one address.
 */
#include <sys/mman.h>

#include "analysis/flat/binary_profiles.h"
#include "analysis/profile.h"
#include "api/results.h"
#include "code/store.h"
#include "export/export.h"
#include "formats/perf/features.h"
#include "formats/perf/writer.h"

#define PERIOD_INSTRUCTIONS 1000
#define STACK_BRANCHES 64
#define PAGE_BYTES 4096
#define EVENT_ID 1

struct point {
	struct code *code;
	uint64_t address, bias;
};

/* What is kept of one source between tapes. */
struct sampler {
	const struct thread *thread;
	uint64_t instructions;
	/* The branch whose target is still to come, if its code is not NULL. */
	struct point pending;
	/* A ring; @branch_count is of all since the trace last broke. */
	struct point branches[STACK_BRANCHES][2];
	uint64_t branch_count;
};

struct injector {
	struct perf_writer writer;
	struct sampler *samplers;
	/* From code and bias to a number; and from pid and page to the number that perf has there.
	 */
	struct map placements, pages;
	/* By tid: the thread that perf knows under it. By code: whether its build-id is written. */
	struct map threads, identified;
	struct point last_mapped;
	int32_t last_pid;
	bool out_of_memory;
};

struct sample_record {
	struct perf_event_header header;
	uint64_t id, ip;
	int32_t pid, tid, cpu, reserved;
	uint64_t period, branch_count;
	struct perf_branch_entry branches[STACK_BRANCHES];
};

static void remember(struct injector *injector, struct map *map, uint64_t key1, uint64_t key2,
		     uint32_t value)
{
	injector->out_of_memory |= !map_put(map, key1, key2, value);
}

static bool is_kernel_code(const struct code *code)
{
	return code->patched || code->kind == MAP_KIND_KERNEL || code->kind == MAP_KIND_MODULE ||
	       code->kind == MAP_KIND_KSYMBOL;
}

static void write_mapping(struct injector *injector, const struct record_origin *origin,
			  const struct point *point, uint32_t placement)
{
	uint64_t page = point->address & -(uint64_t)PAGE_BYTES;
	struct writer_mapping mapping = { page, PAGE_BYTES, .prot = PROT_READ | PROT_EXEC,
					  MAP_PRIVATE, .path = "//anon" };
	struct code_span span;

	if (placement && !code_span_at(point->code, point->address - point->bias, &span)) {
		mapping.offset = span.start & -(uint64_t)PAGE_BYTES;
		mapping.start = mapping.offset + point->bias;
		mapping.size_bytes =
			(span.end - mapping.offset + PAGE_BYTES - 1) & -(uint64_t)PAGE_BYTES;
		mapping.path = code_name(point->code);
		if (map_get(&injector->identified, code_index(point->code), 0) == MAP_NONE)
			perf_feature_build_id(&injector->writer, mapping.path,
					      code_best_build_id(point->code), false);
		remember(injector, &injector->identified, code_index(point->code), 0, 0);
	}
	perf_write_mapping(&injector->writer, origin, &mapping);
	for (uint64_t done = 0; done < mapping.size_bytes; done += PAGE_BYTES)
		remember(injector, &injector->pages, (uint64_t)origin->pid,
			 (mapping.start + done) / PAGE_BYTES, placement);
}

static void make_known(struct injector *injector, const struct record_origin *origin,
		       const struct point *point)
{
	const struct point *last = &injector->last_mapped;
	uint32_t placement = 0;

	if ((point->code == last->code && point->bias == last->bias &&
	     point->address / PAGE_BYTES == last->address / PAGE_BYTES &&
	     origin->pid == injector->last_pid) ||
	    is_kernel_code(point->code))
		return;
	injector->last_mapped = *point;
	injector->last_pid = origin->pid;
	/* All generated code is placement 0: anonymous memory. */
	if (point->code->file)
		placement = map_get(&injector->placements, code_index(point->code), point->bias);
	if (placement == MAP_NONE) {
		placement = (uint32_t)injector->placements.count + 1;
		remember(injector, &injector->placements, code_index(point->code), point->bias,
			 placement);
	}
	if (map_get(&injector->pages, (uint64_t)origin->pid, point->address / PAGE_BYTES) !=
	    placement)
		write_mapping(injector, origin, point, placement);
}

static void write_sample(struct injector *injector, const struct sampler *sampler, int32_t cpu,
			 const struct point *ip)
{
	const struct thread *thread = sampler->thread;
	struct record_origin origin = { thread ? thread->pid : ID_UNKNOWN,
					thread ? thread->tid : ID_UNKNOWN, cpu, 0, EVENT_ID };
	size_t count = MIN(sampler->branch_count, STACK_BRANCHES);
	struct sample_record record = {
		.header = { PERF_RECORD_SAMPLE,
			    is_kernel_code(ip->code) ? PERF_RECORD_MISC_KERNEL :
						       PERF_RECORD_MISC_USER,
			    offsetof(struct sample_record, branches) +
				    count * sizeof(struct perf_branch_entry) },
		EVENT_ID,
		ip->address,
		origin.pid,
		origin.tid,
		cpu,
		0,
		PERIOD_INSTRUCTIONS,
		count,
	};

	if (thread && thread->comm &&
	    map_get(&injector->threads, (uint64_t)thread->tid, 0) != thread->index) {
		perf_write_comm(&injector->writer, &origin, thread->comm, false);
		remember(injector, &injector->threads, (uint64_t)thread->tid, 0, thread->index);
	}
	for (size_t age = count; age--;) {
		const struct point *ends =
			sampler->branches[(sampler->branch_count - 1 - age) % STACK_BRANCHES];

		make_known(injector, &origin, &ends[0]);
		make_known(injector, &origin, &ends[1]);
		record.branches[age] = (struct perf_branch_entry){ .from = ends[0].address,
								   .to = ends[1].address };
	}
	make_known(injector, &origin, ip);
	perf_write_record(&injector->writer, &record.header);
}

static void read_block(struct injector *injector, struct sampler *sampler, const struct tape *tape,
		       uint32_t edge, uint64_t bias)
{
	const struct block *block = &tape->graph->blocks.items[EDGE_BLOCK(edge)];
	struct point point = { block->code, block->offset + bias, bias };

	if (sampler->pending.code) {
		struct point *ends = sampler->branches[sampler->branch_count++ % STACK_BRANCHES];

		ends[0] = sampler->pending;
		ends[1] = point;
	}
	for (uint64_t due = PERIOD_INSTRUCTIONS - 1 - sampler->instructions, done = 0;
	     due < block->instructions; due += PERIOD_INSTRUCTIONS) {
		for (; done < due; done++)
			point.address += block_instruction_bytes(block, point.address - bias);
		write_sample(injector, sampler, tape->source->cpu, &point);
	}
	sampler->instructions = (sampler->instructions + block->instructions) % PERIOD_INSTRUCTIONS;
	point.address = block_last_offset(block) + bias;
	point.code = EDGE_TAKEN(edge) && insn_is_branch(&block->last) ? block->code : NULL;
	sampler->pending = point;
}

static void read_steps(struct injector *injector, struct sampler *sampler, const struct tape *tape,
		       size_t start, size_t end)
{
	const struct graph *graph = tape->graph;

	for (size_t i = start; i < end; i++) {
		struct step step = tape->steps.items[i];
		const struct path *path = &graph->paths.items[step.path];

		for (uint32_t edge = 0; edge < path->edge_count; edge++) {
			uint32_t next = graph->edges.items[path->first_edge + edge];

			read_block(injector, sampler, tape, next,
				   graph_bias(graph, EDGE_BLOCK(next), step.mapping));
		}
	}
}

/* Readers take all between two entries of a stack to have run, so none may span a break. */
static void break_stack(struct sampler *sampler)
{
	sampler->pending.code = NULL;
	sampler->branch_count = 0;
}

static void read_tape(struct injector *injector, struct sampler *sampler, const struct tape *tape)
{
	tape_for_each_slice(slice, tape) {
		const struct mark *mark = slice.mark;

		read_steps(injector, sampler, tape, slice.first, slice.end);
		if (!mark)
			break;
		if (mark->kind == MARK_TRACE_ON || mark->kind == MARK_EXCEPTION ||
		    mark->kind == MARK_GAP || mark->kind == MARK_SKIPPED ||
		    (mark->kind == MARK_CONTEXT && mark->context.thread != sampler->thread))
			break_stack(sampler);
		if (mark->kind == MARK_CONTEXT)
			sampler->thread = mark->context.thread;
	}
}

static void write_preamble(struct perf_writer *writer, const struct recording *recording)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = MIN(sizeof(attr), WRITER_ATTR_BYTES),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = PERIOD_INSTRUCTIONS,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
		.sample_id_all = 1,
	};
	struct writer_event event = { .name = "instructions", &(uint64_t){ EVENT_ID }, 1 };
	struct record_origin kernel = { .pid = ID_UNKNOWN, .event_id = EVENT_ID };

	memcpy(event.attr, &attr, attr.size);
	perf_writer_begin(writer, &event, 1);
	perf_feature_text(writer, WRITER_ARCH, recording->arch ? recording->arch : "aarch64");
	if (recording->emulated)
		perf_feature_text(writer, WRITER_CPUDESC, EMULATOR_CPUDESC);
	vec_for_each(change, &recording->events) {
		const struct map_event *map = &change->map;

		if (change->kind != EVENT_MAP || !map->name ||
		    (map->kind != MAP_KIND_KERNEL && map->kind != MAP_KIND_MODULE))
			continue;
		perf_write_kernel_mapping(writer, &kernel,
					  &(struct writer_mapping){ map->start, map->size_bytes,
								    map->offset,
								    .path = map->name });
		perf_feature_build_id(
			writer, map->kind == MAP_KIND_KERNEL ? "[kernel.kallsyms]" : map->name,
			&map->build_id, true);
	}
}

static struct sl_error *inject(struct injector *injector, struct tape_reader *tapes,
			       const struct recording *recording)
{
	const struct tape *tape;
	struct sl_error *error;

	write_preamble(&injector->writer, recording);
	while (!(error = tape_reader_next(tapes, &tape)) && tape) {
		struct sampler *sampler =
			&injector->samplers[tape->source - recording->sources.items];

		read_tape(injector, sampler, tape);
		if (tape_reader_ends_stream(tapes))
			break_stack(sampler);
		error = injector->out_of_memory ? error_no_memory() :
						  perf_writer_check(&injector->writer);
		if (error)
			return error;
	}
	return error ? error : perf_writer_end(&injector->writer);
}

static struct sl_error *write_perf(struct export_job *job)
{
	const struct recording *recording = job->run->recording;
	struct injector injector = { .writer.output = job->output };
	struct tape_reader *tapes;
	struct sl_error *error = tape_reader_create(job->run, 0, &tapes);

	if (error)
		return error;
	injector.samplers = calloc(recording->sources.count + 1, sizeof(struct sampler));
	error = injector.samplers ? inject(&injector, tapes, recording) : error_no_memory();
	if (!error)
		error = result_ledger(job->arena, recording, tape_reader_ledger(tapes),
				      &job->result->ledger);
	job->output = injector.writer.output;
	injector.writer.output = (struct output){ 0 };
	perf_writer_deinit(&injector.writer);
	tape_reader_destroy(tapes);
	free(injector.samplers);
	map_deinit(&injector.placements);
	map_deinit(&injector.pages);
	map_deinit(&injector.threads);
	map_deinit(&injector.identified);
	return error;
}

const struct export_format perf_format = {
	.about = { "perf", "samples with branch stacks, as `perf inject --itrace=i1000il64` makes",
		   "sightline.perf.data" },
	.write = write_perf,
};
