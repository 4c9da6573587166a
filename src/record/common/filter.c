#include "record/common/filter.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "os/module_name.h"
#include "record/common/elf_query.h"
#include "record/common/event_spec.h"
#include "record/common/kallsyms.h"

#define SPACES " \t\r\n"
#define WORD_BYTES 1024
/* What is allowed for a function that no symbol follows. */
#define LAST_FUNCTION_BYTES 65536
#define WHICH_ONLY 0
#define WHICH_GLOBAL UINT64_MAX

/* A number, a function or "*". Empty if absent. */
struct place {
	char word[WORD_BYTES];
	/* Among functions of that name: from 1, WHICH_ONLY or WHICH_GLOBAL. */
	uint64_t which;
};

struct clause {
	enum filter_kind kind;
	struct place first, last;
	char file[PATH_MAX];
	/* As the kernel names it; empty unless @file is a module. */
	char module[WORD_BYTES];
	const char *kallsyms;
};

static bool take_mark(const char **at, char mark)
{
	*at += strspn(*at, SPACES);
	if (**at != mark)
		return false;
	++*at;
	return true;
}

static bool take_until(const char **at, const char *stops, char *word, size_t size_bytes)
{
	*at += strspn(*at, SPACES);
	size_t length = strcspn(*at, stops);

	if (!length || length >= size_bytes)
		return false;
	memcpy(word, *at, length);
	word[length] = '\0';
	*at += length;
	return true;
}

static bool take_place(const char **at, struct place *place)
{
	char which[24];

	if (!take_until(at, SPACES ",/@#", place->word, sizeof(place->word)))
		return false;
	if (!take_mark(at, '#'))
		return true;
	if (!take_until(at, SPACES ",/@", which, sizeof(which)))
		return false;
	if (strcasecmp(which, "g") != 0 && !parse_number(which, &place->which))
		return false;
	if (!place->which)
		place->which = WHICH_GLOBAL;
	return true;
}

static void find_module_name(struct clause *clause)
{
	struct text name = module_name_of(clause->file);

	(void)snprintf(clause->module, sizeof(clause->module), "%.*s", (int)name.length,
		       name.start);
	for (char *dash = clause->module; (dash = strchr(dash, '-'));)
		*dash = '_';
}

/* Returns what is wrong, or NULL. */
static const char *take_clause(const char **at, struct clause *clause)
{
	static const char *const actions[] = { "filter", "start", "stop" };
	char action[16] = "";

	take_until(at, SPACES ",", action, sizeof(action));
	while (strcmp(action, actions[clause->kind]) != 0) {
		if (++clause->kind == ARRAY_SIZE(actions))
			return "each filter begins with filter, start or stop";
	}
	if (!take_place(at, &clause->first))
		return "a function, an address or * must follow the action";
	if (take_mark(at, '/') && !take_place(at, &clause->last))
		return "a size or a function must follow /";
	if (take_mark(at, '@') && !take_until(at, SPACES ",", clause->file, sizeof(clause->file)))
		return "a file must follow @";
	find_module_name(clause);
	bool whole_file = !strcmp(clause->first.word, "*");

	if (clause->kind != FILTER_RANGE && (clause->last.word[0] || whole_file))
		return "start and stop take one address and no size";
	return whole_file && clause->last.word[0] ? "* takes no size" : NULL;
}

static struct sl_error *choose_function(const elf_functions *found, const struct place *place,
					const char *path, struct elf_function *ret)
{
	size_t matches = 0;

	for (size_t i = 0; i < found->count; i++) {
		if (place->which == WHICH_ONLY || place->which == i + 1 ||
		    (place->which == WHICH_GLOBAL && found->items[i].is_global)) {
			*ret = found->items[i];
			matches++;
		}
	}
	if (matches == 1)
		return NULL;
	if (!found->count)
		return error_create(
			SL_ERROR_USAGE,
			"filter: %s has no function '%s'; see `nm` for its names, or give a file offset and a size",
			path, place->word);
	return error_create(
		SL_ERROR_USAGE,
		"filter: %s has %zu function%s called '%s'; choose one, in address order, with '%s #1' to '%s #%zu'",
		path, found->count, found->count == 1 ? "" : "s", place->word, place->word,
		place->word, found->count);
}

static struct sl_error *find_whole_module(const struct clause *clause, struct elf_function *ret)
{
	elf_functions found = { 0 };
	struct sl_error *error = NULL;

	if (!kallsyms_find(clause->kallsyms, NULL, clause->module, KALLSYMS_FUNCTIONS, &found)) {
		error = error_no_memory();
	} else if (found.count) {
		const struct elf_function *last = vec_last(&found);

		ret->offset = found.items[0].offset;
		ret->size_bytes = last->offset - ret->offset +
				  (last->size_bytes ? last->size_bytes : LAST_FUNCTION_BYTES);
	} else {
		error = error_create(
			SL_ERROR_USAGE,
			"filter: /proc/kallsyms lists no function of the module '%s'; run as root, and load it first",
			clause->module);
	}
	vec_deinit(&found);
	return error;
}

static struct sl_error *find_kernel_function(const struct place *place, const struct clause *clause,
					     struct elf_function *ret)
{
	elf_functions found = { 0 };
	struct sl_error *error;

	if (!kallsyms_find(clause->kallsyms, place->word, *clause->module ? clause->module : NULL,
			   KALLSYMS_FUNCTIONS, &found))
		error = error_no_memory();
	else if (found.count)
		error = choose_function(&found, place, "the kernel", ret);
	else
		error = error_create(
			SL_ERROR_USAGE,
			"filter: /proc/kallsyms gives no address for '%s'; run as root, load its module first, or add '@ FILE'",
			place->word);
	vec_deinit(&found);
	return error;
}

static struct sl_error *find_function(const struct place *place, const char *path,
				      const struct clause *clause, struct elf_function *ret)
{
	elf_functions found = { 0 };
	struct elf_file file;

	if (!path && clause->kallsyms)
		return find_kernel_function(place, clause, ret);
	if (!path)
		return error_create(
			SL_ERROR_USAGE,
			"filter: say which file '%s' is in, as in 'filter %s @ ./program'",
			place->word, place->word);
	if (!elf_file_open(&file, path))
		return error_create(SL_ERROR_USAGE, "filter: cannot read %s as an ELF file", path);
	struct sl_error *error = elf_file_find_functions(&file, place->word, &found) ?
					 choose_function(&found, place, path, ret) :
					 error_no_memory();
	vec_deinit(&found);
	elf_file_deinit(&file);
	return error;
}

static struct sl_error *resolve_range(const struct clause *clause, struct filter *filter)
{
	struct elf_function first = { 0 }, last = { 0 };
	struct sl_error *error = NULL;
	struct stat status;

	if (filter->path && !strcmp(clause->first.word, "*"))
		first.size_bytes = stat(filter->path, &status) ? 0 : status.st_size;
	else if (*clause->module && !strcmp(clause->first.word, "*"))
		error = find_whole_module(clause, &first);
	else if (!parse_number(clause->first.word, &first.offset))
		error = find_function(&clause->first, filter->path, clause, &first);
	else if (*clause->module)
		error = error_create(
			SL_ERROR_USAGE,
			"filter: a module takes * or a function, and no offset; give a kernel address without '@ %s'",
			clause->file);
	filter->start = first.offset;
	if (error || filter->kind != FILTER_RANGE)
		return error;
	filter->size_bytes = first.size_bytes;
	if (clause->last.word[0] && !parse_number(clause->last.word, &filter->size_bytes)) {
		error = find_function(&clause->last, filter->path, clause, &last);
		filter->size_bytes = last.offset < first.offset ?
					     0 :
					     last.offset + last.size_bytes - first.offset;
	}
	if (!error && filter->start + filter->size_bytes <= filter->start)
		return error_create(
			SL_ERROR_USAGE,
			"filter: the range at '%s' is empty or runs backwards; give a size, as in 'filter %s / 0x100'",
			clause->first.word, clause->first.word);
	return error;
}

static struct sl_error *resolve(const struct clause *clause, struct filter *filter)
{
	filter->kind = clause->kind;
	if (*clause->module && !clause->kallsyms)
		return error_create(SL_ERROR_USAGE,
				    "filter: %s is a kernel module, and the kernel is not traced",
				    clause->file);
	if (clause->file[0] && !*clause->module) {
		filter->path = realpath(clause->file, NULL);
		if (!filter->path)
			return error_system(errno, "filter: cannot find %s", clause->file);
	}
	return resolve_range(clause, filter);
}

static struct sl_error *parse(const char *text, const char *kallsyms, struct sl_error **absent_ret,
			      struct filters *ret)
{
	const char *at = text;

	*ret = (struct filters){ 0 };
	do {
		struct clause clause = { .kallsyms = kallsyms };
		const char *problem = take_clause(&at, &clause);

		if (problem)
			return error_create(
				SL_ERROR_USAGE,
				"filter '%s': %s; write it like 'filter main @ ./program'", text,
				problem);
		if (ret->count == FILTERS_MAX)
			return error_create(
				SL_ERROR_USAGE,
				"more than %d filters; join neighbours, as in 'filter first / last @ FILE'",
				FILTERS_MAX);
		struct filter *filter = &ret->items[ret->count++];
		struct sl_error *error = resolve(&clause, filter);

		if (error && (!absent_ret || (*clause.file && !*clause.module)))
			return error;
		if (error) {
			*filter = (struct filter){ .kind = clause.kind, .start = FILTER_NOWHERE };
			sl_error_destroy(*absent_ret);
			*absent_ret = error;
		}
		at += strspn(at, SPACES ",");
	} while (*at);
	return NULL;
}

struct sl_error *filters_parse(const char *text, const char *kallsyms, struct filters *ret)
{
	return parse(text, kallsyms, NULL, ret);
}

struct sl_error *filters_parse_so_far(const char *text, const char *kallsyms,
				      struct sl_error **absent_ret, struct filters *ret)
{
	*absent_ret = NULL;
	return parse(text, kallsyms, absent_ret, ret);
}

struct sl_error *filters_check(const struct filters *filters, unsigned comparator_pairs,
			       bool cpu_wide)
{
	unsigned ranges = 0;

	for (unsigned i = 0; i < filters->count; i++) {
		ranges += filters->items[i].kind == FILTER_RANGE;
		if (cpu_wide && filters->items[i].path)
			return error_create(
				SL_ERROR_USAGE,
				"a filter on a file follows a process, so it cannot be CPU-wide; leave out -a and -C");
	}
	if (ranges && ranges != filters->count)
		return error_create(
			SL_ERROR_USAGE,
			"a trace unit cannot mix ranges with start and stop; use one kind of filter");
	if (filters->count + ranges > 2 * comparator_pairs)
		return error_create(
			SL_ERROR_USAGE,
			"the filters need %u address comparators, and the trace unit has %u; join neighbours, as in 'filter first / last @ FILE'",
			filters->count + ranges, 2 * comparator_pairs);
	return NULL;
}

bool filters_wait_for_start(const struct filters *filters)
{
	for (unsigned i = 0; i < filters->count; i++) {
		if (filters->items[i].kind == FILTER_START)
			return true;
	}
	return false;
}

void filters_deinit(struct filters *filters)
{
	for (unsigned i = 0; i < filters->count; i++)
		free(filters->items[i].path);
	filters->count = 0;
}
