#include "datatypes/type_path.h"

#include "base/bisect.h"

#define MAX_RIVALS 64
/* A bit-field is reached through a unit of at most this size. */
#define BIT_FIELD_UNIT_BYTES 8

static uint64_t end_of(const struct member *member)
{
	return member->offset_bytes + member->size_bytes;
}

bool member_covers(const struct type *type, const struct member *member, uint64_t offset_bytes)
{
	return offset_bytes >= member->offset_bytes &&
	       (offset_bytes < end_of(member) ||
		(type->is_open && member == type->members + type->member_count - 1));
}

/* The first member that can cover the offset, or else the next one, or else the end. */
static const struct member *member_near(const struct type *type, uint64_t offset_bytes)
{
	size_t at = 0;

	if (type->kind == TYPE_STRUCT)
		at = bisect(i, type->member_count, type->members[i].offset_bytes <= offset_bytes);
	while (at && member_covers(type, &type->members[at - 1], offset_bytes))
		at--;
	return type->members + at;
}

/* Sets the path's rivals to the members of its leaf that the access can mean. */
static void find_rivals(struct type_path *path, uint64_t size_bytes)
{
	const struct type *type = path->leaf;
	const struct member *first = member_near(type, path->offset_bytes);
	size_t left = (size_t)(type->members + type->member_count - first);
	uint64_t reach = path->offset_bytes + (size_bytes <= BIT_FIELD_UNIT_BYTES ? size_bytes : 0);
	uint64_t touched = 0;
	bool touches_bits = false;

	path->rivals = first;
	path->rival_mask = 0;
	for (size_t i = 0; i < MIN(left, MAX_RIVALS); i++) {
		bool covers = member_covers(type, &first[i], path->offset_bytes);

		if (first[i].offset_bytes > path->offset_bytes && first[i].offset_bytes >= reach)
			break;
		if (!covers && first[i].offset_bytes <= path->offset_bytes)
			continue;
		path->rival_mask |= (uint64_t)covers << i;
		touched |= 1ULL << i;
		touches_bits |= first[i].bit_count != 0;
	}
	if (touches_bits)
		path->rival_mask = touched;
	if (!path->rival_mask && left && first->offset_bytes > path->offset_bytes)
		path->rest_bytes = first->offset_bytes - path->offset_bytes;
}

static uint64_t rest_of(uint64_t end, uint64_t offset_bytes)
{
	return end > offset_bytes ? end - offset_bytes : UINT64_MAX;
}

static bool enter_member(struct type_path *path, uint64_t size_bytes)
{
	const struct member *member;

	find_rivals(path, size_bytes);
	if (!path->rival_mask)
		return false;
	if (path->rival_mask & (path->rival_mask - 1)) {
		member = path->rivals + 63 - __builtin_clzll(path->rival_mask);
		if (path->leaf->kind == TYPE_STRUCT)
			path->rest_bytes = rest_of(end_of(member), path->offset_bytes);
		return false;
	}
	member = path->rivals + __builtin_ctzll(path->rival_mask);
	path->steps[path->step_count++] = (struct path_step){ path->leaf, member, 0 };
	path->rest_bytes = rest_of(end_of(member), path->offset_bytes);
	path->offset_bytes -= MIN(member->offset_bytes, path->offset_bytes);
	path->leaf = member->type;
	path->rival_mask = 0;
	return true;
}

static bool enter_element(struct type_path *path)
{
	struct type *element = path->leaf->target;

	path->steps[path->step_count++] =
		(struct path_step){ path->leaf, NULL, path->offset_bytes / element->size_bytes };
	if (path->leaf->is_open && !path->leaf->size_bytes)
		path->rest_bytes = UINT64_MAX;
	path->offset_bytes %= element->size_bytes;
	if (type_has_members(element))
		path->rest_bytes = element->size_bytes - path->offset_bytes;
	path->leaf = element;
	return true;
}

void type_path_find(struct type *type, uint64_t offset_bytes, uint64_t size_bytes,
		    struct type_path *ret)
{
	ret->step_count = 0;
	ret->leaf = type;
	ret->offset_bytes = offset_bytes;
	ret->rivals = NULL;
	ret->rival_mask = 0;
	ret->rest_bytes = rest_of(type->size_bytes, offset_bytes);
	while (ret->leaf->kind == TYPE_ARRAY ?
		       enter_element(ret) :
		       type_has_members(ret->leaf) && enter_member(ret, size_bytes))
		;
}

bool type_paths_agree(const struct type_path *a, const struct type_path *b)
{
	if (a->step_count != b->step_count || a->offset_bytes != b->offset_bytes)
		return false;
	for (size_t i = 0; i < a->step_count; i++)
		if (a->steps[i].member != b->steps[i].member)
			return false;
	return true;
}

struct type *type_path_pointee(struct types *types, const struct type_path *path)
{
	struct type *pointee = NULL;

	if (path->offset_bytes)
		return NULL;
	if (path->leaf->kind == TYPE_POINTER)
		return type_target(types, path->leaf);
	for (uint64_t mask = path->rival_mask; mask; mask &= mask - 1) {
		struct type *rival = path->rivals[__builtin_ctzll(mask)].type;
		struct type *target =
			rival->kind == TYPE_POINTER ? type_target(types, rival) : NULL;

		if (!target || (pointee && pointee != target))
			return NULL;
		pointee = target;
	}
	return pointee;
}

// NOLINTNEXTLINE(misc-no-recursion): TYPE_MAX_DEPTH bounds it.
bool type_contains(const struct type *outer, uint64_t offset_bytes, const struct type *inner)
{
	const struct member *member;

	if (outer == inner || !type_covers(outer, offset_bytes))
		return outer == inner && !offset_bytes;
	if (outer->kind == TYPE_ARRAY)
		return type_contains(outer->target, offset_bytes % outer->target->size_bytes,
				     inner);
	if (!outer->member_count)
		return false;
	for (member = member_near(outer, offset_bytes);
	     member < outer->members + outer->member_count && member->offset_bytes <= offset_bytes;
	     member++)
		if (type_contains(member->type, offset_bytes - member->offset_bytes, inner))
			return true;
	return false;
}
