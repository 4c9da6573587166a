#include "record/hardware/binaries.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/reader.h"
#include "code/elf.h"

/* Any more are looked for again at the end, by their paths. */
#define HELD_MAX 512
#define VDSO "[vdso]"

struct binary {
	const char *path;
	struct build_id id;
	/* -1 if it is not held. */
	int fd;
	/* Another build was mapped from the same path. */
	bool has_namesake;
};

/* False, with nothing left mapped, unless it is an ELF file with a build-id. */
static bool map_elf(int fd, struct elf_file *ret)
{
	struct mapped_file mapping = { 0 };

	sl_error_destroy(file_map_fd(fd, "", &mapping));
	if (!elf_file_init(ret, mapping, 0, mapping.size_bytes)) {
		file_unmap(&mapping);
		return false;
	}
	if (ret->build_id.size_bytes)
		return true;
	elf_file_deinit(ret);
	return false;
}

/* Takes the file at @path for @binary if it is the one that was mapped. */
static bool try_path(struct binary *binary, const char *path, uint64_t inode)
{
	struct elf_file file;
	struct stat status;
	int fd = -1;

	sl_error_destroy(file_open_regular(path, &fd));
	if (fd < 0)
		return false;
	if (map_elf(fd, &file)) {
		if (binary->id.size_bytes ? build_id_equal(&binary->id, &file.build_id) :
					    !fstat(fd, &status) && status.st_ino == inode) {
			binary->id = file.build_id;
			binary->fd = fd;
		}
		elf_file_deinit(&file);
	}
	if (binary->fd < 0)
		close(fd);
	return binary->fd >= 0;
}

static void find_file(struct binary *binary, pid_t pid, const struct writer_mapping *mapping,
		      uint64_t inode)
{
	char path[PATH_MAX + 32];

	if (try_path(binary, binary->path, inode))
		return;
	snprintf(path, sizeof(path), "/proc/%d/root%s", pid, binary->path);
	if (try_path(binary, path, inode))
		return;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->start + mapping->size_bytes);
	try_path(binary, path, inode);
}

static bool add_binary(struct binaries *binaries, struct binary binary, uint64_t identity)
{
	uint32_t index = binaries->list.count;
	uint32_t first = map_get(&binaries->by_path, (uintptr_t)binary.path, 0);

	if (binary.fd >= 0 && index >= HELD_MAX) {
		close(binary.fd);
		binary.fd = -1;
	}
	if (first != MAP_NONE && !build_id_equal(&binaries->list.items[first].id, &binary.id))
		binaries->list.items[first].has_namesake = true;
	/* Only the first of a path is ever listed. */
	binary.has_namesake = first != MAP_NONE;
	if (!vec_push(&binaries->list, binary)) {
		if (binary.fd >= 0)
			close(binary.fd);
		return false;
	}
	return map_put(&binaries->by_identity, (uintptr_t)binary.path, identity, index) &&
	       (first != MAP_NONE || map_put(&binaries->by_path, (uintptr_t)binary.path, 0, index));
}

struct build_id binaries_note(struct binaries *binaries, pid_t pid,
			      const struct writer_mapping *mapping, uint64_t inode,
			      uint64_t time_ns)
{
	struct binary binary = { .id = mapping->build_id, .fd = -1 };

	if (!strcmp(mapping->path, VDSO)) {
		binaries->has_vdso = true;
		/* A process of another word size has another vDSO. */
		binaries->has_foreign_vdso |= (mapping->start > UINT32_MAX) != (sizeof(long) == 8);
	}
	code_watch_note_mapping(&binaries->watch, pid, mapping, time_ns);
	if (mapping->path[0] != '/' || mapping->path[1] == '/' || !(mapping->prot & PROT_EXEC))
		return binary.id;
	binary.path = names_intern(&binaries->paths, mapping->path, PATH_MAX);
	if (!binary.path) {
		binaries->out_of_memory = true;
		return binary.id;
	}
	uint64_t identity =
		binary.id.size_bytes ? hash_bytes(&binary.id, sizeof(binary.id)) : inode;
	uint32_t index = map_get(&binaries->by_identity, (uintptr_t)binary.path, identity);

	if (index != MAP_NONE)
		return binaries->list.items[index].id;
	find_file(&binary, pid, mapping, inode);
	binaries->out_of_memory |= !add_binary(binaries, binary, identity);
	return binary.id;
}

void binaries_note_record(struct binaries *binaries, const struct perf_event_header *record,
			  uint64_t time_ns)
{
	struct reader body = reader_of(record + 1, record->size - sizeof(*record));
	struct writer_mapping mapping = { 0 };
	pid_t pid = (pid_t)read_u64(&body);

	mapping.start = read_u64(&body);
	mapping.size_bytes = read_u64(&body);
	mapping.offset = read_u64(&body);
	/* A build-id and its size, or the device, the inode and its generation. */
	const uint8_t *identity = read_bytes(&body, 24);

	mapping.prot = (uint32_t)read_u64(&body);
	mapping.path = read_string(&body);
	if (!identity || body.overrun)
		return;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mapping.build_id = build_id_of(identity + 4, identity[0]);
	binaries_note(binaries, pid, &mapping, load_u64(identity + 8), time_ns);
}

void binaries_keep(struct binaries *binaries, const struct plan *plan,
		   const struct cache_entry *entry)
{
	if (plan->options->no_cache || binaries->cache_failed || !entry->id.size_bytes)
		return;
	struct sl_error *error = cache_add(entry);

	if (error)
		plan_notice(plan, "%s; binaries were not cached, so keep them as they are",
			    sl_error_message(error));
	binaries->cache_failed = error;
	sl_error_destroy(error);
}

static void keep_file(struct binaries *binaries, const struct plan *plan, struct binary *binary)
{
	struct elf_file file;

	if (binary->fd < 0 && !try_path(binary, binary->path, 0))
		return;
	if (map_elf(binary->fd, &file)) {
		binaries_keep(binaries, plan,
			      &(struct cache_entry){ binary->path, file.build_id, "elf", file.bytes,
						     file.size_bytes, false });
		elf_file_deinit(&file);
	}
	close(binary->fd);
	binary->fd = -1;
}

/* Every process of our word size has the same one as we do. */
static void keep_vdso(struct binaries *binaries, const struct plan *plan,
		      struct perf_writer *writer)
{
	struct elf_file file;

	if (!elf_file_fetch(&file, NULL, VFS_OWN_VDSO))
		return;
	perf_feature_build_id(writer, VDSO, &file.build_id, false);
	binaries_keep(binaries, plan,
		      &(struct cache_entry){ VDSO, file.build_id, "vdso", file.bytes,
					     file.size_bytes, false });
	elf_file_deinit(&file);
}

struct sl_error *binaries_finish(struct binaries *binaries, const struct plan *plan,
				 struct perf_writer *writer)
{
	vec_for_each(binary, &binaries->list) {
		if (!binary->id.size_bytes)
			continue;
		/* The list is by path, so for one with two builds only the records can tell. */
		if (!binary->has_namesake)
			perf_feature_build_id(writer, binary->path, &binary->id, false);
		if (!plan->options->no_cache)
			keep_file(binaries, plan, binary);
	}
	if (binaries->has_foreign_vdso)
		plan_notice(plan,
			    "32-bit and 64-bit processes differ in their vDSO, so none was kept");
	else if (binaries->has_vdso)
		keep_vdso(binaries, plan, writer);
	code_watch_explain(&binaries->watch, plan);
	return binaries->out_of_memory ? error_no_memory() : NULL;
}

void binaries_deinit(struct binaries *binaries)
{
	vec_for_each(binary, &binaries->list) {
		if (binary->fd >= 0)
			close(binary->fd);
	}
	vec_deinit(&binaries->list);
	code_watch_deinit(&binaries->watch);
	map_deinit(&binaries->by_identity);
	map_deinit(&binaries->by_path);
	names_deinit(&binaries->paths);
}
