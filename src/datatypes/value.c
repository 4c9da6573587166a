#include "datatypes/value.h"

#define MAX_STRIDE (1 << 30)

struct value value_pointer(struct type *type, const char *name, uint32_t id)
{
	if (!type)
		return value_unknown(id);
	/* A pointer to an array is one to its elements. */
	return (struct value){
		.kind = VALUE_POINTER, .type = type_element(type), .name = name, .id = id
	};
}

static uint64_t magnitude(uint64_t value)
{
	return (int64_t)value < 0 ? -value : value;
}

/* The greatest stride that both are multiples of. */
static int32_t common_stride(int64_t left, int64_t right)
{
	uint64_t a = magnitude((uint64_t)left), b = magnitude((uint64_t)right);

	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a > MAX_STRIDE ? 1 : (int32_t)a;
}

/*
 * A compiler adds a member's offset to an index, which is positive. What is taken from an
 * index is the program's own doing, as in table[c - '0'], and leads to no other member.
 */
static struct value as_index(struct value value)
{
	if (value_is_unknown(&value) && (int64_t)value.offset < 0)
		value.offset = 0;
	return value;
}

struct value value_scale(struct value value, int64_t scale, uint32_t id)
{
	int64_t stride;

	if (scale == 1 || value.kind == VALUE_ANY)
		return value;
	if (value.kind != VALUE_NUMBER) {
		/* The distance between two objects leads from one to the other. */
		value = value_unknown(id);
		value.is_contested = scale == -1;
	} else {
		value = as_index(value);
		value.is_contested &= scale == -1;
	}
	if (__builtin_mul_overflow(scale, value.stride, &stride) ||
	    magnitude((uint64_t)stride) > MAX_STRIDE)
		return value_unknown(id);
	value.offset *= (uint64_t)scale;
	value.stride = (int32_t)stride;
	value.widest_stride = (uint32_t)MIN(
		value.widest_stride * MIN(magnitude((uint64_t)scale), MAX_STRIDE), MAX_STRIDE);
	return value;
}

static uint32_t widest_stride(const struct value *value)
{
	return MAX(value->widest_stride, (uint32_t)abs(value->stride));
}

static struct value add_number(struct value a, struct value number, uint32_t id)
{
	int64_t stride = (int64_t)a.stride + number.stride;

	if (number.is_contested) {
		a = value_unknown(id);
		a.is_contested = true;
		return a;
	}
	if (number.stride && a.kind == VALUE_NUMBER && a.id == number.id &&
	    magnitude((uint64_t)stride) <= MAX_STRIDE) {
		a = as_index(a);
		a.stride = (int32_t)stride;
	} else if (number.stride) {
		/* A difference, as in a remainder, takes no step as wide as its parts. */
		a.widest_stride = a.stride < 0 || number.stride < 0 ?
					  0 :
					  MAX(widest_stride(&a), widest_stride(&number));
		a.stride = common_stride(a.stride, number.stride);
		a.id = id;
	}
	a.offset += as_index(number).offset;
	a.drift = (int32_t)((uint64_t)a.drift + number.offset);
	a.is_walk |= number.is_walk;
	return a;
}

/* @thread is the thread pointer, or the per-CPU offset. */
static struct value add_thread(const struct image *image, struct value a, struct value thread,
			       uint32_t id)
{
	if (a.kind == VALUE_THREAD_OFFSET)
		a.kind = VALUE_THREAD_BLOCK;
	else if (!image->is_kernel || (a.kind != VALUE_ADDRESS && a.kind != VALUE_POINTER))
		return value_unknown(id);
	a.offset += thread.offset;
	a.stride = common_stride(a.stride, thread.stride);
	a.id = id;
	return a;
}

struct value value_add(const struct image *image, struct value a, struct value b, uint32_t id)
{
	struct value sum;

	if (a.kind == VALUE_ANY || b.kind == VALUE_ANY)
		return value_exact(VALUE_ANY, 0, id);
	if (b.kind == VALUE_NUMBER && !(value_is_constant(&a) && b.stride))
		sum = add_number(a, b, id);
	else if (a.kind == VALUE_NUMBER)
		sum = add_number(b, a, id);
	else if (a.kind == VALUE_THREAD_POINTER)
		sum = add_thread(image, b, a, id);
	else if (b.kind == VALUE_THREAD_POINTER)
		sum = add_thread(image, a, b, id);
	else
		sum = value_unknown(id);
	if (sum.kind == VALUE_NUMBER && image->is_fixed && image->loaded.start &&
	    span_has(image->loaded, sum.offset)) {
		sum.kind = VALUE_ADDRESS;
		sum.stride = common_stride(sum.stride, 0);
	}
	return sum;
}

/* Arithmetic on 32 bits is the program's own, not part of an address. */
struct value value_narrow(struct value value, uint32_t id)
{
	if (value.kind != VALUE_NUMBER)
		return value.kind == VALUE_ANY ? value : value_unknown(id);
	value.offset = value.stride == 1 ? 0 : (uint64_t)(int32_t)value.offset;
	value.widest_stride = 0;
	value.is_contested = false;
	return value;
}

static bool is_multiple(uint64_t distance, const struct type *type)
{
	return type->size_bytes && magnitude(distance) % type->size_bytes == 0;
}

/* Narrows @value to the largest struct around it that @other also points into, at that place. */
static bool find_common_struct(struct value *value, const struct value *other)
{
	uint64_t offset = value->offset;
	struct type_path path;

	if (!type_covers(value->type, offset))
		return false;
	type_path_find(value->type, offset, 0, &path);
	for (const struct path_step *step = path.steps; step < path.steps + path.step_count;
	     step++) {
		if (step->member &&
		    type_contains(other->type, other->offset - offset, step->from)) {
			value->name = step->from == value->type ? value->name : other->name;
			value->type = step->from;
			value->offset = offset;
			return true;
		}
		offset -= step->member ? step->member->offset_bytes :
					 step->index * step->from->target->size_bytes;
	}
	return false;
}

/* Whether two offsets from one origin are in one array, so that one index covers both. */
static bool share_array(struct image *image, const struct value *a, const struct value *b)
{
	struct landing first, second;

	if (a->kind == VALUE_POINTER && is_multiple(a->offset - b->offset, a->type))
		return true;
	return !value_land(image, a, 0, &first) && !value_land(image, b, 0, &second) &&
	       first.object.type && first.object.type == second.object.type &&
	       (a->kind == VALUE_POINTER || first.object.name == second.object.name) &&
	       type_paths_agree(&first.path, &second.path);
}

static bool are_alike(const struct type *a, const struct type *b)
{
	return a == b || (a && b && !type_has_members(a) && a->name == b->name);
}

/* Two members of one type, as in `&node->left` and `&node->right`, still have that type. */
static bool find_common_leaf(struct image *image, struct value *value, const struct value *other)
{
	struct landing a, b;

	value->is_ambiguous = true;
	if (value_land(image, value, 0, &a) || value_land(image, other, 0, &b) || !a.object.type ||
	    !b.object.type || a.path.offset_bytes || b.path.offset_bytes ||
	    a.path.leaf->kind != TYPE_POINTER || !are_alike(a.path.leaf, b.path.leaf))
		return false;
	*value = value_pointer(a.path.leaf, NULL, value->id);
	value->stride = (int32_t)a.path.leaf->size_bytes;
	value->is_ambiguous = true;
	return true;
}

/* False if nothing is left. */
static bool merge(struct image *image, struct value *value, const struct value *other, bool is_loop)
{
	uint64_t distance = other->offset - value->offset;

	if (value->kind != other->kind || value->frame != other->frame ||
	    (value->kind == VALUE_EXTERN && value->name != other->name))
		return false;
	if (!are_alike(value->type, other->type)) {
		value->is_ambiguous = true;
		if (value->stride || other->stride || !find_common_struct(value, other))
			return find_common_leaf(image, value, other);
		distance = 0;
	}
	if (distance && value->kind != VALUE_NUMBER &&
	    !(is_loop && (value->id == other->id || other->stride)) &&
	    !share_array(image, value, other))
		return find_common_leaf(image, value, other);
	value->is_walk |= other->is_walk || distance;
	value->widest_stride = MAX(value->widest_stride, other->widest_stride);
	value->stride =
		common_stride(common_stride(value->stride, other->stride), (int64_t)distance);
	value->name = value->name == other->name ? value->name : NULL;
	value->is_contested &= other->is_contested;
	return true;
}

static bool are_same(const struct value *a, const struct value *b)
{
	return a->kind == b->kind && a->offset == b->offset && a->stride == b->stride &&
	       a->id == b->id && a->type == b->type && a->name == b->name && a->frame == b->frame &&
	       a->is_contested == b->is_contested && a->drift == b->drift;
}

/* Code does not follow a NULL pointer, so where it follows one, it is the other. */
static bool gives_way(const struct value *value, const struct value *other)
{
	return value->kind == VALUE_ANY || (value_is_null(value) && other->kind > VALUE_NUMBER);
}

bool value_join(struct image *image, struct value *value, const struct value *other, bool is_loop,
		uint32_t id)
{
	struct value before = *value;

	if (are_same(value, other) || gives_way(other, value))
		return false;
	if (gives_way(value, other)) {
		*value = *other;
	} else if (!merge(image, value, other, is_loop)) {
		bool is_ambiguous = value->is_ambiguous;

		*value = value_unknown(id);
		value->is_ambiguous = is_ambiguous;
	}
	value->is_ambiguous |= other->is_ambiguous;
	value->id = id;
	value->drift = 0;
	return !are_same(value, &before);
}

static void adopt(struct value *value, const struct value *claim)
{
	/* A multiple of a number has that number's id, but is no copy of it. */
	uint32_t id = value->kind == VALUE_NUMBER && value->stride != 1 ? 0 : value->id;
	int32_t drift = value->drift;

	*value = *claim;
	value->id = id;
	value->drift = drift;
}

/* Whether the bytes there have no type of their own: a buffer, or a flexible tail. */
static bool is_raw_storage(struct type *type, uint64_t offset_bytes)
{
	struct type_path path;

	if (offset_bytes >= type->size_bytes)
		return type_covers(type, offset_bytes);
	type_path_find(type, offset_bytes, 0, &path);
	return path.step_count && !path.steps[path.step_count - 1].member &&
	       path.leaf->size_bytes == 1;
}

static void contest(struct value *value, const struct value *claim)
{
	if (!find_common_struct(value, claim))
		*value = value_unknown(value->id);
	value->is_ambiguous = value->is_contested = true;
}

static bool is_inside(const struct value *value, const struct value *claim)
{
	return !value->stride &&
	       type_contains(claim->type, claim->offset - value->offset, value->type);
}

static void refine_struct(struct value *value, const struct value *claim)
{
	/* Where the claimed object starts in the known one. */
	uint64_t start = value->offset - claim->offset;
	bool overlap = type_covers(value->type, start) || type_covers(claim->type, -start);

	if (value->stride != 1 && type_contains(value->type, start, claim->type))
		return;
	if (!is_inside(value, claim) && overlap && !value->stride &&
	    !is_raw_storage(value->type, start)) {
		if (!is_raw_storage(claim->type, -start))
			contest(value, claim);
	} else if (is_inside(value, claim) ||
		   (type_covers(claim->type, claim->offset) &&
		    (overlap || !type_covers(value->type, value->offset)))) {
		adopt(value, claim);
	}
}

static void refine_pointer(struct value *value, const struct value *claim)
{
	struct type *type = value->type;

	if (are_alike(type, claim->type) && is_multiple(value->offset - claim->offset, type)) {
		if (value->offset != claim->offset)
			value->stride = common_stride(value->stride, (int64_t)type->size_bytes);
		if (value->stride && !is_multiple((uint64_t)value->stride, type))
			value->stride = 0;
		value->offset = claim->offset;
		value->name = claim->name;
	} else if (type_has_members(claim->type) && type_has_members(type)) {
		refine_struct(value, claim);
	} else if (type_has_members(claim->type) ||
		   (!claim->offset && (type_has_members(type) ? !type_covers(type, value->offset) :
								claim->type->size_bytes != 1))) {
		adopt(value, claim);
	}
}

void value_refine(struct value *value, const struct value *claim)
{
	bool is_struct = type_has_members(claim->type);

	if (value->is_contested || value_is_null(value))
		return;
	if (value->kind == VALUE_POINTER)
		refine_pointer(value, claim);
	/* A scalar at some distance from the register says nothing of what else is near. */
	else if (value->kind <= VALUE_NUMBER ? is_struct || !claim->offset :
					       is_struct && value->stride == 1)
		adopt(value, claim);
}

void value_enlarge(struct value *value, const struct value *claim)
{
	if (value_is_unknown(value) ||
	    (value->kind == VALUE_POINTER && value->type != claim->type && is_inside(value, claim)))
		value_refine(value, claim);
}
