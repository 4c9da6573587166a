#include "record/live/kernel.h"

#include "base/reader.h"
#include "code/elf.h"

#define IMAGE "[kernel.kallsyms]"

static struct build_id id_in_notes(const char_vec *notes)
{
	for (struct reader reader = reader_of(notes->items, notes->count); reader.left;) {
		uint64_t name_bytes = read_u32(&reader), size_bytes = read_u32(&reader);
		uint32_t type = read_u32(&reader);
		const uint8_t *name = read_bytes(&reader, (name_bytes + 3) & ~3ULL);
		const uint8_t *id = read_bytes(&reader, (size_bytes + 3) & ~3ULL);

		if (name && id && type == NT_GNU_BUILD_ID && name_bytes == 4 &&
		    !memcmp(name, "GNU", 4))
			return build_id_of(id, size_bytes);
	}
	return (struct build_id){ 0 };
}

/* 0 if it is absent or hidden. */
static uint64_t address_of(const char_vec *kallsyms, const char *name)
{
	char ending[32];
	int length = snprintf(ending, sizeof(ending), " %s\n", name);
	const char *at =
		kallsyms->count ? memmem(kallsyms->items, kallsyms->count, ending, length) : NULL;

	if (!at)
		return 0;
	while (at > kallsyms->items && at[-1] != '\n')
		at--;
	return strtoull(at, NULL, 16);
}

static bool describe_image(struct kernel *kernel)
{
	const char_vec *kallsyms = &kernel->kallsyms;
	uint64_t text = address_of(kallsyms, "_text");
	uint64_t start = text ? text : address_of(kallsyms, "_stext");
	uint64_t end = MAX(address_of(kallsyms, "_etext"), address_of(kallsyms, "_end"));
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

	return COMPARE(a->start, b->start);
}

/* Lines are NAME SIZE USERS DEPENDANTS STATE ADDRESS. False when memory runs out. */
static bool list_modules(struct kernel *kernel, module_list *ret)
{
	for (const char *line = kernel->listing.count ? kernel->listing.items : ""; *line;) {
		const char *end = strchrnul(line, '\n'), *size = strchrnul(line, ' ');
		const char *address = memmem(line, end - line, " 0x", 3);
		struct module module = {
			.name = names_intern(&kernel->names, line, size - line),
			.start = address ? strtoull(address, NULL, 16) : 0,
			.size_bytes = strtoull(size, NULL, 10),
		};

		if (!module.name || (module.start && !vec_push(ret, module)))
			return false;
		line = end + (*end != '\0');
	}
	vec_sort(ret, compare_modules);
	/* Since Linux 6.4 the size includes data that lies elsewhere. */
	for (size_t i = 1; i < ret->count; i++) {
		struct module *before = &ret->items[i - 1];

		before->size_bytes = MIN(before->size_bytes, ret->items[i].start - before->start);
	}
	return true;
}

static void describe_module(struct kernel *kernel, const struct module *module)
{
	char_vec notes = { 0 };
	char name[128];
	struct writer_mapping mapping = {
		.start = module->start,
		.size_bytes = module->size_bytes,
		.path = name,
	};

	snprintf(name, sizeof(name), "[%s]", module->name);
	perf_write_kernel_mapping(kernel->writer, &kernel->origin, &mapping);
	sysfs_contents(&notes, "/sys/module/%s/notes/.note.gnu.build-id", module->name);
	mapping.build_id = id_in_notes(&notes);
	perf_feature_build_id(kernel->writer, name, &mapping.build_id, true);
	vec_deinit(&notes);
}

struct sl_error *kernel_begin(struct kernel *kernel, const struct plan *plan,
			      struct record_origin origin, struct perf_writer *writer)
{
	*kernel = (struct kernel){ .writer = writer, .origin = origin };
	sysfs_contents(&kernel->listing, "/sys/kernel/notes");
	kernel->id = id_in_notes(&kernel->listing);
	perf_feature_build_id(writer, IMAGE, &kernel->id, true);
	sysfs_contents(&kernel->kallsyms, "/proc/kallsyms");
	if (!describe_image(kernel)) {
		plan_notice(
			plan,
			"/proc/kallsyms hides the kernel's addresses, so its code cannot be named or decoded; run as root, with kernel.kptr_restrict below 2");
		kernel->writer = NULL;
		return NULL;
	}
	sysfs_contents(&kernel->listing, "/proc/modules");
	if (!list_modules(kernel, &kernel->modules))
		return error_no_memory();
	vec_for_each(module, &kernel->modules)
		describe_module(kernel, module);
	return NULL;
}

void kernel_end(struct kernel *kernel, const struct plan *plan, struct binaries *binaries)
{
	if (kernel->writer)
		binaries_keep(binaries, plan,
			      &(struct cache_entry){ IMAGE, kernel->id, "kallsyms",
						     kernel->kallsyms.items, kernel->kallsyms.count,
						     true });
}

void kernel_deinit(struct kernel *kernel)
{
	vec_deinit(&kernel->kallsyms);
	vec_deinit(&kernel->listing);
	vec_deinit(&kernel->modules);
	names_deinit(&kernel->names);
}
