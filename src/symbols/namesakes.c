/*
 * Demangling a whole symbol table is slow. So functions are grouped by how their names begin, which
 * namesakes share, and a group is worked out when one of it is first asked for.
 */
#include "symbols/namesakes.h"

#include <ctype.h>

#include "base/bisect.h"

struct namesake {
	const char *name;
	uint64_t address;
	/* Of a static function: its source file, and which of the table's files that is, from 1. */
	const char *file;
	uint32_t unit;
	/* The one before it in its group, or MAP_NONE. */
	uint32_t previous;
	/* NULL unless it has been renamed. */
	const char *shown;
	/* Of the last of a group. */
	bool is_worked_out;
};

/* A function of the group in hand. The names leave out a compiler's suffix. */
struct member {
	struct namesake *function;
	const char *plain, *signature, *suffix;
};

static bool is_mangled(const char *name)
{
	return name[0] == '_' && name[1] == 'Z';
}

/* Of a mangled name: its identifiers, up to the first thing that is none. */
static uint64_t hash_beginning(const char *name)
{
	const char *start, *at;

	if (!is_mangled(name))
		return hash_bytes(name, symbol_stem_length(name));
	/* These say that it is nested or static, and how a method qualifies its object. */
	at = start = name + 2 + strspn(name + 2, "NLKVRO");
	if (at[0] == 'S' && at[1])
		at += 2;
	while (isdigit((unsigned char)*at)) {
		char *end;
		size_t length = strtoul(at, &end, 10);

		at = end + strnlen(end, length);
	}
	return hash_bytes(start, (size_t)(at - start));
}

bool namesakes_add(struct namesakes *namesakes, const struct elf_file *file, uint32_t type)
{
	struct namesake function = { 0 };
	struct symtab symtab;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!symtab_init(&symtab, file, elf_file_section_of_type(file, type, &header)))
		return true;
	for (int i = 0; gelf_getsym(symtab.symbols, i, &symbol); i++) {
		function.name = symtab_name(&symtab, &symbol);
		/* GNU ld puts hidden functions, which are not static, after a file with no name. */
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
			function.file = function.name;
			function.unit = (uint32_t)i + 1;
		}
		if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL || !function.file) {
			function.file = NULL;
			function.unit = 0;
		}
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_shndx ||
		    !function.name || (type == SHT_DYNSYM && !is_mangled(function.name)))
			continue;
		uint64_t hash = hash_beginning(function.name);

		function.address =
			symbol.st_value & (file->header.e_machine == EM_ARM ? ~1ULL : ~0ULL);
		function.previous = map_get(&namesakes->by_beginning, hash, 0);
		if (!vec_push(&namesakes->functions, function) ||
		    !map_put(&namesakes->by_beginning, hash, 0,
			     (uint32_t)namesakes->functions.count - 1))
			return false;
	}
	return true;
}

static bool describe(struct arena *scratch, struct namesake *function, struct member *ret)
{
	const char *name = function->name;
	size_t length = MIN(symbol_stem_length(name), strcspn(name, "@"));
	const char *stem = arena_copy(scratch, name, length);

	if (!stem)
		return false;
	*ret = (struct member){ function, demangle_once(scratch, stem, false),
				demangle_once(scratch, stem, true), name + length };
	/* As in demangle(), which keeps only a version. */
	if (ret->plain != stem)
		ret->suffix = strchrnul(name, '@');
	return ret->plain && ret->signature;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = strcmp(a->plain, b->plain);

	order = order ? order : strcmp(a->signature, b->signature);
	if (!order && a->function->file && b->function->file)
		order = strcmp(a->function->file, b->function->file);
	return order ? order : COMPARE(a->function->unit, b->function->unit);
}

static const struct member *end_of_unit(const struct member *first, const struct member *end)
{
	const struct member *at = first;

	while (at < end && at->function->unit == first->function->unit)
		at++;
	return at;
}

/* A global function's parts and copies, such as f.cold, are static, and still that function. */
static bool has_whole(const struct member *first, const struct member *end)
{
	for (; first < end; first++)
		if (!first->function->name[symbol_stem_length(first->function->name)])
			return true;
	return false;
}

static bool rename_all(struct namesakes *namesakes, const struct member *first,
		       const struct member *end, const char *name)
{
	for (; name && first < end; first++) {
		struct namesake *function = first->function;

		function->shown = arena_format(&namesakes->arena, "%s%s", name, first->suffix);
		if (!function->shown ||
		    !map_put(&namesakes->renamed, (uintptr_t)function->name, function->address,
			     (uint32_t)(function - namesakes->functions.items)))
			return false;
	}
	return name;
}

/* They have one signature, and are to be called @name. Global ones come first. */
static bool tell_files_apart(struct namesakes *namesakes, struct arena *scratch,
			     const struct member *first, const struct member *end, const char *name)
{
	bool has_global = !first->function->file, has_rivals = end_of_unit(first, end) < end;
	const char *last_file = "";
	unsigned repeats = 0;

	for (const struct member *next; first < end; first = next) {
		const char *file = first->function->file, *own = name;

		next = end_of_unit(first, end);
		if (file && has_rivals && (!has_global || has_whole(first, next))) {
			repeats = strcmp(file, last_file) ? 1 : repeats + 1;
			last_file = file;
			own = repeats > 1 ? arena_format(scratch, "%s (%s, %u)", name,
							 basename(file), repeats) :
					    arena_format(scratch, "%s (%s)", name, basename(file));
		}
		if ((!own || strcmp(own, first->plain) != 0) &&
		    !rename_all(namesakes, first, next, own))
			return false;
	}
	return true;
}

static bool tell_apart(struct namesakes *namesakes, struct arena *scratch,
		       const struct member *members, size_t count)
{
	for (size_t first = 0, end; first < count; first = end) {
		const struct member *member = &members[first];

		for (end = first; end < count && !strcmp(members[end].plain, member->plain) &&
				  !strcmp(members[end].signature, member->signature);)
			end++;
		bool is_overloaded = (first && !strcmp(member[-1].plain, member->plain)) ||
				     (end < count && !strcmp(members[end].plain, member->plain));

		if (!tell_files_apart(namesakes, scratch, member, members + end,
				      is_overloaded ? member->signature : member->plain))
			return false;
	}
	return true;
}

static bool work_out_group(struct namesakes *namesakes, uint32_t last)
{
	VEC(struct member) members = { 0 };
	struct arena scratch = { 0 };
	bool ok = true;

	for (uint32_t at = last; ok && at != MAP_NONE;
	     at = namesakes->functions.items[at].previous) {
		struct member member;

		ok = describe(&scratch, &namesakes->functions.items[at], &member) &&
		     vec_push(&members, member);
	}
	if (ok)
		vec_sort(&members, compare_members);
	ok = ok && tell_apart(namesakes, &scratch, members.items, members.count);
	vec_deinit(&members);
	arena_deinit(&scratch);
	return ok;
}

bool namesakes_give(struct namesakes *namesakes, struct table_answer function, const char *distinct)
{
	return vec_push(&namesakes->functions,
			(struct namesake){ function.name, function.start, .shown = distinct }) &&
	       map_put(&namesakes->renamed, (uintptr_t)function.name, function.start,
		       (uint32_t)namesakes->functions.count - 1);
}

static bool give_number(struct namesakes *namesakes, struct demangler *demangler,
			const struct table_entry *entry, uint32_t number)
{
	const char *plain = demangle(demangler, entry->name);
	int length = plain ? (int)symbol_stem_length(plain) : 0;
	const char *distinct = plain ? arena_format(&namesakes->arena, "%.*s (%u)%s", length, plain,
						    number, plain + length) :
				       NULL;

	return distinct &&
	       namesakes_give(namesakes,
			      (struct table_answer){ .name = entry->name, .start = entry->start },
			      distinct);
}

bool namesakes_number(struct namesakes *namesakes, struct demangler *demangler,
		      const struct name_table *table, uint64_t start, uint64_t end)
{
	/* By the hash of a name: its first entry, and how many more have had it. */
	CLEANUP(map_deinit) struct map firsts = { 0 }, repeats = { 0 };
	const struct table_entry *entries = table->entries.items;
	bool ok = true;

	for (size_t i = bisect(at, table->entries.count, entries[at].start < start);
	     ok && i < table->entries.count && entries[i].start < end; i++) {
		if (map_get(&namesakes->renamed, (uintptr_t)entries[i].name, entries[i].start) !=
		    MAP_NONE)
			continue;
		uint64_t hash = hash_text(entries[i].name);
		uint32_t first = map_get(&firsts, hash, 0), count;

		if (first == MAP_NONE) {
			ok = map_put(&firsts, hash, 0, (uint32_t)i);
			continue;
		}
		count = map_get(&repeats, hash, 0);
		count = count == MAP_NONE ? 1 : count + 1;
		ok = (count > 1 || give_number(namesakes, demangler, &entries[first], 1)) &&
		     give_number(namesakes, demangler, &entries[i], count + 1) &&
		     map_put(&repeats, hash, 0, count);
	}
	return ok;
}

const char *namesakes_distinct(struct namesakes *namesakes, struct demangler *demangler,
			       const char *name, uint64_t address)
{
	uint32_t index = map_get(&namesakes->by_beginning, hash_beginning(name), 0), renamed;

	if (index != MAP_NONE) {
		struct namesake *last = &namesakes->functions.items[index];

		if (last->previous != MAP_NONE && !last->is_worked_out &&
		    !(last->is_worked_out = work_out_group(namesakes, index)))
			return NULL;
	}
	renamed = map_get(&namesakes->renamed, (uintptr_t)name, address);
	return renamed == MAP_NONE ? demangle(demangler, name) :
				     namesakes->functions.items[renamed].shown;
}

/* What follows @prefix in @text, if that is nothing or " (...)"; or NULL. */
static const char *qualifier_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(text, prefix, length) != 0)
		return NULL;
	return !text[length] || !strncmp(text + length, " (", 2) ? text + length : NULL;
}

static bool is_of_file(const char *qualifier, const char *file)
{
	const char *rest = qualifier + strlen(" (");

	return !strncmp(rest, file, strlen(file)) && strchr(",)", rest[strlen(file)]);
}

enum likeness namesakes_liken(const struct namesakes *namesakes, const char *name, uint64_t address,
			      const char *distinct)
{
	CLEANUP(arena_deinit) struct arena scratch = { 0 };
	struct namesake own = { .name = name };
	struct member member;
	const char *qualifier;

	for (uint32_t at = map_get(&namesakes->by_beginning, hash_beginning(name), 0);
	     at != MAP_NONE; at = namesakes->functions.items[at].previous) {
		const struct namesake *function = &namesakes->functions.items[at];

		if (function->shown && !strcmp(function->shown, distinct))
			return LIKENESS_NONE;
		if (function->name == name && function->address == address)
			own.file = function->file;
	}
	if (!describe(&scratch, &own, &member))
		return LIKENESS_NONE;
	qualifier = qualifier_after(distinct, member.signature);
	qualifier = qualifier ? qualifier : qualifier_after(distinct, member.plain);
	if (!qualifier || !*qualifier)
		return qualifier ? LIKENESS_SURE : LIKENESS_NONE;
	if (!own.file)
		return LIKENESS_POSSIBLE;
	return is_of_file(qualifier, basename(own.file)) ? LIKENESS_SURE : LIKENESS_NONE;
}

void namesakes_deinit(struct namesakes *namesakes)
{
	vec_deinit(&namesakes->functions);
	map_deinit(&namesakes->by_beginning);
	map_deinit(&namesakes->renamed);
	arena_deinit(&namesakes->arena);
}
