#include "datatypes/dwarf_index.h"

#include "base/bisect.h"
#include "datatypes/location.h"

#define MAX_DEPTH 64

struct scope {
	/* NULL outside all namespaces and classes. */
	const char *name;
	bool is_c, is_in_function;
	unsigned depth;
};

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *ret)
{
	Dwarf_Attribute found;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), ret);
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag;

	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *ret)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(die, attribute, &found), &number) != 0)
		return false;
	*ret = number;
	return true;
}

/* The units that dwz makes state no language. */
static bool die_is_in_c(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

static const char *qualified(struct pool *pool, const char *scope, const char *name)
{
	return scope && name ? pool_text(pool, "%s::%s", scope, name) : name;
}

/* Whether two entries of one name can be taken for one thing. */
static bool agree(enum name_space space, Dwarf_Die *a, Dwarf_Die *b)
{
	if (space == NAMES_OF_VARIABLES)
		return die_flag(a, DW_AT_external) && die_flag(b, DW_AT_external);
	return space == NAMES_OF_TYPEDEFS || dwarf_bytesize(a) == dwarf_bytesize(b);
}

static void add_name(struct dwarf_index *index, enum name_space space, const struct scope *scope,
		     Dwarf_Die *die)
{
	const char *name = qualified(index->pool, scope->name, dwarf_diename(die));
	uint64_t hash = hash_text(name);
	uint32_t at = map_get(&index->by_name, hash, space);

	if (!name)
		return;
	if (at != MAP_NONE) {
		struct named_die *known = &index->named.items[at];

		known->is_ambiguous = known->is_ambiguous || !agree(space, &known->die, die);
	} else if (pool_push(index->pool, &index->named, (struct named_die){ .die = *die })) {
		pool_check(index->pool,
			   map_put(&index->by_name, hash, space, (uint32_t)index->named.count - 1));
	}
}

/* The linker moves what it discards to address 0 or 1, or to the very top. */
static bool is_kept(uint64_t address)
{
	return address > 1 && address < UINT64_MAX - 1;
}

static void add_variable(struct dwarf_index *index, const struct scope *scope, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct location_reader reader = { .attribute = &attribute };
	struct dwarf_location at;

	if (!location_attribute(die, DW_AT_location, &attribute)) {
		if (!scope->is_in_function && !dwarf_hasattr(die, DW_AT_specification))
			add_name(index, NAMES_OF_VARIABLES, scope, die);
		return;
	}
	if (dwarf_getlocation(&attribute, &reader.ops, &reader.count) != 0)
		return;
	while (location_next(&reader, &at)) {
		variable_list *list =
			at.base == BASE_THREAD ? &index->thread_variables : &index->variables;

		if (!at.is_value && dwarf_diename(die) &&
		    (at.base == BASE_THREAD || (at.base == BASE_NONE && is_kept(at.offset))))
			pool_push(index->pool, list,
				  (struct indexed_variable){ at.offset, at.piece_offset_bytes,
							     at.piece_bytes, *die });
	}
}

static void add_function(struct dwarf_index *index, Dwarf_Die *die)
{
	struct indexed_function function = { .die = *die };
	Dwarf_Addr base;

	for (ptrdiff_t next = 0;
	     (next = dwarf_ranges(die, next, &base, &function.start, &function.end)) > 0;)
		if (function.start < function.end && is_kept(function.start))
			pool_push(index->pool, &index->functions, function);
}

/* Returns whether what is inside @die matters, and makes @scope the one for that. */
static bool add_entry(struct dwarf_index *index, struct scope *scope, Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_variable:
		add_variable(index, scope, die);
		return false;
	case DW_TAG_typedef:
		add_name(index, NAMES_OF_TYPEDEFS, scope, die);
		return false;
	case DW_TAG_subprogram:
		if (dwarf_hasattr(die, DW_AT_declaration))
			return false;
		add_function(index, die);
		scope->is_in_function = true;
		return true;
	case DW_TAG_lexical_block:
		return true;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		if (!dwarf_hasattr(die, DW_AT_declaration))
			add_name(index, NAMES_OF_STRUCTS, scope, die);
		/* fallthrough */
	case DW_TAG_namespace:
		if (!scope->is_c && dwarf_diename(die))
			scope->name = qualified(index->pool, scope->name, dwarf_diename(die));
		return !scope->is_c;
	default:
		return false;
	}
}

/* Returns where the last entry that it saw lies. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it.
static uintptr_t add_children(struct dwarf_index *index, const struct scope *scope,
			      Dwarf_Die *parent)
{
	uintptr_t last = (uintptr_t)parent->addr;
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		uintptr_t start = (uintptr_t)die.addr;
		struct scope inner = *scope;

		last = start;
		if (!add_entry(index, &inner, &die) || ++inner.depth == MAX_DEPTH)
			continue;
		last = add_children(index, &inner, &die);
		if (inner.name != scope->name)
			pool_check(index->pool, table_add(&index->scopes, start + 1, last - start,
							  inner.name, NAME_SIZED));
	}
	return last;
}

static void add_units(struct dwarf_index *index, const struct dwarf_file *file, Dwarf *dwarf)
{
	Dwarf_Die unit;
	Dwarf_CU *at = NULL;
	uint8_t kind;

	while (dwarf && dwarf_get_units(dwarf, at, &at, NULL, &kind, &unit, NULL) == 0) {
		if (kind == DW_UT_skeleton)
			dwarf_file_follow_split(file, &unit);
		if (unit.addr)
			add_children(index, &(struct scope){ .is_c = die_is_in_c(&unit) }, &unit);
	}
}

/* Of those that claim one address, the first was linked: it goes last, where a search ends. */
static int compare_functions(const void *left, const void *right)
{
	const struct indexed_function *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) :
				      COMPARE((uintptr_t)b->die.addr, (uintptr_t)a->die.addr);
}

static int compare_variables(const void *left, const void *right)
{
	const struct indexed_variable *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) :
				      COMPARE((uintptr_t)b->die.addr, (uintptr_t)a->die.addr);
}

void dwarf_index_load(struct dwarf_index *index, const struct dwarf_file *file)
{
	add_units(index, file, file->dwarf);
	add_units(index, file, file->shared_dwarf);
	vec_sort(&index->functions, compare_functions);
	vec_sort(&index->variables, compare_variables);
	vec_sort(&index->thread_variables, compare_variables);
	if (!pool_check(index->pool, table_finish(&index->scopes)))
		table_deinit(&index->scopes);
}

void dwarf_index_deinit(struct dwarf_index *index)
{
	vec_deinit(&index->functions);
	vec_deinit(&index->variables);
	vec_deinit(&index->thread_variables);
	vec_deinit(&index->named);
	map_deinit(&index->by_name);
	table_deinit(&index->scopes);
}

const struct indexed_function *dwarf_index_function(const struct dwarf_index *index,
						    uint64_t address)
{
	size_t after = vec_first_above(&index->functions, start, address);
	const struct indexed_function *function = after ? &index->functions.items[after - 1] : NULL;

	return function && address < function->end ? function : NULL;
}

const struct indexed_variable *dwarf_index_variable(const variable_list *variables,
						    uint64_t address)
{
	size_t after = vec_first_above(variables, start, address);

	return after ? &variables->items[after - 1] : NULL;
}

const struct named_die *dwarf_index_named(const struct dwarf_index *index, enum name_space space,
					  const char *name)
{
	uint32_t at = map_get(&index->by_name, hash_text(name), space);

	return at == MAP_NONE ? NULL : &index->named.items[at];
}

const char *dwarf_index_name_of(const struct dwarf_index *index, Dwarf_Die *die)
{
	Dwarf_Die declaration;

	if (!die_follow(die, DW_AT_specification, &declaration))
		declaration = *die;
	return qualified(index->pool, table_find(&index->scopes, (uintptr_t)declaration.addr).name,
			 dwarf_diename(die));
}
