#include "emulate/execution_log.h"

#include <inttypes.h>

#define LOG_VERSION 1

/* An instruction, told apart from others that stood at its address. */
struct log_place {
	uint64_t address, offset;
	int32_t pid;
	/* One of @file and @generation is 0. */
	uint32_t file, generation, word;
};

struct log_tally {
	struct log_place first;
	const uint32_t *words;
	uint32_t length;
	uint64_t count, masked_count;
};

struct log_row {
	struct log_place place;
	uint64_t count, masked_count;
};

typedef VEC(struct log_row) log_rows;

struct sl_error *execution_log_open(struct execution_log *log, const char *path, bool with_order)
{
	*log = (struct execution_log){ .with_order = with_order };
	struct sl_error *error = output_open(&log->output, path);

	if (!error)
		output_print(&log->output, "sightline-log %d\n", LOG_VERSION);
	return error;
}

void execution_log_deinit(struct execution_log *log)
{
	output_deinit(&log->output);
	vec_deinit(&log->tallies);
	map_deinit(&log->tally_of_run);
	map_deinit(&log->file_of_path);
}

/* MAP_NONE when memory runs out. Equal paths are equal pointers. */
static uint32_t file_number(struct execution_log *log, const char *path)
{
	uint32_t number = path ? map_get(&log->file_of_path, (uintptr_t)path, 0) : 0;

	if (number != MAP_NONE)
		return number;
	number = log->file_of_path.count + 1;
	if (!map_put(&log->file_of_path, (uintptr_t)path, 0, number))
		return MAP_NONE;
	output_print(&log->output, "file %u ", number);
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		output_print(&log->output, *at <= ' ' || *at > '~' || *at == '%' ? "%%%02x" : "%c",
			     *at);
	output_print(&log->output, "\n");
	return number;
}

static struct log_tally *get_tally(struct execution_log *log, int32_t pid,
				   const struct guest_block *block, unsigned length)
{
	uint32_t file = file_number(log, block->path);
	uint64_t run = (uint64_t)block->number << 32 | length, where = (uint64_t)pid << 32 | file;
	uint32_t index = map_get(&log->tally_of_run, run, where);

	if (index != MAP_NONE)
		return &log->tallies.items[index];
	struct log_tally tally = {
		.first = { block->stretch.address, block->offset, pid, file,
			   file ? 0 : block->generation, 0 },
		.words = block->words,
		.length = length,
	};

	if (file == MAP_NONE || !map_put(&log->tally_of_run, run, where, log->tallies.count) ||
	    !vec_push(&log->tallies, tally))
		return NULL;
	return vec_last(&log->tallies);
}

bool execution_log_add(struct execution_log *log, const struct task *task,
		       const struct guest_block *block, unsigned count, bool irqs_masked)
{
	struct log_tally *tally = get_tally(log, task->pid, block, count);

	if (!tally)
		return false;
	tally->count++;
	tally->masked_count += irqs_masked;
	if (!log->with_order)
		return true;
	output_print(&log->output, "run %d %d %" PRIx64 " %u %" PRIx64 " %u %u", task->pid,
		     task->tid, tally->first.address, tally->first.file, tally->first.offset,
		     tally->first.generation, count);
	if (log->is_system)
		output_print(&log->output, " %u %d", task->cpu, irqs_masked);
	output_print(&log->output, "\n");
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct log_place *a = left, *b = right;

	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->address != b->address ? COMPARE(a->address, b->address) :
					  memcmp(a, b, sizeof(*a));
}

static bool expand(const struct log_tally *tally, log_rows *rows)
{
	for (unsigned i = 0; i < tally->length; i++) {
		struct log_row row = { tally->first, tally->count, tally->masked_count };

		row.place.address += 4ULL * i;
		row.place.offset += row.place.file ? 4 * i : 0;
		row.place.word = tally->words[i];
		if (!vec_push(rows, row))
			return false;
	}
	return true;
}

static void print_rows(struct execution_log *log, const log_rows *rows)
{
	uint64_t count = 0, masked_count = 0;

	vec_for_each(row, rows) {
		const struct log_place *place = &row->place;

		count += row->count;
		masked_count += row->masked_count;
		if (row != vec_last(rows) && !compare_rows(row, row + 1))
			continue;
		output_print(&log->output,
			     "insn %d %" PRIx64 " %u %" PRIx64 " %u %08x %" PRIu64 " %" PRIu64,
			     place->pid, place->address, place->file, place->offset,
			     place->generation, place->word, count,
			     count * model_cycles(place->word));
		if (log->is_system)
			output_print(&log->output, " %" PRIu64, masked_count);
		output_print(&log->output, "\n");
		count = masked_count = 0;
	}
}

struct sl_error *execution_log_finish(struct execution_log *log)
{
	log_rows rows = { 0 };

	vec_for_each(tally, &log->tallies) {
		if (!expand(tally, &rows)) {
			vec_deinit(&rows);
			return error_no_memory();
		}
	}
	vec_sort(&rows, compare_rows);
	print_rows(log, &rows);
	vec_deinit(&rows);
	return output_commit(&log->output, false);
}
