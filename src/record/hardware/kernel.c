#include "record/hardware/kernel.h"

#include <inttypes.h>

#include "code/kpti.h"
#include "record/common/elf_query.h"
#include "record/common/kallsyms.h"

#define TRAMPOLINE_SEARCH_BYTES ((uint64_t)1 << 20)
#define IMAGE "[kernel.kallsyms]"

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

static bool describe_image(struct kernel *kernel, const struct record_origin *origin)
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
	perf_write_kernel_mapping(kernel->writer, origin, &mapping);
	return true;
}

struct sl_error *kernel_begin(struct kernel *kernel, const struct plan *plan,
			      struct record_origin origin, struct perf_writer *writer)
{
	char_vec notes = { 0 };

	*kernel = (struct kernel){
		.writer = writer,
		.modules = { .plan = plan,
			     .writer = writer,
			     .origin = origin,
			     .kcore = &kernel->kcore,
			     .first_kallsyms = &kernel->kallsyms },
	};
	sysfs_contents(&notes, "/sys/kernel/notes");
	kernel->id = notes_build_id(notes.items, notes.count);
	vec_deinit(&notes);
	perf_feature_build_id(writer, IMAGE, &kernel->id, true);
	sysfs_contents(&kernel->kallsyms, "/proc/kallsyms");
	if (!describe_image(kernel, &origin)) {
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
	return modules_begin(&kernel->modules) ? NULL : error_no_memory();
}

struct sl_error *kernel_look(struct kernel *kernel, uint64_t latest_ns)
{
	return !kernel->writer || modules_look(&kernel->modules, latest_ns) ? NULL :
									      error_no_memory();
}

struct sl_error *kernel_end(struct kernel *kernel, const struct plan *plan,
			    struct binaries *binaries, uint64_t latest_ns)
{
	struct sl_error *error = kernel_look(kernel, latest_ns);

	if (error || !kernel->writer)
		return error;
	if (!modules_end(&kernel->modules, &kernel->kallsyms))
		return error_no_memory();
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
	struct kcore_text *texts = calloc(kernel->modules.loads.count + 2, sizeof(*texts));
	struct kcore_text trampoline = { 0 };
	char_vec listing = { 0 };
	struct kcore_dir contents = { texts, 1, &kernel->kallsyms, &listing };
	bool fits = true;

	if (!texts)
		return error_no_memory();
	texts->address = kallsyms_address(kallsyms, "_stext");
	kcore_read(&kernel->kcore, texts, kallsyms_address(kallsyms, "_etext") - texts->address);
	if (read_trampoline(kernel, &trampoline))
		texts[contents.text_count++] = trampoline;
	vec_for_each(module, &kernel->modules.loads) {
		char line[256];
		int length =
			snprintf(line, sizeof(line), "%.100s %" PRIu64 " 0 - Live %#" PRIx64 "\n",
				 module->name, module->size_bytes, module->text.address);

		if (module->has_rival || module->is_repeat)
			continue;
		fits = fits && append(&listing, line, length);
		if (module->text.bytes.count)
			texts[contents.text_count++] = module->text;
	}
	struct sl_error *error =
		fits ? kcore_finish_recording(&kernel->kcore, &contents, kernel->writer) :
		       error_no_memory();

	vec_deinit(&texts->bytes);
	vec_deinit(&trampoline.bytes);
	vec_deinit(&listing);
	free(texts);
	return error;
}

void kernel_deinit(struct kernel *kernel)
{
	modules_deinit(&kernel->modules);
	vec_deinit(&kernel->kallsyms);
	kcore_deinit(&kernel->kcore);
}
