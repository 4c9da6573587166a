#include "decode/follow.h"

#include "decode/site_choice.h"

/* The return address of an M-profile exception that is chained to the one before. */
#define TAIL_CHAIN_ADDRESS 0xfffffffeU
/* How far a walker that follows a mismatch looks past undefined instructions for a waypoint. */
#define CROSSABLE_BYTES 512

/* Valid only until the block cache adds another block. */
static const struct block *current_block(const struct walker *walker)
{
	return &walker->cache->graph.blocks.items[walker->block];
}

static uint64_t current_bias(const struct walker *walker)
{
	return block_cache_bias(walker->cache, walker->mapping);
}

static uint64_t current_address(const struct walker *walker)
{
	return walker->block ? current_block(walker)->offset + current_bias(walker) :
			       walker->point.address;
}

static enum isa isa_of(const struct walker *walker, bool is_thumb)
{
	if (walker->context.is_64_bit)
		return ISA_A64;
	return is_thumb ? ISA_T32 : ISA_A32;
}

static void move_to(struct walker *walker, struct code_point point)
{
	walker->state = AT_ADDRESS;
	walker->block = 0;
	walker->point = point;
}

static void enter_mismatch(struct walker *walker, struct code *code)
{
	walker_enter_gap(walker, walker->point,
			 (struct location){ .reason = GAP_CODE_MISMATCH, .code = code });
}

static void contradict(struct walker *walker)
{
	struct location where;

	walker_leave_block(walker);
	where = walker_locate(walker, walker->point.address);
	/* Where there is no code, the blame is with the branch that led there. */
	enter_mismatch(walker,
		       where.mapping || walker->point_given ? where.code : walker->last_code);
}

/* Writes the gap. Returns whether the walker goes on regardless. */
static bool contradict_gently(struct walker *walker)
{
	uint32_t block = walker->block;

	contradict(walker);
	if (!walker->follows_mismatch)
		return false;
	walker->state = AT_ADDRESS;
	walker->block = block;
	return true;
}

static void forget_returns(struct walker *walker)
{
	walker->return_count = 0;
	walker->has_pending_call = false;
}

/* The unit compares an indirect call's target with the stack before it pushes the call. */
static void push_pending_call(struct walker *walker)
{
	if (walker->has_pending_call)
		walker_push_return(walker, walker->pending_call);
	walker->has_pending_call = false;
}

/* Execution goes on after an indirect branch whose target the trace did not give. */
static void settle_indirect(struct walker *walker)
{
	if (!walker->has_return_stack) {
		enter_mismatch(walker, walker->last_code);
	} else if (!walker->has_prediction) {
		walker->state = AT_UNKNOWN;
	} else {
		if (walker->return_count) {
			walker->return_count--;
			walker->return_top--;
		}
		push_pending_call(walker);
		move_to(walker, walker->prediction);
	}
}

/* Whether the address is known. If not, the walker is in a gap afterwards. */
static bool settle_address(struct walker *walker)
{
	if (walker->state == AT_INDIRECT)
		settle_indirect(walker);
	if (walker->state == AT_ADDRESS && walker->context.traced)
		return true;
	if (walker->state != AT_GAP)
		walker_lose(walker, GAP_NO_ADDRESS, 0);
	return false;
}

/*
 * Finds the block at the walker's address. If it cannot, the walker is in a gap afterwards; or, if
 * it @can_wait for more trace, maybe at a site.
 */
static bool enter_block(struct walker *walker, bool can_wait)
{
	if (likely(walker->block))
		return true;
	if (walker->state == AT_SITE || !settle_address(walker))
		return false;
	walker->block = walker_block_at(walker, walker->point, &walker->mapping);
	if (!walker->block && !(can_wait && site_choice_begin(walker, walker->point)))
		walker_no_code(walker, walker->point.address, walker->point.isa);
	return walker->block;
}

/* Moves past the current block, without writing it. */
static void pass_block(struct walker *walker, bool taken)
{
	const struct block *block = current_block(walker);
	uint32_t index = walker->block;
	struct code_point after = walker_point_after(walker, index, walker->mapping);
	bool calls = taken && (block->last.flags & INSN_CALL) && walker->has_return_stack;

	walker->last_code = block->code;
	if (taken && block->last.kind == INSN_INDIRECT) {
		move_to(walker, after);
		walker->state = AT_INDIRECT;
		walker->has_prediction = walker->return_count;
		walker->prediction = walker->returns[walker->return_top % RETURN_STACK_SIZE];
		walker->has_pending_call = calls;
		walker->pending_call = after;
		return;
	}
	if (calls)
		walker_push_return(walker, after);
	move_to(walker, (struct code_point){ block_next_offset(block, taken) + current_bias(walker),
					     block_next_isa(block, taken) });
	if (walker->cache->use_links)
		walker->block = block_cache_successor(walker->cache, index, taken);
}

void follow_after_step(struct walker *walker, struct step step)
{
	const struct block_cache *cache = walker->cache;
	struct path path = cache->graph.paths.items[step.path];
	const struct block *block;
	uint32_t edge, home_mapping;

	if (!path.edge_count) {
		const struct skip *skip = &cache->graph.skips.items[path.first_edge];

		walker_stay_in_gap(walker, (struct code_point){ skip->address, ISA_A64 },
				   (struct location){ .reason = skip->reason, .code = skip->code });
		return;
	}
	edge = block_cache_last_edge(cache, step.path);
	home_mapping = cache->home_mappings.items[cache->nodes.items[EDGE_BLOCK(edge)].section];
	walker->block = EDGE_BLOCK(edge);
	walker->mapping = home_mapping ? home_mapping : step.mapping;
	walker->point_given = walker->point_shown = false;
	block = current_block(walker);
	if (EDGE_TAKEN(edge) && block->last.kind == INSN_INDIRECT) {
		pass_block(walker, true);
		return;
	}
	walker->last_code = block->code;
	move_to(walker, (struct code_point){ block_next_offset(block, EDGE_TAKEN(edge)) +
						     current_bias(walker),
					     ISA_A64 });
}

/* ETE has no packet for an exception return; it shows only in the code. */
static void note_exception_return(struct walker *walker, bool taken)
{
	if (unlikely(current_block(walker)->last.flags & INSN_EXCEPTION_RETURN) && taken &&
	    walker->tape.source->protocol == PROTOCOL_ETE && current_block(walker)->isa == ISA_A64)
		walker_mark(walker, (struct mark){ .kind = MARK_EXCEPTION_RETURN });
}

/* An atom where the code has an undefined instruction. Returns whether it was followed anyway. */
static bool cross_undefined(struct walker *walker, bool taken)
{
	uint64_t start = current_address(walker), end = start;
	uint32_t index = walker->block;

	while (walker->follows_mismatch && index && end - start < CROSSABLE_BYTES) {
		struct block block = walker->cache->graph.blocks.items[index];

		end += block.size_bytes;
		if (block.last.kind != INSN_UNDEFINED && !block.continues) {
			contradict_gently(walker);
			walker_range(walker, start, end, block.isa, 0, block.last, taken);
			walker->block = index;
			pass_block(walker, taken);
			return true;
		}
		index = block_cache_block_at(walker->cache, walker->mapping, end, block.isa);
	}
	contradict(walker);
	return false;
}

static bool follow_atom(struct walker *walker, bool taken)
{
	while (enter_block(walker, true)) {
		const struct block *block = current_block(walker);

		if (unlikely(block->continues)) {
			walker_step(walker, walker->block, walker->mapping, true);
			pass_block(walker, false);
		} else if (unlikely(block->last.kind == INSN_UNDEFINED)) {
			return cross_undefined(walker, taken);
		} else if (likely(block_allows(block, taken)) || contradict_gently(walker)) {
			walker_step(walker, walker->block, walker->mapping, taken);
			note_exception_return(walker, taken);
			pass_block(walker, taken);
			return true;
		}
	}
	return false;
}

static void skip_atoms(struct walker *walker, uint32_t atoms, unsigned count)
{
	struct tape *tape = &walker->tape;
	struct mark *last = tape->marks.count ? vec_last(&tape->marks) : NULL;

	if (last && last->kind == MARK_SKIPPED && last->at == tape->steps.count &&
	    last->skipped.count + count <= 64) {
		last->skipped.atoms |= (uint64_t)atoms << last->skipped.count;
		last->skipped.count += count;
		return;
	}
	walker_mark(walker, (struct mark){ .kind = MARK_SKIPPED,
					   .reason = walker->lost.reason,
					   .isa = walker->point.isa,
					   .skipped = { walker->lost.code, atoms, count } });
}

static void note_call(struct walker *walker, uint32_t path)
{
	uint32_t block = block_cache_path_block(walker->cache, path);

	if (walker->cache->graph.blocks.items[block].last.flags & INSN_CALL)
		walker_push_return(walker, walker_point_after(walker, block, walker->mapping));
}

/* Follows atoms for as long as the links that they need are there. Returns how many it took. */
static unsigned follow_links(struct walker *walker, uint32_t atoms, unsigned count)
{
	const struct block_cache *cache = walker->cache;
	uint32_t path = block_cache_edge_path(cache, walker->block, false);
	struct step *steps;
	unsigned done = 0;

	if (!vec_reserve(&walker->tape.steps, count))
		return 0;
	steps = walker->tape.steps.items + walker->tape.steps.count;
	for (; done < count; done++, atoms >>= 1) {
		int32_t link = load_link(cache->links.items, path + (atoms & 1));

		if (link <= 0)
			break;
		steps[done] = (struct step){ path + (atoms & 1), walker->mapping };
		if (walker->has_return_stack && (atoms & 1))
			note_call(walker, path);
		path = (uint32_t)link;
	}
	if (!done)
		return 0;
	walker->tape.steps.count += done;
	walker->block = block_cache_path_block(cache, path);
	walker->point_given = walker->point_shown = false;
	return done;
}

void follow_atoms(struct walker *walker, uint32_t atoms, unsigned count)
{
	bool use_links = walker->cache->use_links;

	if (walker_diverts(walker, DIVERTED_ATOMS, .atoms = { atoms, count }))
		return;
	while (count) {
		unsigned done = use_links && enter_block(walker, true) ?
					follow_links(walker, atoms, count) :
					0;

		atoms >>= done;
		count -= done;
		if (!count)
			return;
		if (!follow_atom(walker, atoms & 1)) {
			if (!walker_diverts(walker, DIVERTED_ATOMS, .atoms = { atoms, count }))
				skip_atoms(walker, atoms, count);
			return;
		}
		atoms >>= 1;
		count--;
	}
}

void follow_address(struct walker *walker, uint64_t address, bool is_thumb)
{
	bool after_exception = walker->state == AT_EXCEPTION;

	if (walker_diverts(walker, DIVERTED_ADDRESS, .target.address = address))
		return;
	if (walker->state == AT_INDIRECT)
		push_pending_call(walker);
	else if (walker->state != AT_ADDRESS)
		walker->point_shown = true;
	else if (!walker->point_given && address != current_address(walker))
		contradict(walker);
	if (after_exception)
		walker_mark(walker, (struct mark){ .kind = MARK_TARGET, .value = address });
	move_to(walker, (struct code_point){ address, isa_of(walker, is_thumb) });
	walker->point_given = true;
	walker->given_thumb = is_thumb;
}

void follow_context(struct walker *walker, struct context context)
{
	if (walker_diverts(walker, DIVERTED_CONTEXT, .context = context))
		return;
	walker_context(walker, context);
	walker->point.isa =
		isa_of(walker, walker->point.isa == ISA_A64 ? walker->given_thumb :
							      walker->point.isa == ISA_T32);
}

void follow_trace_on(struct walker *walker)
{
	walker_stop(walker);
	walker_mark(walker, (struct mark){ .kind = MARK_TRACE_ON });
}

/*
 * Writes the instructions from the current one up to @end, where an exception
 * came. None of them may be a waypoint, unless that is already @doubted.
 */
static void run_up_to(struct walker *walker, uint64_t end, bool doubted)
{
	uint64_t start = current_address(walker), at = start;
	enum isa isa = walker->block ? current_block(walker)->isa : walker->point.isa;

	if (end < start && !doubted)
		contradict(walker);
	while (at < end) {
		uint32_t mapping,
			index = walker_block_at(walker, (struct code_point){ at, isa }, &mapping);
		const struct block *block = &walker->cache->graph.blocks.items[index];

		/* Writing the range will find that the code ends. */
		if (!index || end - at < block->size_bytes + block->continues)
			break;
		if (block->last.kind == INSN_UNDEFINED) {
			if (!doubted)
				contradict(walker);
			return;
		}
		at += block->size_bytes;
		if (!block->continues && !doubted && !(doubted = contradict_gently(walker)))
			return;
	}
	walker_range(walker, start, end, isa, 0, (struct insn){ 0 }, true);
}

/* The exception ends a stretch in code that we lack. */
static void repeat_gap(struct walker *walker)
{
	walker_mark(walker, (struct mark){ .kind = MARK_GAP,
					   .reason = walker->lost.reason,
					   .isa = walker->point.isa,
					   .gap = { .code = walker->lost.code,
						    .address = walker->point.address,
						    .repeated = true } });
}

static void run_to_exception(struct walker *walker, uint64_t address)
{
	bool was_in_gap = walker->state == AT_GAP;

	if (settle_address(walker))
		run_up_to(walker, address, false);
	else if (walker->lost.reason == GAP_CODE_MISMATCH && walker->follows_mismatch)
		run_up_to(walker, address, true);
	else if (was_in_gap && walker->lost.reason != GAP_CODE_MISMATCH &&
		 walker->point.address < address)
		repeat_gap(walker);
}

/* If the way to @end runs straight into an open site, the walker is at a site afterwards. */
static void stop_at_site_before(struct walker *walker, uint64_t end)
{
	bool goes_on =
		walker->state == AT_ADDRESS || (walker->state == AT_INDIRECT &&
						walker->has_return_stack && walker->has_prediction);

	if (!goes_on || !(end >> 63) || !walker->context.traced || !settle_address(walker))
		return;
	walker_leave_block(walker);
	for (struct code_point point = walker->point; point.address < end;) {
		uint32_t mapping, index = walker_block_at(walker, point, &mapping);

		if (!index)
			site_choice_begin(walker, point);
		if (!index || !walker->cache->graph.blocks.items[index].continues)
			return;
		point = walker_point_after(walker, index, mapping);
	}
}

void follow_exception(struct walker *walker, uint16_t number, uint64_t address, bool has_address)
{
	if (walker->tape.source->profile == PROFILE_M && address == TAIL_CHAIN_ADDRESS)
		has_address = false;
	if (has_address && !walker->divert)
		stop_at_site_before(walker, address);
	if (walker_diverts(walker, has_address ? DIVERTED_EXCEPTION : DIVERTED_BREAK,
			   .target = { address, number }))
		return;
	if (has_address && walker->state != AT_EXCEPTION)
		run_to_exception(walker, address);
	walker_mark(walker, (struct mark){ .kind = MARK_EXCEPTION,
					   .exception = { address, number, has_address } });
	walker->block = 0;
	walker->state = AT_EXCEPTION;
}

/* Passes untaken waypoints up to the block that ends with the instruction at @address. */
static bool pass_untaken(struct walker *walker, uint64_t address)
{
	while (enter_block(walker, false)) {
		const struct block *block = current_block(walker);
		uint64_t last =
			current_address(walker) + block->size_bytes - block->last.size_bytes;

		if (last == address && !block->continues && block_allows(block, true))
			return true;
		if (last < address && (block->continues || block_allows(block, false)))
			pass_block(walker, false);
		else
			contradict(walker);
	}
	return false;
}

void follow_source_address(struct walker *walker, uint64_t address, bool is_thumb)
{
	if (walker_diverts(walker, DIVERTED_BREAK))
		return;
	bool arrived = walker->state != AT_GAP && settle_address(walker);
	uint64_t start = current_address(walker);
	struct block block;
	uint32_t index;

	if (!arrived || !pass_untaken(walker, address)) {
		/* How execution got here is lost, but this branch did run. */
		start = address;
		move_to(walker, (struct code_point){ address, isa_of(walker, is_thumb) });
		if (!pass_untaken(walker, address)) {
			skip_atoms(walker, 1, 1);
			return;
		}
	}
	index = walker->block;
	block = *current_block(walker);
	walker_range(walker, start, address + block.last.size_bytes, block.isa, 0, block.last,
		     true);
	walker->block = index;
	note_exception_return(walker, true);
	pass_block(walker, true);
}

/* Where @count instructions end, if no branch comes before the last and they can lead to @next. */
static bool find_straight_end(struct walker *walker, uint32_t count, uint64_t next, uint64_t *ret)
{
	struct insn insn = { 0 };

	*ret = walker->point.address;
	/* By blocks as far as can be, or a damaged count would step through megabytes of zeros. */
	for (;;) {
		uint32_t mapping,
			index = walker_block_at(
				walker, (struct code_point){ *ret, walker->point.isa }, &mapping);
		const struct block *block = &walker->cache->graph.blocks.items[index];

		if (!index || block->instructions >= count)
			break;
		if (!block->continues && block->last.kind != INSN_BARRIER)
			return false;
		*ret += block->size_bytes;
		count -= block->instructions;
	}
	for (; count; count--) {
		uint8_t bytes[4];
		size_t size_bytes = walker_read(walker, *ret, bytes, sizeof(bytes));

		if ((insn.kind != INSN_PLAIN && insn.kind != INSN_BARRIER) ||
		    !isa_decode(walker->point.isa, walker->rules, bytes, size_bytes, *ret, &insn))
			return false;
		*ret += insn.size_bytes;
	}
	return *ret == next || insn.kind == INSN_DIRECT || insn.kind == INSN_INDIRECT;
}

void follow_unknown_path(struct walker *walker, uint32_t count, uint64_t address, bool is_thumb)
{
	if (walker_diverts(walker, DIVERTED_BREAK))
		return;
	bool known = walker->state != AT_GAP && settle_address(walker);
	struct mark mark = { .kind = MARK_GAP, .reason = GAP_UNKNOWN_PATH, .gap.amount = count };
	uint64_t end;

	walker_leave_block(walker);
	if (known && count && find_straight_end(walker, count, address, &end)) {
		walker_range(walker, walker->point.address, end, walker->point.isa, 0,
			     (struct insn){ 0 }, true);
	} else {
		if (known) {
			mark.gap.address = walker->point.address;
			mark.gap.code = walker_locate(walker, mark.gap.address).code;
		}
		walker_mark(walker, mark);
	}
	forget_returns(walker);
	move_to(walker, (struct code_point){ address, isa_of(walker, is_thumb) });
	walker->point_given = true;
}

/* Equal for two walkers that will do the same from here on. */
static uint64_t digest_of(struct walker *walker)
{
	const struct context *context = &walker->context;
	uint64_t digest = hash_pair(walker->state, context->thread->index);

	walker_leave_block(walker);
	digest = hash_pair(digest, (uint64_t)context->context_id << 32 | context->vmid);
	digest = hash_pair(digest,
			   context->traced | context->is_64_bit << 1 | walker->in_guest << 2);
	if (walker->state == AT_UNKNOWN || walker->state == AT_EXCEPTION)
		return digest;
	digest = hash_pair(digest, hash_pair(walker->point.address, walker->point.isa));
	if (walker->state == AT_ADDRESS)
		return hash_pair(digest, walker->point_given);
	if (walker->state == AT_GAP)
		return hash_pair(digest, walker->lost.reason);
	return walker->has_prediction ? hash_pair(digest, walker->prediction.address) : digest;
}

void follow_trace_info(struct walker *walker, bool is_sync, uint64_t digest)
{
	if (walker_diverts(walker, DIVERTED_INFO, .info = { digest, is_sync }))
		return;
	forget_returns(walker);
	if (is_sync)
		walker_mark(walker, (struct mark){ .kind = MARK_SYNC,
						   .value = hash_pair(digest_of(walker), digest) });
}
