/* Each text and each function is written once, and the parts refer to it by its index. */
#include "export/html/page.h"
#include "sightline_names.h"
#include "symbols/forms.h"
#include "symbols/shown_names.h"

static uint32_t add_text(struct page *page, const char *text, size_t max_bytes)
{
	const char *kept = text ? names_intern(&page->names, text, max_bytes) : NULL;
	uint32_t index = kept ? map_get(&page->text_index, (uintptr_t)kept, 0) : 0;

	page->failed |= text && !kept;
	if (index != MAP_NONE)
		return index;
	index = (uint32_t)page->names.texts.count;
	page->failed |= !map_put(&page->text_index, (uintptr_t)kept, 0, index);
	return index;
}

uint32_t page_text(struct page *page, const char *text)
{
	return add_text(page, text, SIZE_MAX);
}

uint32_t page_function(struct page *page, const char *dso, const char *symbol, uint32_t kind)
{
	struct page_function function = { .dso = page_text(page, dso), .kind = kind };
	uint64_t name;
	uint32_t index;

	function.symbol = page_text(page, symbol);
	name = (uint64_t)function.dso << 32 | function.symbol;
	index = map_get(&page->function_index, name, kind);
	if (index != MAP_NONE)
		return index;
	index = (uint32_t)page->functions.count;
	page->failed |= !vec_push(&page->functions, function) ||
			!map_put(&page->function_index, name, kind, index);
	return index;
}

static uint32_t add_folded(struct page *page, const char *name)
{
	char *folded = name ? malloc(strlen(name) + 1) : NULL;
	uint32_t index;

	page->failed |= name && !folded;
	if (folded)
		sl_name_fold(name, folded);
	index = page_text(page, folded);
	free(folded);
	return index;
}

static void settle_names(struct page *page)
{
	const char **symbols = (const char **)calloc(page->functions.count + 1, sizeof(*symbols));
	struct shown_names names = { .debug = page->job->debug };

	for (size_t i = 0; symbols && i < page->functions.count; i++) {
		const struct page_function *function = &page->functions.items[i];

		symbols[i] = page_text_at(page, function->symbol);
		if (function->kind == SL_FRAME_FUNCTION)
			shown_names_add(&names, page_text_at(page, function->dso), &symbols[i]);
	}
	page->failed |= !shown_names_settle(&names) || !symbols;
	for (size_t i = 0; !page->failed && i < page->functions.count; i++)
		page->functions.items[i].symbol = page_text(page, symbols[i]);
	free((void *)symbols);
}

void page_write_tables(struct page *page)
{
	struct json *json = &page->json;

	settle_names(page);
	json_open(json, "functions", '[');
	vec_for_each(function, &page->functions) {
		const char *symbol = page_text_at(page, function->symbol);

		JSON_NUMBERS(json, function->kind, function->dso, function->symbol);
		json_number(json, NULL, add_folded(page, symbol));
		json_number(json, NULL,
			    add_text(page, symbol, symbol ? symbol_stem_length(symbol) : 0));
	}
	json_close(json, ']');
	json_open(json, "texts", '[');
	for (uint32_t i = 0; i <= page->names.texts.count; i++)
		json_text(json, NULL, page_text_at(page, i));
	json_close(json, ']');
}
