#include "analysis/listing/row_code.h"

#include "api/results.h"

#define MAX_LINE_BYTES 500

void code_reader_deinit(struct code_reader *reader)
{
	sources_deinit(&reader->sources);
	disassembler_deinit(&reader->disassembler);
}

void row_code_deinit(struct row_code *code)
{
	vec_deinit(&code->instructions);
	arena_deinit(&code->arena);
}

/* @code may be NULL. */
static struct sl_error *find_line(struct code_reader *reader, struct arena *arena,
				  struct code *code, uint64_t offset, struct sl_listed_code *ret)
{
	struct source_line line = { 0 };
	struct text text = { 0 };
	struct sl_error *error = code && (reader->details & (SL_DETAIL_LINES | SL_DETAIL_SOURCE)) ?
					 debug_line(reader->interned->debug, code, offset, &line) :
					 NULL;

	if (error || !line.file)
		return error;
	ret->file = line.file;
	ret->line = line.line;
	if ((reader->details & SL_DETAIL_SOURCE) &&
	    !sources_line(&reader->sources, line.file, line.line, &text))
		return error_no_memory();
	if (text.start)
		ret->source = arena_copy(arena, text.start, MIN(text.length, MAX_LINE_BYTES));
	return !text.start || ret->source ? NULL : error_no_memory();
}

static struct sl_error *describe_point(struct code_reader *reader, struct arena *arena,
				       struct sl_point point, struct sl_listed_code *ret)
{
	const struct interned_location *location = (const struct interned_location *)point.location;

	*ret = (struct sl_listed_code){ .address = point.address };
	return location ? find_line(reader, arena, location->code, location->offset, ret) : NULL;
}

/* Lists @count instructions from @point on, or none if the bytes of one are missing. */
static struct sl_error *list_instructions(struct code_reader *reader, struct sl_point point,
					  enum isa isa, uint64_t count, struct row_code *ret)
{
	const struct interned_location *location = (const struct interned_location *)point.location;
	uint64_t offset = location->offset, bias = point.address - offset;

	for (struct insn insn; count--; offset += insn.size_bytes) {
		struct sl_listed_code listed = { .address = offset + bias };
		struct code_span span;
		struct sl_error *error;

		if (code_span_at(location->code, offset, &span) != GAP_NONE ||
		    !isa_decode(isa, 0, span.bytes + (offset - span.start), span.end - offset,
				listed.address, &insn)) {
			ret->instructions.count = 0;
			return NULL;
		}
		listed.bytes = span.bytes + (offset - span.start);
		listed.size_bytes = insn.size_bytes;
		listed.text = disassemble(&reader->disassembler, &ret->arena, isa, listed.bytes,
					  insn.size_bytes, listed.address);
		error = find_line(reader, &ret->arena, location->code, offset, &listed);
		if (error)
			return error;
		if (!listed.text || !vec_push(&ret->instructions, listed))
			return error_no_memory();
	}
	return NULL;
}

struct sl_error *row_code_read(struct code_reader *reader, const struct row_mirror *mirror,
			       const struct sl_listing_row *row, struct row_code *ret)
{
	uint32_t flags = mirror->origins.items[row->origin]->flags;
	struct sl_error *error;
	struct sl_event event;

	row_to_event(mirror, row, &event);
	arena_deinit(&ret->arena);
	ret->instructions.count = 0;
	interned_lock(reader->interned);
	error = describe_point(reader, &ret->arena, event.from, &ret->from);
	if (!error)
		error = describe_point(reader, &ret->arena, event.to, &ret->to);
	if (!error && (reader->details & SL_DETAIL_INSTRUCTIONS) && (flags & FLAGS_OF_ISA) &&
	    location_has_bytes(event.from.location) &&
	    (reader->are_branches || event.type == SL_EVENT_RANGE))
		error = list_instructions(reader, event.from, isa_of_flags(flags),
					  reader->are_branches ? 1 : event.value, ret);
	interned_unlock(reader->interned);
	ret->code = (struct sl_listing_code){
		.from = &ret->from,
		.to = &ret->to,
		.instructions = result_list(&ret->arena, ret->instructions.items,
					    ret->instructions.count, sizeof(struct sl_listed_code)),
		.instruction_count = ret->instructions.count,
	};
	return error || ret->code.instructions ? error : error_no_memory();
}
