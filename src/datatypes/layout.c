#include "datatypes/layout.h"

typedef VEC(struct layout_member) member_list;

#define MAX_ALIGNMENT_BYTES 16

// NOLINTNEXTLINE(misc-no-recursion): TYPE_MAX_DEPTH bounds it.
static uint8_t alignment_of(struct type *type)
{
	uint8_t most = 1;

	type = type_element(type);
	if (!type_has_members(type))
		return (uint8_t)MAX(MIN(type->size_bytes & -type->size_bytes, MAX_ALIGNMENT_BYTES),
				    1);
	for (size_t i = 0; i < type->member_count; i++) {
		uint8_t alignment_bytes = alignment_of(type->members[i].type);

		most = MAX(most, alignment_bytes);
	}
	return most;
}

// NOLINTNEXTLINE(misc-no-recursion): TYPE_MAX_DEPTH bounds it.
static void add_members(struct pool *pool, member_list *list, const struct type *type,
			const char *prefix, uint64_t offset_bytes, uint32_t depth)
{
	for (size_t i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];
		struct layout_member row = {
			.name = member->name ? pool_text(pool, "%s%s", prefix, member->name) :
					       member->type->name,
			.type = member->type->name,
			.offset_bytes = offset_bytes + member->offset_bytes,
			.size_bytes = member->size_bytes,
			.bit_offset = member->bit_offset,
			.bit_count = member->bit_count,
			.depth = depth,
			.is_opened = type_has_members(member->type),
			.must_lead = member->is_base ||
				     (member->name && strncmp(member->name, "_vptr", 5) == 0),
			.must_trail = type->is_open && i + 1 == type->member_count,
			.alignment_bytes = depth ? 0 : alignment_of(member->type),
		};

		if (pool_push(pool, list, row) && row.is_opened)
			add_members(pool, list, member->type,
				    member->name ? pool_text(pool, "%s.", row.name) : prefix,
				    row.offset_bytes, depth + 1);
	}
}

static const char *without_keyword(const char *name)
{
	static const char *const keywords[] = { "struct ", "class ", "union " };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (strncmp(name, keywords[i], strlen(keywords[i])) == 0)
			return name + strlen(keywords[i]);
	return name;
}

static const struct type *find_type(struct image *image, const char *name)
{
	const struct type *type;

	if (memo_get(&image->shop->named_types, (uintptr_t)image->code,
		     (uintptr_t)pool_text(&image->shop->pool, "%s", name), &type))
		return type;
	return type_named(&image->types, name);
}

void layout_prefer(struct workshop *shop, const struct code *code, struct type *type)
{
	uintptr_t name = (uintptr_t)pool_text(&shop->pool, "%s", without_keyword(type->name));
	const struct type *known;

	if (!memo_get(&shop->named_types, (uintptr_t)code, name, &known))
		memo_put(&shop->pool, &shop->named_types, (uintptr_t)code, name, type);
}

const struct type_layout *layout_named(struct image *image, const char *name)
{
	struct pool *pool = &image->shop->pool;
	struct type_layout layout, *kept;
	member_list list = { 0 };
	const struct type *type;

	image_load(image);
	type = find_type(image, without_keyword(name));
	if (!type)
		return NULL;
	if (memo_get(&image->layouts, (uintptr_t)type, 0, &kept))
		return kept;
	add_members(pool, &list, type, "", 0, 0);
	layout =
		(struct type_layout){ type->name, type->size_bytes,
				      pool_copy(pool, list.items, list.count * sizeof(*list.items)),
				      list.count };
	vec_deinit(&list);
	kept = layout.members ? pool_copy(pool, &layout, sizeof(layout)) : NULL;
	memo_put(pool, &image->layouts, (uintptr_t)type, 0, kept);
	return kept;
}
