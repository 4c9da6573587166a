#include "symbols/table.h"

#include "base/bisect.h"

#define NO_ENTRY UINT32_MAX
#define DIGIT_BITS 11
#define DIGIT_VALUES (1U << DIGIT_BITS)

bool table_add(struct name_table *table, uint64_t start, uint64_t size_bytes, const char *name,
	       unsigned flags)
{
	struct table_entry entry = { .start = start, .name = name, .flags = flags };

	size_bytes = MIN(size_bytes, ~start);
	entry.size_bytes = (uint32_t)MIN(size_bytes, UINT32_MAX);
	return !size_bytes || vec_push(&table->entries, entry);
}

static void sort_by_digit(const struct table_entry *from, struct table_entry *to, size_t count,
			  unsigned shift)
{
	uint32_t next[DIGIT_VALUES] = { 0 }, total = 0;

	for (size_t i = 0; i < count; i++)
		next[(from[i].start >> shift) % DIGIT_VALUES]++;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		total += next[digit];
		next[digit] = total - next[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

/* A stable radix sort: qsort() would be most of the time that a large table takes to load. */
static bool sort(struct name_table *table)
{
	struct table_entry *from = table->entries.items, *to;
	size_t count = table->entries.count;
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++)
		varying |= from[i].start ^ from[0].start;
	if (!varying)
		return true;
	to = calloc(count, sizeof(*to));
	if (!to)
		return false;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		struct table_entry *sorted = to;

		sort_by_digit(from, to, count, shift);
		varying &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
		to = from;
		from = sorted;
	}
	free(to);
	table->entries.items = from;
	table->entries.capacity = count;
	return true;
}

/* The kernel's linker script puts these at the first function of each kind of text. */
static bool marks_section(const char *name)
{
	static const char *const endings[] = { "text_start", "text_begin", "text_end",
					       "inittext",   "_stext",	   "__init_begin" };
	size_t length = strlen(name);

	for (size_t i = 0; name[0] == '_' && i < ARRAY_SIZE(endings); i++)
		if (length >= strlen(endings[i]) &&
		    strcmp(name + length - strlen(endings[i]), endings[i]) == 0)
			return true;
	return false;
}

/*
 * A mark loses. Then perf's order: flags, then fewer leading underscores, then the longer name,
 * then the first.
 */
static bool is_better(const struct table_entry *a, const struct table_entry *b)
{
	if (!a->name || !b->name)
		return !b->name;
	if (marks_section(a->name) != marks_section(b->name))
		return marks_section(b->name);
	if (a->flags != b->flags)
		return a->flags > b->flags;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return strspn(a->name, "_") < strspn(b->name, "_");
	return strlen(a->name) > strlen(b->name);
}

static uint64_t end_of(const struct table_entry *entry)
{
	return entry->start + entry->size_bytes;
}

/* The innermost entry that reaches beyond @address, among @at and those around it. */
static uint32_t reaching(const struct table_entry *entries, uint32_t at, uint64_t address)
{
	while (at != NO_ENTRY && end_of(&entries[at]) <= address)
		at = entries[at].outer;
	return at;
}

bool table_finish(struct name_table *table)
{
	struct table_entry *entries;
	uint32_t last = NO_ENTRY, kept = 0;
	size_t count = table->entries.count;

	if (count >= NO_ENTRY || !sort(table))
		return false;
	entries = table->entries.items;
	for (size_t next = 0; next < count;) {
		struct table_entry best = entries[next];

		for (next++; next < count && entries[next].start == best.start; next++) {
			struct table_entry loser = entries[next];

			if (is_better(&loser, &best)) {
				loser = best;
				best = entries[next];
			}
			if (loser.name && !marks_section(loser.name) &&
			    !vec_push(&table->aliases, loser))
				return false;
		}
		last = reaching(entries, last, best.start);
		/* A label inside a function does not end the function. */
		if (!best.name || (!(best.flags & NAME_SIZED) && last != NO_ENTRY))
			continue;
		if (!(best.flags & NAME_SIZED) && next < count)
			best.size_bytes =
				(uint32_t)MIN(best.size_bytes, entries[next].start - best.start);
		best.outer = reaching(entries, last, end_of(&best));
		last = kept++;
		entries[last] = best;
	}
	table->entries.count = kept;
	return true;
}

struct table_answer table_find(const struct name_table *table, uint64_t address)
{
	const struct table_entry *entries = table->entries.items;
	size_t next = vec_first_above(&table->entries, start, address);
	uint64_t next_start = next < table->entries.count ? entries[next].start : UINT64_MAX;
	uint32_t at = reaching(entries, next ? (uint32_t)next - 1 : NO_ENTRY, address);

	if (at == NO_ENTRY)
		return (struct table_answer){ NULL, address, next_start };
	return (struct table_answer){ entries[at].name, entries[at].start,
				      MIN(end_of(&entries[at]), next_start) };
}

void table_deinit(struct name_table *table)
{
	vec_deinit(&table->entries);
	vec_deinit(&table->aliases);
}
