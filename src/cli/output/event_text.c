#include "output/event_text.h"

#include "output/digits.h"
#include "output/escape.h"
#include "output/event_rows.h"

#define COMM_WIDTH 16
#define TYPE_WIDTH 16
#define FLAGS_WIDTH 21
/* Labels are copied in pieces of these sizes, so both ends of a copy need that much to spare. */
#define SHORT_PIECE_BYTES 64
#define PIECE_BYTES 96
/* For what a branch's line has beside its labels, and for writes that overshoot. */
#define LINE_SLACK_BYTES 192
/* Labels are made afresh once they take this much. */
#define POOL_MAX_BYTES ((size_t)64 << 20)
/* From this size on, it is out of the cache. */
#define POOL_LARGE_BYTES ((size_t)512 << 10)
/* Another core may have made the rows. */
#define PREFETCH_BYTES 1024
#define NOT_MADE UINT32_MAX
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define ARROW " =>"

/* As ETMv4 numbers them. */
enum {
	EXCEPTION_CALL = 2,
};

void event_text_init(struct event_text *text, struct output_view *view, struct event_code *code,
		     const struct sl_timing *timing)
{
	*text = (struct event_text){ .view = view,
				     .code = code,
				     .fields = code->fields &
					       ~(timing->clock == SL_CLOCK_PERF ? 0 : FIELD_TIME) &
					       ~(timing->has_cycles ? 0 : FIELD_CYCLES),
				     .pool.fd = OUT_MEMORY };
}

void event_text_deinit(struct event_text *text)
{
	out_deinit(&text->pool);
	free(text->contexts.items);
	free(text->origins.items);
	free(text->targets.items);
}

static void cover_labels(struct labels *labels, size_t count)
{
	if (count <= labels->count)
		return;
	labels->items = resize(labels->items, 2 * count, sizeof(*labels->items));
	while (labels->count < 2 * count)
		labels->items[labels->count++] = (struct label){ .size_bytes = NOT_MADE };
}

/* What has been written to the pool since @offset. */
static struct label finish_label(struct out *pool, size_t offset, uint64_t shown)
{
	memset(out_room(pool, PIECE_BYTES), 0, PIECE_BYTES);
	return (struct label){ (uint32_t)offset, (uint32_t)(pool->used - offset), shown };
}

static void begin_part(struct event_text *text, const struct sl_listing_part *part)
{
	if (text->pool.used >= POOL_MAX_BYTES)
		text->pool.used = text->contexts.count = text->origins.count = text->targets.count =
			0;
	cover_labels(&text->contexts, part->context_count);
	cover_labels(&text->origins, part->origin_count);
	cover_labels(&text->targets, part->target_count);
}

static void write_who(struct out *out, unsigned fields, const struct sl_context *context)
{
	const char *comm = or_unknown(context->comm);
	size_t width = text_width(comm);

	if (fields & FIELD_COMM) {
		out_spaces(out, width < COMM_WIDTH ? COMM_WIDTH - width : 0);
		escape_terminal(out, comm);
		out_char(out, ' ');
	}
	if ((fields & FIELD_PID) && (fields & FIELD_TID))
		out_format(out, "%5d/%-5d ", context->pid, context->tid);
	else if (fields & (FIELD_PID | FIELD_TID))
		out_format(out, "%5d ", fields & FIELD_PID ? context->pid : context->tid);
	if (fields & FIELD_CPU)
		out_format(out, "[%03d] ", context->cpu);
	if (fields & FIELD_TRACE_ID)
		out_format(out, "trace_id=%d ", context->trace_id);
}

/* @srcline may be NULL. */
static void write_location(struct event_text *text, const struct sl_location *location,
			   const char *srcline)
{
	const char *symbol = location ? location->symbol : NULL;
	const char *dso = location ? location->dso : NULL;
	struct out *pool = &text->pool;

	if (text->fields & FIELD_SYM) {
		out_char(pool, ' ');
		style_text(text->view, pool, symbol ? STYLE_SYMBOL : STYLE_FAINT,
			   or_unknown(symbol));
	}
	if (symbol && (text->fields & FIELD_SYM) && (text->fields & FIELD_SYMOFF)) {
		out_char(pool, '+');
		out_address(pool, location->symbol_offset);
	}
	if (text->fields & FIELD_DSO) {
		out_text(pool, " (");
		style_text(text->view, pool, dso ? STYLE_PATH : STYLE_FAINT, or_unknown(dso));
		out_char(pool, ')');
	}
	if (text->fields & FIELD_SRCLINE) {
		out_char(pool, ' ');
		style_text(text->view, pool, srcline ? STYLE_PATH : STYLE_FAINT,
			   or_unknown(last_component(srcline)));
	}
}

static const char *srcline_from(struct event_text *text, const struct sl_listing_part *part,
				const struct sl_listing_row *row)
{
	return text->fields & FIELD_SRCLINE ? event_code_from(text->code, part, row)->srcline :
					      NULL;
}

/* Ends a line. */
static void write_code(struct event_text *text, const struct sl_listing_part *part,
		       const struct sl_listing_row *row)
{
	const char *listed = text->fields & FIELDS_OF_INSTRUCTIONS ?
				     event_code_from(text->code, part, row)->listed :
				     NULL;

	if (listed)
		out_text(&text->view->out, listed);
	out_char(&text->view->out, '\n');
}

/* ---- Branches ---- */

static const char *event_name(const struct sl_context *context)
{
	if (!context->has_level)
		return "branches:  ";
	return context->exception_level ? "branches:k:" : "branches:u:";
}

/* In perf's words. */
static const char *flags_name(const struct sl_event *event)
{
	/* Reset, debug halt, SError, IRQ and FIQ. */
	const uint32_t asynchronous = 1 << 0 | 1 << 1 | 1 << 4 | 1 << 14 | 1 << 15;

	if (event->type == SL_EVENT_TRACE_START)
		return "tr strt";
	if (event->type == SL_EVENT_TRACE_END)
		return "tr end";
	if (event->type == SL_EVENT_EXCEPTION && event->value == EXCEPTION_CALL)
		return "syscall";
	if (event->type == SL_EVENT_EXCEPTION)
		return event->value < 16 && (asynchronous >> event->value & 1) ? "hw int" : "int";
	if (event->flags & SL_FLAG_EXCEPTION_RETURN)
		return "iret";
	if (event->flags & (SL_FLAG_CALL | SL_FLAG_RETURN))
		return event->flags & SL_FLAG_CALL ? "call" : "return";
	return event->flags & SL_FLAG_CONDITIONAL ? "jcc" : "jmp";
}

static struct label make_context_label(struct event_text *text, const struct sl_event *event)
{
	struct out *pool = &text->pool;
	size_t offset = pool->used, decimals;

	write_who(pool, text->fields, event->context);
	if (text->fields & FIELD_TIME)
		out_advance(pool, put_time(out_room(pool, LINE_SLACK_BYTES), event->time));
	decimals = pool->used - TIME_DECIMALS_FROM_END_BYTES;
	if (text->fields & FIELD_PERIOD)
		out_format(pool, "%10d ", 1);
	if (text->fields & FIELD_EVENT)
		out_format(pool, "%s ", event_name(event->context));
	text->decimals_from_end_bytes = (uint32_t)(pool->used - decimals);
	return finish_label(pool, offset, event->time);
}

/* Where an origin's label has its address; a target's is after the arrow and a space. */
static size_t origin_address_offset(unsigned fields)
{
	return (fields & FIELD_FLAGS ? FLAGS_WIDTH + strlen("   ") : 0) + strlen(" ");
}

static struct label make_origin_label(struct event_text *text, const struct sl_listing_part *part,
				      const struct sl_listing_row *row)
{
	const char *srcline = srcline_from(text, part, row);
	const struct sl_event *event = sl_listing_event(part, row);
	struct out *pool = &text->pool;
	size_t offset = pool->used;

	if (text->fields & FIELD_FLAGS)
		out_format(pool, "  %-*s ", FLAGS_WIDTH, flags_name(event));
	if (text->fields & FIELD_IP)
		out_format(pool, " %*d", ADDRESS_WIDTH, 0);
	if (text->fields & FIELD_ORIGIN)
		write_location(text, event->from.location, srcline);
	return finish_label(pool, offset, 0);
}

static struct label make_target_label(struct event_text *text, const struct sl_listing_part *part,
				      const struct sl_listing_row *row)
{
	struct out *pool = &text->pool;
	size_t offset = pool->used;

	if (text->fields & FIELD_ADDR) {
		const char *srcline =
			text->fields & FIELD_SRCLINE ? event_code_to(text->code, part, row) : NULL;

		out_format(pool, ARROW " %*d", ADDRESS_WIDTH, 0);
		write_location(text, sl_listing_event(part, row)->to.location, srcline);
	}
	return finish_label(pool, offset, 0);
}

/* Rows change only the last four digits. */
static void show_time(struct event_text *text, struct label *label, uint64_t time_ns)
{
	label->shown = time_ns - time_ns % FOUR_DIGITS;
	put_decimals(text->pool.bytes + label->offset + label->size_bytes -
			     text->decimals_from_end_bytes,
		     (uint32_t)(time_ns % NS_PER_SECOND));
}

static void show_address(struct event_text *text, struct label *label, size_t offset, bool is_shown,
			 uint64_t address)
{
	char field[2 * ADDRESS_WIDTH];

	put_address(field, address);
	if (is_shown)
		memcpy(text->pool.bytes + label->offset + offset, field, ADDRESS_WIDTH);
	label->shown = address;
}

/* Sees to it that all three labels of @row are there, and show what it has. */
static __attribute__((noinline)) void ready_labels(struct event_text *text,
						   const struct sl_listing_part *part,
						   const struct sl_listing_row *row)
{
	struct label *who = &text->contexts.items[row->context];
	struct label *from = &text->origins.items[row->origin];
	struct label *to = &text->targets.items[row->target];

	if (who->size_bytes == NOT_MADE ||
	    ((text->fields & FIELD_TIME) &&
	     row->time / NS_PER_SECOND != who->shown / NS_PER_SECOND))
		*who = make_context_label(text, sl_listing_event(part, row));
	if (text->fields & FIELD_TIME)
		show_time(text, who, row->time);
	if (from->size_bytes == NOT_MADE)
		*from = make_origin_label(text, part, row);
	if (to->size_bytes == NOT_MADE)
		*to = make_target_label(text, part, row);
	show_address(text, from, origin_address_offset(text->fields), text->fields & FIELD_IP,
		     row->from);
	show_address(text, to, strlen(ARROW " "), text->fields & FIELD_ADDR, row->to);
}

typedef char copied_t __attribute__((vector_size(32), aligned(1), may_alias));

static ALWAYS_INLINE char *put_label(char *at, const char *pool, struct label label,
				     size_t piece_bytes)
{
	const copied_t *from = (const copied_t *)(pool + label.offset);
	copied_t *to = (copied_t *)at;

	to[0] = from[0];
	to[1] = from[1];
	if (piece_bytes > 2 * sizeof(*to))
		to[2] = from[2];
	if (__builtin_expect(label.size_bytes > piece_bytes, 0))
		for (size_t i = piece_bytes / sizeof(*to); i * sizeof(*to) < label.size_bytes;
		     i += 2) {
			to[i] = from[i];
			to[i + 1] = from[i + 1];
		}
	return at + label.size_bytes;
}

/* What follows the target, where that is more than cycles. */
static __attribute__((noinline)) void end_branch(struct event_text *text,
						 const struct sl_listing_part *part,
						 const struct sl_listing_row *row)
{
	const struct sl_event *event = sl_listing_event(part, row);
	struct out *out = &text->view->out;

	if (text->fields & FIELD_CYCLES)
		out_advance(out, put_cycles(out_room(out, LINE_SLACK_BYTES), event->cycles));
	if ((text->fields & FIELD_NAME) && event->type == SL_EVENT_EXCEPTION) {
		out_text(out, " exception=");
		if (event->name)
			style_text(text->view, out, STYLE_WARNING, event->name);
		else
			out_decimal(out, event->value);
	}
	write_code(text, part, row);
}

/* Writes rows from @row on, until one needs a label or room, or has more to it. Gives that one. */
static ALWAYS_INLINE const struct sl_listing_row *put_branches(struct event_text *text,
							       const struct sl_listing_row *row,
							       const struct sl_listing_row *end,
							       bool has_time, bool has_cycles)
{
	const struct label *contexts = text->contexts.items, *origins = text->origins.items,
			   *targets = text->targets.items;
	const size_t digits_from_end_bytes = text->decimals_from_end_bytes - (9 - 4);
	const char *pool = text->pool.bytes;
	struct out *out = &text->view->out;
	char *at = out_room(out, LINE_SLACK_BYTES);
	const char *limit = out->bytes + out->capacity - LINE_SLACK_BYTES;

	for (; row < end; row++) {
		struct label who = contexts[row->context], from = origins[row->origin],
			     to = targets[row->target];

		__builtin_prefetch((const char *)row + PREFETCH_BYTES);
		if (((from.shown ^ row->from) | (to.shown ^ row->to)) ||
		    (has_time && row->time - who.shown >= FOUR_DIGITS) ||
		    (has_cycles && row->cycles == UINT32_MAX) ||
		    limit - at < (ptrdiff_t)who.size_bytes + from.size_bytes + to.size_bytes)
			break;
		at = put_label(at, pool, who, has_time ? PIECE_BYTES : SHORT_PIECE_BYTES);
		if (has_time)
			put_four_digits(at - digits_from_end_bytes,
					(uint32_t)(row->time - who.shown));
		at = put_label(at, pool, from, PIECE_BYTES);
		at = put_label(at, pool, to, PIECE_BYTES);
		if (has_cycles)
			at = put_cycles(at, row->cycles);
		*at++ = '\n';
	}
	out_advance(out, at);
	return row;
}

static void write_label(struct event_text *text, struct label label)
{
	out_bytes(&text->view->out, text->pool.bytes + label.offset, label.size_bytes);
}

static void write_branch(struct event_text *text, const struct sl_listing_part *part,
			 const struct sl_listing_row *row)
{
	ready_labels(text, part, row);
	write_label(text, text->contexts.items[row->context]);
	write_label(text, text->origins.items[row->origin]);
	write_label(text, text->targets.items[row->target]);
	end_branch(text, part, row);
}

static ALWAYS_INLINE void write_branches(struct event_text *text,
					 const struct sl_listing_part *part)
{
	const struct sl_listing_row *row = part->rows, *end = row + part->row_count;
	bool is_plain = !(text->fields & (FIELD_NAME | FIELDS_OF_INSTRUCTIONS));
	bool has_time = text->fields & FIELD_TIME;

	while (row < end) {
		if (is_plain && (text->fields & FIELD_CYCLES))
			row = put_branches(text, row, end, has_time, true);
		else if (is_plain)
			row = has_time ? put_branches(text, row, end, true, false) :
					 put_branches(text, row, end, false, false);
		if (row < end)
			write_branch(text, part, row++);
	}
}

#if defined(__x86_64__)
/* The same code, with half as many loads and stores. */
static __attribute__((target("avx2"))) void write_branches_avx2(struct event_text *text,
								const struct sl_listing_part *part)
{
	write_branches(text, part);
}
#endif

/* Fetching all at once overlaps the waits. */
static void prefetch_labels(const struct event_text *text, const struct sl_listing_part *part)
{
	for (const struct sl_listing_row *row = part->rows; row < part->rows + part->row_count;
	     row++) {
		const char *from = text->pool.bytes + text->origins.items[row->origin].offset;
		const char *to = text->pool.bytes + text->targets.items[row->target].offset;

		__builtin_prefetch(from);
		__builtin_prefetch(from + PIECE_BYTES - 1);
		__builtin_prefetch(to);
		__builtin_prefetch(to + PIECE_BYTES - 1);
	}
}

void event_text_branches(struct event_text *text, const struct sl_listing_part *part)
{
	begin_part(text, part);
	if (text->pool.used >= POOL_LARGE_BYTES)
		prefetch_labels(text, part);
#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx2")) {
		write_branches_avx2(text, part);
		return;
	}
#endif
	write_branches(text, part);
}

/* ---- Ranges ---- */

static void write_origin(struct event_text *text, const struct sl_listing_part *part,
			 const struct sl_listing_row *row, const struct sl_location *location)
{
	struct label *label = &text->origins.items[row->origin];
	size_t offset = text->pool.used;

	if (label->size_bytes == NOT_MADE) {
		write_location(text, location, srcline_from(text, part, row));
		*label = finish_label(&text->pool, offset, 0);
	}
	write_label(text, *label);
}

/* What comes before the event's address, if it has one. */
static void write_point(struct event_text *text, const char *before, const struct sl_event *event)
{
	struct out *out = &text->view->out;

	if (!event->from.location)
		return;
	out_text(out, before);
	if (text->fields & FIELD_IP)
		out_advance(out, put_hex(out_room(out, ADDRESS_WIDTH), event->from.address));
}

static void write_range(struct event_text *text, const struct sl_event *event)
{
	struct out *out = &text->view->out;

	if (text->fields & FIELD_IP) {
		char *at = put_hex(out_room(out, LINE_SLACK_BYTES), event->from.address);

		*at++ = '-';
		at = put_hex(at, event->end);
		*at++ = ' ';
		out_advance(out, at);
	}
	for (uint64_t limit = 1000; limit > 1 && event->value < limit; limit /= 10)
		out_char(out, ' ');
	out_decimal(out, event->value);
	out_text(out, event->flags & SL_FLAG_TAKEN ? " E " : " N ");
	out_text(out, event->name);
}

static void write_context(struct out *out, const struct sl_context *context)
{
	if (context->has_level)
		out_format(out, "EL%u %s %s", context->exception_level, context->security,
			   context->is_64_bit ? "AArch64" : "AArch32");
	else
		out_text(out, context->traced ? "from the trace" : "from the recording");
	if (context->has_context_id)
		out_format(out, " context_id=0x%x", context->context_id);
	if (context->has_vmid)
		out_format(out, " vmid=0x%x", context->vmid);
}

static void write_details(struct event_text *text, const struct sl_event *event)
{
	struct out *out = &text->view->out;

	switch (event->type) {
	case SL_EVENT_RANGE:
		write_range(text, event);
		break;
	case SL_EVENT_CONTEXT:
		write_context(out, event->context);
		break;
	case SL_EVENT_EXCEPTION:
		out_decimal(out, event->value);
		if (event->name && (text->fields & FIELD_NAME))
			out_format(out, " (%s)", event->name);
		write_point(text, ", returns to ", event);
		break;
	case SL_EVENT_TARGET:
		write_point(text, "", event);
		break;
	case SL_EVENT_GAP:
		style_text(text->view, out, STYLE_WARNING, event->name);
		write_point(text, " at ", event);
		break;
	case SL_EVENT_TRANSACTION:
		out_text(out, event->name);
		break;
	default:
		out_decimal(out, event->value);
		break;
	}
}

void event_text_ranges(struct event_text *text, const struct sl_listing_part *part)
{
	struct out *out = &text->view->out;

	begin_part(text, part);
	for (const struct sl_listing_row *row = part->rows; row < part->rows + part->row_count;
	     row++) {
		const struct sl_event *event = sl_listing_event(part, row);
		struct label *who = &text->contexts.items[row->context];
		const char *type = event_type_name(event->type);

		if (who->size_bytes == NOT_MADE) {
			size_t offset = text->pool.used;

			write_who(&text->pool, text->fields, event->context);
			*who = finish_label(&text->pool, offset, 0);
		}
		write_label(text, *who);
		if (text->fields & FIELD_TIME)
			out_advance(out, put_time(out_room(out, LINE_SLACK_BYTES), event->time));
		out_text(out, type);
		if (event->type != SL_EVENT_TRACE_ON && event->type != SL_EVENT_EXCEPTION_RETURN) {
			out_spaces(out, TYPE_WIDTH - strlen(type));
			write_details(text, event);
		}
		if (event->from.location)
			write_origin(text, part, row, event->from.location);
		if (event->type == SL_EVENT_RANGE && (text->fields & FIELD_CYCLES))
			out_advance(out,
				    put_cycles(out_room(out, LINE_SLACK_BYTES), event->cycles));
		write_code(text, part, row);
	}
}
