#include "analysis/crash/sites.h"

#include "analysis/interned.h"
#include "api/results.h"
#include "symbols/sources.h"

typedef VEC(struct sl_site) site_list;

bool namer_copy(const struct namer *namer, const char *text, const char **ret)
{
	*ret = text ? arena_copy(namer->arena, text, strlen(text)) : NULL;
	return *ret || !text;
}

/* Gives @site its own copies of its names, and its line. @folder may be NULL. */
static bool complete(const struct namer *namer, const char *folder, const char *file, uint32_t line,
		     struct sl_site *site)
{
	if (file && line && !(site->srcline = srcline_format(namer->arena, folder, file, line)))
		return false;
	return namer_copy(namer, site->dso, &site->dso) &&
	       namer_copy(namer, site->symbol, &site->symbol);
}

struct sl_error *site_of_point(const struct namer *namer, struct sl_point point,
			       const struct sl_site **ret)
{
	const struct interned_location *location = (const struct interned_location *)point.location;
	struct sl_site *site = arena_alloc(namer->arena, sizeof(*site));
	struct source_line line = { 0 };
	struct sl_error *error = NULL;

	if (!site)
		return error_no_memory();
	*ret = site;
	site->address = point.address;
	if (location && location->code) {
		site->dso = location->location.dso;
		site->symbol = location->location.symbol;
		error = debug_line(namer->handle->debug, location->code, location->offset, &line);
	}
	return error || complete(namer, NULL, line.file, line.line, site) ? error :
									    error_no_memory();
}

static struct sl_error *add_frame(const struct namer *namer, struct scene scene,
				  const struct kept_frame *frame, site_list *sites)
{
	const struct function *function =
		&namer->watch->stacks.functions.list.items[frame->function];
	struct sl_site site = { frame->function ? function->kind : SL_FRAME_FUNCTION, function->dso,
				function->symbol, NULL, frame->address };
	struct debug *debug = namer->handle->debug;
	struct inline_chain chain = { .count = 0 };
	struct source_line line = { 0 };
	struct placement place = { 0 };
	struct symbol symbol = { 0 };
	struct sl_error *error = NULL;

	if (frame->address && !scene_find(&namer->handle->run, scene, frame->address, &place) &&
	    (frame->is_beyond || (site.dso && strcmp(site.dso, code_name(place.code)) == 0))) {
		uint64_t offset = frame->address - place.bias;

		if ((error = debug_line(debug, place.code, offset, &line)) ||
		    (error = debug_inlines(debug, place.code, offset, &chain)) ||
		    (frame->is_beyond &&
		     (error = debug_symbol(debug, place.code, offset, &symbol))))
			return error;
		site.dso = frame->is_beyond ? code_name(place.code) : site.dso;
		site.symbol = frame->is_beyond ? symbol.name : site.symbol;
	}
	for (size_t i = chain.count; i--;) {
		struct sl_site inlined = { SL_FRAME_INLINED, site.dso, chain.calls[i].name, NULL,
					   site.address };

		if (!complete(namer, chain.folder, line.file, line.line, &inlined) ||
		    !vec_push(sites, inlined))
			return error_no_memory();
		line.file = chain.calls[i].call_file;
		line.line = chain.calls[i].call_line;
	}
	return complete(namer, chain.folder, line.file, line.line, &site) && vec_push(sites, site) ?
		       NULL :
		       error_no_memory();
}

struct sl_error *sites_of_stack(const struct namer *namer, struct scene scene,
				const struct kept_stack *stack, const struct sl_site *const **ret,
				size_t *count_ret)
{
	struct sl_error *error = NULL;
	site_list sites = { 0 };
	const void *copy = "";

	for (size_t i = 0; !error && i < stack->frames.count; i++)
		error = add_frame(namer, scene, &stack->frames.items[i], &sites);
	if (sites.count)
		copy = arena_copy(namer->arena, sites.items, sites.count * sizeof(*sites.items));
	*ret = copy ? result_list(namer->arena, copy, sites.count, sizeof(*sites.items)) : NULL;
	*count_ret = sites.count;
	vec_deinit(&sites);
	return error || *ret ? error : error_no_memory();
}
