#include "datatypes/spelling.h"

#include <inttypes.h>

/* Damaged DWARF can make a type part of itself. */
#define MAX_ENTRIES 100

struct speller {
	const struct dwarf_index *index;
	struct pool *pool;
	int entries_left;
};

uint64_t subrange_count(Dwarf_Die *subrange)
{
	uint64_t count = 0;

	if (die_number(subrange, DW_AT_upper_bound, &count))
		count++;
	else
		die_number(subrange, DW_AT_count, &count);
	return count >> 48 ? 0 : count;
}

static const char *keyword_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_class_type:
		return "class ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	default:
		return "";
	}
}

static const char *with_dimensions(struct speller *speller, Dwarf_Die *array, const char *text)
{
	Dwarf_Die range;

	die_for_each_child(&range, array)
		if (dwarf_tag(&range) == DW_TAG_subrange_type && speller->entries_left-- > 0)
			text = pool_text(speller->pool, "%s[%.0" PRIu64 "]", text,
					 subrange_count(&range));
	return text;
}

static const char *spell(struct speller *speller, Dwarf_Die *type);

// NOLINTNEXTLINE(misc-no-recursion): MAX_ENTRIES bounds it.
static const char *with_parameters(struct speller *speller, Dwarf_Die *function, const char *text)
{
	const char *list = NULL;
	Dwarf_Die parameter, type;

	die_for_each_child(&parameter, function) {
		const char *one = "...";

		if (speller->entries_left-- <= 0)
			break;
		if (die_follow(&parameter, DW_AT_type, &type))
			one = spell(speller, &type);
		list = list ? pool_text(speller->pool, "%s, %s", list, one) : one;
	}
	return pool_text(speller->pool, "%s(%s)", text, list ? list : "void");
}

static const char *bracketed(struct speller *speller, const char *text)
{
	return text[0] == '*' || text[0] == '&' ? pool_text(speller->pool, "(%s)", text) : text;
}

/* Qualifiers are left out: they make no difference to where data lies. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_ENTRIES bounds it.
static const char *spell(struct speller *speller, Dwarf_Die *type)
{
	const char *declarator = "", *keyword = "", *name = "void";
	Dwarf_Die die = *type;

	do {
		int tag;

		die_follow(&die, DW_AT_signature, &die);
		tag = dwarf_tag(&die);
		if (tag == DW_TAG_pointer_type || tag == DW_TAG_ptr_to_member_type) {
			declarator = pool_text(speller->pool, "*%s", declarator);
		} else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
			declarator = pool_text(speller->pool, "&%s", declarator);
		} else if (tag == DW_TAG_array_type) {
			declarator = with_dimensions(speller, &die, bracketed(speller, declarator));
		} else if (tag == DW_TAG_subroutine_type) {
			declarator = with_parameters(speller, &die, bracketed(speller, declarator));
		} else if (dwarf_diename(&die) || keyword_of(&die)[0]) {
			keyword = keyword_of(&die);
			name = dwarf_index_name_of(speller->index, &die);
			break;
		}
	} while (speller->entries_left-- > 0 && die_follow(&die, DW_AT_type, &die));
	return pool_text(speller->pool, "%s%s%s%s", keyword, name ? name : "{...}",
			 declarator[0] && declarator[0] != '[' ? " " : "", declarator);
}

const char *spell_type(const struct dwarf_index *index, Dwarf_Die *type)
{
	return spell(&(struct speller){ index, index->pool, MAX_ENTRIES }, type);
}
