/* From what is known of an address to the member that it is, if only one can be meant. */
#include "datatypes/value.h"

static enum access_reason find_thread_object(struct image *image, const struct value *address,
					     struct data_object *ret)
{
	bool found = false;

	if (address->kind == VALUE_THREAD_BLOCK)
		found = object_in_thread_block(image, address->offset, ret);
	else if (span_has(image->thread_block, address->offset))
		found = object_in_thread_block(image, address->offset - image->thread_block.start,
					       ret);
	else if (span_has(image->per_cpu, address->offset) && address->stride != 1)
		found = object_at(image, address->offset, ret);
	return found ? UNNAMED_NONE : UNNAMED_UNTYPED;
}

static enum access_reason find_object(struct image *image, const struct value *address,
				      struct data_object *ret)
{
	*ret = (struct data_object){ .name = address->name,
				     .type = address->type,
				     .offset_bytes = address->offset };
	switch (address->kind) {
	case VALUE_POINTER:
		return address->type->size_bytes ? UNNAMED_NONE : UNNAMED_UNTYPED;
	case VALUE_LOCAL:
		ret->storage = STORAGE_STACK;
		return UNNAMED_NONE;
	case VALUE_ADDRESS:
		return object_at(image, address->offset, ret) ? UNNAMED_NONE : UNNAMED_NO_SYMBOL;
	case VALUE_EXTERN:
		*ret = object_declared(image, address->name);
		ret->offset_bytes = address->offset;
		return (int64_t)address->offset < 0 ? UNNAMED_NO_SYMBOL : UNNAMED_NONE;
	case VALUE_THREAD_POINTER:
	case VALUE_THREAD_BLOCK:
		return find_thread_object(image, address, ret);
	case VALUE_FRAME:
		return UNNAMED_STACK_SLOT;
	default:
		return address->is_ambiguous ? UNNAMED_AMBIGUOUS : UNNAMED_UNTYPED;
	}
}

/* Whether the stride is explained by an array on the path; if so, its index is unknown. */
static bool explain_stride(struct landing *landing, uint64_t stride)
{
	const struct type_path *path = &landing->path;
	bool is_in_struct = false, found = false;

	for (size_t i = 0; i < path->step_count; i++) {
		const struct type *element = path->steps[i].from->target;

		is_in_struct |= path->steps[i].member != NULL;
		/* An index that counts bytes shows no stride. */
		if (path->steps[i].member ||
		    (stride % element->size_bytes &&
		     (stride != 1 || element->kind >= TYPE_ARRAY || path->offset_bytes)))
			continue;
		landing->first_known_step = i + 1;
		landing->is_indexed = is_in_struct;
		found = true;
	}
	return found;
}

/* The factor 3 in an element of 24 bytes can hide in shifts and masks. */
static bool hides_factor(struct landing *landing, const struct value *address)
{
	const struct type_path *path = &landing->path;

	for (size_t i = 0; i < path->step_count && !address->is_walk && address->stride > 1; i++) {
		if (path->steps[i].member)
			continue;
		landing->first_known_step = path->step_count;
		landing->is_indexed = true;
		return !path->steps[i].index &&
		       path->steps[i].from->target->size_bytes % (uint64_t)address->stride == 0;
	}
	return false;
}

static enum access_reason land_in_scalars(struct data_object *object, uint64_t size_bytes,
					  struct landing *ret)
{
	uint64_t unit_bytes = object->type->size_bytes;

	/* Anything may be read through a pointer to char. */
	if (unit_bytes == 1 && size_bytes > 1)
		return UNNAMED_UNTYPED;
	object->offset_bytes %= unit_bytes;
	landing_init(ret, object, size_bytes);
	ret->path.rest_bytes = UINT64_MAX;
	return UNNAMED_NONE;
}

static enum access_reason land(struct image *image, const struct value *address,
			       uint64_t size_bytes, struct landing *ret)
{
	enum access_reason miss = address->is_ambiguous ? UNNAMED_AMBIGUOUS : UNNAMED_NO_MEMBER;
	bool is_pointer = address->kind == VALUE_POINTER, steps_whole;
	struct data_object object;
	enum access_reason reason = find_object(image, address, &object);
	int64_t whole_bytes;

	if (reason)
		return reason;
	if (!object.type) {
		landing_init(ret, &object, size_bytes);
		ret->is_indexed = address->stride;
		return UNNAMED_NONE;
	}
	if (is_pointer && !type_has_members(object.type))
		return land_in_scalars(&object, size_bytes, ret);
	/* Beyond a struct there may be anything, unless the code steps from one to the next. */
	whole_bytes = (int64_t)object.type->size_bytes;
	steps_whole = is_pointer && address->stride && address->stride % whole_bytes == 0;
	if (!type_covers(object.type, object.offset_bytes)) {
		if (!steps_whole)
			return miss;
		object.offset_bytes =
			(uint64_t)(((int64_t)object.offset_bytes % whole_bytes + whole_bytes) %
				   whole_bytes);
	}
	landing_init(ret, &object, size_bytes);
	if (address->stride && !explain_stride(ret, (uint64_t)address->stride) && !steps_whole &&
	    !hides_factor(ret, address))
		return miss;
	return is_pointer && type_path_is_padding(&ret->path) ? miss : UNNAMED_NONE;
}

static bool are_one_place(const struct landing *a, const struct landing *b)
{
	return a->object.name == b->object.name && a->object.type == b->object.type &&
	       (!a->object.type || type_paths_agree(&a->path, &b->path));
}

/* A choice between two arrays may be compiled to an index whose step is the distance of the two. */
static bool may_leave_array(struct image *image, const struct value *address, uint64_t size_bytes,
			    const struct landing *landing)
{
	const struct type_path *path = &landing->path;
	struct value next = *address;
	struct landing other;

	if (address->widest_stride <= (uint32_t)address->stride || !landing->object.type ||
	    !path->step_count || path->steps[path->step_count - 1].member ||
	    address->widest_stride < path->steps[path->step_count - 1].from->size_bytes)
		return false;
	next.offset += address->widest_stride;
	return !land(image, &next, size_bytes, &other) && !are_one_place(landing, &other);
}

/* In a[i - 1] and a[i - 2], the constant part of the address lies before the array. */
enum access_reason value_land(struct image *image, const struct value *address, uint64_t size_bytes,
			      struct landing *ret)
{
	enum access_reason reason = land(image, address, size_bytes, ret);
	struct value next = *address;
	struct landing other;

	if (!address->stride || address->kind <= VALUE_NUMBER)
		return reason;
	if (!reason && may_leave_array(image, address, size_bytes, ret))
		return UNNAMED_AMBIGUOUS;
	next.is_walk = true;
	next.offset += (uint64_t)address->stride;
	if (land(image, &next, size_bytes, &other)) {
		next.offset += (uint64_t)address->stride;
		if (!reason || address->stride == 1 || land(image, &next, size_bytes, &other))
			return reason;
	}
	if (reason) {
		*ret = other;
		return UNNAMED_NONE;
	}
	return are_one_place(ret, &other) ? UNNAMED_NONE : UNNAMED_AMBIGUOUS;
}
