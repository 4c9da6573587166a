/*
 * To put its text on huge pages, a program maps anonymous memory over that text and copies the
 * bytes back. Here such memory becomes the file again. Only a process's own program is treated so:
 * a library may have been unloaded, which no record shows, and its addresses given to a JIT.
 */
#include "space/internal.h"

static const char unchecked[] =
	"a program mapped anonymous memory over its own text, as is done for huge pages, and the file's bytes were taken for it unchecked; `sightline record` saves the bytes that ran";

static bool is_file(const struct change *change)
{
	return change->kind == CHANGE_FILE && change->event->map.kind == MAP_KIND_FILE;
}

/* The first file of the life in [@first, @end), with all of its mappings; or no code. */
static struct change find_program(const struct change *first, const struct change *end)
{
	struct change program = { 0 };

	for (; first < end; first++) {
		if (!program.code && is_file(first))
			program = *first;
		if (is_file(first) && first->code == program.code && first->bias == program.bias) {
			program.extent.start = MIN(program.extent.start, first->extent.start);
			program.extent.end = MAX(program.extent.end, first->extent.end);
		}
	}
	return program;
}

static bool lies_in(const struct change *change, const struct change *program)
{
	return change->extent.start >= program->extent.start &&
	       change->extent.end <= program->extent.end;
}

/* Whether the file has the captured bytes, wherever it has any to execute. */
static bool is_copy(const struct change *capture, const struct change *program)
{
	const uint8_t *bytes = capture->event->map.bytes;
	uint64_t start = capture->extent.start - program->bias;
	uint64_t end = capture->extent.end - program->bias;
	bool has_any = false;

	for (uint64_t at = start; at < end;) {
		struct code_span span;

		if (code_span_at(program->code, at, &span)) {
			at += 2;
			continue;
		}
		if (memcmp(bytes + (at - start), span.bytes + (at - span.start),
			   MIN(end, span.end) - at) != 0)
			return false;
		has_any = true;
		at = span.end;
	}
	return has_any;
}

/* Returns whether it took memory for the file's with no captured bytes to show that. */
static bool restore_program(struct change *first, struct change *end, const struct change *program)
{
	bool is_remapped = false, is_checked = false;

	for (struct change *change = first; change < end; change++) {
		/* Only now is the file looked for. A library has no entry point. */
		is_remapped |= change->kind == CHANGE_ANONYMOUS && lies_in(change, program) &&
			       code_entry_point(program->code);
		if (!is_remapped || !change_is_capture(change) || !lies_in(change, program))
			continue;
		if (!is_copy(change, program))
			return false;
		is_checked = true;
	}
	for (struct change *change = first; is_remapped && change < end; change++) {
		if ((change->kind == CHANGE_ANONYMOUS ||
		     (change_is_capture(change) && is_checked && is_copy(change, program))) &&
		    lies_in(change, program)) {
			change->kind = CHANGE_FILE;
			change->code = program->code;
			change->bias = program->bias;
		}
	}
	return is_remapped && !is_checked;
}

bool copied_text_restore(struct space *space)
{
	uint64_t count = 0;

	for (uint32_t i = HISTORY_UNKNOWN; i < space->histories.count; i += 2) {
		struct history *history = &space->histories.items[i];

		for (size_t first = 0, end; first < history->changes.count; first = end) {
			struct change *changes = history->changes.items;

			for (end = first + 1;
			     end < history->changes.count && changes[end].kind < CHANGE_EXEC;)
				end++;
			/* What a child maps first is not its program. */
			if (changes[first].kind == CHANGE_FORK && changes[first].parent.epochs.last)
				continue;
			struct change program = find_program(changes + first, changes + end);

			count += program.code &&
				 restore_program(changes + first, changes + end, &program);
		}
	}
	return !count || vec_push(&space->gaps,
				  (struct input_gap){ GAP_ANONYMOUS_CODE, count, 0, unchecked });
}
