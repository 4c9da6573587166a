#include "symbols/dwarf_lines.h"

#include <limits.h>
#include <stdio.h>

#include "base/bisect.h"
#include "symbols/dwarf_inlines.h"

struct unit {
	Dwarf_Die die;
	bool loaded;
	Dwarf_Lines *rows;
	size_t row_count;
	/* Below this address, rows of code that the linker discarded are mixed with the real ones.
	 */
	uint64_t trusted_from;
	struct dwarf_inlines inlines;
};

struct unit_range {
	uint64_t start, end;
	size_t unit;
};

struct dwarf_lines {
	struct dwarf_file file;
	const extent_list *text;
	VEC(struct unit) units;
	bool is_split;
	/* From the units themselves: clang writes no .debug_aranges. */
	VEC(struct unit_range) ranges;
};

/* The linker moves what it discards to address 0 or 1, or to the very top. */
static bool is_discarded(const struct dwarf_lines *lines, uint64_t address)
{
	if (address > 1)
		return address >= UINT64_MAX - 1;
	vec_for_each(extent, lines->text)
		if (extent->address == address)
			return false;
	return true;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	/* Of the units that claim one inline function, the first is the one that was linked. */
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->unit, b->unit);
}

static void drop_overlaps(struct dwarf_lines *lines)
{
	uint64_t end = 0;
	size_t kept = 0;

	vec_sort(&lines->ranges, compare_ranges);
	vec_for_each(range, &lines->ranges) {
		if (range->end <= end)
			continue;
		range->start = MAX(range->start, end);
		end = range->end;
		lines->ranges.items[kept++] = *range;
	}
	lines->ranges.count = kept;
}

static bool index_units(struct dwarf_lines *lines)
{
	struct unit unit = { 0 };
	Dwarf_CU *at = NULL;

	while (dwarf_get_units(lines->file.dwarf, at, &at, NULL, NULL, &unit.die, NULL) == 0) {
		struct unit_range range = { .unit = lines->units.count };
		Dwarf_Addr base;

		lines->is_split = lines->is_split || dwarf_split_name(&unit.die);
		for (ptrdiff_t next = 0;
		     (next = dwarf_ranges(&unit.die, next, &base, &range.start, &range.end)) > 0;)
			if (range.start < range.end && !is_discarded(lines, range.start) &&
			    !vec_push(&lines->ranges, range))
				return false;
		if (!vec_push(&lines->units, unit))
			return false;
	}
	drop_overlaps(lines);
	return true;
}

struct dwarf_lines *dwarf_lines_create(struct code_store *store, const struct elf_file *file,
				       const extent_list *text)
{
	struct dwarf_lines *lines = calloc(1, sizeof(*lines));

	if (!lines)
		return NULL;
	lines->text = text;
	dwarf_file_open(store, file, &lines->file);
	if (!lines->file.dwarf || index_units(lines))
		return lines;
	dwarf_lines_destroy(lines);
	return NULL;
}

void dwarf_lines_destroy(struct dwarf_lines *lines)
{
	if (!lines)
		return;
	vec_for_each(unit, &lines->units)
		dwarf_inlines_deinit(&unit->inlines);
	dwarf_file_deinit(&lines->file);
	vec_deinit(&lines->units);
	vec_deinit(&lines->ranges);
	free(lines);
}

const struct dwarf_file *dwarf_lines_file(const struct dwarf_lines *lines)
{
	return &lines->file;
}

bool dwarf_lines_are_split(const struct dwarf_lines *lines)
{
	return lines->is_split;
}

/* The first range that ends after @address, or NULL. */
static const struct unit_range *range_after(const struct dwarf_lines *lines, uint64_t address)
{
	size_t at = vec_first_above(&lines->ranges, end, address);

	return at < lines->ranges.count ? &lines->ranges.items[at] : NULL;
}

static uint64_t row_address(const struct unit *unit, size_t row)
{
	Dwarf_Addr address = UINT64_MAX;

	if (row < unit->row_count)
		dwarf_lineaddr(dwarf_onesrcline(unit->rows, row), &address);
	return address;
}

static bool ends_sequence(const struct unit *unit, size_t row)
{
	bool ends = true;

	dwarf_lineendsequence(dwarf_onesrcline(unit->rows, row), &ends);
	return ends;
}

/*
 * libdw sorts the rows of all sequences together, so those of a discarded function,
 * which start at 0, can land among real ones. Its sequence ends where no range does.
 */
static void load_unit(const struct dwarf_lines *lines, struct unit *unit)
{
	unit->loaded = true;
	if (dwarf_getsrclines(&unit->die, &unit->rows, &unit->row_count) != 0)
		unit->row_count = 0;
	if (!is_discarded(lines, row_address(unit, 0)))
		return;
	for (size_t row = 0; row < unit->row_count; row++) {
		uint64_t address = row_address(unit, row);
		const struct unit_range *range;

		if (!ends_sequence(unit, row))
			continue;
		range = range_after(lines, address - 1);
		if (!range || range->end != address)
			unit->trusted_from = address;
	}
}

static const char *folder_of(struct unit *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
}

static const char *full_path(struct unit *unit, const char *path, struct names *names)
{
	const char *folder = folder_of(unit);
	char joined[PATH_MAX];

	if (path[0] != '/' && folder && folder[0] == '/' &&
	    snprintf(joined, sizeof(joined), "%s/%s", folder, path) < PATH_MAX)
		path = joined;
	return names_intern(names, path, SIZE_MAX);
}

static bool find_in_unit(struct unit *unit, uint64_t address, struct names *names,
			 struct source_line *ret)
{
	size_t after = 0;
	const char *path;
	Dwarf_Line *row;
	int number = 0;

	for (size_t count = unit->row_count; count;) {
		size_t half = count / 2;
		bool is_before = row_address(unit, after + half) <= address;

		after += is_before ? half + 1 : 0;
		count = is_before ? count - half - 1 : half;
	}
	ret->end = MIN(ret->end, row_address(unit, after));
	if (!after || ends_sequence(unit, after - 1) || address < unit->trusted_from)
		return true;
	row = dwarf_onesrcline(unit->rows, after - 1);
	path = dwarf_linesrc(row, NULL, NULL);
	/* Line 0 is code that the compiler made up. */
	if (!path || dwarf_lineno(row, &number) != 0 || number <= 0)
		return true;
	ret->start = row_address(unit, after - 1);
	ret->line = (uint32_t)number;
	dwarf_linediscriminator(row, &ret->discriminator);
	ret->file = full_path(unit, path, names);
	return ret->file != NULL;
}

bool dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, struct names *names,
		      struct source_line *ret)
{
	const struct unit_range *range = range_after(lines, address);
	struct unit *unit;

	*ret = (struct source_line){ .start = address, .end = range ? range->start : UINT64_MAX };
	if (!range || address < range->start)
		return true;
	ret->end = range->end;
	unit = &lines->units.items[range->unit];
	if (!unit->loaded)
		load_unit(lines, unit);
	return find_in_unit(unit, address, names, ret);
}

bool dwarf_lines_find_inlines(struct dwarf_lines *lines, uint64_t address, struct inline_chain *ret)
{
	const struct unit_range *range = range_after(lines, address);
	struct unit *unit;

	ret->end = range ? range->start : UINT64_MAX;
	if (!range || address < range->start)
		return true;
	ret->end = range->end;
	unit = &lines->units.items[range->unit];
	if (!unit->loaded)
		load_unit(lines, unit);
	if (!unit->inlines.loaded) {
		Dwarf_Die whole = unit->die;

		dwarf_file_follow_split(&lines->file, &whole);
		if (!dwarf_inlines_load(&unit->inlines, &whole, unit->trusted_from))
			return false;
	}
	dwarf_inlines_find(&unit->inlines, address, ret);
	ret->folder = ret->count ? folder_of(unit) : NULL;
	return true;
}
