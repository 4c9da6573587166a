/*
 * A bundle is several files in one input, parted by lines such as "==> cpu.ini <==", which
 * survive mutation as lengths would not. A name such as --registers gives that option instead.
 *
 * The library gets them as an archive, so whatever paths an input makes up, it reads no
 * file of this machine, and a run is the same on any other.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "formats/archive.h"
#include "fuzz.h"

#define OPENING "\n==> "
#define CLOSING " <==\n"
/* For the names that are not absolute. */
#define FOLDER "/r/"
#define FILES_MAX 64
#define ZSTD_BLOCK_BYTES ((size_t)128 << 10)

struct file {
	char name[96];
	struct reader contents;
};

struct bundle {
	struct file files[FILES_MAX];
	size_t count;
};

static struct bundle stage;

static size_t bytes_before(struct reader text, const char *marker)
{
	const uint8_t *found =
		text.left ? memmem(text.at, text.left, marker, strlen(marker)) : NULL;

	return found ? (size_t)(found - text.at) : text.left;
}

/* It replaces any earlier file of that name. */
static void add_file(struct bundle *bundle, struct reader name, struct reader contents)
{
	struct file file = { .contents = contents };
	size_t index = 0;

	if (!name.left)
		return;
	(void)snprintf(file.name, sizeof(file.name), "%s%.*s",
		       *name.at == '/' || *name.at == '-' ? "" : FOLDER, (int)name.left, name.at);
	while (index < bundle->count && strcmp(bundle->files[index].name, file.name) != 0)
		index++;
	if (index == FILES_MAX)
		return;
	bundle->files[index] = file;
	bundle->count += index == bundle->count;
}

static void add_files(struct bundle *bundle, const char *first_name, struct reader text)
{
	struct reader name = reader_of(first_name, strlen(first_name));

	while (!text.overrun) {
		add_file(bundle, name, read_part(&text, bytes_before(text, OPENING)));
		read_bytes(&text, strlen(OPENING));
		name = read_part(&text, bytes_before(text, CLOSING));
		read_bytes(&text, strlen(CLOSING));
	}
}

void bundle_set_stage(struct reader text)
{
	add_files(&stage, "", text);
}

/* One zstd frame that gives its size, and whose blocks are not compressed. */
static void append_frame(byte_list *archive, struct reader contents)
{
	append(archive, "\x28\xb5\x2f\xfd\xa0", 5);
	append_uint(archive, contents.left, 4);
	do {
		struct reader block = read_part(&contents, MIN(contents.left, ZSTD_BLOCK_BYTES));

		append_uint(archive, block.left << 3 | !contents.left, 3);
		append(archive, block.at, block.left);
	} while (contents.left);
}

static enum archive_entry kind_of(const struct file *file)
{
	static const char *const options[ARCHIVE_ENTRY_KINDS] = {
		[ARCHIVE_INPUT] = "--input",
		[ARCHIVE_BUFFER] = "--buffer",
		[ARCHIVE_REGISTERS] = "--registers",
		[ARCHIVE_KALLSYMS] = "--kallsyms",
		[ARCHIVE_ELF] = "--elf",
		[ARCHIVE_CODE] = "--code",
	};

	for (size_t kind = 0; kind < ARRAY_SIZE(options); kind++)
		if (options[kind] && !strcmp(options[kind], file->name))
			return (enum archive_entry)kind;
	return ARCHIVE_FILE;
}

static int compare_files(const void *left, const void *right)
{
	return strcmp(((const struct file *)left)->name, ((const struct file *)right)->name);
}

struct sl_recording *open_bundle(const char *name, struct reader input)
{
	struct bundle bundle = stage;
	struct sl_recording *recording;
	byte_list archive = { 0 };
	uLong crc = 0;

	add_files(&bundle, name, input);
	qsort(bundle.files, bundle.count, sizeof(struct file), compare_files);
	append(&archive, ARCHIVE_MAGIC, strlen(ARCHIVE_MAGIC));
	append_uint(&archive, 1, 4);
	for (const struct file *file = bundle.files; file < bundle.files + bundle.count; file++) {
		enum archive_entry kind = kind_of(file);
		struct reader text = kind == ARCHIVE_FILE ?
					     reader_of(file->name, sizeof(file->name)) :
					     file->contents;
		size_t start = archive.count;

		append_uint(&archive, kind, 1);
		append(&archive, text.at, strnlen((const char *)text.at, text.left));
		append_uint(&archive, 0, 1);
		crc = crc32_z(crc, archive.items + start, archive.count - start);
		if (kind == ARCHIVE_FILE)
			append_frame(&archive, file->contents);
	}
	append_uint(&archive, ARCHIVE_END, 1);
	append_uint(&archive, crc, 4);
	recording = open_archive(reader_of(archive.items, archive.count));
	vec_deinit(&archive);
	return recording;
}

struct sl_recording *open_archive(struct reader archive)
{
	/* libopencsd is not ours to fuzz. */
	struct sl_recording_options options = { .size = sizeof(options),
						.decoder = SL_DECODER_NATIVE,
						.threads = 1 };
	struct sl_recording *recording = NULL;
	int fd = memfd_create("archive", MFD_CLOEXEC);
	char path[32];

	REQUIRE(fd >= 0);
	require_ok(file_write(fd, "the archive", archive.at, archive.left));
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	accepted(sl_recording_open(path, &options, &recording));
	close(fd);
	return recording;
}
