#include "record/common/triggers.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/bisect.h"
#include "base/lines.h"
#include "record/common/elf_query.h"
#include "record/common/event_spec.h"
#include "sdt/definition.h"
#include "sdt/hit_fields.h"

static const char *copy_trimmed(struct arena *arena, const char *start, const char *end)
{
	struct text text = text_trim((struct text){ start, (size_t)(end - start) });

	return arena_copy(arena, text.start, text.length);
}

static struct sl_error *parse_one(struct arena *arena, const char *text, struct trigger *ret)
{
	const char *at = strchrnul(text, '@');
	size_t prefix = strlen(SDT_GROUP_PREFIX);

	*ret = (struct trigger){ .text = text, .name = copy_trimmed(arena, text, at) };
	if (!ret->name || (*at && !(ret->file = copy_trimmed(arena, at + 1, strchr(at, '\0')))))
		return error_no_memory();
	const char *colon = strchr(ret->name, ':');

	if (!strncmp(ret->name, SDT_GROUP_PREFIX, prefix) && colon && colon[1] != ':') {
		ret->provider = copy_trimmed(arena, ret->name + prefix, colon);
		ret->name = colon + 1;
		if (!ret->provider)
			return error_no_memory();
	}
	if (!*ret->name || (ret->file && !*ret->file) ||
	    (!strncmp(ret->name, "0x", 2) &&
	     (!parse_number(ret->name, &ret->offset) || !ret->offset || !ret->file)))
		return error_create(
			SL_ERROR_USAGE,
			"--trigger '%s': write FUNCTION, FUNCTION@FILE, sdt_PROVIDER:NAME or 0xOFFSET@FILE",
			text);
	return NULL;
}

static struct sl_error *explain_absence(const struct trigger *trigger)
{
	const char *advice =
		trigger->provider ?
			"no such probe; `sightline probes FILE` lists them" :
		trigger->offset ?
			"no instruction at that offset" :
		trigger->is_indirect ?
			"only a resolver of that name (an IFUNC); name the function that it chooses, or a caller" :
			"no such function; one that is inlined or stripped has no symbol";

	return error_create(SL_ERROR_INPUT, "--trigger '%s': %s %s", trigger->text,
			    !trigger->file	       ? "the program and its libraries have" :
			    strchr(trigger->file, '/') ? "the file has" :
							 "the loaded files of that name have",
			    advice);
}

/* A file that is named by its path need not wait to be mapped. */
static struct sl_error *check_file(struct triggers *triggers, const struct trigger *trigger)
{
	struct stat status;

	if (!trigger->file || !strchr(trigger->file, '/'))
		return NULL;
	if (stat(trigger->file, &status))
		return error_system(errno, "--trigger '%s': cannot open %s", trigger->text,
				    trigger->file);
	if (!triggers_in_file(triggers, trigger->file, trigger->file))
		return error_no_memory();
	return trigger->is_found ? NULL : explain_absence(trigger);
}

struct sl_error *triggers_parse(const struct sl_record_options *options, struct triggers *ret)
{
	struct sl_error *error = NULL;

	*ret = (struct triggers){ 0 };
	for (const char *const *text = options->triggers; !error && text && *text; text++) {
		struct trigger trigger;

		error = parse_one(&ret->arena, *text, &trigger);
		if (!error && !vec_push(&ret->list, trigger))
			error = error_no_memory();
	}
	for (size_t i = 0; !error && i < ret->list.count; i++)
		error = check_file(ret, &ret->list.items[i]);
	return error;
}

void triggers_deinit(struct triggers *triggers)
{
	vec_for_each(file, &triggers->files)
		vec_deinit(&(*file)->sites);
	vec_deinit(&triggers->files);
	vec_deinit(&triggers->list);
	map_deinit(&triggers->file_of_identity);
	arena_deinit(&triggers->arena);
}

/* @status is NULL for code that is in no file here. "libc.so" also stands for libc.so.6. */
static bool is_for_file(const struct trigger *trigger, const struct stat *status, const char *name)
{
	const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
	struct stat wanted;

	if (!trigger->file)
		return true;
	size_t length = strlen(trigger->file);

	if (!strchr(trigger->file, '/'))
		return !strncmp(base, trigger->file, length) &&
		       (!base[length] || base[length] == '.');
	return status && !stat(trigger->file, &wanted) && wanted.st_dev == status->st_dev &&
	       wanted.st_ino == status->st_ino;
}

/* A compiler's copy of a whole function is that function; a part split off from it is not. */
static bool is_symbol_of(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	if (strncmp(symbol, name, length) != 0)
		return false;
	const char *suffix = symbol + length;

	return !*suffix || *suffix == '@' ||
	       (*suffix == '.' && !strstr(suffix, ".cold") && !strstr(suffix, ".part"));
}

struct search {
	struct trigger *trigger;
	struct demangler demangler;
	bool out_of_memory;
};

static bool demangles_to(struct search *search, const char *symbol, const char *name)
{
	const char *colon = strrchr(name, ':'), *word = colon ? colon + 1 : name;

	/* Demangling is slow, and a plain last word stands in the symbol as it is. */
	if (symbol[0] != '_' || strstr(symbol, ".cold") || strstr(symbol, ".part") ||
	    (!strpbrk(word, "<>~ ()") && strncmp(word, "operator", strlen("operator")) != 0 &&
	     !strstr(symbol, word)))
		return false;
	const char *plain = demangle(&search->demangler, symbol);

	search->out_of_memory |= !plain;
	return plain && is_symbol_of(plain, name);
}

static bool accepts_symbol(void *context, const char *symbol, unsigned type)
{
	struct search *search = context;
	struct trigger *trigger = search->trigger;

	if (!is_symbol_of(symbol, trigger->name) && !demangles_to(search, symbol, trigger->name))
		return false;
	trigger->is_indirect |= type == STT_GNU_IFUNC;
	return type != STT_GNU_IFUNC;
}

static bool add_site(struct trigger_file *file, struct trigger *trigger, uint64_t offset,
		     uint64_t semaphore_distance)
{
	trigger->is_found = true;
	return vec_push(&file->sites, (struct trigger_site){ offset, trigger, semaphore_distance });
}

static bool add_functions(struct trigger_file *file, struct trigger *trigger,
			  const struct elf_file *elf)
{
	struct search search = { .trigger = trigger };
	elf_functions found = { 0 };
	bool fits = elf_file_select_functions(elf, accepts_symbol, &search, &found);

	vec_for_each(function, &found)
		fits = fits && add_site(file, trigger, function->offset, 0);
	vec_deinit(&found);
	demangler_deinit(&search.demangler);
	return fits && !search.out_of_memory;
}

static bool add_offset(struct trigger_file *file, struct trigger *trigger,
		       const struct elf_file *elf)
{
	extent_list text = { 0 };
	bool fits = elf_file_text(elf, &text) != TEXT_NO_MEMORY;
	const struct extent *extent = fits ? extents_find(&text, trigger->offset) : NULL;

	if (extent && trigger->offset >= extent->start &&
	    (elf->header.e_machine != EM_AARCH64 || trigger->offset % 4 == 0))
		fits = add_site(file, trigger, trigger->offset, 0);
	vec_deinit(&text);
	return fits;
}

static bool add_probes(struct triggers *triggers, struct trigger_file *file,
		       struct trigger *trigger, const struct elf_file *elf)
{
	struct sdt_notes notes = { 0 };
	bool fits = sdt_notes_read(elf, &notes);

	for (size_t i = 0; fits && i < notes.sites.count; i++) {
		const struct sdt_site *note = &notes.sites.items[i];
		const char *provider = sdt_identifier(note->provider, &notes.arena);
		const char *name = sdt_identifier(note->name, &notes.arena);

		fits = provider && name;
		if (!fits || !sdt_name_matches(trigger->provider, note->provider, provider) ||
		    !sdt_name_matches(trigger->name, note->name, name))
			continue;
		triggers->has_semaphore |= note->semaphore != 0;
		fits = add_site(file, trigger, note->offset,
				note->semaphore ? note->semaphore - note->address : 0);
	}
	sdt_notes_deinit(&notes);
	return fits;
}

static int compare_sites(const void *left, const void *right)
{
	const struct trigger_site *a = left, *b = right;

	return a->offset != b->offset ? COMPARE(a->offset, b->offset) :
					COMPARE(a->trigger, b->trigger);
}

static void order_sites(struct trigger_file *file)
{
	size_t kept = 0;

	vec_sort(&file->sites, compare_sites);
	vec_for_each(site, &file->sites) {
		if (!kept || file->sites.items[kept - 1].offset != site->offset)
			file->sites.items[kept++] = *site;
	}
	file->sites.count = kept;
}

static struct trigger_file *add_file(struct triggers *triggers)
{
	struct trigger_file *file = arena_alloc(&triggers->arena, sizeof(*file));

	return file && vec_push(&triggers->files, file) ? file : NULL;
}

static bool read_file(struct triggers *triggers, struct trigger_file *file, const char *path,
		      const struct stat *status, const char *name)
{
	struct elf_file elf;

	if (!elf_file_open(&elf, path))
		return true;
	bool fits = elf_file_find_loader_hook(&elf, &file->hook_offset);

	vec_for_each(trigger, &triggers->list) {
		if (fits && is_for_file(trigger, status, name))
			fits = trigger->provider ? add_probes(triggers, file, trigger, &elf) :
			       trigger->offset	 ? add_offset(file, trigger, &elf) :
						   add_functions(file, trigger, &elf);
	}
	order_sites(file);
	elf_file_deinit(&elf);
	return fits;
}

const struct trigger_file *triggers_in_file(struct triggers *triggers, const char *path,
					    const char *name)
{
	static const struct trigger_file none;
	struct stat status;

	if (!triggers->list.count || stat(path, &status))
		return &none;
	uint64_t version = elf_file_version(&status);
	uint32_t index = map_get(&triggers->file_of_identity, version, status.st_ino);

	if (index != MAP_NONE)
		return triggers->files.items[index];
	struct trigger_file *file = add_file(triggers);

	if (!file || !read_file(triggers, file, path, &status, name) ||
	    !map_put(&triggers->file_of_identity, version, status.st_ino,
		     (uint32_t)triggers->files.count - 1))
		return NULL;
	return file;
}

const struct trigger_file *triggers_in_symbols(struct triggers *triggers,
					       const struct name_table *symbols, const char *name,
					       uint64_t bias)
{
	struct trigger_file *file = add_file(triggers);

	vec_for_each(trigger, &triggers->list) {
		if (!file || trigger->provider || !is_for_file(trigger, NULL, name))
			continue;
		vec_for_each(symbol, &symbols->entries) {
			if (is_symbol_of(symbol->name, trigger->name) &&
			    !add_site(file, trigger, symbol->start - bias, 0))
				return NULL;
		}
	}
	if (file)
		order_sites(file);
	return file;
}

const struct trigger_site *trigger_file_find(const struct trigger_file *file, uint64_t offset,
					     uint64_t end)
{
	if (!file || !file->sites.count)
		return NULL;
	size_t index = offset ? vec_first_above(&file->sites, offset, offset - 1) : 0;

	return index < file->sites.count && file->sites.items[index].offset < end ?
		       &file->sites.items[index] :
		       NULL;
}

struct sl_error *triggers_check(const struct triggers *triggers)
{
	vec_for_each(trigger, &triggers->list) {
		if (!trigger->is_found)
			return explain_absence(trigger);
	}
	return NULL;
}

uint16_t semaphore_add(pid_t tid, uint64_t address, int change)
{
	uint16_t before = 0, count;
	struct iovec here = { &count, sizeof(count) };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	struct iovec there = { (void *)address, sizeof(count) };

	if (process_vm_readv(tid, &here, 1, &there, 1, 0) != sizeof(count))
		return 0;
	before = count;
	count = (uint16_t)MAX(count + change, 0);
	if (count != before)
		process_vm_writev(tid, &here, 1, &there, 1, 0);
	return before;
}
