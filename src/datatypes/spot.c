#include "datatypes/spot.h"

#include "recording/sample.h"

/* A watchpoint's address may lie this far before the first byte that was accessed. */
#define WATCHED_BYTES 8
/* An arm64 pointer may carry a tag in its top byte. */
#define TAG_BITS 8

static enum access_reason find_earlier_instruction(struct access_spot *spot)
{
	const struct typed_function *function = function_at(spot->image, spot->ip);
	const struct access_site *site = function ? function_site(function, spot->ip - 1) : NULL;
	struct operation operation;

	if (!image_decode(spot->image, spot->ip, &operation))
		return UNNAMED_NO_DECODER;
	if (!function)
		return UNNAMED_NO_DWARF;
	/* A repeated string instruction traps with its own address until it has finished. */
	if (!site || site->end != spot->ip || (operation.memory.flags & MEMORY_VAGUE))
		return UNNAMED_SKID;
	spot->address = site->address;
	return UNNAMED_NONE;
}

static enum access_reason find_instruction(struct access_spot *spot, uint64_t offset, bool is_after)
{
	struct operation operation;
	enum access_reason reason;

	if (!spot->image || !image_address_of(spot->image, offset, &spot->ip)) {
		spot->image = NULL;
		return UNNAMED_NO_CODE;
	}
	spot->address = spot->ip;
	reason = is_after ? find_earlier_instruction(spot) : UNNAMED_NONE;
	if (reason)
		return reason;
	if (!image_decode(spot->image, spot->address, &operation))
		return UNNAMED_NO_DECODER;
	/* Control does not pass from these straight to the next. */
	if (is_after && operation.control != CONTROL_NEXT)
		return UNNAMED_SKID;
	spot->memory = operation.memory;
	return operation.memory.count ? UNNAMED_NONE : UNNAMED_NO_ACCESS;
}

void spot_init(struct access_spot *spot, struct image *image, uint64_t offset, bool is_after)
{
	*spot = (struct access_spot){ .image = image };
	spot->problem = find_instruction(spot, offset, is_after);
}

/* Constants are left out, since a module's depend on where it was loaded. */
static bool is_same_use(const struct memory_use *a, const struct memory_use *b)
{
	return a->count == b->count && a->size_bytes == b->size_bytes && a->flags == b->flags &&
	       a->address.base == b->address.base && a->address.index == b->address.index;
}

void spot_set_live_word(struct access_spot *spot, uint32_t word)
{
	struct operation live;

	a64_operation(word, spot->address, &live);
	if (!live.memory.count)
		spot->problem = UNNAMED_NO_ACCESS;
	else if (spot->image && !is_same_use(&spot->memory, &live.memory))
		spot->problem = UNNAMED_PATCHED;
	spot->memory = live.memory;
}

struct access spot_unnamed(const struct access_spot *spot, enum access_reason reason)
{
	struct access access = {
		.reason = reason,
		.direction = (spot->memory.flags & MEMORY_READ ? ACCESS_READ : 0) |
			     (spot->memory.flags & MEMORY_WRITE ? ACCESS_WRITE : 0),
		.size_bytes = spot->memory.size_bytes,
		.offset_bytes = ACCESS_UNKNOWN,
	};

	memset(access.indexes, 0xff, sizeof(access.indexes));
	return access;
}

static enum access_reason land(const struct access_spot *spot, uint64_t skipped_bytes,
			       struct landing *ret)
{
	uint64_t size_bytes = MAX(spot->memory.size_bytes, 1);
	enum access_reason reason = UNNAMED_UNTYPED;

	if (spot->problem)
		return spot->problem;
	if ((spot->memory.flags & MEMORY_LINKAGE) || (spot->site && spot->site->is_linkage))
		return UNNAMED_STACK_SLOT;
	if (spot->site) {
		struct value target = spot->site->targets[skipped_bytes / size_bytes];

		target.offset += skipped_bytes % size_bytes;
		reason = value_land(spot->image, &target, size_bytes - skipped_bytes % size_bytes,
				    ret);
	}
	if ((reason == UNNAMED_UNTYPED || reason == UNNAMED_STACK_SLOT) &&
	    !(spot->function && spot->function->has_dwarf))
		return UNNAMED_NO_DWARF;
	return reason;
}

/* Names what lies so far into the access. Returns how many bytes that name is good for. */
static uint64_t name_part(const struct access_spot *spot, uint64_t skipped_bytes,
			  struct access *ret)
{
	uint64_t size_bytes = MAX(spot->memory.size_bytes, 1);
	uint64_t rest_bytes = size_bytes - skipped_bytes % size_bytes;
	struct landing landing;

	*ret = spot_unnamed(spot, land(spot, skipped_bytes, &landing));
	if (ret->reason)
		return rest_bytes;
	access_land(ret, spot->image->shop, spot->image->code, &landing, WAY_INSTRUCTION);
	if (landing.object.type)
		return MIN(rest_bytes, landing.path.rest_bytes);
	if (landing.object.size_bytes)
		return MIN(rest_bytes, landing.object.size_bytes - landing.object.offset_bytes);
	return rest_bytes;
}

static uint64_t total_bytes(const struct access_spot *spot)
{
	return (uint64_t)spot->memory.size_bytes * spot->memory.count;
}

static void analyse(struct access_spot *spot)
{
	if (spot->is_analysed)
		return;
	spot->is_analysed = true;
	spot->function = spot->image ? function_at(spot->image, spot->address) : NULL;
	spot->site = spot->function ? function_site(spot->function, spot->address) : NULL;
	if (spot->site && spot->site->address != spot->address)
		spot->site = NULL;
	spot->is_wide = name_part(spot, 0, &spot->first) < total_bytes(spot);
}

void spot_name_all(struct access_spot *spot, struct instruction_accesses *ret)
{
	uint64_t size_bytes = MAX(spot->memory.size_bytes, 1), at = 0;

	ret->count = 0;
	if (spot->problem == UNNAMED_NO_ACCESS)
		return;
	analyse(spot);
	do {
		struct access *access = &ret->items[ret->count];
		uint64_t good_bytes = name_part(spot, at, access);

		if (at % size_bytes && access->reason) {
			/* Padding that is written along with the members around it. */
			at++;
			continue;
		}
		access->size_bytes = (uint32_t)MIN(good_bytes, spot->memory.size_bytes);
		at += good_bytes;
		ret->count++;
	} while (at < total_bytes(spot) && ret->count < INSTRUCTION_MAX_ACCESSES);
}

static unsigned perf_number(const struct image *image, unsigned number)
{
	static const uint8_t x86[] = { 0, 3, 2, 1, 4, 5, 6, 7 };

	if (!image->is_x86)
		return number;
	return number < ARRAY_SIZE(x86) ? x86[number] : number + 8;
}

static bool read_register(const struct sample_registers *registers, unsigned number, uint64_t *ret)
{
	const struct register_set set = { .mask = registers->mask, .values = registers->values };

	return sample_register(&set, number, ret);
}

static void list_live_facts(struct access_spot *spot)
{
	const struct typed_function *function = spot->function;
	struct pool *pool = &spot->image->shop->pool;
	VEC(struct live_fact) live = { 0 };
	struct sum cfa;
	bool has_cfa = image_cfa(spot->image, spot->ip, &cfa);

	/* The outermost scope goes last, and has the last word on a name. */
	for (size_t i = function->fact_count; i--;) {
		const struct local_fact *fact = &function->facts[i];
		bool uses_cfa = fact->at.base == BASE_CFA;

		if (fact->start <= spot->ip && spot->ip < fact->end && (has_cfa || !uses_cfa))
			pool_push(pool, &live,
				  (struct live_fact){
					  fact, fact->at.offset + (uses_cfa ? cfa.constant : 0),
					  perf_number(spot->image,
						      uses_cfa ? cfa.base : fact->at.base) });
	}
	spot->live = pool_copy(pool, live.items, live.count * sizeof(*live.items));
	spot->live_count = spot->live ? live.count : 0;
	spot->has_live_facts = true;
	vec_deinit(&live);
}

static uint64_t distance_between(uint64_t from, uint64_t to)
{
	return (uint64_t)((int64_t)((to - from) << TAG_BITS) >> TAG_BITS);
}

/* The local variable that holds the address, or else what a local pointer says is there. */
static struct value value_by_registers(struct access_spot *spot, const struct access_query *query)
{
	struct value pointer = value_unknown(0), local = value_exact(VALUE_FRAME, 0, 0);
	struct local_search search = { 0 };
	uint64_t base, sp = 0;

	if (!spot->has_live_facts)
		list_live_facts(spot);
	read_register(&query->registers, perf_number(spot->image, image_stack_pointer(spot->image)),
		      &sp);
	for (size_t i = spot->live_count; i--;) {
		const struct live_fact *live = &spot->live[i];

		/* gcc also says that a variable lies in the heap while it equals a member there. */
		if (!live->fact->at.is_value &&
		    read_register(&query->registers, live->perf_register, &base) &&
		    (live->fact->is_home || live->fact->at.base == BASE_CFA || base == sp))
			local_search_try(&search, live->fact,
					 distance_between(base + live->offset, query->address));
	}
	if (local_search_result(&search, &local))
		return local;
	for (const struct live_fact *live = spot->live; live < spot->live + spot->live_count;
	     live++) {
		struct value claim = value_pointer(live->fact->type, live->fact->name, 0);

		if (!live->fact->at.is_value ||
		    !read_register(&query->registers, live->perf_register, &base))
			continue;
		claim.offset = distance_between(base + live->offset, query->address);
		if (claim.offset < claim.type->size_bytes)
			value_refine(&pointer, &claim);
	}
	return pointer;
}

static bool place_is_within(const struct data_place *inner, const struct data_place *outer)
{
	for (size_t i = 0; i < outer->container_count; i++)
		if (outer->containers[i].type == inner->type)
			return true;
	return !inner->container_count && (outer->container_count || inner->type == outer->type);
}

/* @ret has what the instruction says, and keeps it if that is the larger object. */
static void name_by_registers(struct access_spot *spot, const struct access_query *query,
			      struct access *ret)
{
	struct value value = value_by_registers(spot, query);
	const struct data_place *rival = ret->place;
	struct access access = *ret;
	struct landing landing;

	if (value_land(spot->image, &value, spot->memory.size_bytes, &landing))
		return;
	access_land(&access, spot->image->shop, spot->image->code, &landing, WAY_REGISTERS);
	if (!access.place)
		return;
	if (rival && value.kind != VALUE_LOCAL && rival->storage != STORAGE_POINTED_TO)
		return;
	if (!rival || value.kind == VALUE_LOCAL || place_is_within(rival, access.place))
		*ret = access;
	else if (!place_is_within(access.place, rival) && rival->container_count)
		*ret = spot_unnamed(spot, UNNAMED_AMBIGUOUS);
}

/* How far into the access the sample's address lies, if the registers tell. */
static bool find_skipped(const struct access_spot *spot, const struct access_query *query,
			 uint64_t *ret)
{
	const struct sum *sum = &spot->memory.address;
	uint64_t base = 0, index = 0;

	if (spot->problem || query->precision != IP_EXACT || !query->has_address ||
	    !query->registers.mask || (spot->memory.flags & MEMORY_VAGUE) || sum->is_address ||
	    sum->is_thread_relative || sum->has_narrow_index ||
	    (sum->base != NO_REGISTER &&
	     !read_register(&query->registers, perf_number(spot->image, sum->base), &base)) ||
	    (sum->index != NO_REGISTER &&
	     !read_register(&query->registers, perf_number(spot->image, sum->index), &index)))
		return false;
	*ret = distance_between(base + index * (uint64_t)sum->scale + sum->constant,
				query->address);
	if (query->is_watchpoint && -*ret < WATCHED_BYTES)
		*ret = 0;
	return true;
}

/* The instruction's word on a variable with a fixed place can be checked, or made use of. */
static void compare_with_address(const struct access_spot *spot, const struct access_query *query,
				 struct access *access)
{
	const struct value *target = &spot->site->targets[0];
	const struct image *image = spot->image;

	if (image->is_module)
		return;
	if (access->place->storage == STORAGE_GLOBAL && target->kind == VALUE_ADDRESS)
		*access = spot_unnamed(spot, UNNAMED_SKID);
	else if (access->place->storage == STORAGE_THREAD && !target->stride &&
		 target->kind != VALUE_THREAD_BLOCK && !query->is_watchpoint)
		access->thread_base = query->address - target->offset;
}

void spot_name_sample(struct access_spot *spot, const struct access_query *query,
		      struct access *ret)
{
	uint64_t skipped_bytes = 0;
	bool knows_part;

	analyse(spot);
	*ret = spot->first;
	knows_part = find_skipped(spot, query, &skipped_bytes);
	if ((knows_part && skipped_bytes >= total_bytes(spot)) ||
	    (query->direction && ret->direction && !(query->direction & ret->direction)))
		*ret = spot_unnamed(spot, UNNAMED_SKID);
	else if (skipped_bytes)
		name_part(spot, skipped_bytes, ret);
	else if (!knows_part && query->is_watchpoint && spot->is_wide && ret->place)
		*ret = spot_unnamed(spot, UNNAMED_AMBIGUOUS);
	else if (ret->place && query->has_address)
		compare_with_address(spot, query, ret);
	if (query->has_address && query->registers.mask && spot->function &&
	    !(spot->site && spot->site->is_linkage))
		name_by_registers(spot, query, ret);
}
