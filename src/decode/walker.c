#include "decode/walker.h"

#include "decode/site_choice.h"

/* TRCCONFIGR.VMID and VMIDOPT. With either, the kernel runs at EL2 and keeps the tid in the VMID.
 */
#define CONFIGR_TID_IN_VMID (1U << 7 | 1U << 15)
/* A 32-bit kernel keeps the ASID below the tid in CONTEXTIDR. */
#define ASID_BITS 8

void walker_init(struct walker *walker, struct block_cache *cache,
		 const struct trace_source *source)
{
	*walker = (struct walker){ .cache = cache,
				   .tape = { .graph = &cache->graph, .source = source } };
}

void walker_deinit(struct walker *walker)
{
	vec_deinit(&walker->tape.steps);
	vec_deinit(&walker->tape.marks);
	site_choice_destroy(walker->chooser);
}

void walker_mark(struct walker *walker, struct mark mark)
{
	mark.at = (uint32_t)walker->tape.steps.count;
	mark.position = walker->position;
	if (!vec_push(&walker->tape.marks, mark))
		walker->cache->failed = true;
}

void walker_leave_block(struct walker *walker)
{
	const struct block *block = &walker->cache->graph.blocks.items[walker->block];

	if (!walker->block)
		return;
	walker->point = (struct code_point){
		block->offset + block_cache_bias(walker->cache, walker->mapping), block->isa
	};
	walker->block = 0;
}

void walker_narrow(struct walker *walker, const struct view *view)
{
	if (walker_diverts(walker, DIVERTED_VIEW, .view = *view))
		return;
	walker_leave_block(walker);
	walker->narrowed = *view;
	if (view->history == walker->view.history)
		walker->view = *view;
}

struct location walker_locate(struct walker *walker, uint64_t address)
{
	struct location where;

	if (walker->in_guest)
		return (struct location){ .reason = GAP_UNMAPPED };
	block_cache_set_view(walker->cache, &walker->view, walker->rules);
	where = block_cache_locate(walker->cache, address);
	if (unlikely(is_open_site(where.reason, where.code)))
		return site_choice_locate(walker, where.code, address);
	return where;
}

uint32_t walker_block_at(struct walker *walker, struct code_point point, uint32_t *mapping_ret)
{
	*mapping_ret = walker_locate(walker, point.address).mapping;
	return *mapping_ret ?
		       block_cache_block_at(walker->cache, *mapping_ret, point.address, point.isa) :
		       0;
}

static bool tid_is_in_vmid(const struct trace_source *source)
{
	return source->fixed_pid == ID_UNKNOWN && source->protocol >= PROTOCOL_ETMV4 &&
	       (source->etm4.configr & CONFIGR_TID_IN_VMID);
}

int32_t context_tid(const struct trace_source *source, const struct context *context)
{
	if (tid_is_in_vmid(source))
		return context->has_vmid ? (int32_t)context->vmid : ID_UNKNOWN;
	if (!context->has_context_id)
		return ID_UNKNOWN;
	return (int32_t)(context->context_id >> (source->arch_version < 8 ? ASID_BITS : 0));
}

static const struct thread *find_thread(const struct walker *walker, const struct context *context)
{
	const struct trace_source *source = walker->tape.source;
	int32_t tid =
		source->fixed_pid != ID_UNKNOWN ? source->fixed_pid : context_tid(source, context);

	return space_owner(walker->cache->space, walker->tape.fragment, source, walker->position,
			   tid);
}

static void enter_history(struct walker *walker, uint32_t history)
{
	if (history == walker->narrowed.history)
		walker->view = walker->narrowed;
	else
		walker->view = space_view(walker->cache->space, history,
					  fragment_events(walker->tape.fragment));
}

void walker_context(struct walker *walker, struct context context)
{
	const struct context *old = &walker->context;

	if (!context.has_context_id) {
		context.has_context_id = old->has_context_id;
		context.context_id = old->context_id;
	}
	if (!context.has_vmid) {
		context.has_vmid = old->has_vmid;
		context.vmid = old->vmid;
	}
	context.thread = find_thread(walker, &context);
	if (context.thread->history != walker->view.history)
		enter_history(walker, context.thread->history);
	walker_leave_block(walker);
	walker->in_guest = context.has_level && context.exception_level == 1 && context.has_vmid &&
			   tid_is_in_vmid(walker->tape.source);
	walker->context = context;
	walker_mark(walker, (struct mark){ .kind = MARK_CONTEXT, .context = context });
}

void walker_begin(struct walker *walker, const struct fragment *fragment)
{
	if (!walker->surveyed)
		walker->divert = NULL;
	walker->tape.fragment = fragment;
	walker->position = 0;
	walker->state = AT_UNKNOWN;
	walker->block = 0;
	walker->return_count = 0;
	walker->context = (struct context){ 0 };
	walker->view = walker->narrowed = (struct view){ 0 };
	walker_context(walker, walker->context);
}

void walker_stop(struct walker *walker)
{
	if (walker_diverts(walker, DIVERTED_BREAK))
		return;
	walker_leave_block(walker);
	if (walker->state == AT_ADDRESS && !walker->point_shown)
		walker_mark(walker,
			    (struct mark){ .kind = MARK_TARGET, .value = walker->point.address });
	walker->state = AT_UNKNOWN;
	walker->return_count = 0;
}

void walker_lose(struct walker *walker, enum gap_reason reason, uint64_t size_bytes)
{
	walker_stop(walker);
	walker_mark(walker,
		    (struct mark){ .kind = MARK_GAP, .reason = reason, .gap.amount = size_bytes });
	walker->state = AT_GAP;
	walker->lost = (struct location){ .reason = reason };
	walker->point.address = UINT64_MAX;
}

void walker_enter_gap(struct walker *walker, struct code_point point, struct location where)
{
	walker_mark(walker,
		    (struct mark){ .kind = MARK_GAP,
				   .reason = where.reason,
				   .isa = point.isa,
				   .gap = { .code = where.code, .address = point.address } });
	walker_stay_in_gap(walker, point, where);
}

void walker_stay_in_gap(struct walker *walker, struct code_point point, struct location where)
{
	walker->state = AT_GAP;
	walker->block = 0;
	walker->point = point;
	walker->point_shown = false;
	walker->lost = where;
	/* Calls and returns go unseen from here. */
	walker->return_count = 0;
}

size_t walker_read(struct walker *walker, uint64_t address, void *buffer, size_t size_bytes)
{
	size_t done = 0;

	while (done < size_bytes) {
		uint32_t mapping = walker_locate(walker, address + done).mapping;
		const struct code_span *span;
		uint64_t offset, part;

		if (!mapping)
			break;
		span = &block_cache_section(walker->cache, mapping)->span;
		offset = address + done - block_cache_bias(walker->cache, mapping);
		part = MIN(size_bytes - done, span->end - offset);
		memcpy((char *)buffer + done, span->bytes + (offset - span->start), part);
		done += part;
	}
	return done;
}

void walker_no_code(struct walker *walker, uint64_t address, enum isa isa)
{
	struct location where = walker_locate(walker, address);

	/* There is code, but it ends inside the instruction. */
	if (where.mapping)
		where.reason = GAP_CODE_MISMATCH;
	walker_enter_gap(walker, (struct code_point){ address, isa }, where);
}

void walker_range(struct walker *walker, uint64_t start, uint64_t end, enum isa isa,
		  uint32_t instructions, struct insn last, bool taken)
{
	struct block_cache *cache = walker->cache;

	for (uint64_t at = start; at < end;) {
		uint32_t mapping = walker_locate(walker, at).mapping, block = 0;
		struct block shape = { .offset = at - block_cache_bias(cache, mapping),
				       .isa = isa };

		if (mapping) {
			uint64_t room =
				block_cache_section(cache, mapping)->span.end - shape.offset;

			shape.size_bytes = (uint32_t)MIN(end - at, MIN(room, BLOCK_MAX_BYTES));
			shape.continues = shape.size_bytes < end - at;
			if (shape.size_bytes == end - start) {
				shape.instructions = instructions;
				shape.last = last;
			}
			block = block_cache_exact_block(cache, mapping, shape);
		}
		if (!block) {
			walker_no_code(walker, at, isa);
			return;
		}
		walker_step(walker, block, mapping, taken || shape.continues);
		at += cache->graph.blocks.items[block].size_bytes;
	}
}
