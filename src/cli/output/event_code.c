#include "output/event_code.h"

#include <inttypes.h>

#include "output/escape.h"

#define ADDRESS_WIDTH 32

static void clear_text(struct code_text *text)
{
	free(text->srcline);
	free(text->insn);
	free(text->disasm);
	free(text->srccode);
	free(text->listed);
	*text = (struct code_text){ 0 };
}

static void free_texts(struct code_texts *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		clear_text(&texts->items[i]);
	free(texts->items);
}

void event_code_deinit(struct event_code *code)
{
	free_texts(&code->origins);
	free_texts(&code->targets);
	sl_error_destroy(code->error);
}

uint32_t event_code_details(unsigned fields)
{
	return (fields & FIELD_SRCLINE ? SL_DETAIL_LINES : 0) |
	       (fields & FIELD_SRCCODE ? SL_DETAIL_SOURCE : 0) |
	       (fields & FIELDS_OF_INSTRUCTIONS ? SL_DETAIL_INSTRUCTIONS : 0);
}

/* NULL for NULL. */
static char *copy(const char *text)
{
	size_t size_bytes = text ? strlen(text) + 1 : 0;

	return text ? memcpy(resize(NULL, size_bytes, 1), text, size_bytes) : NULL;
}

/* Frees @out. NULL if it was empty. */
static char *finish(struct out *out)
{
	char *text = copy(out->used ? out_take(out) : NULL);

	out_deinit(out);
	return text;
}

static char *make_srcline(const struct sl_listed_code *listed)
{
	struct out out = { .fd = OUT_MEMORY };

	if (listed->file)
		out_format(&out, "%s:%u", listed->file, listed->line);
	return finish(&out);
}

/* In the order of memory, as perf has them. */
static char *make_insn(const struct sl_listed_code *listed)
{
	struct out out = { .fd = OUT_MEMORY };

	for (size_t i = 0; i < listed->size_bytes; i++)
		out_format(&out, i ? " %02x" : "%02x", listed->bytes[i]);
	return finish(&out);
}

static void write_member(struct out *out, const char *name, char *made)
{
	out_format(out, ", \"%s\": ", name);
	if (made)
		escape_json(out, made);
	else
		out_text(out, "null");
	free(made);
}

static void list_in_json(unsigned fields, const struct sl_listing_code *found, struct out *out)
{
	for (size_t i = 0; i < found->instruction_count; i++) {
		const struct sl_listed_code *listed = found->instructions[i];

		out_format(out, "%s{\"address\": \"0x%" PRIx64 "\"", i ? ", " : "[",
			   listed->address);
		if (fields & FIELD_INSN)
			write_member(out, "insn", make_insn(listed));
		if (fields & FIELD_DISASM)
			write_member(out, "disasm", copy(listed->text));
		if (fields & FIELD_SRCLINE)
			write_member(out, "srcline", make_srcline(listed));
		if (fields & FIELD_SRCCODE)
			write_member(out, "srccode", copy(listed->source));
		out_text(out, i + 1 < found->instruction_count ? "}" : "}]");
	}
}

static void write_instruction(unsigned fields, const struct sl_listed_code *listed, struct out *out)
{
	char *insn = fields & FIELD_INSN ? make_insn(listed) : NULL;

	if (insn)
		out_format(out, " insn: %s", insn);
	if (fields & FIELD_DISASM) {
		out_char(out, '\t');
		escape_terminal(out, listed->text);
	}
	free(insn);
}

/* On a line of its own, as perf has it. A tab is the one control character that is kept. */
static void write_source(const struct event_code *code, const struct sl_listed_code *listed,
			 struct out *out)
{
	char *source = copy(listed->source), *rest = source;

	if (!source)
		return;
	out_char(out, '\n');
	style_begin(code->view, out, STYLE_FAINT);
	out_format(out, "|%-8u ", listed->line);
	while (rest) {
		escape_terminal(out, strsep(&rest, "\t"));
		out_bytes(out, "\t", rest != NULL);
	}
	style_end(code->view, out, STYLE_FAINT);
	free(source);
}

static void list_range(const struct event_code *code, const struct sl_listing_code *found,
		       struct out *out)
{
	for (size_t i = 0; i < found->instruction_count; i++) {
		const struct sl_listed_code *listed = found->instructions[i];
		const struct sl_listed_code *last = i ? found->instructions[i - 1] : NULL;
		char *srcline;

		if (!last || last->file != listed->file || last->line != listed->line)
			write_source(code, listed, out);
		if (!(code->fields & (FIELD_INSN | FIELD_DISASM)))
			continue;
		out_format(out, "\n%*" PRIx64, ADDRESS_WIDTH, listed->address);
		srcline = code->fields & FIELD_SRCLINE ? make_srcline(listed) : NULL;
		if (srcline) {
			out_char(out, ' ');
			style_text(code->view, out, STYLE_PATH, last_component(srcline));
		}
		free(srcline);
		write_instruction(code->fields, listed, out);
	}
}

static void make_from(const struct event_code *code, const struct sl_listing_code *found,
		      struct code_text *text)
{
	const struct sl_listed_code *first =
		found->instruction_count ? found->instructions[0] : NULL;
	struct out out = { .fd = OUT_MEMORY };

	text->srcline = make_srcline(found->from);
	if (code->ranges && code->view->format == FORMAT_TEXT) {
		list_range(code, found, &out);
	} else if (code->ranges) {
		list_in_json(code->fields, found, &out);
	} else if (code->view->format == FORMAT_TEXT) {
		if (first)
			write_instruction(code->fields, first, &out);
		write_source(code, found->from, &out);
	} else {
		text->insn = first ? make_insn(first) : NULL;
		text->disasm = first ? copy(first->text) : NULL;
		text->srccode = copy(found->from->source);
	}
	text->listed = finish(&out);
}

static struct code_text *text_at(struct code_texts *texts, size_t index)
{
	texts->items = cover(texts->items, &texts->count, index, sizeof(*texts->items));
	return &texts->items[index];
}

/* NULL on failure. */
static const struct sl_listing_code *find_code(struct event_code *code,
					       const struct sl_listing_part *part,
					       const struct sl_listing_row *row)
{
	const struct sl_listing_code *found = NULL;

	if (!code->error)
		code->error = sl_listing_code(part, row, &found);
	return code->error ? NULL : found;
}

const struct code_text *event_code_from(struct event_code *code, const struct sl_listing_part *part,
					const struct sl_listing_row *row)
{
	struct code_text *text = text_at(&code->origins, row->origin);
	const struct sl_listing_code *found;

	if (text->is_made &&
	    (text->address == row->from || !(code->fields & FIELDS_OF_INSTRUCTIONS)))
		return text;
	clear_text(text);
	text->is_made = true;
	text->address = row->from;
	found = find_code(code, part, row);
	if (found)
		make_from(code, found, text);
	return text;
}

const char *event_code_to(struct event_code *code, const struct sl_listing_part *part,
			  const struct sl_listing_row *row)
{
	struct code_text *text = text_at(&code->targets, row->target);
	const struct sl_listing_code *found = text->is_made ? NULL : find_code(code, part, row);

	text->is_made = true;
	if (found)
		text->srcline = make_srcline(found->to);
	return text->srcline;
}
