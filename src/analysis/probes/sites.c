#include "analysis/probes/sites.h"

#include "base/bisect.h"
#include "code/store.h"
#include "sdt/definition.h"
#include "sdt/hit_fields.h"
#include "sdt/notes.h"

void sites_deinit(struct sites *sites)
{
	vec_deinit(&sites->list);
	vec_deinit(&sites->of_code);
	arena_deinit(&sites->arena);
}

static bool add_site(struct sites *sites, struct code *code, const struct sdt_site *site)
{
	const char *provider = sdt_identifier(site->provider, &sites->arena);
	const char *name = sdt_identifier(site->name, &sites->arena);
	const char *event = provider && name ? arena_format(&sites->arena, SDT_GROUP_PREFIX "%s:%s",
							    provider, name) :
					       NULL;

	return event && vec_push(&sites->list, (struct traced_site){ code, site->offset, event,
								     site->operand_count });
}

bool sites_read(struct sites *sites, struct code *code)
{
	CLEANUP(sdt_notes_deinit) struct sdt_notes notes = { 0 };
	uint32_t index = code_index(code), first = (uint32_t)sites->list.count;

	if (!vec_extend(&sites->of_code, index + 1))
		return false;
	if (sites->of_code.items[index].is_read)
		return true;
	const struct elf_file *file = code->file ? &code_load(code)->elf : NULL;
	bool fits = !file || !file->elf || sdt_notes_read(file, &notes);

	vec_for_each(site, &notes.sites)
		fits = fits && add_site(sites, code, site);
	sites->of_code.items[index] =
		(struct code_sites){ { first, (uint32_t)sites->list.count }, true };
	return fits;
}

/* The first site of @span that is not below @offset. */
static uint32_t first_from(const struct sites *sites, struct site_span span, uint64_t offset)
{
	return span.first + (uint32_t)bisect(at, span.end - span.first,
					     sites->list.items[span.first + at].offset < offset);
}

struct site_span sites_in_block(const struct sites *sites, const struct block *block)
{
	uint32_t index = code_index(block->code);
	struct site_span all = { 0 };

	if (index < sites->of_code.count)
		all = sites->of_code.items[index].span;
	return (struct site_span){ first_from(sites, all, block->offset),
				   first_from(sites, all, block->offset + block->size_bytes) };
}
