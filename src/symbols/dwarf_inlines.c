#include "symbols/dwarf_inlines.h"

#include <dwarf.h>

#include "base/bisect.h"

/* Of any kind of entry: namespaces, functions, blocks and inlined calls. */
#define MAX_NESTING 256

/* An attribute that elfutils has no name for. */
#define GNU_DISCRIMINATOR 0x2136

struct range {
	uint64_t start, end;
	uint32_t scope;
};

struct loader {
	struct dwarf_inlines *inlines;
	uint64_t lowest;
	VEC(struct range) ranges;
};

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	return name ? name : dwarf_diename(die);
}

static uint32_t number_of(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;

	return dwarf_formudata(attribute, &value) == 0 ? (uint32_t)value : 0;
}

static const char *call_file_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (!dwarf_attr(die, DW_AT_call_file, &attribute) || !dwarf_diecu(die, &unit, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, number_of(&attribute), NULL, NULL);
}

static struct inlined_call describe_call(Dwarf_Die *die, uint32_t instance)
{
	struct inlined_call call = { .name = name_of(die), .instance = instance };
	Dwarf_Attribute attribute;

	call.linkage_name = call.name;
	call.first_line = number_of(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
	call.call_line = number_of(dwarf_attr(die, DW_AT_call_line, &attribute));
	call.call_file = call_file_of(die);
	call.call_discriminator = number_of(dwarf_attr(die, GNU_DISCRIMINATOR, &attribute));
	return call;
}

static bool is_scope(Dwarf_Die *die, int tag)
{
	return tag == DW_TAG_inlined_subroutine ||
	       (tag == DW_TAG_subprogram &&
		(dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)));
}

/* Changes @scope from the one outside @die to its own. */
static bool add_scope(struct loader *loader, Dwarf_Die *die, uint32_t *scope)
{
	struct dwarf_inlines *inlines = loader->inlines;
	uint32_t depth = (*scope ? inlines->scopes.items[*scope - 1].depth : 0) +
			 (dwarf_tag(die) == DW_TAG_inlined_subroutine);
	struct range range = { .scope = (uint32_t)inlines->scopes.count + 1 };
	Dwarf_Addr base;

	if (depth > INLINE_MAX_DEPTH)
		return true;
	if (!vec_push(&inlines->scopes,
		      (struct inlined_scope){ describe_call(die, range.scope), *scope, depth }))
		return false;
	*scope = range.scope;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		if (range.start >= loader->lowest && range.start < range.end &&
		    !vec_push(&loader->ranges, range))
			return false;
	return true;
}

static bool collect(struct loader *loader, Dwarf_Die *unit)
{
	struct level {
		Dwarf_Die die;
		uint32_t outer;
	} levels[MAX_NESTING] = { 0 }, *level = levels;
	bool more = dwarf_child(unit, &level->die) == 0;

	while (more) {
		int tag = dwarf_tag(&level->die);
		uint32_t scope = tag == DW_TAG_subprogram ? 0 : level->outer;

		if (is_scope(&level->die, tag) && !add_scope(loader, &level->die, &scope))
			return false;
		if (level + 1 < levels + MAX_NESTING &&
		    dwarf_child(&level->die, &level[1].die) == 0) {
			(++level)->outer = scope;
			continue;
		}
		while (!(more = dwarf_siblingof(&level->die, &level->die) == 0) && level > levels)
			level--;
	}
	return true;
}

/* A scope is numbered after those that it is in. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->scope, b->scope);
}

static bool add_piece(struct dwarf_inlines *inlines, uint64_t end, uint32_t scope)
{
	return (inlines->pieces.count && vec_last(&inlines->pieces)->end >= end) ||
	       vec_push(&inlines->pieces, (struct inlined_piece){ end, scope });
}

/* The ranges that have been passed make room for those that are still open. */
static bool flatten(struct loader *loader)
{
	struct range *ranges = loader->ranges.items;
	size_t open = 0;
	bool ok = true;

	vec_sort(&loader->ranges, compare_ranges);
	for (size_t i = 0; i <= loader->ranges.count; i++) {
		uint64_t start = i < loader->ranges.count ? ranges[i].start : UINT64_MAX;

		for (; open && ranges[open - 1].end <= start; open--)
			ok &= add_piece(loader->inlines, ranges[open - 1].end,
					ranges[open - 1].scope);
		ok &= add_piece(loader->inlines, start, open ? ranges[open - 1].scope : 0);
		if (i < loader->ranges.count)
			ranges[open++] = ranges[i];
	}
	return ok;
}

bool dwarf_inlines_load(struct dwarf_inlines *inlines, Dwarf_Die *unit, uint64_t lowest)
{
	struct loader loader = { .inlines = inlines, .lowest = lowest };

	inlines->loaded = collect(&loader, unit) && flatten(&loader);
	vec_deinit(&loader.ranges);
	if (!inlines->loaded)
		dwarf_inlines_deinit(inlines);
	return inlines->loaded;
}

void dwarf_inlines_find(const struct dwarf_inlines *inlines, uint64_t address,
			struct inline_chain *ret)
{
	size_t at = vec_first_above(&inlines->pieces, end, address);
	uint32_t scope;

	if (at == inlines->pieces.count)
		return;
	ret->end = MIN(ret->end, inlines->pieces.items[at].end);
	scope = inlines->pieces.items[at].scope;
	ret->count = scope ? inlines->scopes.items[scope - 1].depth : 0;
	for (size_t i = ret->count; i--; scope = inlines->scopes.items[scope - 1].outer)
		ret->calls[i] = inlines->scopes.items[scope - 1].call;
	if (scope)
		ret->function = inlines->scopes.items[scope - 1].call;
}

void dwarf_inlines_deinit(struct dwarf_inlines *inlines)
{
	vec_deinit(&inlines->scopes);
	vec_deinit(&inlines->pieces);
}
