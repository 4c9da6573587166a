#include "symbols/companion.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/reader.h"
#include "code/server.h"
#include "config.h"

#if HAVE_MINIDEBUGINFO
#include <lzma.h>
#endif

#define MINI_DEBUG_INFO_MAX_BYTES ((size_t)256 << 20)

struct wanted {
	struct vfs *vfs;
	/* The file that it is to add to, or NULL. */
	const struct elf_file *stripped;
	/* If there is no build-id, the checksum decides. */
	const struct build_id *id;
	uint32_t crc;
	struct elf_file *found;
	/* Of PATH_MAX bytes, or NULL. */
	char *found_path;
};

static bool adds_to(const struct elf_file *file, const struct elf_file *stripped)
{
	GElf_Shdr header;

	return elf_file_has_lines(file) ||
	       (elf_file_section_of_type(file, SHT_SYMTAB, &header) &&
		!elf_file_section_of_type(stripped, SHT_SYMTAB, &header));
}

static bool accept_companion(void *context, const char *path)
{
	const struct wanted *wanted = context;
	struct elf_file file;

	if (!elf_file_fetch(&file, wanted->vfs, path))
		return false;
	if ((wanted->stripped && !adds_to(&file, wanted->stripped)) ||
	    !(wanted->id->size_bytes && file.build_id.size_bytes ?
		      build_id_equal(wanted->id, &file.build_id) :
		      crc32_z(0, file.bytes, file.size_bytes) == wanted->crc)) {
		elf_file_deinit(&file);
		return false;
	}
	/* One with only symbols will do, unless one with lines turns up. */
	elf_file_deinit(wanted->found);
	*wanted->found = file;
	if (wanted->found_path)
		(void)snprintf(wanted->found_path, PATH_MAX, "%s", path);
	return !wanted->stripped || elf_file_has_lines(&file);
}

static bool search_beside(const struct search *search, const char *root, const char *path,
			  const char *name)
{
	int length = (int)(path_file_name(path) - path);

	return search_at(search, "%s%.*s%s", root, length, path, name) ||
	       search_at(search, "%s%.*s.debug/%s", root, length, path, name) ||
	       search_at(search, "%s/usr/lib/debug/%.*s%s", root, length, path, name);
}

/* The name in .gnu_debuglink, or NULL. Sets the checksum that is wanted. */
static const char *read_debug_link(struct wanted *wanted)
{
	const char *name;
	const uint8_t *contents;
	struct reader link;
	GElf_Shdr header;

	if (!elf_file_section(wanted->stripped, ".gnu_debuglink", &header))
		return NULL;
	contents = elf_file_contents(wanted->stripped, &header);
	link = reader_of(contents, contents ? header.sh_size : 0);
	name = read_string(&link);
	read_bytes(&link, 3 - strlen(name) % 4);
	wanted->crc = read_u32(&link);
	return link.overrun ? NULL : name;
}

static bool search_debug_link(const struct search *search, const struct code *code,
			      const char *name)
{
	const char *symfs = search->store->symfs;

	return search_beside(search, "", code->file->found_path, name) ||
	       search_beside(search, symfs ? symfs : "", code->name, name) ||
	       search_by_name(search, name);
}

/* Under the first @length bytes of @path, taken as a root. @link may be NULL. */
static bool search_sysroot(const struct search *search, const char *path, int length,
			   const char *link)
{
	const struct wanted *wanted = search->context;
	char hex[BUILD_ID_TEXT_BYTES], place[PATH_MAX];

	if (*build_id_text(wanted->id, hex) &&
	    snprintf(place, sizeof(place), "%.*s/usr/lib/debug/.build-id/%.2s/%s.debug", length,
		     path, hex, hex + 2) < PATH_MAX &&
	    search_root(search, place))
		return true;
	return link &&
	       snprintf(place, sizeof(place), "%.*s/usr/lib/debug%.*s%s", length, path,
			(int)(path_file_name(path) - path) - length, path + length,
			link) < PATH_MAX &&
	       search_root(search, place);
}

/* A file of an emulator's --sysroot, or of a chroot, is recorded with that folder in its path. */
static bool search_sysroots(const struct search *search, const char *path, const char *link)
{
	for (const char *slash = path; *path == '/' && (slash = strchr(slash + 1, '/'));) {
		if (search_sysroot(search, path, (int)(slash - path), link)) {
			search->store->sysroot =
				arena_copy(&search->store->arena, path, (size_t)(slash - path));
			return true;
		}
	}
	return false;
}

void companion_debug_file(const struct code *code, struct elf_file *ret)
{
	companion_find_debug_file(code, ret, NULL);
}

void companion_find_debug_file(const struct code *code, struct elf_file *ret, char *path_ret)
{
	struct code_store *store = code->file->store;
	struct wanted wanted = {
		store->recording->vfs, &code->file->elf, &code->file->elf.build_id, 0, ret, path_ret
	};
	struct search search = { store, accept_companion, &wanted };
	const char *link = read_debug_link(&wanted);

	*ret = (struct elf_file){ 0 };
	pthread_mutex_lock(&store->lock);
	if (!search_caches(&search, wanted.id, "debug") &&
	    !(link && search_debug_link(&search, code, link)) &&
	    !search_by_id(&search, wanted.id) && !search_sysroots(&search, code->name, link))
		search_server(&search, wanted.id, SERVED_DEBUG_FILE);
	pthread_mutex_unlock(&store->lock);
}

static bool search_in_sysroot(const struct search *search, const char *path)
{
	const char *sysroot = search->store->sysroot;
	char place[PATH_MAX];

	return sysroot && snprintf(place, sizeof(place), "%s/%s", sysroot, path) < PATH_MAX &&
	       search_root(search, place);
}

void companion_shared_dwarf(struct code_store *store, const char *path, const struct build_id *id,
			    struct elf_file *ret)
{
	struct wanted wanted = { .vfs = store->recording->vfs, .id = id, .found = ret };
	struct search search = { store, accept_companion, &wanted };

	*ret = (struct elf_file){ 0 };
	pthread_mutex_lock(&store->lock);
	if (!search_caches(&search, id, "debug") && !search_root(&search, path) &&
	    !search_in_sysroot(&search, path) && !search_by_id(&search, id))
		search_server(&search, id, SERVED_DEBUG_FILE);
	pthread_mutex_unlock(&store->lock);
}

#if HAVE_MINIDEBUGINFO
/* Unpacks into untouched pages, and gives back those that were not needed. */
bool companion_mini_debug_info(const struct elf_file *file, struct elf_file *ret)
{
	struct mapped_file image = { .size_bytes = MINI_DEBUG_INFO_MAX_BYTES };
	uint64_t memory_limit = MINI_DEBUG_INFO_MAX_BYTES;
	size_t read_bytes = 0, written_bytes = 0;
	const uint8_t *packed;
	GElf_Shdr header;
	lzma_ret status;
	void *pages;

	*ret = (struct elf_file){ 0 };
	if (!elf_file_section(file, ".gnu_debugdata", &header))
		return true;
	packed = elf_file_contents(file, &header);
	if (!packed)
		return true;
	pages = mmap(NULL, image.size_bytes, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (pages == MAP_FAILED)
		return false;
	image.bytes = pages;
	status = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed, &read_bytes,
					   header.sh_size, pages, &written_bytes, image.size_bytes);
	if (status == LZMA_OK && mremap(pages, image.size_bytes, written_bytes, 0) != MAP_FAILED)
		image.size_bytes = written_bytes;
	if (status != LZMA_OK || !elf_file_init(ret, image, 0, written_bytes))
		file_unmap(&image);
	return status != LZMA_MEM_ERROR;
}
#else
bool companion_mini_debug_info(UNUSED const struct elf_file *file, struct elf_file *ret)
{
	*ret = (struct elf_file){ 0 };
	return true;
}
#endif
