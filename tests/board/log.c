#include "log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "base/map.h"
#include "base/vec.h"
#include "qemu.h"

#define MARKER_ADDRESS 0x0b020000
#define CACHE_ENTRIES 1024

struct row {
	uint32_t cpu, tid, execs;
	uint64_t page;
	struct log_counts counts, written;
};

static FILE *file;
/* For the next three. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct row *) rows;
static struct map row_numbers, exec_counts;

static struct {
	uint32_t tid;
	struct row *rows[CACHE_ENTRIES];
} caches[BOARD_CPUS_MAX];

void log_open(const char *path)
{
	file = fopen(path, "we");
	if (!file)
		board_fail("cannot write %s", path);
}

static uint32_t execs_of(uint32_t tid)
{
	uint32_t execs = map_get(&exec_counts, tid, 0);

	return execs == MAP_NONE ? 0 : execs;
}

static struct row *find_row(unsigned cpu, uint32_t tid, uint64_t page)
{
	pthread_mutex_lock(&lock);
	uint32_t execs = execs_of(tid);
	uint64_t thread = (uint64_t)tid << 32 | execs;
	uint32_t number = map_get(&row_numbers, thread, page | cpu);

	if (number == MAP_NONE) {
		struct row *row = board_allocate(sizeof(*row));

		*row = (struct row){ .cpu = cpu, .tid = tid, .execs = execs, .page = page };
		number = rows.count;
		if (!vec_push(&rows, row) || !map_put(&row_numbers, thread, page | cpu, number))
			board_fail("out of memory");
	}
	struct row *row = rows.items[number];

	pthread_mutex_unlock(&lock);
	return row;
}

struct log_counts *log_counts_of(unsigned cpu, uint32_t tid, uint64_t page)
{
	struct row **row = &caches[cpu].rows[(page >> 12 ^ page >> 54) % CACHE_ENTRIES];

	if (caches[cpu].tid != tid) {
		caches[cpu].tid = tid;
		memset((void *)caches[cpu].rows, 0, sizeof(caches[cpu].rows));
	}
	if (!*row || (*row)->page != page)
		*row = find_row(cpu, tid, page);
	return &(*row)->counts;
}

void log_note_exec(unsigned cpu, uint32_t tid)
{
	pthread_mutex_lock(&lock);
	if (!map_put(&exec_counts, tid, 0, execs_of(tid) + 1))
		board_fail("out of memory");
	pthread_mutex_unlock(&lock);
	memset((void *)caches[cpu].rows, 0, sizeof(caches[cpu].rows));
}

static uint64_t read_marker(UNUSED unsigned number, UNUSED unsigned offset)
{
	return 0;
}

/* The other CPUs run on, so their counts are never reset: what is new in them is written. */
static void write_marker(UNUSED unsigned number, UNUSED unsigned offset, UNUSED uint64_t value)
{
	pthread_mutex_lock(&lock);
	vec_for_each(item, &rows) {
		struct row *row = *item;
		struct log_counts now = { __atomic_load_n(&row->counts.ran, __ATOMIC_RELAXED),
					  __atomic_load_n(&row->counts.traced, __ATOMIC_RELAXED) };

		if (now.ran != row->written.ran || now.traced != row->written.traced)
			fprintf(file, "%u %u %u %" PRIx64 " %" PRIu64 " %" PRIu64 "\n", row->tid,
				row->execs, row->cpu, row->page, now.ran - row->written.ran,
				now.traced - row->written.traced);
		row->written = now;
	}
	pthread_mutex_unlock(&lock);
	if (fputs("mark\n", file) < 0 || fflush(file))
		board_fail("cannot write the log");
}

void log_add_marker(void)
{
	static const struct device device = { read_marker, write_marker };

	machine_add_page(MARKER_ADDRESS, &device, 0);
}
