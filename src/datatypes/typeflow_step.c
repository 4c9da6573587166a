/* What one instruction does to what is known. */
#include "datatypes/typeflow.h"

/* A longer name for a pointer says less than its type. */
#define MAX_POINTER_NAME 60
/* In instructions. */
#define HINDSIGHT 16

/* An instruction's results. The first two are those that it loads or that a call returns. */
enum result {
	RESULT_EFFECT = 2,
	RESULT_INDEX,
	RESULT_ADDRESS,
	RESULT_CLOBBERED,
};

struct step {
	struct typeflow *flow;
	struct image *image;
	struct flow_state *state;
	const struct graph_instruction *instruction;
	struct type_finding *finding;
	const struct local_fact **facts, **facts_end;
	uint32_t first_id;
};

static struct value read_register(const struct step *step, unsigned number)
{
	return number == NO_REGISTER ? value_exact(VALUE_NUMBER, 0, 0) :
				       step->state->registers[number];
}

/* What the register of a fact about a pointer points to. */
static struct value claim_of(const struct local_fact *fact)
{
	struct value claim = value_pointer(fact->type, fact->name, 0);

	claim.offset = -fact->at.offset;
	return claim;
}

/*
 * A variable's location often starts a few instructions after its value is made. The type
 * holds back to there if no branch lies between, or if the value is new memory.
 */
static void learn(const struct step *step, const struct value *before, struct value claim)
{
	uint32_t at = (before->id - FIRST_RESULT_ID) / IDS_PER_INSTRUCTION;
	uint32_t result = before->id % IDS_PER_INSTRUCTION;
	const struct control_flow_graph *graph = step->flow->graph;
	const struct graph_instruction *maker;

	if (at >= graph->instructions.count || result >= RESULT_EFFECT)
		return;
	maker = &graph->instructions.items[at];
	if (maker->block != step->instruction->block && !maker->callee.allocates)
		return;
	claim.offset -= (uint64_t)(int64_t)before->drift;
	value_refine(&step->flow->findings[at].later[result], &claim);
	step->flow->has_learnt = true;
}

static void refine_copy(struct value *copy, const struct value *before, struct value claim)
{
	if (copy->id != before->id)
		return;
	claim.offset += (uint64_t)((int64_t)copy->drift - before->drift);
	value_enlarge(copy, &claim);
}

/* The same holds for the accesses just before, if no branch lies between. */
static void refine_earlier(const struct step *step, const struct value *before,
			   const struct value *claim)
{
	const struct control_flow_graph *graph = step->flow->graph;
	size_t at = (size_t)(step->instruction - graph->instructions.items);
	size_t count = MIN(at - graph->blocks.items[step->instruction->block].first, HINDSIGHT);

	for (struct type_finding *finding = step->finding - count; finding < step->finding;
	     finding++)
		for (size_t part = 0; part < ARRAY_SIZE(finding->targets); part++)
			refine_copy(&finding->targets[part], before, *claim);
}

static void apply_claim(const struct step *step, unsigned number, struct value claim)
{
	struct flow_state *state = step->state;
	struct value *value = &state->registers[number], before = *value;

	value_refine(value, &claim);
	if (!value->id || value->type == before.type || value->type != claim.type)
		return;
	for (unsigned i = 0; i < REGISTER_LOADED; i++)
		if (i != number)
			refine_copy(&state->registers[i], &before, claim);
	for (unsigned i = 0; i < state->slot_count; i++)
		refine_copy(&state->slots[i].value, &before, claim);
	refine_earlier(step, &before, &claim);
	learn(step, &before, claim);
}

static struct value evaluate(const struct step *step, const struct sum *sum, int64_t scale,
			     uint32_t id)
{
	uint32_t index_id = step->first_id + RESULT_INDEX;
	struct value value = read_register(step, sum->base);

	if (sum->index != NO_REGISTER) {
		struct value index = read_register(step, sum->index);

		if (sum->has_narrow_index)
			index = value_narrow(index, index_id);
		value = value_add(step->image, value, value_scale(index, scale, index_id), id);
	}
	if (sum->is_thread_relative)
		value = value_add(step->image, value, value_exact(VALUE_THREAD_POINTER, 0, id), id);
	if (sum->constant || sum->is_address)
		value = value_add(step->image, value,
				  value_exact(sum->is_address ? VALUE_ADDRESS : VALUE_NUMBER,
					      sum->constant, id),
				  id);
	return value;
}

/* Turns an address in the frame into one in the variable that lies there, if one does. */
static bool find_local(const struct step *step, struct value *address)
{
	struct local_search search = { 0 };

	for (const struct local_fact **at = step->facts; at < step->facts_end; at++) {
		const struct dwarf_location *location = &(*at)->at;
		struct value base = location->base == BASE_CFA ?
					    value_exact(VALUE_FRAME, 0, 0) :
					    read_register(step, location->base);

		if (!location->is_value && value_is_in_frame(&base) && base.frame == address->frame)
			local_search_try(&search, *at,
					 address->offset - base.offset - location->offset);
	}
	return local_search_result(&search, address);
}

/* A register has one value here, but DWARF may know of other objects at fixed distances. */
static void try_other_pointers(const struct step *step, uint64_t distance, struct value *target)
{
	const struct sum *address = &step->instruction->operation.memory.address;
	struct value found = value_unknown(target->id);

	for (const struct local_fact **at = step->facts; at < step->facts_end; at++) {
		struct value claim;

		if (!(*at)->at.is_value || (*at)->at.base != address->base)
			continue;
		claim = claim_of(*at);
		claim.offset += address->constant + distance;
		if (claim.offset < claim.type->size_bytes)
			value_refine(&found, &claim);
	}
	found.id = 0;
	if (found.kind == VALUE_POINTER)
		*target = found;
}

static enum access_reason aim(const struct step *step, unsigned part, struct value *target,
			      struct landing *ret)
{
	const struct memory_use *memory = &step->instruction->operation.memory;
	enum access_reason reason;

	if (target->kind == VALUE_FRAME)
		find_local(step, target);
	reason = value_land(step->image, target, memory->size_bytes, ret);
	if (!reason || reason == UNNAMED_AMBIGUOUS || memory->address.index != NO_REGISTER ||
	    memory->address.is_thread_relative)
		return reason;
	try_other_pointers(step, (uint64_t)part * memory->size_bytes, target);
	return value_land(step->image, target, memory->size_bytes, ret);
}

static struct value load_from_got(const struct got_entry *entry, uint32_t id)
{
	struct value value = value_exact(VALUE_ADDRESS, entry->value, id);

	if (entry->kind == GOT_EXTERN) {
		value.kind = VALUE_EXTERN;
		value.name = entry->name;
	} else if (entry->kind == GOT_THREAD_OFFSET) {
		value.kind = VALUE_THREAD_OFFSET;
	} else if (entry->kind != GOT_ADDRESS) {
		return value_unknown(id);
	}
	return value;
}

static struct value load_member(const struct step *step, const struct landing *landing, uint32_t id)
{
	const struct data_object *object = &landing->object;
	struct image *image = step->image;
	const struct data_place *place;
	struct type *pointee;

	if (image->is_kernel && object->storage != STORAGE_POINTED_TO &&
	    (strcmp(object->name, "__per_cpu_offset") == 0 ||
	     strcmp(object->name, "this_cpu_off") == 0))
		return value_exact(VALUE_THREAD_POINTER, 0, id);
	pointee = object->type ? type_path_pointee(&image->types, &landing->path) : NULL;
	place = pointee ? place_of(image->shop, image->code, landing) : NULL;
	return value_pointer(
		pointee,
		place && strlen(place->expression) <= MAX_POINTER_NAME ? place->expression : NULL,
		id);
}

static struct stack_slot *slot_at(struct flow_state *state, const struct value *address)
{
	for (unsigned i = 0; value_is_in_frame(address) && i < state->slot_count; i++)
		if (state->slots[i].offset == address->offset &&
		    state->slots[i].frame == address->frame)
			return &state->slots[i];
	return NULL;
}

/* @landing is NULL if the address has no name. */
static struct value load(const struct step *step, const struct value *address,
			 const struct landing *landing, uint32_t id)
{
	const struct stack_slot *slot = slot_at(step->state, address);
	struct value value = landing ? load_member(step, landing, id) : value_unknown(id);
	struct got_entry entry;

	if (slot && !value_is_unknown(&slot->value)) {
		struct value claim = value;

		value = slot->value;
		if (claim.kind == VALUE_POINTER)
			value_refine(&value, &claim);
		return value;
	}
	if (address->kind == VALUE_ANY || value_is_null(address))
		return value_exact(VALUE_ANY, 0, id);
	if (address->kind == VALUE_ADDRESS && !address->stride &&
	    image_got_entry(step->image, address->offset, &entry))
		return load_from_got(&entry, id);
	/* On x86 the thread pointer points to itself. */
	if (address->kind == VALUE_THREAD_POINTER && !address->offset && !address->stride &&
	    step->image->is_x86 && !step->image->is_kernel)
		return *address;
	return value;
}

static void drop_slot(struct flow_state *state, unsigned index)
{
	state->slots[index] = state->slots[--state->slot_count];
}

/* Others can write to a variable whose address is taken. */
static void forget_escaped(const struct step *step)
{
	struct flow_state *state = step->state;

	for (unsigned i = state->slot_count; i--;)
		if (state->slots[i].frame ||
		    (int64_t)state->slots[i].offset >= step->flow->escaped_from)
			drop_slot(state, i);
}

static void store(const struct step *step, const struct value *address, unsigned number)
{
	uint64_t size_bytes = step->instruction->operation.memory.size_bytes;
	struct flow_state *state = step->state;

	if (!value_is_in_frame(address)) {
		if (address->kind == VALUE_FRAME)
			forget_escaped(step);
		return;
	}
	for (unsigned i = state->slot_count; i--;)
		if (value_is_unknown(&state->slots[i].value) ||
		    (state->slots[i].frame == address->frame &&
		     state->slots[i].offset + 7 - address->offset < size_bytes + 7))
			drop_slot(state, i);
	if (number != NO_REGISTER && !value_is_unknown(&state->registers[number]) &&
	    state->slot_count < STATE_SLOTS)
		state->slots[state->slot_count++] =
			(struct stack_slot){ address->offset, address->frame,
					     state->registers[number] };
}

/* A64 has no push, but to store what x19 to x30 held on entry is to save them. */
static bool is_linkage(const struct step *step, const struct value *address, unsigned number)
{
	const struct memory_use *memory = &step->instruction->operation.memory;
	uint64_t *saved = step->flow->saved;

	if (!step->image->is_a64 || number < 19 || number > A64_LINK ||
	    !value_is_in_frame(address) || address->frame)
		return memory->flags & MEMORY_LINKAGE;
	if ((memory->flags & MEMORY_WRITE) && step->state->registers[number].id == entry_id(number))
		saved[number] = address->offset;
	return saved[number] && saved[number] == address->offset;
}

/* What is stored in a pointer member is such a pointer. */
static void learn_from_store(const struct step *step, const struct landing *landing,
			     unsigned number)
{
	struct type *pointee;

	if (number == NO_REGISTER || !landing->object.type ||
	    !value_is_unknown(&step->state->registers[number]))
		return;
	pointee = type_path_pointee(&step->image->types, &landing->path);
	if (pointee && type_has_members(pointee))
		apply_claim(step, number, value_pointer(pointee, NULL, 0));
}

static struct value with_hindsight(const struct step *step, unsigned result, struct value value)
{
	const struct value *later = &step->finding->later[result];

	if (later->kind == VALUE_POINTER && !later->is_contested &&
	    value.id == step->first_id + result)
		value_enlarge(&value, later);
	return value;
}

static void access_memory(const struct step *step, struct value loaded[2])
{
	const struct memory_use *memory = &step->instruction->operation.memory;
	uint32_t id = step->first_id + RESULT_ADDRESS;
	struct value address = memory->flags & MEMORY_VAGUE ?
				       value_unknown(id) :
				       evaluate(step, &memory->address, memory->address.scale, id);

	for (unsigned part = 0; part < memory->count; part++) {
		struct value *target = &step->finding->targets[part];
		unsigned number = memory->registers[part];
		struct landing landing;
		bool has_landed;

		*target = address;
		step->finding->is_linkage = is_linkage(step, &address, number);
		has_landed = !step->finding->is_linkage && !(memory->flags & MEMORY_VAGUE) &&
			     !aim(step, part, target, &landing);
		if ((memory->flags & MEMORY_READ) && number != NO_REGISTER)
			loaded[part] =
				with_hindsight(step, part,
					       load(step, &address, has_landed ? &landing : NULL,
						    step->first_id + part));
		if (memory->flags == MEMORY_WRITE && has_landed)
			learn_from_store(step, &landing, number);
		if (memory->flags & MEMORY_WRITE)
			store(step, &address, memory->flags & MEMORY_READ ? NO_REGISTER : number);
		address = value_add(step->image, address,
				    value_exact(VALUE_NUMBER, memory->size_bytes, 0), id);
	}
}

static struct value product(const struct step *step, uint32_t id)
{
	const struct operation *operation = &step->instruction->operation;
	struct value factor = read_register(step, operation->factor);
	struct sum sum = operation->sum;

	if (!value_is_constant(&factor)) {
		factor = read_register(step, sum.index);
		sum.index = operation->factor;
	}
	if (value_is_constant(&factor))
		return evaluate(step, &sum, (int64_t)(factor.offset * (uint64_t)sum.scale), id);
	return value_add(step->image, read_register(step, sum.base),
			 value_unknown(step->first_id + RESULT_INDEX), id);
}

static struct value effect_of(const struct step *step)
{
	const struct operation *operation = &step->instruction->operation;
	const struct sum *sum = &operation->sum;
	uint32_t id = step->first_id + RESULT_EFFECT;
	struct value value = value_unknown(id), other;

	switch (operation->effect) {
	case EFFECT_SUM:
		return evaluate(step, sum, sum->scale, id);
	case EFFECT_PRODUCT:
		return product(step, id);
	case EFFECT_CHOICE:
		value = read_register(step, sum->base);
		other = read_register(step, sum->index);
		value_join(step->image, &value, &other, false, id);
		return value;
	case EFFECT_MULTIPLE:
		return value_scale(value, sum->scale, id);
	case EFFECT_INSERT:
		other = read_register(step, sum->base);
		other.offset = (other.offset & ~(0xffff * (uint64_t)sum->scale)) | sum->constant;
		return value_is_constant(&other) ? other : value;
	default:
		return value_pointer(step->image->is_kernel ?
					     type_named(&step->image->types, "task_struct") :
					     NULL,
				     "current", id);
	}
}

static void set_destination(const struct step *step, struct value value)
{
	const struct operation *operation = &step->instruction->operation;
	uint32_t id = step->first_id + RESULT_EFFECT;
	unsigned to = operation->destination;
	bool is_frame_pointer = to == (step->image->is_a64 ? 29 : X86_RBP);

	/* An address in a program that is not position-independent fits in 32 bits. */
	if (operation->is_narrow && (value.kind != VALUE_ADDRESS || !step->image->is_fixed))
		value = value_narrow(value, id);
	if (to == image_stack_pointer(step->image)) {
		if (!value_is_in_frame(&value)) {
			value = value_exact(VALUE_FRAME, 0, id);
			value.frame = id;
		}
	} else if (value.kind == VALUE_FRAME && !value.frame && !is_frame_pointer) {
		step->flow->escaped_from = MIN(step->flow->escaped_from, (int64_t)value.offset);
	}
	step->state->registers[to] = value;
}

/* The result of a call for a thread-local variable's place, whose argument is in @number. */
static bool thread_call(const struct step *step, unsigned number, enum got_kind kind,
			struct value *ret)
{
	const struct value *argument = &step->state->registers[number];
	struct got_entry entry;

	if (argument->kind != VALUE_ADDRESS || argument->stride ||
	    !image_got_entry(step->image, argument->offset, &entry) || entry.kind != kind)
		return false;
	*ret = value_exact(kind == GOT_THREAD_MODULE ? VALUE_THREAD_BLOCK : VALUE_THREAD_OFFSET,
			   entry.value, step->first_id);
	return true;
}

/*
 * Only the registers for results are lost. Code reads no other after a call unless it is
 * preserved, and a compiler that knows the callee keeps values in more than the ABI names.
 */
static void call(const struct step *step)
{
	struct value function = read_register(step, step->instruction->operation.target_register);
	struct type *pointee = step->instruction->callee.result;
	struct value *registers = step->state->registers, result;
	struct image *image = step->image;

	if (function.kind == VALUE_POINTER && function.type->kind == TYPE_FUNCTION)
		pointee = result_pointee(image, type_target(&image->types, function.type));
	if (!thread_call(step, 0, GOT_THREAD_DESCRIPTOR, &result) &&
	    !thread_call(step, image->is_a64 ? 0 : X86_RDI, GOT_THREAD_MODULE, &result)) {
		result = with_hindsight(step, 0, value_pointer(pointee, NULL, step->first_id));
		registers[1] = value_unknown(step->first_id + 1);
		forget_escaped(step);
	}
	registers[0] = result;
}

static void execute(const struct step *step)
{
	const struct operation *operation = &step->instruction->operation;
	const struct memory_use *memory = &operation->memory;
	struct value *registers = step->state->registers;
	struct value loaded[2] = { value_unknown(step->first_id),
				   value_unknown(step->first_id + 1) };
	struct value result = loaded[0];

	if (memory->count)
		access_memory(step, loaded);
	registers[REGISTER_LOADED] = loaded[0];
	if (operation->effect)
		result = effect_of(step);
	for (uint32_t left = operation->clobbers, n = RESULT_CLOBBERED; left; left &= left - 1, n++)
		registers[__builtin_ctz(left)] =
			value_unknown(step->first_id + MIN(n, IDS_PER_INSTRUCTION - 1));
	for (unsigned part = 0; part < memory->count; part++)
		if ((memory->flags & MEMORY_READ) && memory->registers[part] != NO_REGISTER)
			registers[memory->registers[part]] = loaded[part];
	if (operation->effect)
		set_destination(step, result);
	if (operation->control == CONTROL_CALL)
		call(step);
}

void typeflow_step(struct typeflow *flow, struct flow_state *state, uint32_t at)
{
	struct step step = {
		.flow = flow,
		.image = flow->image,
		.state = state,
		.instruction = &flow->graph->instructions.items[at],
		.finding = &flow->findings[at],
		.facts = flow->live + flow->live_from[at],
		.facts_end = flow->live + flow->live_from[at + 1],
		.first_id = FIRST_RESULT_ID + at * IDS_PER_INSTRUCTION,
	};

	for (const struct local_fact **fact = step.facts; fact < step.facts_end; fact++)
		if ((*fact)->at.is_value)
			apply_claim(&step, (*fact)->at.base, claim_of(*fact));
	execute(&step);
}
