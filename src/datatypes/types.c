#include "datatypes/types.h"

#include "datatypes/spelling.h"

#define MAX_SIZE_BYTES (1ULL << 48)
#define MAX_DIMENSIONS 8
/* Unions of unions multiply the work of a search; no real type comes near this. */
#define MAX_WEIGHT (1U << 20)

// NOLINTBEGIN(misc-no-recursion): types nest, and TYPE_MAX_DEPTH bounds it.
static struct type *load(struct types *types, Dwarf_Die *die, unsigned depth);

static struct type *load_type_of(struct types *types, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die type;

	return die_follow(die, DW_AT_type, &type) ? load(types, &type, depth + 1) : NULL;
}

static struct type *keep(struct types *types, struct type type)
{
	type.weight++;
	type.height++;
	if (type.size_bytes >= MAX_SIZE_BYTES || type.weight > MAX_WEIGHT ||
	    type.height >= TYPE_MAX_DEPTH)
		return NULL;
	return pool_copy(types->index->pool, &type, sizeof(type));
}

static struct type *load_array(struct types *types, Dwarf_Die *die, const char *name,
			       unsigned depth)
{
	struct type *type = load_type_of(types, die, depth);
	uint64_t counts[MAX_DIMENSIONS];
	size_t dimensions = 0;
	Dwarf_Die range;

	die_for_each_child(&range, die) {
		if (dimensions == MAX_DIMENSIONS)
			return NULL;
		counts[dimensions++] = subrange_count(&range);
	}
	while (type && dimensions--) {
		if (!type->size_bytes || counts[dimensions] > MAX_SIZE_BYTES / type->size_bytes)
			return NULL;
		/* Older code ends a struct with an array of one. */
		type = keep(types,
			    (struct type){ .kind = TYPE_ARRAY,
					   .name = name,
					   .size_bytes = counts[dimensions] * type->size_bytes,
					   .is_open = counts[dimensions] <= 1,
					   .target = type,
					   .weight = type->weight,
					   .height = type->height });
	}
	return type;
}

/* False for what has no fixed place in the object: a static member, or a virtual base. */
static bool member_offset(Dwarf_Die *die, uint64_t *ret)
{
	int tag = dwarf_tag(die);
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	*ret = 0;
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(die, DW_AT_declaration))
		return false;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
	    dwarf_formudata(&attribute, ret) == 0)
		return *ret < MAX_SIZE_BYTES;
	if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*ret = ops->number;
	return *ret < MAX_SIZE_BYTES;
}

static void place_bit_field(Dwarf_Die *die, uint32_t bit_count, struct member *member)
{
	uint64_t first = member->offset_bytes * 8, unit_bytes = member->size_bytes, from_top;

	/* The older form counts from the top of a storage unit. */
	if (die_number(die, DW_AT_bit_offset, &from_top)) {
		die_number(die, DW_AT_byte_size, &unit_bytes);
		first += unit_bytes * 8 - from_top - bit_count;
	}
	die_number(die, DW_AT_data_bit_offset, &first);
	member->offset_bytes = first / 8 % MAX_SIZE_BYTES;
	member->bit_offset = first % 8;
	member->bit_count = bit_count;
	member->size_bytes = (member->bit_offset + bit_count + 7) / 8;
}

static uint64_t used_bytes(const struct type *type)
{
	uint64_t end = 0;

	for (size_t i = 0; i < type->member_count; i++)
		end = MAX(end, type->members[i].offset_bytes + type->members[i].size_bytes);
	return end;
}

static bool load_member(struct types *types, Dwarf_Die *die, unsigned depth, struct member *ret)
{
	int bit_count = dwarf_bitsize(die);

	*ret = (struct member){ .is_base = dwarf_tag(die) == DW_TAG_inheritance };
	if (!member_offset(die, &ret->offset_bytes))
		return false;
	ret->type = load_type_of(types, die, depth);
	if (!ret->type || (type_has_members(ret->type) && !ret->type->member_count))
		return false;
	ret->name = ret->is_base ? NULL : dwarf_diename(die);
	ret->size_bytes = ret->is_base ? used_bytes(ret->type) : ret->type->size_bytes;
	if (bit_count > 0)
		place_bit_field(die, (uint32_t)bit_count, ret);
	return ret->name || type_has_members(ret->type);
}

static bool lies_before(const struct member *a, const struct member *b)
{
	return a->offset_bytes != b->offset_bytes ? a->offset_bytes < b->offset_bytes :
						    a->bit_offset < b->bit_offset;
}

static void load_members(struct types *types, struct type *type, unsigned depth)
{
	struct pool *pool = types->index->pool;
	VEC(struct member) members = { 0 };
	struct member member;
	Dwarf_Die child;

	die_for_each_child(&child, &type->die) {
		size_t at;

		if (!load_member(types, &child, depth, &member))
			continue;
		/* An empty array that is not last only marks a place. */
		if (members.count && !vec_last(&members)->size_bytes && type->kind == TYPE_STRUCT)
			members.count--;
		if (!pool_push(pool, &members, member))
			break;
		/* Only base classes come out of order, so this moves little. */
		for (at = members.count - 1; at && lies_before(&member, &members.items[at - 1]);
		     at--)
			members.items[at] = members.items[at - 1];
		members.items[at] = member;
		type->weight = MIN(type->weight + member.type->weight, MAX_WEIGHT);
		type->height = MAX(type->height, member.type->height);
	}
	type->members = pool_copy(pool, members.items, members.count * sizeof(member));
	type->member_count = type->members ? members.count : 0;
	type->is_open =
		type->kind == TYPE_STRUCT && members.count && vec_last(&members)->type->is_open;
	vec_deinit(&members);
}

static uint64_t hash_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return hash_text(name);
}

static uint64_t shape_of(Dwarf_Die *die, uint64_t size_bytes)
{
	uint64_t hash = size_bytes, offset_bytes;
	Dwarf_Die child;

	die_for_each_child(&child, die)
		if (member_offset(&child, &offset_bytes))
			hash = hash_pair(hash + offset_bytes, hash_name(&child));
	return hash;
}

/* @alias is the typedef through which it was reached, or NULL. */
static struct type *load_struct(struct types *types, Dwarf_Die *die, Dwarf_Die *alias,
				unsigned depth)
{
	struct type *known, type = { .die = *die };
	bool is_named = dwarf_diename(die) || alias;
	uint64_t shape;

	if (!die_number(die, DW_AT_byte_size, &type.size_bytes)) {
		const char *name = dwarf_index_name_of(types->index, die);
		const struct named_die *named =
			name ? dwarf_index_named(types->index, NAMES_OF_STRUCTS, name) : NULL;

		if (!named || named->is_ambiguous)
			return NULL;
		type.die = named->die;
		return load(types, &type.die, depth + 1);
	}
	type.kind = dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
	type.name = spell_type(types->index, alias && !dwarf_diename(die) ? alias : die);
	shape = shape_of(die, type.size_bytes);
	if (is_named && memo_get(&types->by_shape, (uintptr_t)type.name, shape, &known))
		return known;
	load_members(types, &type, depth);
	known = keep(types, type);
	if (is_named && known)
		memo_put(types->index->pool, &types->by_shape, (uintptr_t)type.name, shape, known);
	return known;
}

/* Takes off typedefs and qualifiers. @alias_ret is the last typedef. False for void. */
static bool peel(Dwarf_Die *die, Dwarf_Die *alias_ret)
{
	for (unsigned i = 0; i < TYPE_MAX_DEPTH; i++) {
		int tag;

		die_follow(die, DW_AT_signature, die);
		tag = dwarf_tag(die);
		if (tag == DW_TAG_typedef)
			*alias_ret = *die;
		else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
			 tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
			return true;
		if (!die_follow(die, DW_AT_type, die))
			break;
	}
	return false;
}

static struct type *load_new(struct types *types, Dwarf_Die *written, unsigned depth)
{
	struct type type = { .die = *written };
	Dwarf_Die alias = { 0 };

	if (!peel(&type.die, &alias))
		return NULL;
	switch (dwarf_tag(&type.die)) {
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return load_struct(types, &type.die, alias.addr ? &alias : NULL, depth);
	case DW_TAG_array_type:
		return load_array(types, &type.die, spell_type(types->index, written), depth);
	case DW_TAG_subroutine_type:
		type.kind = TYPE_FUNCTION;
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type.kind = TYPE_POINTER;
		type.size_bytes = 8;
		break;
	default:
		if (dwarf_aggregate_size(&type.die, &type.size_bytes) != 0 || !type.size_bytes)
			return NULL;
	}
	type.name = spell_type(types->index, written);
	return keep(types, type);
}

static struct type *load(struct types *types, Dwarf_Die *die, unsigned depth)
{
	struct pool *pool = types->index->pool;
	struct type *type;

	/* Until it is loaded it counts as unknown, which ends a type that contains itself. */
	if (memo_get(&types->by_die, (uintptr_t)die->addr, 0, &type) || depth > TYPE_MAX_DEPTH ||
	    !memo_put(pool, &types->by_die, (uintptr_t)die->addr, 0, NULL))
		return type;
	type = load_new(types, die, depth);
	memo_put(pool, &types->by_die, (uintptr_t)die->addr, 0, type);
	return type;
}
// NOLINTEND(misc-no-recursion)

struct type *type_of(struct types *types, Dwarf_Die *die)
{
	return load_type_of(types, die, 0);
}

struct type *type_named(struct types *types, const char *name)
{
	const struct named_die *named = dwarf_index_named(types->index, NAMES_OF_STRUCTS, name);
	struct type *type;
	Dwarf_Die die;

	if (!named)
		named = dwarf_index_named(types->index, NAMES_OF_TYPEDEFS, name);
	if (!named)
		return NULL;
	die = named->die;
	type = load(types, &die, 0);
	return type && type_has_members(type) ? type : NULL;
}

struct type *type_target(struct types *types, struct type *type)
{
	if (!type->has_target && type->kind != TYPE_ARRAY)
		type->target = type_of(types, &type->die);
	type->has_target = true;
	return type->target;
}

void types_deinit(struct types *types)
{
	memo_deinit(&types->by_die);
	memo_deinit(&types->by_shape);
}
