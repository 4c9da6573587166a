#include "record/hardware/kernel.h"

#include <inttypes.h>

#include "code/kpti.h"
#include "record/common/elf_query.h"
#include "record/common/kallsyms.h"

#define TRAMPOLINE_SEARCH_BYTES ((uint64_t)1 << 20)
#define IMAGE "[kernel.kallsyms]"

struct module {
	const char *name;
	struct build_id id;
	uint64_t size_bytes;
	struct kcore_text text;
	/* It has finished loading, so the kernel has patched it and lists its symbols. */
	bool is_live;
	/* It was in the last listing; the file says that it is mapped. */
	bool is_listed, is_mapped;
	/* Of the latest record when it was first missed. */
	uint64_t missed_ns;
	/* Another module had some of its addresses at another time. */
	bool shares_addresses;
};

typedef VEC(struct module) module_list;

static bool append(char_vec *text, const char *more, size_t length)
{
	if (!vec_reserve(text, length + 1))
		return false;
	memcpy(text->items + text->count, more, length);
	text->count += length;
	text->items[text->count] = '\0';
	return true;
}

static const char *text_of(const char_vec *text)
{
	return text->count ? text->items : "";
}

static struct build_id id_in_notes(const char_vec *notes)
{
	return notes_build_id(notes->items, notes->count);
}

static bool describe_image(struct kernel *kernel)
{
	const char *kallsyms = text_of(&kernel->kallsyms);
	uint64_t text = kallsyms_address(kallsyms, "_text");
	uint64_t start = text ? text : kallsyms_address(kallsyms, "_stext");
	uint64_t end =
		MAX(kallsyms_address(kallsyms, "_etext"), kallsyms_address(kallsyms, "_end"));
	/* The name ends with the symbol whose address is the offset. */
	struct writer_mapping mapping = {
		.start = start,
		.size_bytes = end - start,
		.offset = start,
		.path = text ? IMAGE "_text" : IMAGE "_stext",
	};

	if (!start || end <= start)
		return false;
	perf_write_kernel_mapping(kernel->writer, &kernel->origin, &mapping);
	return true;
}

static int compare_modules(const void *left, const void *right)
{
	const struct module *a = left, *b = right;

	return COMPARE(a->text.address, b->text.address);
}

/* Lines are NAME SIZE USERS DEPENDANTS STATE ADDRESS. False when memory runs out. */
static bool parse_listing(struct kernel *kernel, module_list *ret)
{
	for (const char *line = text_of(&kernel->listing); *line;) {
		const char *end = strchrnul(line, '\n'), *size = strchrnul(line, ' ');
		const char *address = memmem(line, end - line, " 0x", 3);
		struct module module = {
			.name = names_intern(&kernel->names, line, size - line),
			.size_bytes = strtoull(size, NULL, 10),
			.text.address = address ? strtoull(address, NULL, 16) : 0,
			.is_live = memmem(line, end - line, " Live ", 6),
		};

		if (!module.name || (module.text.address && !vec_push(ret, module)))
			return false;
		line = end + (*end != '\0');
	}
	vec_sort(ret, compare_modules);
	/* Since Linux 6.4 the size includes data that lies elsewhere. */
	for (size_t i = 1; i < ret->count; i++) {
		struct module *before = &ret->items[i - 1];

		before->size_bytes =
			MIN(before->size_bytes, ret->items[i].text.address - before->text.address);
	}
	return true;
}

static struct build_id read_module_id(struct kernel *kernel, const char *name)
{
	sysfs_contents(&kernel->scratch, "/sys/module/%s/notes/.note.gnu.build-id", name);
	return id_in_notes(&kernel->scratch);
}

/* The next line from @at on that is a symbol of the module, or NULL. */
static const char *next_symbol(const char *at, const char *module, size_t *length_ret)
{
	char tag[128];
	int tag_length = snprintf(tag, sizeof(tag), "\t[%s]\n", module);
	const char *found = strstr(at, tag), *line = found;

	if (!found)
		return NULL;
	while (line > at && line[-1] != '\n')
		line--;
	*length_ret = found + tag_length - line;
	return line;
}

static bool add_symbols(struct kernel *kernel, const char *module)
{
	size_t length;

	sysfs_contents(&kernel->scratch, "/proc/kallsyms");
	for (const char *at = text_of(&kernel->scratch); (at = next_symbol(at, module, &length));
	     at += length) {
		if (!append(&kernel->kallsyms, at, length))
			return false;
	}
	return true;
}

static void write_load(struct kernel *kernel, struct module *module)
{
	struct record_origin origin = kernel->origin;
	char name[128];
	struct writer_mapping mapping = {
		.start = module->text.address,
		.size_bytes = module->size_bytes,
		.path = name,
	};

	snprintf(name, sizeof(name), "[%s]", module->name);
	origin.time_ns = kernel->looked_ns;
	perf_write_kernel_mapping(kernel->writer, &origin, &mapping);
	module->is_mapped = true;
}

static void write_unload(struct kernel *kernel, struct module *module, uint64_t time_ns)
{
	struct record_origin origin = kernel->origin;

	origin.time_ns = time_ns;
	perf_write_kernel_unmapping(kernel->writer, &origin, module->text.address,
				    module->size_bytes, module->name);
	module->is_mapped = false;
}

/* The same module, loaded again at the same place, is the same code. */
static struct module *find_module(struct kernel *kernel, const struct module *listed)
{
	vec_for_each(module, &kernel->modules) {
		if (module->name != listed->name || module->text.address != listed->text.address)
			continue;
		if (module->is_mapped && module->missed_ns == UINT64_MAX)
			return module;
		struct build_id id = read_module_id(kernel, listed->name);

		if (id.size_bytes && build_id_equal(&id, &module->id))
			return module;
	}
	return NULL;
}

static void settle_overlaps(struct kernel *kernel, struct module *newcomer)
{
	uint64_t start = newcomer->text.address, end = start + newcomer->size_bytes;

	vec_for_each(module, &kernel->modules) {
		if (module == newcomer || module->text.address >= end ||
		    module->text.address + module->size_bytes <= start)
			continue;
		if (module->is_listed && module->text.address < start) {
			/* Its size was too large. */
			module->size_bytes = start - module->text.address;
			module->text.bytes.count =
				MIN(module->text.bytes.count, module->size_bytes);
			continue;
		}
		module->shares_addresses = newcomer->shares_addresses = true;
		if (module->is_mapped)
			write_unload(kernel, module, kernel->looked_ns);
	}
}

/* @at_start, its symbols are known already. */
static bool note_module(struct kernel *kernel, const struct module *listed, bool at_start)
{
	struct module *module = find_module(kernel, listed);

	if (!module) {
		if (!vec_push(&kernel->modules, *listed))
			return false;
		module = vec_last(&kernel->modules);
		module->is_live = false;
	}
	module->is_listed = true;
	module->missed_ns = UINT64_MAX;
	if (!module->is_mapped) {
		settle_overlaps(kernel, module);
		write_load(kernel, module);
	}
	if (module->is_live)
		return true;
	if (listed->is_live || !module->text.bytes.count)
		kcore_read(&kernel->kcore, &module->text, module->size_bytes);
	module->is_live = listed->is_live;
	if (!module->is_live)
		return true;
	module->id = read_module_id(kernel, module->name);
	return at_start || add_symbols(kernel, module->name);
}

static bool note_modules(struct kernel *kernel, bool at_start)
{
	module_list listed = { 0 };

	if (!sysfs_contents(&kernel->scratch, "/proc/modules") ||
	    !strcmp(text_of(&kernel->scratch), text_of(&kernel->listing)))
		return true;
	kernel->listing.count = 0;
	bool fits = append(&kernel->listing, kernel->scratch.items, kernel->scratch.count) &&
		    parse_listing(kernel, &listed);

	vec_for_each(module, &kernel->modules)
		module->is_listed = false;
	vec_for_each(module, &listed)
		fits = fits && note_module(kernel, module, at_start);
	vec_deinit(&listed);
	return fits;
}

struct sl_error *kernel_begin(struct kernel *kernel, const struct plan *plan,
			      struct record_origin origin, struct perf_writer *writer)
{
	*kernel = (struct kernel){ .writer = writer, .origin = origin };
	sysfs_contents(&kernel->scratch, "/sys/kernel/notes");
	kernel->id = id_in_notes(&kernel->scratch);
	perf_feature_build_id(writer, IMAGE, &kernel->id, true);
	sysfs_contents(&kernel->kallsyms, "/proc/kallsyms");
	if (!describe_image(kernel)) {
		plan_notice(
			plan,
			"/proc/kallsyms hides the kernel's addresses, so its code cannot be named or decoded; run as root, with kernel.kptr_restrict below 2");
		kernel->writer = NULL;
		return NULL;
	}
	int errnum = plan->wants_kernel_text ? kcore_open(&kernel->kcore) : 0;

	if (errnum)
		plan_notice(
			plan,
			"cannot read /proc/kcore (%s), so decoding will need --vmlinux and fail where the kernel patched itself; run as root, with CONFIG_PROC_KCORE and no lockdown",
			strerror(errnum));
	return note_modules(kernel, true) ? NULL : error_no_memory();
}

struct sl_error *kernel_look(struct kernel *kernel, uint64_t latest_ns)
{
	if (!kernel->writer)
		return NULL;
	if (!note_modules(kernel, false))
		return error_no_memory();
	/* We have no clock but the records', so an unload waits for one that is surely later. */
	vec_for_each(module, &kernel->modules) {
		if (module->is_listed || !module->is_mapped)
			continue;
		if (latest_ns > module->missed_ns)
			write_unload(kernel, module, latest_ns);
		module->missed_ns = MIN(module->missed_ns, latest_ns);
	}
	kernel->looked_ns = latest_ns;
	return NULL;
}

/* A list of symbols has no times, so it cannot say which of two modules had an address. */
static void drop_symbols(char_vec *kallsyms, const char *module)
{
	char *to = kallsyms->items;
	const char *from = to, *line;
	size_t length;

	for (; (line = next_symbol(from, module, &length)); from = line + length) {
		memmove(to, from, line - from);
		to += line - from;
	}
	length = strlen(from);
	memmove(to, from, length + 1);
	kallsyms->count = to + length - kallsyms->items;
}

static bool has_other_build(const struct kernel *kernel, const struct module *module)
{
	vec_for_each(other, &kernel->modules) {
		if (other->name == module->name && !build_id_equal(&other->id, &module->id))
			return true;
	}
	return false;
}

struct sl_error *kernel_end(struct kernel *kernel, const struct plan *plan,
			    struct binaries *binaries, uint64_t latest_ns)
{
	struct sl_error *error = kernel_look(kernel, latest_ns);

	if (error || !kernel->writer)
		return error;
	vec_for_each(module, &kernel->modules) {
		char name[128];

		snprintf(name, sizeof(name), "[%s]", module->name);
		if (!has_other_build(kernel, module))
			perf_feature_build_id(kernel->writer, name, &module->id, true);
		if (module->is_mapped && !module->is_listed)
			write_unload(kernel, module, latest_ns);
		if (!module->shares_addresses)
			continue;
		drop_symbols(&kernel->kallsyms, module->name);
		plan_notice(
			plan,
			"module %s had addresses that another had before or after it, so it was not saved; pass its .ko with --code",
			module->name);
	}
	binaries_keep(binaries, plan,
		      &(struct cache_entry){ IMAGE, kernel->id, "kallsyms", kernel->kallsyms.items,
					     kernel->kallsyms.count, true });
	return NULL;
}

/* It lies after the read-only data, shortly before the start-up code. False if it is not there. */
static bool read_trampoline(struct kernel *kernel, struct kcore_text *ret)
{
	const char *kallsyms = text_of(&kernel->kallsyms);
	uint64_t start = kallsyms_address(kallsyms, "_etext");
	uint64_t end = kallsyms_address(kallsyms, "_sinittext");
	struct reader found;

	if (end <= start)
		return false;
	ret->address = end - MIN(end - start, TRAMPOLINE_SEARCH_BYTES);
	kcore_read(&kernel->kcore, ret, end - ret->address);
	found = kpti_find_trampoline(ret->bytes.items, ret->bytes.count, ret->address);
	if (!found.left)
		return false;
	ret->address += (uint64_t)(found.at - ret->bytes.items);
	ret->bytes.count = found.left;
	memmove(ret->bytes.items, found.at, found.left);
	return true;
}

struct sl_error *kernel_finish_recording(struct kernel *kernel)
{
	const char *kallsyms = text_of(&kernel->kallsyms);
	struct kcore_text *texts = calloc(kernel->modules.count + 2, sizeof(*texts));
	struct kcore_text trampoline = { 0 };
	struct kcore_dir contents = { texts, 1, &kernel->kallsyms, &kernel->scratch };
	bool fits = true;

	if (!texts)
		return error_no_memory();
	texts->address = kallsyms_address(kallsyms, "_stext");
	kcore_read(&kernel->kcore, texts, kallsyms_address(kallsyms, "_etext") - texts->address);
	if (read_trampoline(kernel, &trampoline))
		texts[contents.text_count++] = trampoline;
	kernel->scratch.count = 0;
	vec_for_each(module, &kernel->modules) {
		char line[256];
		int length =
			snprintf(line, sizeof(line), "%.100s %" PRIu64 " 0 - Live %#" PRIx64 "\n",
				 module->name, module->size_bytes, module->text.address);

		fits = fits && append(&kernel->scratch, line, length);
		if (module->text.bytes.count && !module->shares_addresses)
			texts[contents.text_count++] = module->text;
	}
	struct sl_error *error =
		fits ? kcore_finish_recording(&kernel->kcore, &contents, kernel->writer) :
		       error_no_memory();

	vec_deinit(&texts->bytes);
	vec_deinit(&trampoline.bytes);
	free(texts);
	return error;
}

void kernel_deinit(struct kernel *kernel)
{
	vec_for_each(module, &kernel->modules)
		vec_deinit(&module->text.bytes);
	vec_deinit(&kernel->modules);
	vec_deinit(&kernel->kallsyms);
	vec_deinit(&kernel->listing);
	vec_deinit(&kernel->scratch);
	kcore_deinit(&kernel->kcore);
	names_deinit(&kernel->names);
}
