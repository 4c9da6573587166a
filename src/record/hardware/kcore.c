#include "record/hardware/kcore.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/folder.h"

static bool read_at(int fd, void *bytes, size_t size_bytes, uint64_t offset)
{
	while (size_bytes) {
		ssize_t length = TEMP_FAILURE_RETRY(pread(fd, bytes, size_bytes, (off_t)offset));

		if (length <= 0)
			return false;
		bytes = (uint8_t *)bytes + length;
		size_bytes -= length;
		offset += length;
	}
	return true;
}

int kcore_open(struct kcore *kcore)
{
	const Elf64_Ehdr *header = &kcore->header;

	kcore->fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	if (kcore->fd < 0)
		return errno;
	kcore->is_open = read_at(kcore->fd, &kcore->header, sizeof(*header), 0) &&
			 header->e_ident[EI_CLASS] == ELFCLASS64 &&
			 vec_reserve(&kcore->segments, header->e_phnum) &&
			 read_at(kcore->fd, kcore->segments.items,
				 header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff);
	if (!kcore->is_open) {
		close(kcore->fd);
		return ENOEXEC;
	}
	kcore->segments.count = header->e_phnum;
	return 0;
}

void kcore_read(const struct kcore *kcore, struct kcore_text *text, uint64_t size_bytes)
{
	text->bytes.count = 0;
	vec_for_each(segment, &kcore->segments) {
		uint64_t distance = text->address - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || distance >= segment->p_filesz)
			continue;
		size_bytes = MIN(size_bytes, segment->p_filesz - distance);
		if (vec_reserve(&text->bytes, size_bytes) &&
		    read_at(kcore->fd, text->bytes.items, size_bytes, segment->p_offset + distance))
			text->bytes.count = size_bytes;
		return;
	}
}

static void write_core(struct output *output, const struct kcore *kcore,
		       const struct kcore_dir *contents)
{
	Elf64_Ehdr header = kcore->header;
	Elf64_Phdr segment = {
		.p_type = PT_LOAD,
		.p_flags = PF_R | PF_X,
		.p_offset = sizeof(header) + contents->text_count * sizeof(segment),
		.p_align = 1,
	};

	header.e_phoff = sizeof(header);
	header.e_phnum = contents->text_count;
	output_write(output, &header, sizeof(header));
	for (size_t i = 0; i < contents->text_count; i++) {
		segment.p_vaddr = contents->texts[i].address;
		segment.p_filesz = segment.p_memsz = contents->texts[i].bytes.count;
		output_write(output, &segment, sizeof(segment));
		segment.p_offset += segment.p_filesz;
	}
	for (size_t i = 0; i < contents->text_count; i++)
		output_write(output, contents->texts[i].bytes.items,
			     contents->texts[i].bytes.count);
}

static struct sl_error *write_files(const struct kcore *kcore, const struct kcore_dir *contents,
				    const char *folder, struct arena *arena)
{
	const struct {
		const char *name;
		const char_vec *text;
	} files[] = {
		{ "kcore", NULL },
		{ "kallsyms", contents->kallsyms },
		{ "modules", contents->modules },
	};
	struct sl_error *error = NULL;

	for (size_t i = 0; !error && i < ARRAY_SIZE(files); i++) {
		const char *path = arena_format(arena, "%s/%s", folder, files[i].name);
		struct output output = { 0 };

		error = path ? output_open(&output, path) : error_no_memory();
		if (!error && files[i].text)
			output_write(&output, files[i].text->items, files[i].text->count);
		else if (!error)
			write_core(&output, kcore, contents);
		if (!error)
			error = output_commit(&output, false);
		output_deinit(&output);
	}
	return error;
}

static struct sl_error *fill_folder(const struct kcore *kcore, const struct kcore_dir *contents,
				    struct perf_writer *writer, const char *folder,
				    struct arena *arena)
{
	const char *inner = arena_format(arena, "%s/kcore_dir", folder);
	const char *data = arena_format(arena, "%s/data", folder), *path = writer->output.path;

	if (!inner || !data)
		return error_no_memory();
	if (mkdir(inner, 0700))
		return error_system(errno, "cannot create %s", inner);
	struct sl_error *error = write_files(kcore, contents, inner, arena);

	if (error)
		return error;
	/* The file has no name yet, so it can still take another. */
	writer->output.path = data;
	error = perf_writer_finish(writer);
	writer->output.path = path;
	return error ? error : output_replace(folder, path, true);
}

struct sl_error *kcore_finish_recording(const struct kcore *kcore, const struct kcore_dir *contents,
					struct perf_writer *writer)
{
	struct arena arena = { 0 };
	char *folder = arena_format(&arena, "%s.XXXXXX", writer->output.path);
	struct sl_error *error;

	if (!folder)
		error = error_no_memory();
	else if (!mkdtemp(folder))
		error = error_system(errno, "cannot create a folder beside %s",
				     writer->output.path);
	else if ((error = fill_folder(kcore, contents, writer, folder, &arena)))
		folder_remove_recording(folder);
	arena_deinit(&arena);
	return error;
}

void kcore_deinit(struct kcore *kcore)
{
	if (kcore->is_open)
		close(kcore->fd);
	vec_deinit(&kcore->segments);
	kcore->is_open = false;
}
