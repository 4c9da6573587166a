#include "record/hardware/modules.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "record/common/kallsyms.h"

#define POKE_BYTES 4096

struct listed {
	const char *name;
	uint64_t address, size_bytes;
	/* It has finished loading. */
	bool is_live;
};

typedef VEC(struct listed) module_listing;

static int compare_listed(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct module_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

/* Lines are NAME SIZE USERS DEPENDANTS STATE ADDRESS. */
static bool read_listing(struct modules *modules, module_listing *ret)
{
	if (!sysfs_contents(&modules->listing, "/proc/modules") || !modules->listing.count)
		return true;
	for (const char *line = modules->listing.items; *line;) {
		const char *end = strchrnul(line, '\n'), *size = strchrnul(line, ' ');
		const char *address = memmem(line, end - line, " 0x", 3);
		struct listed module = {
			.name = names_intern(&modules->names, line, size - line),
			.address = address ? strtoull(address, NULL, 16) : 0,
			.size_bytes = strtoull(size, NULL, 10),
			.is_live = memmem(line, end - line, " Live ", 6),
		};

		if (!module.name || (module.address && !vec_push(ret, module)))
			return false;
		line = end + (*end != '\0');
	}
	vec_sort(ret, compare_listed);
	/* Since Linux 6.4 the size includes data that lies elsewhere. */
	for (size_t i = 1; i < ret->count; i++) {
		struct listed *before = &ret->items[i - 1];

		before->size_bytes =
			MIN(before->size_bytes, ret->items[i].address - before->address);
	}
	return true;
}

static const struct listed *find_listed(const module_listing *listing, const char *name)
{
	vec_for_each(listed, listing) {
		if (!strcmp(listed->name, name))
			return listed;
	}
	return NULL;
}

static struct module *find_mapped(const struct modules *modules, const char *name)
{
	vec_for_each(module, &modules->loads) {
		if (module->is_mapped && !strcmp(module->name, name))
			return module;
	}
	return NULL;
}

static struct build_id read_id(const char *name)
{
	char_vec notes = { 0 };

	sysfs_contents(&notes, "/sys/module/%s/notes/.note.gnu.build-id", name);
	struct build_id id = notes_build_id(notes.items, notes.count);

	vec_deinit(&notes);
	return id;
}

static struct record_origin origin_at(const struct modules *modules, uint64_t time_ns)
{
	struct record_origin origin = modules->origin;

	origin.pid = ID_UNKNOWN;
	origin.time_ns = time_ns;
	return origin;
}

static void write_mapping(const struct modules *modules, const struct module *module)
{
	struct record_origin origin = origin_at(modules, module->loaded_ns);
	char path[MODULE_NAME_BYTES + sizeof("[]")];

	(void)snprintf(path, sizeof(path), "[%s]", module->name);
	perf_write_mapping(modules->writer, &origin,
			   &(struct writer_mapping){ .start = module->text.address,
						     .size_bytes = module->size_bytes,
						     .prot = PROT_READ | PROT_EXEC,
						     .flags = MAP_PRIVATE,
						     .build_id = module->id,
						     .path = path });
}

/* A function runs to the next symbol. */
static void write_contents(const struct modules *modules, struct module *module)
{
	struct record_origin origin = origin_at(modules, module->loaded_ns);
	const struct kcore_text *text = &module->text;
	uint64_t end = text->address + module->size_bytes;

	for (size_t at = 0; at < text->bytes.count; at += POKE_BYTES)
		perf_write_poke(modules->writer, &origin, text->address + at,
				text->bytes.items + at, MIN(POKE_BYTES, text->bytes.count - at));
	vec_sort(&module->symbols, compare_symbols);
	vec_for_each(symbol, &module->symbols) {
		uint64_t next = symbol == vec_last(&module->symbols) ? end : symbol[1].address;

		if (symbol->address >= text->address && symbol->address < MIN(next, end) &&
		    strchr(KALLSYMS_FUNCTIONS, symbol->kind))
			perf_write_ksymbol(modules->writer, &origin,
					   PERF_RECORD_KSYMBOL_TYPE_UNKNOWN, symbol->address,
					   MIN(next, end) - symbol->address, symbol->name);
	}
}

static bool unload(struct modules *modules, struct module *module, uint64_t time_ns)
{
	struct record_origin origin = origin_at(modules, time_ns);

	if (module->was_there) {
		if (!module_symbols_parse(modules->first_kallsyms, module->name, &modules->names,
					  &module->symbols))
			return false;
		write_contents(modules, module);
	}
	perf_write_kernel_unmapping(modules->writer, &origin, module->text.address,
				    module->size_bytes, module->name);
	module->is_mapped = false;
	return true;
}

static bool overlaps(const struct module *module, uint64_t address, uint64_t size_bytes)
{
	return module->text.address < address + size_bytes &&
	       address < module->text.address + module->size_bytes;
}

static void find_rivals(struct modules *modules, struct module *newcomer)
{
	uint64_t start = newcomer->text.address;

	vec_for_each(module, &modules->loads) {
		bool meets = overlaps(module, start, newcomer->size_bytes);

		if (meets && module->is_mapped && module->text.address < start) {
			/* Its size was too large. */
			module->size_bytes = start - module->text.address;
			module->text.bytes.count =
				MIN(module->text.bytes.count, module->size_bytes);
		} else if (module->name == newcomer->name && module->text.address == start &&
			   module->id.size_bytes && build_id_equal(&module->id, &newcomer->id)) {
			newcomer->is_repeat = true;
		} else if (meets || module->name == newcomer->name) {
			module->has_rival = newcomer->has_rival = true;
		}
	}
}

static void module_deinit(struct module *module)
{
	vec_deinit(&module->text.bytes);
	vec_deinit(&module->symbols);
}

/* Whether the news that waits has an unload of @name. */
static bool has_gone(const struct modules *modules, const char *name)
{
	vec_for_each(news, &modules->watch.news) {
		if (!news->is_load && !strcmp(news->name, name))
			return true;
	}
	return false;
}

static void tell_of_missed(const struct modules *modules, const char *name)
{
	plan_notice(modules->plan,
		    "module %s came and went before it could be saved, so its code is a gap", name);
}

static bool load(struct modules *modules, const struct listed *listed, uint64_t time_ns,
		 bool was_there)
{
	struct module module = {
		.name = listed->name,
		.id = read_id(listed->name),
		.size_bytes = listed->size_bytes,
		.text.address = listed->address,
		.loaded_ns = time_ns,
		.is_mapped = true,
		.was_there = was_there,
	};

	kcore_read(modules->kcore, &module.text, module.size_bytes);
	bool fits = vec_reserve(&modules->loads, 1) &&
		    (was_there || module_symbols_read(modules->kcore, modules->layout, module.name,
						      &modules->names, &module.symbols));

	module_watch_read(&modules->watch);
	/* What was read may then be of its successor, or of nothing. */
	if (!fits || has_gone(modules, module.name)) {
		if (fits)
			tell_of_missed(modules, module.name);
		module_deinit(&module);
		return fits;
	}
	find_rivals(modules, &module);
	write_mapping(modules, &module);
	if (!was_there)
		write_contents(modules, &module);
	/* Only one is kept for kcore_dir. */
	if (module.is_repeat || module.has_rival)
		module_deinit(&module);
	modules->loads.items[modules->loads.count++] = module;
	return true;
}

static bool take_news(struct modules *modules, const struct module_news *news)
{
	struct module *mapped = find_mapped(modules, news->name);
	module_listing listing = { 0 };

	if (!news->is_load)
		return !mapped || unload(modules, mapped, news->time_ns);
	/* It came just before the first listing. */
	if (mapped)
		return true;
	bool fits = read_listing(modules, &listing);
	const struct listed *listed = fits ? find_listed(&listing, news->name) : NULL;

	if (listed)
		fits = load(modules, listed, news->time_ns, false);
	else if (fits)
		tell_of_missed(modules, news->name);
	vec_deinit(&listing);
	return fits;
}

static bool follow_watch(struct modules *modules)
{
	struct module_watch *watch = &modules->watch;
	bool fits = true;

	module_watch_read(watch);
	while (fits && watch->news.count) {
		struct module_news news = watch->news.items[0];

		memmove(watch->news.items, watch->news.items + 1,
			--watch->news.count * sizeof(news));
		fits = take_news(modules, &news);
	}
	return fits && !watch->out_of_memory;
}

static bool had_other_owner(const struct modules *modules, const struct listed *listed)
{
	struct build_id id = read_id(listed->name);

	vec_for_each(module, &modules->loads) {
		if (!module->is_mapped && overlaps(module, listed->address, listed->size_bytes) &&
		    !(id.size_bytes && build_id_equal(&id, &module->id)))
			return true;
	}
	return false;
}

/*
 * Without the watch, all that is known of a change is that it came after the last look, so it is
 * dated there. A module that takes another's place is then left out: it cannot be told from it.
 */
static bool compare_listing(struct modules *modules, uint64_t latest_ns)
{
	uint64_t time_ns = modules->looked_ns, uevent_count = modules->uevent_count;
	module_listing listing = { 0 };

	modules->looked_ns = latest_ns;
	/* The kernel counts each finished load or unload among its uevents. */
	if (sysfs_number(&modules->uevent_count, "/sys/kernel/uevent_seqnum") &&
	    modules->uevent_count == uevent_count)
		return true;
	bool fits = read_listing(modules, &listing);

	vec_for_each(module, &modules->loads) {
		const struct listed *listed = find_listed(&listing, module->name);
		struct build_id id = read_id(module->name);

		if (fits && module->is_mapped &&
		    (!listed || listed->address != module->text.address ||
		     !build_id_equal(&id, &module->id)))
			fits = unload(modules, module, time_ns);
	}
	vec_for_each(listed, &listing) {
		if (fits && listed->is_live && !find_mapped(modules, listed->name) &&
		    !had_other_owner(modules, listed))
			fits = load(modules, listed, time_ns, false);
	}
	vec_deinit(&listing);
	return fits;
}

bool modules_begin(struct modules *modules)
{
	module_listing listing = { 0 };

	if (modules->kcore->is_open)
		modules->layout = module_layout_read();
	sysfs_number(&modules->uevent_count, "/sys/kernel/uevent_seqnum");
	module_watch_open(&modules->watch, &modules->plan->online);
	bool fits = read_listing(modules, &listing);

	vec_for_each(listed, &listing)
		fits = fits && (!listed->is_live || load(modules, listed, 0, true));
	vec_deinit(&listing);
	return fits;
}

bool modules_look(struct modules *modules, uint64_t latest_ns)
{
	return modules->watch.rings.count ? follow_watch(modules) :
					    compare_listing(modules, latest_ns);
}

static bool has_rival(const struct modules *modules, struct text name)
{
	vec_for_each(module, &modules->loads) {
		if (module->has_rival && text_equals(name, module->name))
			return true;
	}
	return false;
}

static void drop_rivals(const struct modules *modules, char_vec *kallsyms)
{
	char *to = kallsyms->items;

	for (const char *at = to, *end; *at; at = end) {
		end = strchrnul(at, '\n');
		/* A module's line ends with a tab and [NAME]. */
		const char *tab = memchr(at, '\t', end - at);
		bool drops = tab && end - tab > 3 &&
			     has_rival(modules, (struct text){ tab + 2, end - tab - 3 });

		end += *end != '\0';
		if (!drops)
			to = (char *)memmove(to, at, end - at) + (end - at);
	}
	*to = '\0';
	kallsyms->count = to - kallsyms->items;
}

static bool list_symbols(const struct module *module, char_vec *kallsyms)
{
	vec_for_each(symbol, &module->symbols) {
		size_t most_bytes = strlen(symbol->name) + strlen(module->name) +
				    sizeof("0123456789abcdef t \t[]\n");

		if (!vec_reserve(kallsyms, most_bytes))
			return false;
		kallsyms->count += snprintf(kallsyms->items + kallsyms->count, most_bytes,
					    "%016" PRIx64 " %c %s\t[%s]\n", symbol->address,
					    symbol->kind, symbol->name, module->name);
	}
	return true;
}

bool modules_end(struct modules *modules, char_vec *kallsyms)
{
	drop_rivals(modules, kallsyms);
	vec_for_each(module, &modules->loads) {
		char path[MODULE_NAME_BYTES + sizeof("[]")];

		if (module->has_rival || module->is_repeat)
			continue;
		(void)snprintf(path, sizeof(path), "[%s]", module->name);
		perf_feature_build_id(modules->writer, path, &module->id, true);
		if (!module->was_there && !list_symbols(module, kallsyms))
			return false;
	}
	return true;
}

void modules_deinit(struct modules *modules)
{
	vec_for_each(module, &modules->loads)
		module_deinit(module);
	vec_deinit(&modules->loads);
	vec_deinit(&modules->listing);
	module_watch_deinit(&modules->watch);
	names_deinit(&modules->names);
}
