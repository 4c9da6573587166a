#include "datatypes/locals.h"

#define MAX_SCOPE_DEPTH 128
/* A pointer that is further from a register is the sum of an index and an address. */
#define MAX_DISTANCE_BYTES (1 << 20)
/* Only what is larger is passed as a pointer to a copy. */
#define IN_REGISTERS_BYTES 16

struct reader_of_locals {
	struct locals *locals;
	struct image *image;
	/* Its base is BASE_NONE if the function has no such frame base. */
	struct dwarf_location frame_base;
};

static void add_fact(struct reader_of_locals *reader, struct local_fact fact)
{
	struct types *types = &reader->image->types;
	struct type_path path;

	if (fact.at.base == BASE_FRAME) {
		fact.at.base = reader->frame_base.base;
		fact.at.offset += reader->frame_base.offset;
	}
	if (fact.at.base >= REGISTER_LOADED && (fact.at.base != BASE_CFA || fact.at.is_value))
		return;
	if (fact.at.is_value) {
		if (fact.at.offset + MAX_DISTANCE_BYTES > 2ULL * MAX_DISTANCE_BYTES ||
		    fact.at.piece_offset_bytes >= fact.type->size_bytes ||
		    (reader->image->is_x86 && fact.at.base > 15))
			return;
		/* An iterator or a smart pointer is a struct around a pointer. */
		type_path_find(fact.type, fact.at.piece_offset_bytes, 8, &path);
		fact.name = path.step_count ? NULL : fact.name;
		fact.type = type_path_pointee(types, &path);
	}
	if (fact.type)
		pool_push(&reader->image->shop->pool, &reader->locals->facts, fact);
}

static void add_pieces(struct reader_of_locals *reader, struct location_reader pieces,
		       struct local_fact fact)
{
	while (location_next(&pieces, &fact.at)) {
		add_fact(reader, fact);
		if (!fact.at.is_value && !fact.at.offset && !fact.at.piece_bytes &&
		    fact.at.base < REGISTER_LOADED && fact.type->size_bytes > IN_REGISTERS_BYTES) {
			struct local_fact pointer = fact;

			pointer.at.is_value = true;
			pool_push(&reader->image->shop->pool, &reader->locals->facts, pointer);
		}
	}
}

static void add_variable(struct reader_of_locals *reader, Dwarf_Die *variable, Dwarf_Die *scope)
{
	Dwarf_Attribute attribute;
	struct location_reader pieces = { .attribute = &attribute };
	struct local_fact fact = { .name = dwarf_diename(variable) };
	Dwarf_Addr base;
	ptrdiff_t next = 0;

	if (!location_attribute(variable, DW_AT_location, &attribute))
		return;
	fact.type = type_of(&reader->image->types, variable);
	if (!fact.type)
		return;
	if (fact.name)
		fact.name = pool_text(&reader->image->shop->pool, "%s", fact.name);
	fact.is_home = dwarf_getlocation(&attribute, &pieces.ops, &pieces.count) == 0;
	while ((next = fact.is_home ?
			       dwarf_ranges(scope, next, &base, &fact.start, &fact.end) :
			       dwarf_getlocations(&attribute, next, &base, &fact.start, &fact.end,
						  &pieces.ops, &pieces.count)) > 0)
		if (fact.start < fact.end)
			add_pieces(reader, pieces, fact);
}

static void add_call(struct reader_of_locals *reader, Dwarf_Die *call, unsigned address_attribute,
		     unsigned origin_attribute)
{
	struct pool *pool = &reader->image->shop->pool;
	struct locals *locals = reader->locals;
	Dwarf_Attribute attribute;
	Dwarf_Addr address;
	Dwarf_Die called;

	if (dwarf_formaddr(dwarf_attr(call, address_attribute, &attribute), &address) == 0 &&
	    die_follow(call, origin_attribute, &called) && pool_push(pool, &locals->called, called))
		pool_check(pool, map_put(&locals->call_at, address, 0,
					 (uint32_t)locals->called.count - 1));
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_SCOPE_DEPTH bounds it.
static void add_scope(struct reader_of_locals *reader, Dwarf_Die *parent, Dwarf_Die *scope,
		      unsigned depth)
{
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_variable(reader, &die, scope);
		else if (tag == DW_TAG_call_site)
			add_call(reader, &die, DW_AT_call_return_pc, DW_AT_call_origin);
		else if (tag == DW_TAG_GNU_call_site)
			add_call(reader, &die, DW_AT_low_pc, DW_AT_abstract_origin);
		else if (depth < MAX_SCOPE_DEPTH && tag == DW_TAG_GNU_formal_parameter_pack)
			add_scope(reader, &die, scope, depth + 1);
		else if (depth < MAX_SCOPE_DEPTH &&
			 (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
			add_scope(reader, &die, &die, depth + 1);
	}
}

void locals_load(struct locals *locals, struct image *image, Dwarf_Die *function)
{
	struct reader_of_locals reader = { .locals = locals, .image = image };
	Dwarf_Attribute attribute;
	struct location_reader base = { .attribute = &attribute };

	if (!location_attribute(function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation(&attribute, &base.ops, &base.count) != 0 ||
	    !location_next(&base, &reader.frame_base))
		reader.frame_base.base = BASE_NONE;
	add_scope(&reader, function, function, 0);
}

void locals_deinit(struct locals *locals)
{
	vec_deinit(&locals->facts);
	vec_deinit(&locals->called);
	map_deinit(&locals->call_at);
}

/* A variable that is a copy of part of another is often said to lie inside it. */
void local_search_try(struct local_search *search, const struct local_fact *fact,
		      uint64_t distance_bytes)
{
	uint64_t offset_bytes = fact->at.piece_offset_bytes + distance_bytes;
	const struct local_fact *found = search->found;

	if (!fact->name || offset_bytes >= fact->type->size_bytes ||
	    distance_bytes >= (fact->at.piece_bytes ? fact->at.piece_bytes : UINT64_MAX))
		return;
	if (!found || (fact->is_home && !found->is_home))
		*search = (struct local_search){ fact, offset_bytes, false };
	else if (fact->is_home && found->is_home &&
		 !type_contains(found->type, search->offset_bytes - offset_bytes, fact->type))
		search->is_ambiguous = true;
}

bool local_search_result(const struct local_search *search, struct value *ret)
{
	if (!search->found)
		return false;
	if (search->is_ambiguous) {
		*ret = value_unknown(ret->id);
		ret->is_ambiguous = true;
		return true;
	}
	ret->kind = VALUE_LOCAL;
	ret->type = search->found->type;
	ret->name = search->found->name;
	ret->offset = search->offset_bytes;
	return true;
}

struct type *result_pointee(struct image *image, struct type *returned)
{
	return returned && returned->kind == TYPE_POINTER ? type_target(&image->types, returned) :
							    NULL;
}

/* DWARF describes no call that the compiler itself adds, and few into other files. */
static struct callee callee_named(const char *name)
{
	static const char *const final[] = {
		"__assert_fail",  "__cxa_rethrow",  "__cxa_throw", "__stack_chk_fail",
		"__longjmp_chk",  "_Unwind_Resume", "_exit",	   "_longjmp",
		"abort",	  "exit",	    "longjmp",	   "siglongjmp",
		"std::terminate",
	};
	struct callee callee = { .allocates = strstr(name, "alloc") || strstr(name, "operator new"),
				 .never_returns = strncmp(name, "std::__throw_", 13) == 0 };
	size_t length = strcspn(name, "@(");

	for (size_t i = 0; i < ARRAY_SIZE(final); i++)
		callee.never_returns |= strncmp(name, final[i], length) == 0 && !final[i][length];
	return callee;
}

static void describe_callee(struct image *image, Dwarf_Die die, struct callee *callee)
{
	callee->result = result_pointee(image, type_of(&image->types, &die));
	callee->never_returns |= die_flag(&die, DW_AT_noreturn);
}

static struct callee callee_at(struct image *image, uint64_t address)
{
	const struct indexed_function *function = dwarf_index_function(&image->index, address);
	struct callee callee = { 0 }, *known;
	const char *name;

	if (memo_get(&image->callees, address, 0, &known) && known)
		return *known;
	name = image_function_symbol(image, address).name;
	if (name)
		callee = callee_named(name);
	if (function && function->start == address)
		describe_callee(image, function->die, &callee);
	memo_put(&image->shop->pool, &image->callees, address, 0,
		 pool_copy(&image->shop->pool, &callee, sizeof(callee)));
	return callee;
}

/* Functions with equal code may have been folded into one, so the call's own word comes last. */
struct callee callee_of(struct image *image, const struct locals *locals,
			const struct operation *call, uint64_t address)
{
	uint32_t called = map_get(&locals->call_at, address + call->size_bytes, 0);
	struct callee callee = { 0 };

	if (call->target_register == NO_REGISTER)
		callee = callee_at(image, call->target);
	if (called != MAP_NONE)
		describe_callee(image, locals->called.items[called], &callee);
	return callee;
}
