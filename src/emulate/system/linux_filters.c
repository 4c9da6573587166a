/* Address filters in an emulated system. Unlike a real unit's, they can wait for their module. */
#include <inttypes.h>
#include <stdio.h>

#include "emulate/system/linux.h"
#include "os/module_name.h"

static bool may_load_modules(const struct root *root)
{
	vec_for_each(file, &root->files) {
		if (module_name_of_file(file->host_path).length)
			return true;
	}
	return false;
}

struct sl_error *linux_set_filters(struct linux_kernel *kernel)
{
	const char *kallsyms = (const char *)kernel->files[LINUX_KALLSYMS].items;
	struct guest_text *text = kernel->blocks->text;
	struct sl_error *error =
		may_load_modules(kernel->root) ?
			filters_parse_so_far(kernel->filter, kallsyms, &kernel->filter_problem,
					     &text->filters) :
			filters_parse(kernel->filter, kallsyms, &text->filters);

	units_use_filters(text->units, &text->filters);
	return error ? error : filters_check(&text->filters, MODEL_COMPARATOR_PAIRS, false);
}

/* What kallsyms would say of the module, and a mark for its end. The caller frees it. */
static char *list_module(const char *name, const struct text_region *region)
{
	char *listing = NULL;
	size_t size_bytes;
	FILE *to = open_memstream(&listing, &size_bytes);
	bool ok = to;

	vec_for_each(symbol, &region->symbols.entries) {
		if (ok && symbol->start >= region->start && symbol->start < region->end)
			ok = fprintf(to, "%" PRIx64 " t %s\t[%s]\n", symbol->start, symbol->name,
				     name) > 0;
	}
	ok = ok && fprintf(to, "%" PRIx64 " d end\t[%s]\n", region->end, name) > 0;
	if (to && !fclose(to) && ok)
		return listing;
	free(listing);
	return NULL;
}

bool linux_filter_module(struct linux_kernel *kernel, const char *name,
			 const struct text_region *region)
{
	struct filters *filters = &kernel->blocks->text->filters, found = { 0 };
	char *listing = list_module(name, region);
	struct sl_error *absent = NULL;
	bool is_complete = true;

	if (!listing)
		return false;
	sl_error_destroy(filters_parse_so_far(kernel->filter, listing, &absent, &found));
	for (unsigned i = 0; i < found.count; i++) {
		struct filter *filter = &filters->items[i];

		if (!filter->path && found.items[i].start != FILTER_NOWHERE) {
			filter->start = found.items[i].start;
			filter->size_bytes = found.items[i].size_bytes;
		}
		is_complete &= filter->start != FILTER_NOWHERE;
	}
	if (is_complete) {
		sl_error_destroy(kernel->filter_problem);
		kernel->filter_problem = NULL;
	}
	sl_error_destroy(absent);
	filters_deinit(&found);
	free(listing);
	return true;
}
