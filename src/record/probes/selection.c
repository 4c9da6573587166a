#include "record/probes/selection.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/common/elf_query.h"
#include "record/probes/semaphores.h"
#include "sdt/definition.h"
#include "sdt/hit_fields.h"

#define OF_NO_INTEREST (MAP_NONE - 1)
#define NEAREST_MAX 3

static struct sl_error *parse_terms(struct selection *selection, struct pattern *pattern,
				    struct text terms)
{
	const char *text =
		arena_format(&selection->arena, "sdt%.*s", (int)terms.length, terms.start);
	struct event_spec spec;

	if (!text)
		return error_no_memory();
	struct sl_error *error = event_spec_parse(text, &spec);
	bool valid = !error && !spec.kernel;

	sl_error_destroy(error);
	for (unsigned i = 0; valid && i < spec.term_count; i++) {
		const struct event_term *term = &spec.terms[i];

		valid = !strcmp(term->name, "string") && term->value - 1 < SDT_ARGUMENTS_MAX;
		pattern->strings |= valid ? 1U << (term->value - 1) : 0;
	}
	if (valid)
		return NULL;
	return error_create(
		SL_ERROR_USAGE,
		"event '%s': a probe's only term is string=N, for an argument from 1 to 12, as in sdt_python:line/string=1,string=2/",
		pattern->text);
}

static struct sl_error *parse_path(struct pattern *pattern, const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return error_system(errno, "event '%s': cannot open %s", pattern->text, path);
	pattern->path = path;
	pattern->device = status.st_dev;
	pattern->inode = status.st_ino;
	return NULL;
}

static struct sl_error *add_pattern(struct selection *selection, const char *text)
{
	struct arena *arena = &selection->arena;
	size_t prefix = strlen(SDT_GROUP_PREFIX), colon = strcspn(text, ":/@");
	size_t terms = strcspn(text, "/@"), path = strcspn(text, "@");

	if (strncmp(text, SDT_GROUP_PREFIX, prefix) != 0)
		return error_create(SL_ERROR_USAGE,
				    "'%s' is not a probe, and probes are recorded by themselves",
				    text);
	if (text[colon] != ':' || colon == prefix || terms == colon + 1)
		return error_create(SL_ERROR_USAGE,
				    "event '%s': write it like sdt_PROVIDER:NAME or sdt_PROVIDER:*",
				    text);
	struct pattern pattern = { .text = text,
				   .provider = arena_copy(arena, text + prefix, colon - prefix),
				   .name = arena_copy(arena, text + colon + 1, terms - colon - 1) };
	struct sl_error *error =
		parse_terms(selection, &pattern, (struct text){ text + terms, path - terms });

	if (!error && text[path])
		error = parse_path(&pattern, text + path + 1);
	if (!error &&
	    !(pattern.provider && pattern.name && vec_push(&selection->patterns, pattern)))
		return error_no_memory();
	return error;
}

struct sl_error *selection_parse(struct selection *selection, const char *list)
{
	for (const char *at = list;; at++) {
		const char *end = at + strcspn(at, ",/@");

		/* Commas between slashes separate terms. */
		if (*end == '/')
			end = strchrnul(end + 1, '/');
		end = strchrnul(end, ',');
		struct text word = text_trim((struct text){ at, (size_t)(end - at) });
		const char *text = arena_copy(&selection->arena, word.start, word.length);
		struct sl_error *error = text ? add_pattern(selection, text) : error_no_memory();

		at = end;
		if (error || !*at)
			return error;
	}
}

/* A file while it is being read. */
struct candidate {
	struct stat status;
	struct elf_file elf;
	struct sdt_notes notes;
	extent_list text;
	struct probe_file *file;
};

static bool is_wanted(struct selection *selection, const struct stat *status,
		      const struct sdt_site *note, struct probe_site *site)
{
	bool wanted = false;

	vec_for_each(pattern, &selection->patterns) {
		if (!sdt_name_matches(pattern->provider, note->provider, site->provider) ||
		    !sdt_name_matches(pattern->name, note->name, site->name) ||
		    (pattern->path &&
		     (pattern->device != status->st_dev || pattern->inode != status->st_ino)))
			continue;
		wanted = pattern->matched = true;
		pattern->most_arguments = MAX(pattern->most_arguments, note->operand_count);
		site->strings |= pattern->strings & ((1U << note->operand_count) - 1);
	}
	return wanted;
}

static struct sl_error *add_site(struct selection *selection, struct candidate *candidate,
				 const struct sdt_site *note)
{
	struct arena *arena = &selection->arena;
	const struct extent *text = extents_find(&candidate->text, note->offset);
	struct probe_site site = {
		.number = selection->site_count,
		.file = candidate->file,
		.provider = sdt_identifier(note->provider, arena),
		.name = sdt_identifier(note->name, arena),
		.address = note->address,
		.offset = note->offset,
		.semaphore = note->semaphore,
		.semaphore_offset = note->semaphore_offset,
		.operand_count = note->operand_count,
	};
	const char *event =
		site.provider && site.name ?
			arena_format(arena, SDT_GROUP_PREFIX "%s:%s", site.provider, site.name) :
			NULL;

	if (!event || !names_intern(&selection->seen, event, SIZE_MAX))
		return error_no_memory();
	if (!is_wanted(selection, &candidate->status, note, &site))
		return NULL;
	if (text && note->offset >= text->start)
		site.nop_bytes =
			sdt_nop_bytes(HOST_ARCH, text->bytes + (note->offset - text->start),
				      text->end - note->offset);
	/* A trap in the middle of an instruction would change what the program does. */
	if (!text || !site.nop_bytes)
		return error_create(
			SL_ERROR_INPUT,
			"%s: is damaged: the note of %s does not point to a nop; copy or build it again",
			candidate->file->path, event);
	if (selection->site_count++ == SITES_MAX)
		return error_create(
			SL_ERROR_INPUT,
			"more than the limit of %d probe sites match; name fewer probes",
			SITES_MAX);
	site.is_shadowed = site.semaphore && semaphore_is_shadowed(&candidate->elf, &site);
	selection->has_shadowed_site |= site.is_shadowed;
	site.text_start = text->start;
	site.text_end = text->end;
	site.operands =
		arena_copy(arena, note->operands, site.operand_count * sizeof(*site.operands));
	const struct probe_site *copy = arena_copy(arena, &site, sizeof(site));

	return copy && site.operands && vec_push(&candidate->file->sites, copy) ? NULL :
										  error_no_memory();
}

/* Where a linker folds equal functions, it keeps the notes of both. */
static bool repeats(const struct sdt_site *note, const struct sdt_site *before)
{
	return note->address == before->address && !strcmp(note->name, before->name) &&
	       !strcmp(note->provider, before->provider);
}

static struct sl_error *read_candidate(struct selection *selection, struct candidate *candidate)
{
	struct sdt_notes *notes = &candidate->notes;
	struct probe_file *file = candidate->file;
	struct sl_error *error = NULL;

	if (!sdt_notes_read(&candidate->elf, notes) ||
	    elf_file_text(&candidate->elf, &candidate->text) == TEXT_NO_MEMORY)
		return error_no_memory();
	if (notes->arch != HOST_ARCH)
		return NULL;
	if (notes->damaged)
		plan_notice(selection->plan, "%s: is damaged: %s, so a probe may be missed",
			    file->path, notes->damage);
	file->build_id = candidate->elf.build_id;
	vec_for_each(note, &notes->sites) {
		if (!error && (note == notes->sites.items || !repeats(note, note - 1)))
			error = add_site(selection, candidate, note);
	}
	if (!error && !elf_file_find_loader_hook(&candidate->elf, &file->hook_offset))
		error = error_no_memory();
	return error;
}

static struct sl_error *read_file(struct selection *selection, struct probe_file *file,
				  const struct stat *status)
{
	struct candidate candidate = { .status = *status, .file = file };
	struct mapped_file mapping = { 0 };
	struct sl_error *error = NULL;

	sl_error_destroy(file_map_fd(file->fd, file->path, &mapping));
	if (elf_file_init(&candidate.elf, mapping, 0, mapping.size_bytes))
		error = read_candidate(selection, &candidate);
	else
		file_unmap(&mapping);
	vec_deinit(&candidate.text);
	sdt_notes_deinit(&candidate.notes);
	elf_file_deinit(&candidate.elf);
	return error;
}

static void file_deinit(struct probe_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	vec_deinit(&file->sites);
}

/* Gives its index among the files, or OF_NO_INTEREST. */
static struct sl_error *add_file(struct selection *selection, const char *path, const char *name,
				 const struct stat *status, uint32_t *ret)
{
	struct probe_file *file = arena_alloc(&selection->arena, sizeof(*file));

	*ret = OF_NO_INTEREST;
	name = arena_copy(&selection->arena, name, strlen(name));
	if (!file || !name || !vec_reserve(&selection->files, 1))
		return error_no_memory();
	*file = (struct probe_file){ .number = (uint32_t)selection->files.count,
				     .path = name,
				     .fd = -1 };
	sl_error_destroy(file_open_regular(path, &file->fd));
	struct sl_error *error = file->fd < 0 ? NULL : read_file(selection, file, status);

	if (error || (!file->sites.count && !file->hook_offset)) {
		file_deinit(file);
		return error;
	}
	*ret = file->number;
	selection->files.items[selection->files.count++] = file;
	return NULL;
}

struct sl_error *selection_file(struct selection *selection, const char *path, const char *name,
				const struct probe_file **ret)
{
	struct stat status;

	*ret = NULL;
	if (stat(path, &status))
		return NULL;
	uint64_t version = elf_file_version(&status);
	uint32_t index = map_get(&selection->file_of_identity, version, status.st_ino);

	if (index == MAP_NONE) {
		struct sl_error *error = add_file(selection, path, name, &status, &index);

		if (error)
			return error;
		if (!map_put(&selection->file_of_identity, version, status.st_ino, index))
			return error_no_memory();
	}
	*ret = index == OF_NO_INTEREST ? NULL : selection->files.items[index];
	return NULL;
}

/* The share of their pairs of letters that two names have in common. */
static double likeness(const char *a, const char *b)
{
	size_t shared = 0, a_length = strlen(a);

	for (size_t i = 0; i + 1 < a_length; i++)
		shared += strcasestr(b, (char[]){ a[i], a[i + 1], '\0' }) != NULL;
	return (double)shared / (double)(a_length + strlen(b));
}

/* Fills @nearest, best first. */
static void find_nearest(const struct names *seen, const char *typed,
			 const char *nearest[static NEAREST_MAX])
{
	vec_for_each(name, &seen->texts) {
		const char *held = *name;

		for (unsigned i = 0; held && i < NEAREST_MAX; i++) {
			const char *rival = nearest[i];

			if (rival && likeness(typed, rival) >= likeness(typed, held))
				continue;
			nearest[i] = held;
			held = rival;
		}
	}
}

static struct sl_error *explain_unmatched(const struct selection *selection,
					  const struct pattern *pattern)
{
	const char *nearest[NEAREST_MAX] = { 0 };
	const char *where =
		selection->plan->cpu_wide ?
			"any running program, this folder or PATH (name a file as EVENT@FILE)" :
			"the program or the libraries that it loaded";
	char typed[256];

	where = pattern->path ? pattern->path : where;
	(void)snprintf(typed, sizeof(typed), SDT_GROUP_PREFIX "%s:%s", pattern->provider,
		       pattern->name);
	find_nearest(&selection->seen, typed, nearest);
	if (!nearest[0])
		return error_create(SL_ERROR_INPUT,
				    "no probe matches %s: there are no SDT probes in %s", typed,
				    where);
	return error_create(
		SL_ERROR_INPUT,
		"no probe matches %s in %s; the nearest: %s%s%s%s%s; `sightline probes FILE` lists all",
		typed, where, nearest[0], nearest[1] ? ", " : "", nearest[1] ? nearest[1] : "",
		nearest[2] ? ", " : "", nearest[2] ? nearest[2] : "");
}

struct sl_error *selection_check(const struct selection *selection)
{
	vec_for_each(pattern, &selection->patterns) {
		if (!pattern->matched)
			return explain_unmatched(selection, pattern);
		if (pattern->strings >> pattern->most_arguments)
			return error_create(
				SL_ERROR_INPUT,
				"event '%s' asks for a string past the last argument, which is number %u; `sightline probes FILE` lists them",
				pattern->text, pattern->most_arguments);
	}
	return NULL;
}

void selection_deinit(struct selection *selection)
{
	vec_for_each(file, &selection->files)
		file_deinit(*file);
	vec_deinit(&selection->files);
	vec_deinit(&selection->patterns);
	map_deinit(&selection->file_of_identity);
	names_deinit(&selection->seen);
	arena_deinit(&selection->arena);
}
