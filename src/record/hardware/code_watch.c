#include "record/hardware/code_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "code/jit.h"
#include "record/hardware/mappings.h"

/* The unit of comparison, whatever the system's page size. */
#define PIECE_BYTES 4096
#define PIECE_WORDS (PIECE_BYTES / 4)
#define MAX_PIECES (((size_t)256 << 20) / PIECE_BYTES)
/* In /proc/PID/pagemap: the page is in memory, or swapped out. */
#define PAGE_HAS_BYTES (3ULL << 62)

struct watched_process {
	pid_t pid;
	uint64_t looked_ns;
	bool is_watched, has_ended, has_jitdump;
};

struct watched_page {
	uint32_t *words;
	uint64_t looked_ns;
};

/* One look at one process. */
struct look {
	struct code_watch *watch;
	struct watched_process *process;
	struct record_origin origin;
	struct perf_writer *writer;
	uint64_t start_ns;
	int pagemap;
};

static struct watched_process *find_process(struct code_watch *watch, pid_t pid)
{
	uint32_t index = map_get(&watch->by_pid, (uint32_t)pid, 0);

	return index != MAP_NONE && watch->processes.items ? &watch->processes.items[index] : NULL;
}

/* A new entry, so that no page of an earlier life of the pid is taken for this one's. */
static void add_process(struct code_watch *watch, struct watched_process process)
{
	struct watched_process *earlier = find_process(watch, process.pid);

	if (earlier)
		earlier->is_watched = false;
	if (!vec_push(&watch->processes, process) ||
	    !map_put(&watch->by_pid, (uint32_t)process.pid, 0,
		     (uint32_t)watch->processes.count - 1))
		watch->out_of_memory = true;
}

static bool is_code_cache(const struct writer_mapping *mapping)
{
	return (mapping->prot & PROT_EXEC) &&
	       (!strcmp(mapping->path, "//anon") || !strncmp(mapping->path, "[anon:", 6));
}

void code_watch_note_mapping(struct code_watch *watch, pid_t pid,
			     const struct writer_mapping *mapping, uint64_t time_ns)
{
	const struct watched_process *process = find_process(watch, pid);

	/* A jitdump has every version of the code, which looks cannot promise. */
	if (jit_is_dump(&(struct map_event){ .name = mapping->path }))
		add_process(watch, (struct watched_process){ .pid = pid, .has_jitdump = true });
	else if (is_code_cache(mapping) &&
		 !(process && (process->is_watched || process->has_jitdump)))
		add_process(watch, (struct watched_process){ pid, time_ns, .is_watched = true });
}

void code_watch_note_process(struct code_watch *watch, pid_t pid, pid_t parent, uint64_t time_ns)
{
	const struct watched_process *from = find_process(watch, parent);
	bool inherits = from && from->is_watched;

	if (inherits || find_process(watch, pid))
		add_process(watch,
			    (struct watched_process){ pid, time_ns, .is_watched = inherits });
}

static void take_time(void *context, const struct perf_event_header *record)
{
	*(uint64_t *)context = load_u64((const char *)record + record->size - sizeof(uint64_t));
}

/* No system call gives the records' clock, but renaming a thread makes a record. */
static struct sl_error *read_clock(struct live_ring *clock, uint64_t *ret)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = PERF_SAMPLE_TIME,
					.exclude_kernel = 1,
					.comm = 1,
					.sample_id_all = 1 };
	char name[16] = "";

	if (!clock->control) {
		int errnum;

		clock->fd =
			(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
		errnum = clock->fd < 0 ? errno : ring_map(clock, (uint64_t)getpagesize(), 0, false);
		if (errnum && clock->fd >= 0)
			close(clock->fd);
		if (errnum)
			return error_system(
				errnum,
				"cannot open the event that dates captured code (--no-capture does without)");
	}
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, name);
	ring_read_records(clock, take_time, ret);
	return NULL;
}

/* Writes the span in which @words differs from @known, and makes them known. */
static void write_change(struct look *look, uint64_t address, uint32_t *known,
			 const uint32_t *words, uint64_t time_ns)
{
	size_t first = 0, end = PIECE_WORDS;

	while (first < end && known[first] == words[first])
		first++;
	while (first < end && known[end - 1] == words[end - 1])
		end--;
	if (first == end)
		return;
	look->origin.time_ns = time_ns;
	perf_write_poke(look->writer, &look->origin, address + 4 * first, words + first,
			(uint16_t)(4 * (end - first)));
	memcpy(known, words, PIECE_BYTES);
}

static struct watched_page *find_page(struct look *look, uint64_t address)
{
	struct code_watch *watch = look->watch;
	uint64_t process = (uint64_t)(look->process - watch->processes.items);
	uint32_t index = map_get(&watch->by_address, process, address);
	struct watched_page page = { .looked_ns = look->process->looked_ns };

	if (index != MAP_NONE)
		return &watch->pages.items[index];
	watch->is_full |= watch->pages.count == MAX_PIECES;
	if (watch->is_full)
		return NULL;
	page.words = arena_alloc(&watch->page_bytes, PIECE_BYTES);
	if (page.words && vec_push(&watch->pages, page) &&
	    map_put(&watch->by_address, process, address, (uint32_t)watch->pages.count - 1))
		return vec_last(&watch->pages);
	watch->out_of_memory = true;
	return NULL;
}

static struct sl_error *look_at_piece(struct look *look, uint64_t address)
{
	uint32_t words[PIECE_WORDS], meanwhile[PIECE_WORDS];
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	struct iovec ours = { words, sizeof(words) }, theirs = { (void *)address, sizeof(words) };
	struct sl_error *error = NULL;
	struct watched_page *page;
	uint64_t now_ns = 0;

	if (process_vm_readv(look->process->pid, &ours, 1, &theirs, 1, 0) != sizeof(words)) {
		look->watch->was_refused |= errno == EPERM;
		return NULL;
	}
	page = find_page(look, address);
	if (!page)
		return NULL;
	if (memcmp(page->words, words, sizeof(words)) != 0) {
		for (size_t i = 0; i < PIECE_WORDS; i++)
			meanwhile[i] = page->words[i] && page->words[i] != words[i] ? 0 : words[i];
		write_change(look, address, page->words, meanwhile, page->looked_ns);
		error = read_clock(&look->watch->clock, &now_ns);
		write_change(look, address, page->words, words, now_ns);
	}
	page->looked_ns = MAX(look->start_ns, now_ns);
	return error;
}

/* A code cache is mostly reserved and never touched, so only pages that have bytes are read. */
static struct sl_error *look_at_mapping(struct look *look, const struct writer_mapping *mapping)
{
	uint64_t page_bytes = (uint64_t)getpagesize(), end = mapping->start + mapping->size_bytes;
	struct sl_error *error = NULL;

	for (uint64_t address = mapping->start; address < end && !error;) {
		uint64_t entries[512];
		size_t count = MIN(ARRAY_SIZE(entries), (end - address) / page_bytes);

		if (!count || pread(look->pagemap, entries, 8 * count,
				    (off_t)(address / page_bytes * 8)) != (ssize_t)(8 * count))
			break;
		for (size_t i = 0; i < count; i++, address += page_bytes) {
			for (uint64_t at = 0;
			     (entries[i] & PAGE_HAS_BYTES) && at < page_bytes && !error;
			     at += PIECE_BYTES)
				error = look_at_piece(look, address + at);
		}
	}
	return error;
}

static struct sl_error *look_at_process(struct look *look)
{
	struct watched_process *process = look->process;
	struct sl_error *error = read_clock(&look->watch->clock, &look->start_ns);
	char path[64], *rest;

	if (error)
		return error;
	(void)snprintf(path, sizeof(path), "/proc/%d/pagemap", process->pid);
	look->pagemap = open(path, O_RDONLY | O_CLOEXEC);
	if (look->pagemap < 0) {
		look->watch->was_refused |= errno == EACCES || errno == EPERM;
		process->is_watched = false;
		process->has_ended = true;
		return NULL;
	}
	look->origin.pid = look->origin.tid = process->pid;
	rest = sysfs_contents(&look->watch->text, "/proc/%d/maps", process->pid) ?
		       look->watch->text.items :
		       NULL;
	while (rest && !error) {
		struct writer_mapping mapping;
		uint64_t inode;

		if (mapping_from_line(strsep(&rest, "\n"), &mapping, &inode) &&
		    is_code_cache(&mapping))
			error = look_at_mapping(look, &mapping);
	}
	close(look->pagemap);
	process->looked_ns = look->start_ns;
	return error;
}

struct sl_error *code_watch_look(struct code_watch *watch, struct record_origin origin,
				 struct perf_writer *writer)
{
	vec_for_each(process, &watch->processes) {
		struct look look = {
			.watch = watch, .process = process, .origin = origin, .writer = writer
		};
		struct sl_error *error = process->is_watched ? look_at_process(&look) : NULL;

		if (error)
			return error;
	}
	return watch->out_of_memory ? error_no_memory() : NULL;
}

bool code_watch_applies(const struct plan *plan)
{
	/* Without times, a record cannot be dated to an earlier look. */
	return plan->wants_code && !plan->timeless && !plan->options->no_capture;
}

void code_watch_explain(const struct code_watch *watch, const struct plan *plan)
{
	const char *problem =
		"was copied as it changed, but code that lived for less than two looks may be missing";
	bool has_code = watch->pages.count || watch->was_refused;

	vec_for_each(process, &watch->processes)
		has_code |= process->is_watched || process->has_ended;
	if (!plan->wants_code || !has_code || plan->options->no_capture)
		return;
	if (plan->timeless)
		problem = "is copied only if records carry times, so add the term timestamp";
	else if (watch->was_refused)
		problem = "could not be read without the right to ptrace its process";
	else if (watch->is_full)
		problem = "was copied only up to 256 MiB";
	plan_notice(
		plan,
		"code in anonymous memory %s; a jitdump, as from `node --perf-prof`, has all of it",
		problem);
}

void code_watch_deinit(struct code_watch *watch)
{
	if (watch->clock.control) {
		ring_unmap(&watch->clock);
		close(watch->clock.fd);
	}
	vec_deinit(&watch->processes);
	vec_deinit(&watch->pages);
	vec_deinit(&watch->text);
	map_deinit(&watch->by_pid);
	map_deinit(&watch->by_address);
	arena_deinit(&watch->page_bytes);
}
