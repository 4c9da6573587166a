#include "decode/etm/elements.h"

#include "decode/follow.h"

/* The type of an element from before we synchronised, or applied early: it only takes a commit. */
#define ELEMENT_UNSEEN PACKET_IGNORE
/* How many elements that are not P0 a cancel or a correction may reach past: a bound on time. */
#define REACH_MAX 256
/* A unit that speculates commits long before it has traced so many elements. */
#define UNCOMMITTED_MAX 64

static uint32_t count_p0(const struct etm_config *config, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_ATOMS:
		return packet->atom_count;
	case PACKET_SOURCE_ADDRESS:
	case PACKET_EXCEPTION:
	case PACKET_Q:
	case PACKET_FUNCTION_RETURN:
		return 1;
	case PACKET_EXCEPTION_RETURN:
		return config->is_m_profile;
	case PACKET_TRANSACTION:
		return packet->value == TRANSACTION_START && config->transaction_is_p0;
	default:
		return 0;
	}
}

/* These happened whatever becomes of the speculation around them. */
static bool survives_cancel(const struct element *element)
{
	switch (element->packet.type) {
	case PACKET_CYCLES:
	case PACKET_TIMESTAMP:
	case PACKET_EVENT:
	case PACKET_INSTRUMENTATION:
		return true;
	default:
		return false;
	}
}

static void write_mark(struct elements *elements, enum mark_kind kind, uint64_t value)
{
	walker_mark(elements->walker, (struct mark){ .kind = kind, .value = value });
}

static void apply_address(struct walker *walker, const struct packet *packet)
{
	follow_address(walker, packet->address, packet->is_thumb);
	if (!packet->has_context)
		return;
	follow_context(walker, packet->context);
	/* The instruction set depends on the context that came with the address. */
	follow_address(walker, packet->address, packet->is_thumb);
}

static void apply_exception(struct walker *walker, const struct packet *packet)
{
	if (packet->address_is_target)
		apply_address(walker, packet);
	else if (packet->has_context)
		follow_context(walker, packet->context);
	follow_exception(walker, (uint16_t)packet->value, packet->address, packet->has_address);
}

/* Of atoms, it applies only the oldest @p0_count. */
static void apply(struct elements *elements, const struct element *element, uint32_t p0_count)
{
	const struct packet *packet = &element->packet;
	struct walker *walker = elements->walker;

	walker_set_position(walker, element->position);
	switch (packet->type) {
	case PACKET_ATOMS:
		follow_atoms(walker, packet->atoms & ((1U << p0_count) - 1), p0_count);
		break;
	case PACKET_ADDRESS:
		apply_address(walker, packet);
		break;
	case PACKET_CONTEXT:
		if (packet->has_context)
			follow_context(walker, packet->context);
		break;
	case PACKET_SOURCE_ADDRESS:
		follow_source_address(walker, packet->address, packet->is_thumb);
		break;
	case PACKET_EXCEPTION:
		apply_exception(walker, packet);
		break;
	case PACKET_Q:
		follow_unknown_path(walker, (uint32_t)packet->value, packet->address,
				    packet->is_thumb);
		if (packet->has_context)
			apply_address(walker, packet);
		break;
	case PACKET_TRACE_INFO:
		follow_trace_info(walker, element->is_sync, element->queue_digest);
		break;
	case PACKET_TRACE_ON:
		follow_trace_on(walker);
		break;
	case PACKET_EXCEPTION_RETURN:
		write_mark(elements, MARK_EXCEPTION_RETURN, 0);
		break;
	case PACKET_CYCLES:
		walker_mark(walker,
			    (struct mark){ .kind = MARK_CYCLES,
					   .cycles = { packet->value, packet->threshold } });
		break;
	case PACKET_TIMESTAMP:
		write_mark(elements, MARK_TIMESTAMP, packet->value);
		break;
	case PACKET_EVENT:
		write_mark(elements, MARK_EVENT, packet->value);
		break;
	case PACKET_TRANSACTION:
		write_mark(elements, MARK_TRANSACTION, packet->value);
		/* Execution goes back to where the transaction began. */
		if (packet->value == TRANSACTION_FAIL)
			walker_stop(walker);
		break;
	case PACKET_INSTRUMENTATION:
		write_mark(elements, MARK_INSTRUMENTATION, packet->value);
		break;
	default:
		break;
	}
}

static void compact(struct elements *elements)
{
	size_t left = elements->queue.count - elements->head;

	if (elements->head < left)
		return;
	if (left)
		memmove(elements->queue.items, elements->queue.items + elements->head,
			left * sizeof(struct element));
	elements->queue.count = left;
	elements->head = 0;
}

static bool commit(struct elements *elements, uint64_t count)
{
	if (count > elements->speculative)
		return false;
	while (count) {
		struct element *oldest = &elements->queue.items[elements->head];
		uint32_t part = (uint32_t)MIN(count, oldest->p0_count);

		apply(elements, oldest, part);
		count -= part;
		elements->speculative -= part;
		oldest->p0_count -= part;
		if (!oldest->p0_count)
			elements->head++;
		else if (oldest->packet.type == PACKET_ATOMS)
			oldest->packet.atoms >>= part;
	}
	compact(elements);
	return true;
}

/* Closes up the elements from @first on, of which those marked PACKET_BAD are gone. */
static void sweep(struct elements *elements, size_t first)
{
	struct element *items = elements->queue.items;
	size_t kept = first;

	for (size_t i = first; i < elements->queue.count; i++) {
		if (items[i].packet.type != PACKET_BAD)
			items[kept++] = items[i];
	}
	elements->queue.count = kept;
	compact(elements);
}

static bool cancel(struct elements *elements, uint32_t count)
{
	size_t at = elements->queue.count, reach = (size_t)count * REACH_MAX;

	if (count > elements->speculative)
		return false;
	elements->speculative -= count;
	for (; count && reach; reach--) {
		struct element *element = &elements->queue.items[--at];
		uint32_t part = MIN(count, element->p0_count);

		count -= part;
		element->p0_count -= part;
		if (!element->p0_count && !survives_cancel(element))
			element->packet.type = PACKET_BAD;
	}
	sweep(elements, at);
	return !count;
}

/* Turns the newest atom, and drops the targets that it had led to. */
static bool mispredict(struct elements *elements)
{
	for (size_t at = elements->queue.count;
	     at > elements->head && elements->queue.count - at < REACH_MAX;) {
		struct element *element = &elements->queue.items[--at];
		struct packet *packet = &element->packet;

		if (packet->type == PACKET_ADDRESS)
			packet->type = packet->has_context ? PACKET_CONTEXT : PACKET_BAD;
		if (packet->type == PACKET_ATOMS)
			packet->atoms ^= 1U << (element->p0_count - 1);
		if (packet->type == PACKET_ATOMS || packet->type == ELEMENT_UNSEEN) {
			sweep(elements, at);
			return true;
		}
	}
	return false;
}

static bool push(struct elements *elements, struct element element)
{
	if (elements->queue.count - elements->head >= ELEMENTS_MAX)
		return false;
	element.queue_digest = elements->speculative << 2 | elements->saw_commit << 1 |
			       elements->saw_timestamp_marker;
	if (!vec_push(&elements->queue, element)) {
		elements->walker->cache->failed = true;
		return false;
	}
	elements->needs_address = element.packet.needs_address;
	if (!elements->needs_address)
		elements->speculative += element.p0_count;
	return true;
}

/* An exception or Q element takes the address, and any context, that follows it. */
static bool complete(struct elements *elements, const struct packet *packet)
{
	struct packet *owner = &vec_last(&elements->queue)->packet;

	if (packet->type != PACKET_ADDRESS && packet->type != PACKET_CONTEXT)
		return false;
	if (packet->has_context) {
		owner->has_context = true;
		owner->context = packet->context;
	}
	if (packet->has_address) {
		owner->has_address = true;
		owner->address = packet->address;
		owner->is_thumb = packet->is_thumb;
		elements->needs_address = false;
		elements->speculative++;
	}
	return true;
}

static bool enqueue(struct elements *elements, struct element element)
{
	const struct packet *packet = &element.packet;

	/* With nothing before it that could be undone, there is no need to wait. */
	if (elements_idle(elements) &&
	    (survives_cancel(&element) ||
	     (!elements->config->max_speculation &&
	      (packet->type == PACKET_ATOMS ||
	       (packet->type == PACKET_ADDRESS && !packet->has_context))))) {
		apply(elements, &element, packet->atom_count);
		return true;
	}
	element.p0_count = count_p0(elements->config, packet);
	return push(elements, element);
}

static bool resolve(struct elements *elements, const struct element *element)
{
	const struct packet *packet = &element->packet;
	struct element atoms = *element;

	elements->saw_commit |= packet->elements &&
				(packet->type == PACKET_COMMIT || packet->type == PACKET_CYCLES);
	switch (packet->type) {
	case PACKET_COMMIT:
		return commit(elements, packet->elements);
	case PACKET_CYCLES:
		return commit(elements, packet->elements) && enqueue(elements, *element);
	case PACKET_CANCEL:
		atoms.packet.type = PACKET_ATOMS;
		return (!packet->atom_count || enqueue(elements, atoms)) &&
		       cancel(elements, packet->elements) &&
		       (!packet->mispredicts || mispredict(elements));
	case PACKET_TIMESTAMP_MARKER:
		elements->saw_timestamp_marker = true;
		return true;
	case PACKET_TIMESTAMP:
		return !elements_take_timestamp(elements, packet->is_slight) ||
		       enqueue(elements, *element);
	default:
		return enqueue(elements, *element);
	}
}

bool elements_add(struct elements *elements, const struct element *element)
{
	const struct packet *packet = &element->packet;
	uint32_t limit = elements->config->max_speculation;

	elements->owes_timestamp |= packet->has_context || packet->type == PACKET_TRACE_INFO ||
				    packet->type == PACKET_EXCEPTION ||
				    packet->type == PACKET_TRACE_ON;
	if (!(elements->needs_address ? complete(elements, packet) : resolve(elements, element)))
		return false;
	/* The unit cannot be deeper in speculation than its limit, so the oldest are committed. */
	return elements->speculative <= limit || commit(elements, elements->speculative - limit);
}

void elements_await_commits(struct elements *elements, uint32_t count)
{
	if (count)
		push(elements,
		     (struct element){ .packet.type = ELEMENT_UNSEEN, .p0_count = count });
}

void elements_start(struct elements *elements, const struct element *info)
{
	struct element open = { .packet = { .type = PACKET_TRANSACTION, .value = TRANSACTION_OPEN },
				.position = info->position };

	elements->owes_timestamp = true;
	elements_await_commits(elements, info->packet.elements);
	push(elements, *info);
	if (info->packet.in_transaction)
		push(elements, open);
}

static void elements_clear(struct elements *elements)
{
	elements->queue.count = elements->head = 0;
	elements->speculative = 0;
	elements->needs_address = false;
}

void elements_apply_all(struct elements *elements)
{
	for (size_t i = elements->head; i < elements->queue.count; i++)
		apply(elements, &elements->queue.items[i], elements->queue.items[i].p0_count);
	elements_clear(elements);
}

void elements_discard(struct elements *elements)
{
	for (size_t i = elements->head; i < elements->queue.count; i++) {
		if (survives_cancel(&elements->queue.items[i]))
			apply(elements, &elements->queue.items[i], 0);
	}
	elements_clear(elements);
}

void elements_finish(struct elements *elements)
{
	for (size_t i = elements->head; i < elements->queue.count; i++) {
		struct element *element = &elements->queue.items[i];
		enum packet_type type = element->packet.type;

		/* A restart or a return that nothing follows stands for no execution. */
		if (element->p0_count || type == PACKET_TRACE_ON || type == PACKET_EXCEPTION_RETURN)
			break;
		element->packet.has_context = false;
		apply(elements, element, 0);
	}
	if (!elements->saw_commit && elements->speculative > UNCOMMITTED_MAX)
		walker_lose(elements->walker, GAP_UNSUPPORTED, 0);
	elements_clear(elements);
	elements->saw_timestamp_marker = elements->saw_commit = false;
}
