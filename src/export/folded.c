/* Folded stacks: a line for each stack, its frames parted by semicolons, and then a count. */
#include <inttypes.h>

#include "export/frames.h"

#define FIRST_LINE_BYTES 4096

struct line {
	VEC(char) text;
	/* By depth: where the frame ends. */
	size_t ends[CALL_GRAPH_MAX_DEPTH + 2];
};

/* The format has no escapes, so what would end a frame or a line is replaced. */
static bool append(struct line *line, const char *name, const char *suffix)
{
	bool ok = name;

	for (size_t length; ok && *name; name += length) {
		bool is_control = export_is_control(name, &length);

		for (size_t i = 0; ok && i < (is_control ? 1 : length); i++)
			ok = vec_push(&line->text, (char)(is_control   ? '?' :
							  *name == ';' ? ':' :
									 name[i]));
	}
	for (; ok && *suffix; suffix++)
		ok = vec_push(&line->text, *suffix);
	return ok;
}

/* Makes the line that of @frame, from that of a frame before it. */
static bool move_to(struct line *line, const struct export_job *job, const struct sl_frame *frame)
{
	const struct sl_stack_function *function = frame->function;
	/* A profile knows files, but no commands. */
	const char *root =
		job->run->stored && function->dso ? basename(function->dso) : function->comm;
	struct arena *arena = job->arena;
	bool ok;

	line->text.count = frame->depth ? line->ends[frame->depth - 1] : 0;
	ok = append(line, frame->depth ? "" : frame_label(arena, NULL, root), ";") &&
	     append(line, frame_label(arena, function->dso, function->symbol),
		    function->kind == SL_FRAME_INLINED ? "_[i]" : "");
	line->ends[frame->depth] = line->text.count;
	return ok;
}

static struct sl_error *write_folded(struct export_job *job)
{
	struct sl_stacks stacks;
	struct sl_error *error = export_stacks(job, &stacks);
	struct line line = { 0 };

	if (!error && !vec_reserve(&line.text, FIRST_LINE_BYTES))
		error = error_no_memory();
	for (size_t i = 0; !error && i < stacks.frame_count; i++) {
		const struct sl_costs *costs = stacks.frames[i]->costs;
		uint64_t count = stacks.ledger->cycles ? costs->cycles : costs->instructions;

		if (!move_to(&line, job, stacks.frames[i])) {
			error = error_no_memory();
		} else if (count) {
			output_write(&job->output, line.text.items, line.text.count);
			output_print(&job->output, " %" PRIu64 "\n", count);
		}
	}
	vec_deinit(&line.text);
	if (error)
		return error;
	return export_note(job, "the counts are %s",
			   stacks.ledger->cycles ? "cycles" : "instructions");
}

const struct export_format folded_format = {
	.about = { "folded", "stacks as text, for flamegraph.pl and speedscope",
		   "sightline.folded" },
	.filter_keys = KEYS_OF_STACKS,
	.takes_time = true,
	.write = write_folded,
};
