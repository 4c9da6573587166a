#include "symbols/jit_lines.h"

#include "base/bisect.h"
#include "base/reader.h"

/* Until the rows are sorted, @end holds a row's place in the file. */
static int compare_rows(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

bool jit_lines_load(jit_lines *lines, const struct code *code, struct names *names)
{
	struct reader record = reader_of(code->jit->lines, code->jit->lines_bytes);
	const char *file = NULL;

	if (!vec_push(lines, (struct source_line){ 0 }))
		return false;
	for (uint64_t left = read_u64(&record); left; left--) {
		uint64_t offset = read_u64(&record) - code->address - code->jit->file->line_bias;
		int32_t line = (int32_t)read_u32(&record);
		struct source_line row = { .start = offset, .end = lines->count };
		const char *name;

		read_u32(&record); /* discriminator */
		name = read_string(&record);
		if (record.overrun)
			break;
		/* This name stands for the one before. */
		if (strcmp(name, "\xff") != 0) {
			file = names_intern(names, name, SIZE_MAX);
			if (!file)
				return false;
		}
		if (file && line > 0) {
			row.file = file;
			row.line = (uint32_t)line;
		}
		if (offset < code->size_bytes && !vec_push(lines, row))
			return false;
	}
	vec_sort(lines, compare_rows);
	vec_for_each(row, lines)
		row->end = row == vec_last(lines) ? code->size_bytes : row[1].start;
	return true;
}

struct source_line jit_lines_find(const jit_lines *lines, uint64_t offset)
{
	return lines->items[vec_first_above(lines, end, offset)];
}
