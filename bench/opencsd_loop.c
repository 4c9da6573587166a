/*
 * The peer of our benchmark: libopencsd, doing nothing but sum instructions.
 *
 *     opencsd_loop RECORDING [--symfs DIR] [--code PATH]
 *
 * Our layers only open the recording and find its code. libopencsd strips the frames. Where one
 * process ran and no address was used twice, it reads code straight from buffers. Otherwise it
 * calls back, and the code is that of the thread which the context id names.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "input/input.h"
#include "ocsd/tree.h"
#include "space/space.h"

/* A whole number of frames, well within libopencsd's 32-bit sizes. */
#define CHUNK_BYTES ((size_t)1 << 20)
#define FRAME_BYTES 16
/* TRCCONFIGR.VMID and VMIDOPT: the kernel keeps the tid in the VMID. */
#define CONFIGR_TID_IN_VMID (1U << 7 | 1U << 15)

/* Who runs on one source, and the code that it was last in. */
struct core {
	const struct trace_source *source;
	struct view view;
	/* By address, not offset. */
	struct code_span span;
	/* The last address asked for lay in something whose bytes we have. */
	bool has_bytes;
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
	uint64_t instructions;
};

static void enter_thread(const struct loop *loop, struct core *core, int32_t tid)
{
	const struct thread *thread = space_thread(loop->space, loop->fragment, tid);

	core->view = space_view(loop->space, thread->history, fragment_events(loop->fragment));
	core->span.start = core->span.end = 0;
}

static enum gap_reason find_code(const struct space *space, struct core *core, uint64_t address)
{
	struct placement place;
	struct code_span span;
	enum gap_reason reason = space_find(space, &core->view, address, &place);

	core->has_bytes = !reason && !code_problem(place.code);
	if (!reason)
		reason = code_span_at(place.code, address - place.bias, &span);
	if (reason)
		return reason;
	core->span.start = address - MIN(address - place.start, address - place.bias - span.start);
	core->span.end = address + MIN(place.end - address, span.end - (address - place.bias));
	core->span.bytes = span.bytes + (core->span.start - place.bias - span.start);
	return GAP_NONE;
}

static uint32_t read_code(const void *context, const ocsd_vaddr_t address,
			  UNUSED const ocsd_mem_space_acc_t space, const uint8_t trace_id,
			  const uint32_t size_bytes, uint8_t *buffer)
{
	struct loop *loop = (struct loop *)context;
	struct core *core = &loop->cores[trace_id % TRACE_ID_COUNT];
	uint32_t found;

	if (address - core->span.start >= core->span.end - core->span.start &&
	    find_code(loop->space, core, address))
		return 0;
	found = (uint32_t)MIN(size_bytes, core->span.end - address);
	memcpy(buffer, core->span.bytes + (address - core->span.start), found);
	return found;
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

	loop->cores[trace_id].source = source;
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
	struct core core = { .view = view };

	for (uint64_t done_bytes = 0; done_bytes < map->size_bytes;) {
		enum gap_reason reason = find_code(loop->space, &core, map->start + done_bytes);

		if (reason == GAP_AMBIGUOUS || map->kind == MAP_KIND_ANONYMOUS)
			return false;
		if (!core.has_bytes)
			break;
		/* A kernel is too large to search for spans like this. */
		if (map->kind == MAP_KIND_KERNEL || (!reason && !vec_push(&loop->spans, core.span)))
			return false;
		done_bytes = reason ? done_bytes + 4 : core.span.end - map->start;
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
		const struct thread *thread;

		if (event->kind == EVENT_FORK && event->pid != event->parent.pid)
			return false;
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

static bool add_code(struct loop *loop)
{
	if (!loop->use_buffers)
		return !ocsd_dt_add_callback_trcid_mem_acc(loop->tree, 0, OCSD_VA_MASK,
							   OCSD_MEM_SPACE_ANY, read_code, loop);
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
	struct sl_error *error = NULL;

	loop.use_buffers = recording->fragments.count && collect_all_spans(&loop);
	vec_for_each(fragment, &recording->fragments) {
		bool same_origin = loop.fragment && loop.fragment->framing == fragment->framing &&
				   loop.fragment->origin == fragment->origin;

		loop.fragment = fragment;
		if (!same_origin && !build_tree(&loop)) {
			error = error_create(SL_ERROR_UNSUPPORTED,
					     "libopencsd refuses a trace unit or its code");
			break;
		}
		decode_fragment(&loop);
	}
	if (loop.tree)
		ocsd_destroy_dcd_tree(loop.tree);
	vec_deinit(&loop.spans);
	if (!error)
		printf("%" PRIu64 "\n", loop.instructions);
	return error;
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
