#include "sdt/definition.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#define FETCH_BYTES 64

char *sdt_identifier(const char *name, struct arena *arena)
{
	char *copy = arena_copy(arena, name, strlen(name));

	for (char *at = copy; at && *at; at++)
		if ((uint8_t)*at >= 0x80 || !isalnum((uint8_t)*at))
			*at = '_';
	return copy;
}

/* The kernel can add a constant to one register, and no more. */
static bool describe_fetch(enum sdt_arch arch, const struct sdt_site *site,
			   const struct sdt_operand *operand, char text[static FETCH_BYTES])
{
	bool has_base = operand->base != SDT_NO_REGISTER;
	bool has_index = operand->index != SDT_NO_REGISTER;
	char name[8];

	if (operand->problem || operand->adds_thread_pointer || operand->index_low_bit ||
	    (has_index && (operand->in_memory || operand->index_bits < 8 * operand->size_bytes)) ||
	    (operand->adds_ip && (has_base || !operand->in_memory)))
		return false;
	if (has_index)
		(void)snprintf(text, FETCH_BYTES, "%%%s",
			       sdt_register_name(arch, operand->index, name));
	else if (has_base)
		(void)snprintf(text, FETCH_BYTES, "%+" PRId64 "(%%%s)",
			       (int64_t)operand->displacement,
			       sdt_register_name(arch, operand->base, name));
	else if (operand->adds_ip)
		/* The kernel takes this as a distance from the probe, whatever the segments are. */
		(void)snprintf(text, FETCH_BYTES, "@+%" PRId64,
			       (int64_t)(site->offset + operand->displacement));
	else
		(void)snprintf(text, FETCH_BYTES, operand->in_memory ? "@%" PRId64 : "\\%" PRId64,
			       (int64_t)operand->displacement);
	return true;
}

static bool is_one_word(const char *path)
{
	for (; *path; path++)
		if ((uint8_t)*path <= ' ' || *path == '#')
			return false;
	return true;
}

const char *sdt_definition(enum sdt_arch arch, const struct sdt_site *site, const char *path,
			   unsigned earlier, struct arena *arena)
{
	const char *provider = sdt_identifier(site->provider, arena);
	const char *name = sdt_identifier(site->name, arena);
	char suffix[16] = "", semaphore[24] = "", fetch[FETCH_BYTES];
	char fetched[SDT_ARGUMENTS_MAX * (FETCH_BYTES + 16)] = "", *fetched_end = fetched;
	char omitted[SDT_ARGUMENTS_MAX * 16] = "", *omitted_end = omitted;

	if (!provider || !name)
		return NULL;
	if (!is_one_word(path))
		return arena_format(arena, "# sdt_%s/%s: the kernel takes no space or # in a path",
				    provider, name);
	if (earlier)
		(void)snprintf(suffix, sizeof(suffix), "_%u", earlier);
	if (site->semaphore)
		(void)snprintf(semaphore, sizeof(semaphore), "(%#" PRIx64 ")",
			       site->semaphore_offset);
	for (unsigned i = 0; i < site->operand_count; i++) {
		const struct sdt_operand *operand = &site->operands[i];
		int type = operand->is_float ? 'x' : operand->is_signed ? 's' : 'u';

		if (describe_fetch(arch, site, operand, fetch))
			fetched_end += sprintf(fetched_end, " arg%u=%s:%c%u", i + 1, fetch, type,
					       8U * operand->size_bytes);
		else
			omitted_end += sprintf(omitted_end, " arg%u", i + 1);
	}
	return arena_format(arena, "p:sdt_%s/%s%s %s:%#" PRIx64 "%s%s%s%s", provider, name, suffix,
			    path, site->offset, semaphore, fetched,
			    *omitted ? " # the kernel cannot fetch" : "", omitted);
}

bool sdt_name_matches(const char *pattern, const char *name, const char *identifier)
{
	return !fnmatch(pattern, name, 0) || !fnmatch(pattern, identifier, 0);
}
