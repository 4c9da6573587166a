/*
 * The peer of our benchmark: libopencsd, doing nothing but sum instructions.
 *
 *     opencsd_loop RECORDING [--symfs DIR] [--code PATH]
 *
 * Our layers only open the recording and find its code. libopencsd strips the frames. Where one
 * process ran and no address was used twice, it reads code straight from buffers. Otherwise it
 * calls back, and the code is that of the thread which the context id names, captured bytes
 * included. Answers are kept, so that the time is libopencsd's and not that of our search.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "decode/ocsd/tree.h"
#include "formats/input.h"
#include "space/space.h"

/* A whole number of frames, well within libopencsd's 32-bit sizes. */
#define CHUNK_BYTES ((size_t)1 << 20)
#define FRAME_BYTES 16
/* TRCCONFIGR.VMID and VMIDOPT: the kernel keeps the tid in the VMID. */
#define CONFIGR_TID_IN_VMID (1U << 7 | 1U << 15)

#define PAGE_BYTES 4096
/* A page's spans go this far into the next, so that its end cuts no read short. */
#define REACH_BYTES (PAGE_BYTES + 256)
/* Past this, searching again costs less than reading the events. */
#define EVENTS_READ_MAX 256
#define CACHE_SETS 4096
/* A JIT's page holds many pieces. */
#define CACHE_WAYS 16

/* Who runs on one source. */
struct core {
	struct loop *loop;
	const struct trace_source *source;
	struct view view;
};

/* The spans of one page of one process, after so many events. They are by address, not offset. */
struct cache_set {
	uint64_t page;
	uint32_t history, event_count, jit_epoch;
	uint32_t added;
	struct code_span spans[CACHE_WAYS];
};

struct loop {
	const struct recording *recording;
	const struct space *space;
	const struct fragment *fragment;
	dcd_tree_handle_t tree;
	/* By trace id. */
	struct core cores[TRACE_ID_COUNT];
	VEC(struct code_span) spans;
	bool use_buffers;
	struct cache_set *cache;
	/* The process whose code libopencsd's own cache may hold, or else HISTORY_KERNEL. */
	uint32_t cached_history;
	bool failed;
	uint64_t instructions;
};

static void enter_thread(const struct loop *loop, struct core *core, int32_t tid)
{
	const struct thread *thread = space_thread(loop->space, loop->fragment, tid);

	core->view = space_view(loop->space, thread->history, fragment_events(loop->fragment));
}

/* Gives @place_ret even where the bytes are missing. */
static enum gap_reason find_span(const struct space *space, const struct view *view,
				 uint64_t address, struct placement *place_ret,
				 struct code_span *ret)
{
	enum gap_reason reason = space_find(space, view, address, place_ret);
	uint64_t offset = address - place_ret->bias;
	struct code_span span;

	if (!reason)
		reason = code_span_at(place_ret->code, offset, &span);
	if (reason)
		return reason;
	ret->start = address - MIN(address - place_ret->start, offset - span.start);
	ret->end = address + MIN(place_ret->end - address, span.end - offset);
	ret->bytes = span.bytes + (ret->start - place_ret->bias - span.start);
	return GAP_NONE;
}

/*
 * The recorder ends a fragment before code that ran in it is replaced, so of a fragment's rival
 * captures the last will do. Where that is wrong, the sum differs from the report's.
 */
static enum gap_reason find_newest_span(const struct space *space, struct view view,
					uint64_t address, struct code_span *ret)
{
	struct placement place;
	enum gap_reason reason = find_span(space, &view, address, &place, ret);

	if (reason != GAP_AMBIGUOUS)
		return reason;
	view.user.first = view.user.last;
	view.kernel.first = view.kernel.last;
	return find_span(space, &view, address, &place, ret);
}

/* Whether the events between two counts, in either order, may have changed a set's page. */
static bool page_may_differ(const struct loop *loop, const struct cache_set *set, uint32_t count)
{
	uint32_t first = MIN(set->event_count, count), end = MAX(set->event_count, count);

	if (end - first > EVENTS_READ_MAX)
		return true;
	for (uint32_t at = first; at < end; at++) {
		const struct event *event = &loop->recording->events.items[at];

		if ((event->kind == EVENT_MAP || event->kind == EVENT_UNMAP) &&
		    (event->map.start - set->page < REACH_BYTES ||
		     set->page - event->map.start < event->map.size_bytes))
			return true;
		if ((event->kind == EVENT_FORK || event->kind == EVENT_EXEC) &&
		    set->history != HISTORY_KERNEL)
			return true;
	}
	return false;
}

static const struct code_span *cached_span(const struct loop *loop, const struct view *view,
					   uint64_t address)
{
	uint64_t number = address / PAGE_BYTES, page = number * PAGE_BYTES;
	struct cache_set *set =
		&loop->cache[(number ^ number / CACHE_SETS ^ view->history << 6) % CACHE_SETS];
	uint32_t event_count = fragment_events(loop->fragment).last;
	struct code_span span;

	if (set->page != page || set->history != view->history ||
	    set->jit_epoch != view->jit.last || page_may_differ(loop, set, event_count)) {
		set->page = page;
		set->history = view->history;
		set->jit_epoch = view->jit.last;
		set->added = 0;
	}
	set->event_count = event_count;
	for (uint32_t way = 0; way < MIN(set->added, CACHE_WAYS); way++) {
		if (address >= set->spans[way].start && address < set->spans[way].end)
			return &set->spans[way];
	}
	if (find_newest_span(loop->space, *view, address, &span))
		return NULL;
	span.end = page + MIN(span.end - page, REACH_BYTES);
	set->spans[set->added % CACHE_WAYS] = span;
	return &set->spans[set->added++ % CACHE_WAYS];
}

static uint32_t read_code(const void *context, const ocsd_vaddr_t address,
			  UNUSED const ocsd_mem_space_acc_t space, const uint8_t trace_id,
			  const uint32_t size_bytes, uint8_t *buffer)
{
	struct loop *loop = (struct loop *)context;
	const struct core *core = &loop->cores[trace_id % TRACE_ID_COUNT];
	struct view view = core->view;
	const struct code_span *span;
	uint32_t found;

	/* Linux's half of the address space is the same in every process. */
	if (address >> 63 && core->source->fixed_pid == ID_UNKNOWN)
		view = (struct view){ .history = HISTORY_KERNEL, .kernel = view.kernel };
	else
		loop->cached_history = view.history;
	span = cached_span(loop, &view, address);
	if (!span)
		return 0;
	found = (uint32_t)MIN(size_bytes, span->end - address);
	memcpy(buffer, span->bytes + (address - span->start), found);
	return found;
}

static bool attach_callback(struct loop *loop)
{
	loop->cached_history = HISTORY_KERNEL;
	return !ocsd_dt_add_callback_trcid_mem_acc(loop->tree, 0, OCSD_VA_MASK, OCSD_MEM_SPACE_ANY,
						   read_code, loop);
}

/*
 * The sources of a sink share libopencsd's cache, which it empties at a context packet but not
 * between sources. So one must not begin a packet with another process's code there.
 */
static void see_packet(const void *context, UNUSED const ocsd_datapath_op_t operation,
		       UNUSED const ocsd_trc_index_t index, UNUSED const void *fields,
		       UNUSED const uint32_t size_bytes, UNUSED const uint8_t *bytes)
{
	const struct core *core = context;
	struct loop *loop = core->loop;

	if (loop->cached_history == HISTORY_KERNEL || loop->cached_history == core->view.history)
		return;
	/* The C API has no call for this, but a new accessor starts with an empty cache. */
	ocsd_dt_remove_mem_acc(loop->tree, 0, OCSD_MEM_SPACE_ANY);
	loop->failed |= !attach_callback(loop);
}

static void follow_context(const struct loop *loop, struct core *core,
			   const ocsd_pe_context *context)
{
	const struct trace_source *source = core->source;
	bool in_vmid =
		source->protocol >= PROTOCOL_ETMV4 && (source->etm4.configr & CONFIGR_TID_IN_VMID);

	if (source->fixed_pid == ID_UNKNOWN &&
	    (in_vmid ? context->vmid_valid : context->ctxt_id_valid))
		enter_thread(loop, core, (int32_t)(in_vmid ? context->vmid : context->context_id));
}

static ocsd_datapath_resp_t see_element(const void *context, UNUSED const ocsd_trc_index_t index,
					const uint8_t trace_id,
					const ocsd_generic_trace_elem *element)
{
	struct loop *loop = (struct loop *)context;

	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		loop->instructions += element->num_instr_range;
	else if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT)
		follow_context(loop, &loop->cores[trace_id % TRACE_ID_COUNT], &element->context);
	return OCSD_RESP_CONT;
}

static bool add_source(struct loop *loop, uint32_t index, uint8_t trace_id)
{
	const struct trace_source *source = &loop->recording->sources.items[index];
	struct unit_config config = unit_config_of(source, trace_id);
	unsigned char id;

	loop->cores[trace_id] = (struct core){ .loop = loop, .source = source };
	return !ocsd_dt_create_decoder(loop->tree, config.decoder_name,
				       OCSD_CREATE_FLG_FULL_DECODER, &config.registers, &id);
}

static bool add_sources(struct loop *loop)
{
	const struct fragment *fragment = loop->fragment;

	if (fragment->framing == FRAMING_RAW)
		return add_source(loop, fragment->origin, 1);
	for (uint8_t id = 0; id < TRACE_ID_COUNT; id++) {
		uint16_t index = loop->recording->sinks.items[fragment->origin].source_of_id[id];

		if (index < SOURCE_IGNORED && !add_source(loop, index, id))
			return false;
	}
	return true;
}

static bool collect_spans(struct loop *loop, struct view view, const struct map_event *map)
{
	for (uint64_t done_bytes = 0; done_bytes < map->size_bytes;) {
		struct placement place;
		struct code_span span;
		enum gap_reason reason =
			find_span(loop->space, &view, map->start + done_bytes, &place, &span);

		if (reason == GAP_AMBIGUOUS)
			return false;
		if (!place.code || code_problem(place.code))
			break;
		/* A kernel is too large to search for spans like this. */
		if (map->kind == MAP_KIND_KERNEL || (!reason && !vec_push(&loop->spans, span)))
			return false;
		done_bytes = reason ? done_bytes + 4 : span.end - map->start;
	}
	return true;
}

/* False if what stands at an address has to be found as the trace goes. */
static bool collect_all_spans(struct loop *loop)
{
	const struct recording *recording = loop->recording;
	struct epochs always = { 0, (uint32_t)recording->events.count };
	int32_t pid = ID_UNKNOWN;

	vec_for_each(event, &recording->events) {
		if (event->kind == EVENT_FORK && event->pid != event->parent.pid)
			return false;
		if (event->kind == EVENT_MAP && event->map.executable &&
		    event->map.kind == MAP_KIND_ANONYMOUS)
			return false;
	}
	vec_for_each(event, &recording->events) {
		const struct thread *thread;

		if (event->kind != EVENT_MAP || !event->map.executable)
			continue;
		if (pid == ID_UNKNOWN)
			pid = event->pid;
		if (event->pid != ID_UNKNOWN && event->pid != pid)
			return false;
		thread = space_thread(loop->space, vec_last(&recording->fragments), pid);
		if (!collect_spans(loop, space_view(loop->space, thread->history, always),
				   &event->map))
			return false;
	}
	return loop->spans.count;
}

/* A source that has its sink to itself is spared the call for each packet. */
static bool watch_shared_sink(struct loop *loop)
{
	size_t count = 0;

	for (uint8_t id = 0; id < TRACE_ID_COUNT; id++)
		count += loop->cores[id].source != NULL;
	for (uint8_t id = 0; count > 1 && id < TRACE_ID_COUNT; id++) {
		if (loop->cores[id].source &&
		    ocsd_dt_attach_packet_callback(loop->tree, id, OCSD_C_API_CB_PKT_MON,
						   (void *)see_packet, &loop->cores[id]))
			return false;
	}
	return true;
}

static bool add_code(struct loop *loop)
{
	if (!loop->use_buffers)
		return attach_callback(loop) && watch_shared_sink(loop);
	vec_for_each(span, &loop->spans) {
		ocsd_err_t status = ocsd_dt_add_buffer_mem_acc(
			loop->tree, span->start, OCSD_MEM_SPACE_ANY, span->bytes,
			(uint32_t)(span->end - span->start) & ~1U);

		/* A span that two maps share is refused the second time. */
		if (status && status != OCSD_ERR_MEM_ACC_OVERLAP)
			return false;
	}
	return true;
}

/* Makes a tree for the sink or source of the current fragment. */
static bool build_tree(struct loop *loop)
{
	bool framed = loop->fragment->framing == FRAMING_FRAMES;

	if (loop->tree)
		ocsd_destroy_dcd_tree(loop->tree);
	memset(loop->cores, 0, sizeof(loop->cores));
	loop->tree = ocsd_create_dcd_tree(
		framed ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		framed ? OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC : 0);
	return loop->tree && add_sources(loop) &&
	       !tree_attach_elements(loop->tree, see_element, loop) && add_code(loop);
}

static void decode_fragment(struct loop *loop)
{
	const struct fragment *fragment = loop->fragment;
	size_t unit_bytes = fragment->framing == FRAMING_FRAMES ? FRAME_BYTES : 1;
	size_t end = fragment->size_bytes - fragment->size_bytes % unit_bytes;

	for (struct core *core = loop->cores; core < loop->cores + TRACE_ID_COUNT; core++) {
		if (core->source)
			enter_thread(loop, core,
				     core->source->fixed_pid == ID_UNKNOWN ?
					     fragment->tid :
					     core->source->fixed_pid);
	}
	for (size_t at = 0; at < end;) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response = ocsd_dt_process_data(
			loop->tree, OCSD_OP_DATA, (ocsd_trc_index_t)at,
			(uint32_t)MIN(end - at, CHUNK_BYTES), fragment->bytes + at, &used);

		at += MAX(used, unit_bytes);
		if (OCSD_DATA_RESP_IS_FATAL(response))
			ocsd_dt_process_data(loop->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	}
	ocsd_dt_process_data(loop->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_dt_process_data(loop->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

static struct sl_error *print_total(const struct recording *recording, const struct space *space)
{
	struct loop loop = { .recording = recording, .space = space };

	loop.cache = calloc(CACHE_SETS, sizeof(*loop.cache));
	if (!loop.cache)
		return error_no_memory();
	loop.use_buffers = recording->fragments.count && collect_all_spans(&loop);
	vec_for_each(fragment, &recording->fragments) {
		bool same_origin = loop.fragment && loop.fragment->framing == fragment->framing &&
				   loop.fragment->origin == fragment->origin;

		loop.fragment = fragment;
		loop.failed |= !same_origin && !build_tree(&loop);
		if (loop.failed)
			break;
		decode_fragment(&loop);
	}
	if (loop.tree)
		ocsd_destroy_dcd_tree(loop.tree);
	vec_deinit(&loop.spans);
	free(loop.cache);
	if (loop.failed)
		return error_create(SL_ERROR_UNSUPPORTED,
				    "libopencsd refuses a trace unit or its code");
	printf("%" PRIu64 "\n", loop.instructions);
	return NULL;
}

static struct sl_error *run(const char *path, const struct code_options *options)
{
	struct recording recording = { 0 };
	struct code_store *store = NULL;
	struct space *space = NULL;
	struct sl_error *error = input_open(path, &(struct input_options){ 0 }, &recording);

	if (!error)
		error = code_store_create(&recording, options, &store);
	if (!error)
		error = space_create(&recording, store, &space);
	if (!error)
		error = print_total(&recording, space);
	space_destroy(space);
	code_store_destroy(store);
	recording_deinit(&recording);
	return error;
}

int main(int argc, char **argv)
{
	struct code_options options = { 0 };
	struct sl_error *error;
	int at = 2;

	for (; at + 1 < argc; at += 2) {
		if (!strcmp(argv[at], "--symfs")) {
			options.symfs = argv[at + 1];
		} else if (!strcmp(argv[at], "--code") && !options.paths) {
			options.paths = (const char *const *)&argv[at + 1];
			options.path_count = 1;
		} else {
			break;
		}
	}
	if (at != argc) {
		fputs("usage: opencsd_loop RECORDING [--symfs DIR] [--code PATH]\n", stderr);
		return 2;
	}
	error = run(argv[1], &options);
	if (!error)
		return 0;
	fprintf(stderr, "opencsd_loop: %s\n", sl_error_message(error));
	sl_error_destroy(error);
	return 1;
}
